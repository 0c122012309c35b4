"""What every activation must say about itself. The linear bounds are those of CROWN (Zhang et al., 2018).

Of the bounds, only `least` and `slope_bounds` have to be rigorous. Slopes may be chosen carelessly, since
`least` makes any slope's line valid.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from verify.errors import InputError, Undecided, unknown_name
from verify.exact import Interval, Number, Rational, number_text, rational
from verify.exact.arrays import Flags, Floats, Indices
from verify.exact.floats import Span


class Lines(NamedTuple):
    lower_slope: Floats
    lower_offset: Floats
    upper_slope: Floats
    upper_offset: Floats


class Operator(ABC):
    """An activation f. A subclass with a `name` is in the table; one that lacks a method can't be made."""

    table: ClassVar[dict[str, type["Operator"]]] = {}
    name: ClassVar[str]
    aliases: ClassVar[tuple[str, ...]] = ()
    """What frameworks call it."""
    parameter_name: ClassVar[str] = ""
    usual_parameter: ClassVar[str | None] = None
    parameter: Rational | None = None

    def __init_subclass__(cls) -> None:
        if isinstance(vars(cls).get("name"), str):
            cls.table[cls.name] = cls

    def __init__(self, parameter: Number | None = None) -> None:
        if (parameter is None) == bool(self.parameter_name):
            need = f"needs its {self.parameter_name}" if self.parameter_name else "has no slope"
            raise InputError(f"{self.name} {need}")
        self.parameter = None if parameter is None else rational(parameter)

    @classmethod
    def kind_named(cls, name: str) -> type["Operator"]:
        known = {spelling: kind for kind in cls.table.values() for spelling in (kind.name, *kind.aliases)}
        if (spelling := str(name).strip().lower().replace("-", "_")) not in known:
            raise unknown_name("activation", str(name), cls.table)
        return known[spelling]

    def __eq__(self, other: object) -> bool:
        """It also equals its name, for users' own translators."""
        if isinstance(other, Operator):
            return (type(self), self.parameter) == (type(other), other.parameter)
        return isinstance(other, str) and other == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name if self.parameter is None else f"{self.name}:{number_text(self.parameter)}"

    def each(self, count: int) -> tuple["Operator", ...]:
        """The activation of each neuron of its layer."""
        return (self,) * count

    def take(self, neurons: Indices) -> "Operator":
        """The activation of just these neurons of its layer."""
        return self

    # Exactly

    @abstractmethod
    def enclose(self, argument: Interval, bits: int) -> Interval:
        """Holds f on the interval. At a point it is a point if f is piecewise linear."""

    @property
    @abstractmethod
    def steepest(self) -> Rational:
        """At least |f′|."""

    @property
    def leak(self) -> Rational:
        """The ReLU form: f(z) = relu(z) − leak · relu(−z)."""
        raise Undecided(f"{self.name} is not piecewise linear")

    def term(self, argument: str) -> str:
        """In SMT-LIB, over the functions that an obligation defines."""
        raise Undecided(f"real arithmetic has no {self.name}")

    # In floats

    @abstractmethod
    def value(self, points: Floats) -> Floats: ...

    @abstractmethod
    def derivative(self, points: Floats) -> Floats: ...

    # Rigorous bounds

    @abstractmethod
    def least(self, gain: Floats | float, multiplier: Floats | float, low: Floats, high: Floats) -> Floats:
        """At most the minimum of gain · f(z) − multiplier · z on the interval."""

    @abstractmethod
    def slope_bounds(self, low: Floats, high: Floats) -> Span:
        """They hold the slope between any two points of the interval."""

    @abstractmethod
    def is_unstable(self, low: Floats, high: Floats) -> Flags:
        """Where f is not linear on the interval."""

    def vanishes(self, high: Floats) -> Flags:
        """Where f is zero up to `high`."""
        return np.zeros(high.shape, dtype=bool)

    def image(self, low: Floats, high: Floats) -> Span:
        return self.least(1.0, 0.0, low, high), -self.least(-1.0, 0.0, low, high)

    def lines(self, low: Floats, high: Floats) -> Lines:
        lower, upper = self.usual_slopes(low, high)
        return Lines(lower, self.least(1.0, lower, low, high), upper, -self.least(-1.0, -upper, low, high))

    # Advice to the search

    @abstractmethod
    def chord(self, low: Floats, high: Floats) -> Floats:
        """The slope of the line through both ends."""

    @abstractmethod
    def usual_slopes(self, low: Floats, high: Floats) -> Span:
        """Of a good lower and a good upper line."""

    @abstractmethod
    def slope_ranges(self, low: Floats, high: Floats) -> tuple[Span, Span]:
        """The slopes of all lower and of all upper lines that no other line beats everywhere."""

    @abstractmethod
    def contact(self, slope: Floats, upper: Floats, low: Floats, high: Floats) -> Floats:
        """Where the line with a slope from those ranges touches f; `upper` is 1 for upper lines, else 0."""

    @abstractmethod
    def cut(self, low: Floats, high: Floats) -> Floats:
        """Where to split the interval."""

    def gap(self, low: Floats, high: Floats) -> Floats:
        """Roughly, the greatest distance between the best lower and upper lines."""
        chord = self.chord(low, high)
        ends = [self.contact(chord, np.full_like(low, side), low, high) for side in (0, 1)]
        gap = np.abs(self.value(ends[1]) - self.value(ends[0]) - chord * (ends[1] - ends[0]))
        return gap * self.is_unstable(low, high)
