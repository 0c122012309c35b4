"""Read an ONNX model by running its graph on a symbolic input."""

import json
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from verify import deadline
from verify.errors import InputError, located
from verify.formats.onnx import constants, messages, operators
from verify.formats.onnx.flow import BothClasses, Decision, Flow
from verify.formats.onnx.messages import Array
from verify.networks.assembly import assemble, check_size, name_classes
from verify.networks.network import Network

Value = Array | Flow | BothClasses | Decision | None

_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
_DECIDING = ("ArgMax", "ArgMin", "Binarizer", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
_WIDE_FLOATS = (messages.FLOAT, messages.DOUBLE)
_FLOAT_TYPES = (*_WIDE_FLOATS, messages.FLOAT16, messages.BFLOAT16)


def parse_onnx(content: bytes, folder: Path | None = None) -> Network:
    """`folder` is where the model's side files are."""
    model = messages.parse_model(content)
    network = _follow(_inlined(model) if model.functions else model, folder)
    for entry in model.metadata_props:
        if entry.key in messages.NAME_KEYS:
            with suppress(ValueError, TypeError, RecursionError):  # another tool's use of the same key
                names: dict[str, Any] = {entry.key: tuple(map(str, json.loads(entry.value)))}
                network = replace(network, **names)
    return network


def _follow(model: Any, folder: Path | None) -> Network:
    source = _only_input(model.graph)
    # An open size is the batch, and one row is enough to see what is done to it.
    shape = [max(size.dim_value, 1) for size in source.type.tensor_type.shape.dim]
    check_size(size := math.prod(shape))
    cells = np.arange(size).reshape(shape)
    rows = shape[0] if len(shape) > 1 else 1
    try:
        return _Run(model, source, folder).network(Flow(cells, size // rows))
    except InputError as refusal:
        if rows == 1:
            raise
        # A fixed first axis need not be a batch: the input may be a column, or one image.
        try:
            return _Run(model, source, folder).network(Flow(cells, size))
        except InputError:
            raise refusal from None


def _inlined(model: Any) -> Any:
    from onnx.inliner import inline_local_functions

    try:
        return inline_local_functions(model)
    except Exception as error:  # ONNX reports a bad model with exceptions of many kinds
        raise InputError(f"its functions can't be expanded: {str(error)[:200]}") from None


def _only_input(graph: Any) -> Any:
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    if len(inputs) != 1:
        names = "".join(f", {each.name!r}" for each in inputs[:8])
        raise InputError(
            f"the graph has {len(inputs)} inputs{names}; only a chain from one input is supported"
        )
    name, declared = inputs[0].name, inputs[0].type.tensor_type
    if declared.elem_type not in _FLOAT_TYPES:
        raise InputError(f"the input {name!r} is not a tensor of floats; export with a float example")
    sizes = declared.shape.dim
    if not sizes or any(size.dim_value < 1 for size in sizes[1:]):
        raise InputError(f"the input {name!r} has no fixed size; only its first axis may be left open")
    return inputs[0]


class _Run:
    """One pass over a graph, which gives each tensor a `Value`."""

    def __init__(self, model: Any, source: Any, folder: Path | None) -> None:
        self.graph, self.source, self.decoder = model.graph, source, messages.Decoder(folder)
        self.opsets = {each.domain: each.version for each in model.opset_import}
        self.opsets.setdefault("", self.opsets.get("ai.onnx", 1))
        self.values: dict[str, Value] = {"": None}
        self.labels: list[Any] = []

    def network(self, start: Flow) -> Network:
        self.values[self.source.name] = start
        with np.errstate(all="ignore"):
            results = self._run(self.graph)
        network = assemble(self._only_flow(results).trail.steps(), start.width)
        if len(self.labels) not in (network.shape[-1], max(network.shape[-1], 2)):
            return network
        labels = [each.decode(errors="replace") if isinstance(each, bytes) else each for each in self.labels]
        return name_classes(network, labels)

    def _only_flow(self, results: list[Value]) -> Flow:
        unpaired = [each.positive if isinstance(each, BothClasses) else each for each in results]
        flows = {out.name: each for out, each in zip(self.graph.output, unpaired) if isinstance(each, Flow)}
        if not flows:
            origins = (f"comes from {each.origin}" for each in results if isinstance(each, Decision))
            raise InputError(f"the graph gives no scores: its output {next(origins, 'ignores the input')}")
        (name, flow), *others = flows.items()
        if any(other.trail is not flow.trail for _, other in others):
            raise InputError(f"the graph has several outputs, {', '.join(map(repr, flows))}; export only one")
        if (flow.cells.ravel() != np.arange(flow.cells.size)).any():
            raise InputError(f"the output {name!r} is reordered after the last layer")
        return flow

    def _run(self, graph: Any) -> list[Value]:
        for tensor in graph.initializer:
            self.values[tensor.name] = self.decoder.array(tensor)
        for number, node in enumerate(graph.node, start=1):
            deadline.check()
            place = f"node {repr(node.name) if node.name else number} ({node.op_type})"
            with located(place):
                try:
                    results = self._results(node, place)
                except InputError:
                    raise
                except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
                    raise InputError(f"its inputs or attributes are not supported: {error}") from None
            self.values.update((name, result) for name, result in zip(node.output, results) if name)
        return [self._value(output.name) for output in graph.output]

    def _value(self, name: str) -> Value:
        if name not in self.values:
            raise InputError(f"the value {name!r} is used, but nothing that is supported computes it")
        return self.values[name]

    def _results(self, node: Any, place: str) -> list[Any]:
        if node.domain not in _DOMAINS:
            raise InputError(f"operators of the domain {node.domain!r} are not supported")
        inputs: list[Any] = [self._value(name) for name in node.input]
        attributes = self.decoder.attributes(node)
        varying = [each for each in inputs if isinstance(each, Flow | BothClasses | Decision)]
        if not varying and node.op_type == "If":
            return self._run(attributes["then_branch" if inputs[0].item() else "else_branch"])
        if not varying:
            return constants.fold(node, inputs, attributes, self.opsets)
        if all(isinstance(each, Decision) for each in varying):
            if node.op_type == "ArrayFeatureExtractor" and isinstance(inputs[0], np.ndarray):
                self.labels = inputs[0].ravel().tolist()
            return varying[:1] * len(node.output)
        if node.op_type in _DECIDING:
            return [Decision(place)]
        if node.op_type == "Concat" and (pair := operators.both_classes(*inputs, **attributes)):
            return [pair]
        if len(varying) > 1:
            raise InputError(
                "it joins two values that depend on the input, as a skip connection or a gate does; "
                "only a plain chain of layers is supported"
            )
        if node.op_type == "BatchNormalization" and any(node.output[1:]):
            attributes["training_mode"] = 1  # how it is said before opset 14
        return [self._advance(node.op_type, inputs, attributes)]

    def _advance(self, operator: str, inputs: list[Any], attributes: dict[str, Any]) -> Value:
        """The result of an operator with exactly one input that depends on the model's."""
        first = inputs[0]
        if operator == "ZipMap":
            self.labels = attributes.get("classlabels_strings") or attributes["classlabels_int64s"]
            return first
        if operator == "Cast" and attributes["to"] not in (*_WIDE_FLOATS, self._element_type):
            raise InputError("it casts to a type that loses precision")
        if operator == "CastLike" and isinstance(first, np.ndarray):
            return constants.cast(first, self._element_type)
        if operator in ("Cast", "Identity"):
            return first
        if any(isinstance(each, BothClasses) for each in inputs):
            raise InputError("it computes on after the class probabilities, which have to come last")
        if operator in constants.MEASURES:
            return constants.MEASURES[operator](first.cells, **attributes)
        if operator in constants.MOVES:
            return first.moved(constants.MOVES[operator](first.cells, *inputs[1:], **attributes))
        table = operators.OPERATORS if self.opsets[""] >= 13 else operators.BEFORE_OPSET_13
        if operator not in table:
            raise InputError("this operator is not supported; only fully connected networks are")
        return table[operator](*inputs, **attributes)

    @property
    def _element_type(self) -> int:
        return self.source.type.tensor_type.elem_type
