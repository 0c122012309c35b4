"""Rewrite the defined connectives into a logic's primitives. Sharing keeps the size linear."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import reduce

from verify.core.graph import building, fold
from verify.fuzzy.connectives import Connective
from verify.fuzzy.formula import Formula, constant
from verify.fuzzy.fragments import check_logic
from verify.fuzzy.model import SymbolicModel

_FALSE = constant(0)


def _not(a: Formula) -> Formula:
    return a >> _FALSE


def _strong_and(a: Formula, b: Formula) -> Formula:
    return _not(a >> _not(b))


def _delta(a: Formula) -> Formula:
    return _not(a).product_implies(_FALSE)


def _max(a: Formula, b: Formula) -> Formula:
    return (a >> b) >> b


def _product_min(a: Formula, b: Formula) -> Formula:
    return a * a.product_implies(b)


def _product_max(a: Formula, b: Formula) -> Formula:
    return _product_min(a.product_implies(b).product_implies(b), b.product_implies(a).product_implies(a))


_Definitions = Mapping[Connective, Callable[[Formula, Formula], Formula]]

_LUKASIEWICZ: _Definitions = {
    Connective.STRONG_OR: lambda a, b: _not(a) >> b,
    Connective.STRONG_AND: _strong_and,
    Connective.MINUS: lambda a, b: _not(a >> b),
    Connective.MAX: _max,
    Connective.GODEL_IMPLIES: lambda a, b: _max(_delta(a >> b), b),
    Connective.MIN: lambda a, b: _strong_and(a, a >> b),
    Connective.IFF: lambda a, b: _strong_and(a >> b, b >> a),
}
_PRODUCT: _Definitions = {Connective.MIN: _product_min, Connective.MAX: _product_max}


def expand(formula: Formula, logic: str | None = None) -> Formula:
    """An equal formula over →L, ⊙, →P and constants, or over ⊙, →P and 0 if the logic is "product"."""
    return _expanded([formula], logic)[formula]


def expand_model(model: SymbolicModel[Formula]) -> SymbolicModel[Formula]:
    new = _expanded([*(output.body for output in model.outputs), *model.definitions.values()], model.logic)
    return replace(
        model,
        outputs=tuple(replace(output, body=new[output.body]) for output in model.outputs),
        definitions={name: new[body] for name, body in model.definitions.items()},
    )


@building()
def _expanded(roots: Sequence[Formula], logic: str | None) -> dict[Formula, Formula]:
    if logic:
        check_logic(roots, logic)
    definitions = _PRODUCT if logic == "product" else _LUKASIEWICZ
    true = _FALSE.product_implies(_FALSE) if logic == "product" else _not(_FALSE)

    def rewrite(node: Formula, arguments: list[Formula]) -> Formula:
        if not arguments:
            return true if node.payload == 1 else node
        if node.op is Connective.NOT:
            return _not(arguments[0])
        if node.op is Connective.DELTA:
            return _delta(arguments[0])
        if node.op in definitions:
            return reduce(definitions[node.op], arguments)
        return Formula(node.op, tuple(arguments))

    return fold(roots, rewrite)
