"""Expand a model's local functions."""

from collections.abc import Iterable, Iterator
from typing import Any

from onnx.inliner import inline_local_functions

from verify.errors import InputError
from verify.formats.onnx.messages import DOMAINS, opsets_of


def inlined(model: Any) -> Any:
    functions = {(each.domain, each.name, each.overload): each for each in model.functions}
    if len(functions) < len(model.functions) or any(domain in DOMAINS for domain, _, _ in functions):
        raise InputError("one of its functions is defined twice, or in a domain of ONNX's own")
    opsets = opsets_of(model)
    for function in model.functions:
        if any(opsets.get(domain, version) != version for domain, version in opsets_of(function).items()):
            raise InputError(f"the function {function.name!r} has another opset than the model")
        _spell_out_defaults(function.node, functions, {each.name for each in function.attribute_proto})
    _spell_out_defaults(model.graph.node, functions, set())
    try:
        return inline_local_functions(model)
    except Exception as error:  # ONNX reports a bad model with exceptions of many kinds
        raise InputError(f"its functions can't be expanded: {str(error)[:200]}") from None


def _spell_out_defaults(nodes: Iterable[Any], functions: dict[Any, Any], always_given: set[str]) -> None:
    """ONNX's inliner loses the default of an attribute that a call leaves out."""
    for node in _with_branches(nodes):
        if function := functions.get((node.domain, node.op_type, node.overload)):
            given = {each.name: each.ref_attr_name for each in node.attribute}
            for default in function.attribute_proto:
                if default.name not in given:
                    node.attribute.append(default)
                elif given[default.name] and given[default.name] not in always_given:
                    raise InputError(f"a call may or may not set {default.name!r} of {function.name!r}")


def _with_branches(nodes: Iterable[Any]) -> Iterator[Any]:
    for node in nodes:
        yield node
        for attribute in node.attribute:
            yield from _with_branches(attribute.g.node)
