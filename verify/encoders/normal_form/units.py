"""The normal form: one shared graph of *units*, each a function of affine forms over earlier units.

A unit is found again whenever an equal one is asked for, so the equal parts of two models merge, as in
SAT sweeping for circuits. The rules are listed and proved in encodings/normal-form.md.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

import gmpy2

from verify import limits
from verify.domains.domain import Domain
from verify.encoders.normal_form.forms import (
    CONSTANT,
    UNITY,
    Direction,
    Form,
    Sum,
    Value,
    add,
    bounded,
    bounds,
    combine,
    flatten,
    relate,
    substitute,
    subtract,
    times,
    without,
)
from verify.errors import Undecided
from verify.exact import ONE, ZERO, Box, Interval, Rational

_SHORT_FORM = 4
_BOUND_BITS = 512
_LONGEST_PRODUCT_BITS = 7 * limits.NUMBER_DIGITS


class UnitKind(Enum):
    GIVEN = auto()
    SUM = auto()
    """Stands for its argument, so that a sum with many uses is not copied into each."""
    RELU = auto()
    TANH = auto()
    PRODUCT = auto()
    RESIDUUM = auto()
    """1 if a ≤ b, else b/a."""


class Unit(NamedTuple):
    kind: UnitKind
    arguments: tuple[Form, ...]
    bounds: Interval
    depth: int

    @property
    def parents(self) -> set[int]:
        return set().union(*self.arguments)


class Log(NamedTuple):
    """The units whose definitions, and whose bounds, some rules have used. Certificates cite these."""

    fetched: list[int]
    consulted: list[int]
    flags: list[int]
    """The inputs of which the rules have used that they are 0 or 1."""


class NormalForm:
    """Takes time linear in the models, and merges what is equal up to order and positive scale."""

    def __init__(self, box: Box) -> None:
        self.box = box
        self.units = [Unit(UnitKind.GIVEN, (), side, 0) for side in (Interval(ONE, ONE), *box)]
        self.fetched: set[int] = set()
        self._consulted: set[int] = set()
        self._flags = {place + 1 for place in box.flags} if isinstance(box, Domain) else set()
        self._used_flags: set[int] = set()
        self._table: dict[Hashable, int] = {}

    def value(self, unit: int) -> Value:
        self._consulted.add(unit)
        low, high = self.units[unit].bounds
        return (low, UNITY) if low == high else (ONE, Sum(low, high, [], unit))

    def share(self, value: Value) -> Value:
        """The same value, made cheap to use many times."""
        if value[1].unit is not None and value[0]:
            return value
        form = flatten(value)
        varying = without(form, CONSTANT)
        if len(varying) < 2:
            return self._summed(form)
        known = self._bounds_by_cases(form, bounds(value))
        unit = self._fetch(Direction(varying), UnitKind.SUM, (form,), known)
        ratio, offset = relate(form, *self.units[unit].arguments)
        return self._summed({unit: ratio, CONSTANT: offset})

    def relu(self, value: Value) -> Value:
        low, high = known = bounds(value)
        if low < ZERO < high:
            form = flatten(value)
            low, high = known = self._bounds_by_cases(form, known)
        if high <= ZERO:
            return ZERO, UNITY
        if low >= ZERO:
            return bounded(value, known)
        if len(form) <= 2 and (flag := max(form)) in self._flags and form.keys() <= {CONSTANT, flag}:
            self._used_flags.add(flag)
            off, on = (max(ZERO, form.get(CONSTANT, ZERO) + step) for step in (ZERO, form[flag]))
            return self._summed({CONSTANT: off, flag: on - off})
        unit = self._fetch(self._relu_key(form), UnitKind.RELU, (form,), Interval(ZERO, high))
        ratio, _ = relate(form, *self.units[unit].arguments)
        found = times(abs(ratio), self.value(unit))
        return found if ratio > ZERO else add([value, found])

    def tanh(self, value: Value) -> Value:
        form = flatten(value)
        if not form:
            return ZERO, UNITY
        sign = ONE if form[max(form)] > ZERO else -ONE
        form = combine((sign, form))
        unit = self._fetch(frozenset(form.items()), UnitKind.TANH, (form,), Interval(-ONE, ONE))
        return times(sign, self.value(unit))

    def product(self, a: Value, b: Value) -> Value:
        """With a = αA + c and b = βB + d, the unit is AB, and ab = αβ·AB + d·a + c·b − cd.

        A and B start at zero, so that the bounds of this sum follow those of a and b closely.
        """
        if a[1] is not UNITY and b[1] is not UNITY:
            a, b = self.share(a), self.share(b)
        if a[1] is UNITY or b[1] is UNITY:
            return _within_limits(a[0] * b[0]), (b[1] if a[1] is UNITY else a[1])
        forms, sides = (flatten(a), flatten(b)), (bounds(a), bounds(b))
        keys = [Direction(without(form, CONSTANT)) for form in forms]
        lifted = tuple(combine((ONE, form), (-side.low, {CONSTANT: ONE})) for form, side in zip(forms, sides))
        known = Interval(ZERO, _within_limits(sides[0].width * sides[1].width))
        unit = self._fetch(frozenset(keys), UnitKind.PRODUCT, lifted, known)
        factors = self.units[unit].arguments
        in_order = factors if Direction(without(factors[0], CONSTANT)) == keys[0] else factors[::-1]
        (alpha, c), (beta, d) = map(relate, forms, in_order)
        core = times(_within_limits(alpha * beta), self.value(unit))
        whole = add([core, times(d, a), times(c, b), (-c * d, UNITY)])
        corners = [_within_limits(x * y) for x in sides[0] for y in sides[1]]
        return bounded(whole, Interval(min(corners), max(corners)))

    def residuum(self, a: Value, b: Value) -> Value:
        """Of two values in [0, 1]. It is piecewise linear if the first is constant."""
        a, b = self.share(a), self.share(b)
        if bounds(a).high <= bounds(b).low or (a[1] is UNITY and not a[0]):
            return ONE, UNITY
        if a[1] is UNITY:
            return self.capped(times(1 / a[0], self.relu(b)))
        forms = flatten(a), flatten(b)
        key = tuple(frozenset(form.items()) for form in forms)
        return self.value(self._fetch(key, UnitKind.RESIDUUM, forms, Interval(ZERO, ONE)))

    def capped(self, value: Value) -> Value:
        """min(1, value)."""
        if value[0] * (value[1].high if value[0] > ZERO else value[1].low) <= ONE:
            return value
        return subtract((ONE, UNITY), self.relu(subtract((ONE, UNITY), value)))

    def take_log(self) -> Log:
        """What the rules have used since the last call."""
        log = Log(sorted(self.fetched), sorted(self._consulted), sorted(self._used_flags))
        self._used_flags.clear()
        self.fetched.clear()
        self._consulted.clear()
        return log

    def cone(self, units: Iterable[int], parents: Callable[[int], Iterable[int]] | None = None) -> list[int]:
        """These units and all that they depend on, in order."""
        seen = set(units)
        stack = list(seen)
        while stack:
            unit = stack.pop()
            new = set(parents(unit) if parents else self.units[unit].parents) - seen
            seen |= new
            stack += new
        return sorted(seen)

    def _bounds_by_cases(self, form: Form, known: Interval, splits: int = 2) -> Interval:
        """Intervals miss that b + ReLU(a − b) is max(a, b), and so that (a → b) → b never truncates."""
        if len(form) > _SHORT_FORM:
            return known
        low, high = bounds(self._summed(form))
        last = max(form, default=CONSTANT)
        if splits and self.units[last].kind is UnitKind.RELU:
            self.fetched.add(last)
            off = without(form, last)
            on = combine((ONE, off), (form[last], self.units[last].arguments[0]))
            cases = [
                self._bounds_by_cases(case, bounds(self._summed(case)), splits - 1) for case in (off, on)
            ]
            least, most = map(max if form[last] > ZERO else min, *cases)
            low, high = max(low, least), min(high, most)
        return Interval(max(low, known.low), min(high, known.high))

    def _summed(self, form: Form) -> Value:
        parts = [times(factor, self.value(unit)) for unit, factor in form.items() if factor]
        return parts[0] if len(parts) == 1 else add(parts)

    def _relu_key(self, form: Form) -> Hashable:
        return Direction(form), form[max(form)] > ZERO

    def _fetch(self, key: Hashable, kind: UnitKind, arguments: tuple[Form, ...], known: Interval) -> int:
        """A unit keeps the arguments that it was first asked for with, which are a model's own numbers."""
        unit = self._table.setdefault((kind, key), len(self.units))
        if unit == len(self.units):
            depth = max(self.units[parent].depth for form in arguments for parent in form)
            self.units.append(Unit(kind, arguments, _shortened(known), depth + 1))
        self.fetched.add(unit)
        return unit


