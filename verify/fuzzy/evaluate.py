"""The plain evaluators of formulas, terms and symbolic models: exact, and in floats for many rows at once."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from verify.core import deadline
from verify.core.graph import fold, postorder
from verify.errors import InputError, Undecided
from verify.exact import ONE, ZERO, Interval
from verify.exact.algebraic import Algebraic, Real
from verify.fuzzy.connectives import FALLING_WITH, Connective, Operation
from verify.fuzzy.formula import Formula
from verify.fuzzy.model import Body, SymbolicModel
from verify.fuzzy.term import Term

if TYPE_CHECKING:
    from numpy.typing import NDArray

Meanings = Mapping[Connective | Operation, Callable[..., Any]]

_LONGEST_PRODUCT_BITS = 2**24
_ROWS_AT_ONCE = 8192


def _multiply(a: Real, b: Real) -> Real:
    """Repeated squaring doubles the digits at each step, so a short file could fill all memory."""
    result = a * b
    if isinstance(result, Algebraic):
        return result
    if max(result.numerator.bit_length(), result.denominator.bit_length()) > _LONGEST_PRODUCT_BITS:
        raise Undecided("an exact value has millions of digits")
    return result


_EXACT: Meanings = {
    Connective.NOT: lambda a: ONE - a,
    Connective.PRODUCT: _multiply,
    Connective.STRONG_AND: lambda *values: max(ZERO, sum(values) - (len(values) - 1)),
    Connective.STRONG_OR: lambda *values: min(ONE, sum(values)),
    Connective.MINUS: lambda a, b: max(ZERO, a - b),
    Connective.MIN: min,
    Connective.MAX: max,
    Connective.IMPLIES: lambda a, b: min(ONE, ONE - a + b),
    Connective.PRODUCT_IMPLIES: lambda a, b: ONE if a <= b else b / a,
    Connective.DELTA: lambda a: ONE if a == ONE else ZERO,
    Connective.GODEL_IMPLIES: lambda a, b: ONE if a <= b else b,
    Connective.IFF: lambda a, b: ONE - abs(a - b),
    Operation.SUM: lambda *values: sum(values),
    Operation.PRODUCT: _multiply,
    Operation.RELU: lambda a: max(ZERO, a),
}


def apply(op: Connective | Operation, arguments: Sequence[Real]) -> Real:
    return _EXACT[op](*arguments)


def values(roots: Sequence[Body], valuation: Mapping[str, Real]) -> dict[Body, Real]:
    """The exact value of every node below the roots."""
    return values_in_order(postorder(roots), valuation)


def values_in_order(nodes: Iterable[Body], valuation: Mapping[str, Real]) -> dict[Body, Real]:
    """Of nodes that come after their arguments."""
    found: dict[Body, Real] = {}
    known = found.__getitem__
    for node in nodes:
        if node.args:
            deadline.check()
            found[node] = _EXACT[node.op](*map(known, node.args))
        elif not isinstance(node.payload, str):
            found[node] = node.payload
        elif node.payload in valuation:
            found[node] = valuation[node.payload]
        else:
            raise InputError(f"no value is given for {node.payload!r}")
    return found


def value(body: Body, valuation: Mapping[str, Real]) -> Real:
    return values([body], valuation)[body]


def enclose_values(roots: Sequence[Formula], valuation: Mapping[str, Interval]) -> dict[Formula, Interval]:
    """Intervals that hold each node's value. All connectives but ↔ rise or fall with each argument."""

    def combine(node: Formula, arguments: list[Interval]) -> Interval:
        deadline.check()
        if not arguments:
            return valuation[node.payload] if node.op is Connective.ATOM else Interval(*[node.payload] * 2)
        if node.op is Connective.IFF:
            (a, b), (c, d) = arguments
            return Interval(ONE - max(b - c, d - a), ONE - max(a - d, c - b, ZERO))
        falling = FALLING_WITH.get(node.op)
        ends = zip(*(each[::-1] if place == falling else each for place, each in enumerate(arguments)))
        return Interval(*(apply(node.op, end) for end in ends))

    return fold(roots, combine)


def exact_scores(model: SymbolicModel[Any], point: Sequence[Real]) -> tuple[Real, ...]:
    """The scores, before any head, at an input in the model's own units."""
    valuation = {each.name: each.truth(x) for each, x in zip(model.inputs, point)}
    found = values([output.body for output in model.outputs], valuation)
    return tuple(output.scale.low + output.scale.width * found[output.body] for output in model.outputs)


def float_scores(model: SymbolicModel[Any], rows: "NDArray[Any]") -> "NDArray[Any]":
    """The scores, before any head, with one row per row of inputs."""
    import numpy as np

    scores = np.empty((len(rows), len(model.outputs)))
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        chunk = slice(start, start + _ROWS_AT_ONCE)
        columns = {
            each.name: (column - float(each.scale.low)) / float(each.scale.width)
            for each, column in zip(model.inputs, rows[chunk].T)
        }
        found = float_values([output.body for output in model.outputs], columns)
        for index, (output, column) in enumerate(zip(model.outputs, found)):
            scores[chunk, index] = float(output.scale.low) + float(output.scale.width) * column
    return scores


def float_values(roots: Sequence[Formula] | Sequence[Term], columns: Mapping[str, Any]) -> list[Any]:
    """Each root's values, given an array of values per name. A root without names gives one float."""
    meanings = _float_meanings()
    nodes: list[Any] = list(postorder(roots))
    uses = Counter([*roots, *(argument for node in nodes for argument in node.args)])
    found: dict[Any, Any] = {}
    for node in nodes:
        if not node.args:
            found[node] = columns[node.payload] if isinstance(node.payload, str) else float(node.payload)
            continue
        deadline.check()
        found[node] = meanings[node.op](*[found[argument] for argument in node.args])
        for argument in node.args:
            uses[argument] -= 1
            if not uses[argument]:
                del found[argument]
    return [found[root] for root in roots]


def _float_meanings() -> Meanings:
    import numpy as np

    return {
        Connective.NOT: lambda a: 1 - a,
        Connective.PRODUCT: np.multiply,
        Connective.STRONG_AND: lambda *values: np.maximum(0, sum(values) - (len(values) - 1)),
        Connective.STRONG_OR: lambda *values: np.minimum(1, sum(values)),
        Connective.MINUS: lambda a, b: np.maximum(0, a - b),
        Connective.MIN: lambda *values: reduce(np.minimum, values),
        Connective.MAX: lambda *values: reduce(np.maximum, values),
        Connective.IMPLIES: lambda a, b: np.minimum(1, 1 - a + b),
        Connective.PRODUCT_IMPLIES: lambda a, b: np.where(a <= b, 1, b / np.where(a <= b, 1, a)),
        Connective.DELTA: lambda a: np.where(a >= 1, 1.0, 0.0),
        Connective.GODEL_IMPLIES: lambda a, b: np.where(a <= b, 1.0, b),
        Connective.IFF: lambda a, b: 1 - abs(a - b),
        Operation.SUM: lambda *values: sum(values),
        Operation.PRODUCT: np.multiply,
        Operation.RELU: lambda a: np.maximum(0, a),
    }
