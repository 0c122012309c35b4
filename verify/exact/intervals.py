"""Intervals of rationals, and boxes of them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from gmpy2 import mpq

from verify.exact.rationals import ONE, ZERO, Rational, brief, number_text, parse_number


class Interval(NamedTuple):
    """The reals from `low` to `high`, both included."""

    low: Rational
    high: Rational

    @property
    def width(self) -> Rational:
        return self.high - self.low

    def holds(self, value: Rational) -> bool:
        return self.low <= value <= self.high

    def __str__(self) -> str:
        return f"[{brief(self.low)}, {brief(self.high)}]"


UNIT = Interval(ZERO, ONE)


def linear_range(terms: Iterable[tuple[Rational, Interval]], offset: Rational = ZERO) -> Interval:
    """The values of Σ factor · x + offset, for each x in its interval."""
    low = high = offset
    for factor, (least, most) in terms:
        if factor < 0:
            least, most = most, least
        low, high = low + factor * least, high + factor * most
    return Interval(low, high)


def box_hull(boxes: Iterable[Sequence[Interval]]) -> "Box":
    return Box(Interval(min(low for low, _ in each), max(high for _, high in each)) for each in zip(*boxes))


class Box(tuple[Interval, ...]):
    """One interval per input."""

    @classmethod
    def unit(cls, size: int) -> "Box":
        return cls([UNIT] * size)

    @classmethod
    def from_json(cls, pairs: list[list[str]]) -> "Box":
        return cls(Interval(parse_number(low), parse_number(high)) for low, high in pairs)

    def to_json(self) -> list[list[str]]:
        return [[number_text(low), number_text(high)] for low, high in self]

    @property
    def label(self) -> str:
        return "box"

    def summary(self) -> dict[str, Any]:
        """What a verdict's JSON says of it."""
        return {"box": self.to_json()}

    def holds(self, point: Sequence[Rational]) -> bool:
        return len(point) == len(self) and all(map(Interval.holds, self, point))

    def nearest(self, row: Iterable[float]) -> tuple[Rational, ...]:
        """The point of the box that is nearest to a row of floats."""
        return tuple(min(max(mpq(value), low), high) for value, (low, high) in zip(row, self))

    def __str__(self) -> str:
        if len(self) > 1 and len(set(self)) == 1:
            return f"{self[0]} for each of {len(self)} inputs"
        shown = " × ".join(map(str, self[:5]))
        return shown if len(self) <= 5 else f"{shown} × … ({len(self)} inputs)"
