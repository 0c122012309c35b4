"""Lines below and above an activation on an interval.

Only `Curve.least` has to be rigorous. Slopes may be chosen carelessly, since it makes any slope's line valid.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.bounds.boxes import magnitude
from verify.networks.float_error import TINY, error
from verify.networks.float_tanh import TANH_ERROR, float_tanh
from verify.networks.network import Activation, Floats, Layer

Flags = NDArray[np.bool_]
Span = tuple[Floats, Floats]

_LEAN = 1.0009765
"""Keeps the choice of a ReLU's lower slope away from symmetric intervals, where rounding would make it."""


class Lines(NamedTuple):
    lower_slope: Floats
    lower_offset: Floats
    upper_slope: Floats
    upper_offset: Floats


class Curve(ABC):
    """An activation f."""

    @abstractmethod
    def value(self, points: Floats) -> Floats: ...

    @abstractmethod
    def derivative(self, points: Floats) -> Floats: ...

    @abstractmethod
    def least(self, gain: Floats | float, multiplier: Floats | float, low: Floats, high: Floats) -> Floats:
        """At most the minimum of gain · f(z) − multiplier · z on the interval."""

    @abstractmethod
    def bends(self, low: Floats, high: Floats) -> Flags:
        """Where f is not linear on the interval."""

    @abstractmethod
    def vanishes(self, high: Floats) -> Flags:
        """Where f is zero up to `high`."""

    @abstractmethod
    def cut(self, low: Floats, high: Floats) -> Floats:
        """Where to split the interval."""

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
    def _chord(self, low: Floats, high: Floats) -> Floats:
        """The slope of the line through both ends."""

    def lines(self, low: Floats, high: Floats) -> Lines:
        lower, upper = self.usual_slopes(low, high)
        return Lines(lower, self.least(1.0, lower, low, high), upper, -self.least(-1.0, -upper, low, high))

    def gap(self, low: Floats, high: Floats) -> Floats:
        """Roughly, the greatest distance between the best lower and upper lines."""
        chord = self._chord(low, high)
        ends = [self.contact(chord, np.full_like(low, side), low, high) for side in (0, 1)]
        gap = np.abs(self.value(ends[1]) - self.value(ends[0]) - chord * (ends[1] - ends[0]))
        return gap * self.bends(low, high)

    def image(self, low: Floats, high: Floats) -> Span:
        return self.least(1.0, 0.0, low, high), -self.least(-1.0, 0.0, low, high)


@dataclass(frozen=True)
class Kinked(Curve):
    """z above zero and leak · z below: a ReLU, a leaky one, or with a leak of 1 the identity."""

    leak: float

    def value(self, points: Floats) -> Floats:
        if self.leak == 0:
            return np.maximum(points, 0)
        return np.maximum(points, 0) + self.leak * np.minimum(points, 0)

    def derivative(self, points: Floats) -> Floats:
        return (points > 0) * (1 - self.leak) + self.leak

    def least(self, gain: Floats | float, multiplier: Floats | float, low: Floats, high: Floats) -> Floats:
        corners = (low, high, _nearest(0, low, high))
        at_low, at_high, at_kink = (gain * self.value(z) - multiplier * z for z in corners)
        size = (np.abs(gain) * max(1, abs(self.leak)) + np.abs(multiplier)) * (magnitude(low, high) + TINY)
        return np.minimum(np.minimum(at_low, at_high), at_kink) - error(2, size)

    def bends(self, low: Floats, high: Floats) -> Flags:
        return (low < 0) & (high > 0) & (self.leak != 1)

    def vanishes(self, high: Floats) -> Flags:
        return (high < 0) & (self.leak == 0)

    def cut(self, low: Floats, high: Floats) -> Floats:
        return np.zeros_like(low)

    def usual_slopes(self, low: Floats, high: Floats) -> Span:
        tangent, chord = self.derivative(high + _LEAN * low), self._chord(low, high)
        return (tangent, chord) if self.leak <= 1 else (chord, tangent)

    def slope_ranges(self, low: Floats, high: Floats) -> tuple[Span, Span]:
        chord, bends = self._chord(low, high), self.bends(low, high)
        tangents = np.where(bends, self.leak, chord), np.where(bends, 1.0, chord)
        return (tangents, (chord, chord)) if self.leak <= 1 else ((chord, chord), tangents)

    def contact(self, slope: Floats, upper: Floats, low: Floats, high: Floats) -> Floats:
        kink = _nearest(0, low, high)
        return kink + (upper if self.leak <= 1 else 1 - upper) * (low - kink)

    def image(self, low: Floats, high: Floats) -> Span:
        return (self.value(low), self.value(high)) if self.leak == 0 else super().image(low, high)

    def _chord(self, low: Floats, high: Floats) -> Floats:
        above = np.maximum(high, 0)
        return self.leak + (1 - self.leak) * above / np.maximum(above - np.minimum(low, 0), TINY)


