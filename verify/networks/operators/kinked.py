"""Activations of two linear pieces that meet at zero."""

from functools import cached_property

import numpy as np

from verify.core.smtlib import real
from verify.exact import ONE, ZERO, Interval, Rational
from verify.exact.arrays import Flags, Floats
from verify.exact.floats import HUGE, TINY, Span, error, magnitude, nearest
from verify.networks.operators.base import Operator

_LEAN = 1.0009765
"""Keeps the choice of a ReLU's lower slope away from symmetric intervals, where rounding would make it."""


class Kinked(Operator):
    """z above zero, and `leak` · z below."""

    @cached_property
    def float_leak(self) -> float:
        """Raises `OverflowError` where the error bounds don't hold."""
        if self.leak and not 1 / HUGE < abs(self.leak) < HUGE:
            raise OverflowError
        return float(self.leak)

    @cached_property
    def bends(self) -> bool:
        return self.leak != ONE

    def enclose(self, argument: Interval, bits: int) -> Interval:
        low, high = argument
        values = [z if z > ZERO else z * self.leak for z in (low, high, *([ZERO] * (low < ZERO < high)))]
        return Interval(min(values), max(values))

    @property
    def steepest(self) -> Rational:
        return max(ONE, abs(self.leak))

    def value(self, points: Floats) -> Floats:
        return np.maximum(points, 0) + self._rough_leak(points) * np.minimum(points, 0)

    def _rough_leak(self, points: Floats) -> Floats | float:
        return float(self.leak)

    def derivative(self, points: Floats) -> Floats:
        return (points > 0) * (1 - self.float_leak) + self.float_leak

    def least(self, gain: Floats | float, multiplier: Floats | float, low: Floats, high: Floats) -> Floats:
        corners = (low, high, nearest(0, low, high))
        at_low, at_high, at_kink = (gain * self.value(z) - multiplier * z for z in corners)
        steepest = np.abs(gain) * np.maximum(1, abs(self.float_leak)) + np.abs(multiplier)
        size = steepest * (magnitude(low, high) + TINY)
        return np.minimum(np.minimum(at_low, at_high), at_kink) - error(2, size)

    def slope_bounds(self, low: Floats, high: Floats) -> Span:
        first, last = np.where(low < 0, self.float_leak, 1.0), np.where(high > 0, 1.0, self.float_leak)
        room = error(0, np.abs(self.float_leak))
        return np.minimum(first, last) - room, np.maximum(first, last) + room

    def is_unstable(self, low: Floats, high: Floats) -> Flags:
        return (low < 0) & (high > 0) & self.bends

    def chord(self, low: Floats, high: Floats) -> Floats:
        above, leak = np.maximum(high, 0), self.float_leak
        return leak + (1 - leak) * above / np.maximum(above - np.minimum(low, 0), TINY)

    def usual_slopes(self, low: Floats, high: Floats) -> Span:
        tangent, chord = self.derivative(high + _LEAN * low), self.chord(low, high)
        return self._by_side(tangent, chord)

    def slope_ranges(self, low: Floats, high: Floats) -> tuple[Span, Span]:
        chord, unstable = self.chord(low, high), self.is_unstable(low, high)
        tangents = np.where(unstable, self.float_leak, chord), np.where(unstable, 1.0, chord)
        first, last = (self._by_side(tangent, chord) for tangent in tangents)
        return (first[0], last[0]), (first[1], last[1])

    def contact(self, slope: Floats, upper: Floats, low: Floats, high: Floats) -> Floats:
        kink = nearest(0, low, high)
        return kink + (upper if self._is_convex else abs(upper - (self.float_leak > 1))) * (low - kink)

    @cached_property
    def _is_convex(self) -> bool:
        return bool(np.all(self.float_leak <= 1))

    def _by_side(self, tangent: Floats, chord: Floats) -> Span:
        """The lower slope and the upper one. A kink lies above its tangents if it is convex."""
        if self._is_convex:
            return tangent, chord
        return np.where(self.float_leak > 1, chord, tangent), np.where(self.float_leak > 1, tangent, chord)

    def cut(self, low: Floats, high: Floats) -> Floats:
        return np.zeros_like(low)


class Linear(Kinked):
    name, aliases = "linear", ("identity",)
    leak = ONE

    def term(self, argument: str) -> str:
        return argument

    def value(self, points: Floats) -> Floats:
        return points

    def image(self, low: Floats, high: Floats) -> Span:
        return low, high


class Relu(Kinked):
    name = "relu"
    leak = ZERO

    def term(self, argument: str) -> str:
        return f"(relu {argument})"

    def value(self, points: Floats) -> Floats:
        return np.maximum(points, 0)

    def vanishes(self, high: Floats) -> Flags:
        return high < 0

    def image(self, low: Floats, high: Floats) -> Span:
        return self.value(low), self.value(high)


class LeakyRelu(Kinked):
    name, aliases = "leaky_relu", ("leakyrelu",)
    parameter_name, usual_parameter = "slope", "0.01"

    @property
    def leak(self) -> Rational:
        return self.parameter

    def term(self, argument: str) -> str:
        return f"(- (relu {argument}) (* {real(self.leak)} (relu (- {argument}))))"


LINEAR, RELU = Linear(), Relu()
