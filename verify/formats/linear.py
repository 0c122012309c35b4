"""Linear expressions as readers build them, and the conditions that comparing two of them gives."""

from collections.abc import Iterable

from verify import limits
from verify.errors import InputError
from verify.exact import ONE, ZERO, Rational
from verify.networks.condition import AllOf, AnyOf, Comparison, Condition

Variable = tuple[str, int]
"""Which of a comparison's two lists it belongs to, and its index there."""
Linear = dict[Variable, Rational]

INPUT, SIGNAL = "input", "signal"
CONSTANT: Variable = ("constant", 0)

OPPOSITE = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "=": "!=", "==": "!=", "!=": "="}
"""Each comparison operator, with its negation."""


def add(terms: Iterable[Linear]) -> Linear:
    """The sum, built in the longest term so that nested sums take linear time."""
    total, *others = sorted(terms, key=len, reverse=True)
    for term in others:
        for variable, factor in term.items():
            total[variable] = _within_limits(total.get(variable, ZERO) + factor)
    return total


def scale(term: Linear, factor: Rational) -> Linear:
    return {variable: _within_limits(own * factor) for variable, own in term.items()}


def multiply(left: Linear, right: Linear) -> Linear:
    constant, other = (left, right) if _is_constant(left) else (right, left)
    if not _is_constant(constant):
        raise InputError("a product of two variables is not linear")
    return scale(other, constant.get(CONSTANT, ZERO))


def divide(left: Linear, right: Linear) -> Linear:
    if not _is_constant(right):
        raise InputError("dividing by a variable is not linear")
    if not right.get(CONSTANT):
        raise InputError("division by zero")
    return scale(left, ONE / right[CONSTANT])


def compare(left: Linear, operator: str, right: Linear) -> Condition:
    if operator in ("=", "=="):
        return AllOf((compare(left, "<=", right), compare(left, ">=", right)))
    if operator == "!=":
        return AnyOf((compare(left, "<", right), compare(left, ">", right)))
    excess, greater = (dict(left), right) if operator[0] == "<" else (dict(right), left)
    for variable, factor in greater.items():
        excess[variable] = excess.get(variable, ZERO) - factor
    bound = -excess.pop(CONSTANT, ZERO)
    terms = sorted(excess.items())
    inputs = tuple((index, factor) for (kind, index), factor in terms if factor and kind == INPUT)
    signals = tuple((index, factor) for (kind, index), factor in terms if factor and kind == SIGNAL)
    return Comparison(inputs, signals, bound, strict=len(operator) == 1)


def _is_constant(term: Linear) -> bool:
    return all(variable == CONSTANT or not factor for variable, factor in term.items())


def _within_limits(value: Rational) -> Rational:
    if max(value.numerator.bit_length(), value.denominator.bit_length()) > 4 * limits.NUMBER_DIGITS:
        raise InputError(f"a computed number may have at most {limits.NUMBER_DIGITS:,} digits")
    return value
