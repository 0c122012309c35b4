"""Affine combinations of numbered units: multiplied out as forms, or kept as sums with bounds."""

from collections.abc import Mapping
from operator import eq
from typing import TypeAlias

from verify.exact import ONE, ZERO, Interval, Rational

Form: TypeAlias = dict[int, Rational]
"""A coefficient, never zero, for each of some units."""

CONSTANT = 0
"""The unit whose value is 1. The inputs are the units that follow it."""

_STRIDE = 13


class Sum:
    """One unit, or parts that are not yet multiplied out, with bounds on the box.

    A long chain of additions therefore costs its length, although every link has its bounds checked.
    """

    __slots__ = ("high", "low", "parts", "unit")

    def __init__(self, low: Rational, high: Rational, parts: "list[Value]", unit: int | None = None) -> None:
        self.low, self.high, self.parts, self.unit = low, high, parts, unit


Value: TypeAlias = tuple[Rational, Sum]
"""A factor times a sum."""

UNITY = Sum(ONE, ONE, [], CONSTANT)


def times(factor: Rational, value: Value) -> Value:
    return factor * value[0], value[1]


def add(parts: list[Value]) -> Value:
    low = high = ZERO
    for factor, part in parts:
        least, most = (part.low, part.high) if factor > ZERO else (part.high, part.low)
        if least:
            low += factor * least
        if most:
            high += factor * most
    return (low, UNITY) if low == high else (ONE, Sum(low, high, parts))


def subtract(a: Value, b: Value) -> Value:
    return add([a, (-b[0], b[1])])


def bounds(value: Value) -> Interval:
    factor, part = value
    low, high = factor * part.low, factor * part.high
    return Interval(low, high) if factor > ZERO else Interval(high, low)


def bounded(value: Value, known: Interval) -> Value:
    """The same value, with bounds that are known from its meaning."""
    return (known.low, UNITY) if known.low == known.high else (ONE, Sum(known.low, known.high, [value]))


def flatten(value: Value) -> Form:
    form: Form = {}
    stack = [(ONE, [value])]
    while stack:
        outer, parts = stack.pop()
        for own, part in parts:
            factor = own if outer is ONE else outer * own
            if (unit := part.unit) is None:
                stack.append((factor, part.parts))
            elif unit in form:
                form[unit] += factor
            else:
                form[unit] = factor
    return form if all(form.values()) else {unit: factor for unit, factor in form.items() if factor}


def combine(*scaled: tuple[Rational, Form]) -> Form:
    """The sum of factor · form."""
    total: Form = {}
    for factor, form in scaled:
        for unit, coefficient in form.items():
            total[unit] = total.get(unit, ZERO) + factor * coefficient
    return {unit: coefficient for unit, coefficient in total.items() if coefficient}


def without(form: Form, unit: int) -> Form:
    rest = dict(form)
    rest.pop(unit, None)
    return rest


def substitute(form: Form, images: Mapping[int, Value]) -> Value:
    return add([times(factor, images[unit]) for unit, factor in form.items()])


class Direction:
    """A key that is the same for all nonzero multiples of a form. Most keys are never compared in full."""

    __slots__ = ("_coefficients", "_units")

    def __init__(self, form: Form) -> None:
        self._units = tuple(sorted(form))
        self._coefficients = list(map(form.__getitem__, self._units))

    def __hash__(self) -> int:
        *others, lead = self._coefficients
        sums = (sum(others[start::_STRIDE]) / lead for start in range(min(_STRIDE, len(others))))
        return hash((self._units, *sums))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Direction) or self._units != other._units:
            return False
        ratio = other._coefficients[-1] / self._coefficients[-1]
        return all(map(eq, map(ratio.__mul__, self._coefficients), other._coefficients))


def relate(form: Form, parallel: Form) -> tuple[Rational, Rational]:
    """The factor and offset for which form = factor · parallel + offset."""
    factor = form[max(form)] / parallel[max(form)]
    return factor, form.get(CONSTANT, ZERO) - factor * parallel.get(CONSTANT, ZERO)
