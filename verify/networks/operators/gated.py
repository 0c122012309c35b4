"""Curves that follow z above zero and level off below: GELU in both forms, SiLU and ELU."""

from abc import abstractmethod
from functools import cache, cached_property
from itertools import pairwise
from typing import ClassVar

import numpy as np

from verify.errors import InputError
from verify.exact import ONE, ZERO, Interval, Number, Rational, enclose_exp, enclose_sqrt
from verify.exact.arrays import Floats
from verify.exact.enclosures import enclose_normal, enclose_pi
from verify.exact.floats import TINY, exp_below_zero, normal_distribution
from verify.networks.operators.smooth import SIGMOID, Smooth


class Gated(Smooth):
    """z · g(z), where g rises from 0 to 1 and g(−z) = 1 − g(z).

    It is concave up to −`bend`, convex up to `bend` and concave again, so its first piece is empty.
    It falls to its one minimum, between the ends of `trough`, and then rises.
    """

    steepest = Rational(9, 8) + Rational(1, 128)
    bend: ClassVar[float]
    """The nearest float. Between it and the true one, the slope changes by less than 2⁻¹⁰⁰."""
    trough: ClassVar[float]
    """To within 2⁻⁵⁰."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.inflections = (-np.inf, -cls.bend, cls.bend)

    @abstractmethod
    def enclose_gate(self, z: Rational, bits: int) -> Interval: ...

    @abstractmethod
    def gate(self, points: Floats) -> tuple[Floats, Floats]:
        """g(z), and z · g′(z), for z ≤ 0."""

    def enclose(self, argument: Interval, bits: int = 64) -> Interval:
        def at(z: Rational) -> list[Rational]:
            return [z * end for end in self.enclose_gate(z, bits)]

        values = [end for z in set(argument) for end in at(z)]
        trough, doubt = Rational(self.trough), Rational(2) ** -50
        if argument.low < argument.high and argument.low < trough + doubt and argument.high > trough - doubt:
            values.append(min(at(trough)) - doubt**2)  # |f″| < 1
        return Interval(min(values), max(values))

    def tangent(self, points: Floats) -> tuple[Floats, Floats]:
        """From the left half, since f(z) = z + f(−z)."""
        left = -np.abs(points)
        gate, rise = self.gate(left)
        return np.maximum(points, 0) + left * gate, np.where(points > 0, 1 - (gate + rise), gate + rise)

    def where_slope_is(self, slope: Floats, piece: Floats | int) -> Floats:
        outer, middle, last = (np.interp(slope, *table) for table in self._slope_tables)
        return np.where(piece == 2, middle, np.where(piece == 3, last, outer))

    @cached_property
    def _slope_tables(self) -> list[tuple[Floats, Floats]]:
        tables = []
        for start, end in pairwise((-12 * self.bend, -self.bend, self.bend, 12 * self.bend)):
            points = np.linspace(start, end, 8192)
            slopes, order = np.unique(self.derivative(points), return_index=True)
            tables.append((slopes, points[order]))
        return tables


def _logistic(points: Floats) -> tuple[Floats, Floats]:
    """Its value and slope up to zero, each to within a few roundings of itself, or else 0 for under 2⁻⁵⁷."""
    power = exp_below_zero(points) * (points > -40)
    value = power / (1 + power)
    return value, value / (1 + power)


class Silu(Gated):
    name, aliases = "silu", ("swish",)
    bend, trough = 2.3993572805154675, -1.2784645427610737

    def enclose_gate(self, z: Rational, bits: int) -> Interval:
        return SIGMOID.enclose(Interval(z, z), bits)

    def gate(self, points: Floats) -> tuple[Floats, Floats]:
        value, slope = _logistic(points)
        return value, points * slope


class Gelu(Gated):
    """The gate is the normal distribution."""

    name = "gelu"
    bend, trough = 1.4142135623730951, -0.7517915246935645

    def enclose_gate(self, z: Rational, bits: int) -> Interval:
        return enclose_normal(z, bits)

    def gate(self, points: Floats) -> tuple[Floats, Floats]:
        value, density = normal_distribution(points)
        return value, points * density


class GeluTanh(Gated):
    """The gate is (1 + tanh(√(2/π) · (z + 0.044715 z³))) / 2."""

    name = "gelu_tanh"
    bend, trough = 1.4185040087908283, -0.7524614220710163
    _CUBIC, _GAIN = Rational(44715, 10**6), 1.5957691216057308

    def enclose_gate(self, z: Rational, bits: int) -> Interval:
        ends = sorted(gain * (z + self._CUBIC * z**3) for gain in _enclose_gain(bits))
        return SIGMOID.enclose(Interval(*ends), bits)

    def gate(self, points: Floats) -> tuple[Floats, Floats]:
        near = np.maximum(points, -10)
        cubic = float(self._CUBIC) * near * near
        value, slope = _logistic(self._GAIN * near * (1 + cubic))
        return value, self._GAIN * near * (1 + 3 * cubic) * slope


@cache
def _enclose_gain(bits: int) -> Interval:
    """√(8/π)."""
    low, high = enclose_pi(bits)
    return enclose_sqrt(Interval(8 / high, 8 / low), bits)


class Elu(Smooth):
    """z above zero, and alpha · (exp(z) − 1) below."""

    name, parameter_name, usual_parameter = "elu", "alpha", "1"
    inflections = (-TINY, 0.0)
    """It is convex on either side of zero, where its slope may jump. The piece between is negligible."""
    parameter: Rational

    def __init__(self, parameter: Number | None = None) -> None:
        super().__init__(parameter)
        if not 0 < self.parameter <= 2:  # beyond which the error bounds of `Smooth` don't hold
            raise InputError("the alpha of an ELU must be above 0 and at most 2")

    @property
    def steepest(self) -> Rational:
        return max(ONE, self.parameter)

    def enclose(self, argument: Interval, bits: int = 64) -> Interval:
        powers = enclose_exp(Interval(*(min(z, ZERO) for z in argument)), bits)
        return Interval(*(max(z, ZERO) + self.parameter * (it - 1) for z, it in zip(argument, powers)))

    def tangent(self, points: Floats) -> tuple[Floats, Floats]:
        power, alpha = exp_below_zero(np.minimum(points, 0)), float(self.parameter)
        return np.maximum(points, 0) + alpha * (power - 1), np.where(points >= 0, 1, alpha * power)

    def where_slope_is(self, slope: Floats, piece: Floats | int) -> Floats:
        return np.log(np.clip(slope / float(self.parameter), 1e-30, 1))