@dataclass(frozen=True)
class Smooth(Curve):
    """1 − scale + scale · tanh(scale · z): tanh for a scale of 1, and the sigmoid for a half."""

    scale: float

    def value(self, points: Floats) -> Floats:
        return 1 - self.scale + self.scale * np.tanh(self.scale * points)

    def derivative(self, points: Floats) -> Floats:
        return self.scale**2 * (1 - np.tanh(self.scale * points) ** 2)

    def least(self, gain: Floats | float, multiplier: Floats | float, low: Floats, high: Floats) -> Floats:
        # Substituting ±scale · z leaves height · tanh(t) − slope · t with height ≥ 0, as tanh is odd.
        stretch = np.copysign(self.scale, gain)
        height, slope = np.abs(gain) * self.scale, multiplier / stretch
        first, last = np.minimum(stretch * low, stretch * high), np.maximum(stretch * low, stretch * high)
        # That lies above any tangent up to zero, and is concave from there on.
        turn = _nearest(0, first, last)
        touch = _nearest(-_where_tanh_has(slope / (height + TINY)), first, turn)
        at_touch, at_turn, at_last = (float_tanh(t) for t in (touch, turn, last))
        tilt = height * (1 - at_touch**2) - slope
        convex = height * at_touch - slope * touch + np.minimum(tilt * (first - touch), tilt * (turn - touch))
        concave = np.minimum(height * at_turn - slope * turn, height * at_last - slope * last)
        reach = 1 + 3 * magnitude(first, last)
        slack = 2 * TANH_ERROR * height * reach + error(4, (np.abs(gain) + abs(slope)) * reach)
        return np.minimum(convex, concave) + gain * (1 - self.scale) - slack

    def bends(self, low: Floats, high: Floats) -> Flags:
        return low < high

    def vanishes(self, high: Floats) -> Flags:
        return np.zeros(high.shape, dtype=bool)

    def cut(self, low: Floats, high: Floats) -> Floats:
        """Between the middles by argument and by value, so that both flat and steep parts shrink."""
        middle = (np.tanh(self.scale * low) + np.tanh(self.scale * high)) / 2
        by_value = _nearest(np.arctanh(np.clip(middle, -0.999, 0.999)) / self.scale, low, high)
        return 0.75 * by_value + 0.125 * (low + high)

    def usual_slopes(self, low: Floats, high: Floats) -> Span:
        chord = self._chord(low, high)
        return chord, chord

    def slope_ranges(self, low: Floats, high: Floats) -> tuple[Span, Span]:
        return self._lower_slopes(low, high), self._lower_slopes(-high, -low)

    def contact(self, slope: Floats, upper: Floats, low: Floats, high: Floats) -> Floats:
        return _nearest((2 * upper - 1) * _where_tanh_has(slope / self.scale**2) / self.scale, low, high)

    def _chord(self, low: Floats, high: Floats) -> Floats:
        low, high = low - 1e-7, high + 1e-7
        return (self.value(high) - self.value(low)) / np.maximum(high - low, 1e-7)

    def _lower_slopes(self, low: Floats, high: Floats) -> Span:
        """The steepest is the tangent through the upper end, which Dinkelbach's iteration finds."""
        steepest = self._chord(low, high)
        for _ in range(4):
            steepest = self._chord(self.contact(steepest, np.zeros_like(low), low, high), high)
        steepest = np.where(high <= 0, self.derivative(high), steepest)
        return np.minimum(self.derivative(low), steepest), steepest


def curve_of(layer: Layer) -> Curve:
    if layer.activation.is_smooth:
        return Smooth(0.5 if layer.activation is Activation.SIGMOID else 1.0)
    return Kinked(float(layer.leak))


def _nearest(point: Floats | float, low: Floats, high: Floats) -> Floats:
    return np.minimum(np.maximum(point, low), high)


def _where_tanh_has(slope: Floats) -> Floats:
    """The argument above zero at which tanh has this slope, or comes closest to it."""
    slope = np.clip(slope, 1e-30, 1)
    return np.log((1 + np.sqrt(1 - slope)) / np.sqrt(slope))