class FlatForm(NormalForm):
    """Also multiplies sums out and merges ReLU(−t) with ReLU(t). That finds more, and can cost more."""

    def share(self, value: Value) -> Value:
        return self._summed(flatten(value))

    def relu(self, value: Value) -> Value:
        return super().relu(self.share(value))

    def _relu_key(self, form: Form) -> Hashable:
        return Direction(form)

    def copy(self, unit: Unit, images: Mapping[int, Value]) -> Value:
        """Another graph's unit, given the values here of its parents."""
        rules: dict[UnitKind, Callable[..., Value]] = {
            UnitKind.SUM: self.share,
            UnitKind.RELU: self.relu,
            UnitKind.TANH: self.tanh,
            UnitKind.PRODUCT: self.product,
            UnitKind.RESIDUUM: self.residuum,
        }
        return rules[unit.kind](*(substitute(form, images) for form in unit.arguments))


def _shortened(known: Interval) -> Interval:
    """Bounds get longer with every layer. Rounding long ones outwards keeps deep models cheap."""

    def rounded(end: Rational, direction: int) -> Rational:
        if end.numerator.bit_length() <= 2 * _BOUND_BITS:
            return end
        with gmpy2.context(precision=_BOUND_BITS, round=direction):
            return Rational(gmpy2.mpfr(end))

    return Interval(rounded(known.low, gmpy2.RoundDown), rounded(known.high, gmpy2.RoundUp))


def _within_limits(product: Rational) -> Rational:
    """Repeated squaring doubles the length of a number at each step."""
    if product.numerator.bit_length() + product.denominator.bit_length() > _LONGEST_PRODUCT_BITS:
        raise Undecided(f"a product has numbers of more than {limits.NUMBER_DIGITS:,} digits")
    return product
