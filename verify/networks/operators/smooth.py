"""Curved activations. One relaxation serves them all: a curve lies above its tangents where it is convex."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from verify.exact import ONE, Interval, Rational, enclose_exp, enclose_log, enclose_tanh
from verify.exact.arrays import Flags, Floats
from verify.exact.floats import (
    FUNCTION_ERROR,
    TINY,
    Span,
    error,
    exp_below_zero,
    log_above_one,
    magnitude,
    nearest,
)
from verify.networks.operators.base import Operator


class Smooth(Operator):
    """Convex up to its first inflection, then concave and convex in turn. Also |f(z)| ≤ 1 + |z|."""

    inflections: ClassVar[tuple[float, ...]] = ()

    @abstractmethod
    def tangent(self, points: Floats) -> tuple[Floats, Floats]:
        """The value, to within `FUNCTION_ERROR` · (1 + |z|), and the slope, to within `FUNCTION_ERROR`."""

    @abstractmethod
    def where_slope_is(self, slope: Floats, piece: Floats | int) -> Floats:
        """Roughly where that piece, counted from 0, has this slope or comes closest to it."""

    def value(self, points: Floats) -> Floats:
        return self.tangent(points)[0]

    def derivative(self, points: Floats) -> Floats:
        return self.tangent(points)[1]

    def edges(self, low: Floats, high: Floats) -> list[Floats]:
        """The ends of the pieces within the interval."""
        return [low, *(nearest(point, low, high) for point in self.inflections), high]

    def convex_pieces(
        self, gain: Floats | float, multiplier: Floats | float, edges: list[Floats]
    ) -> list[tuple[Floats, Floats, Floats]]:
        """Where gain · f(z) − multiplier · z is convex: each piece's start, lowest point and end."""
        flipped, slope = np.less(gain, 0), multiplier / (gain + np.copysign(TINY, gain))
        pieces, padded = [], [*edges, edges[-1]]
        for piece in range(0, len(edges) - 1, 2):
            start, end = (np.where(flipped, padded[at + 1], padded[at]) for at in (piece, piece + 1))
            pieces.append((start, nearest(self.where_slope_is(slope, piece + flipped), start, end), end))
        return pieces

    def least(self, gain: Floats | float, multiplier: Floats | float, low: Floats, high: Floats) -> Floats:
        edges = self.edges(low, high)
        pieces = self.convex_pieces(gain, multiplier, edges)
        points = np.array([*(touch for _, touch, _ in pieces), *edges])
        values, slopes = self.tangent(points)
        heights = gain * values - multiplier * points
        for index, (start, touch, end) in enumerate(pieces):
            rise = gain * slopes[index] - multiplier
            heights[index] += np.minimum(rise * (start - touch), rise * (end - touch))
        reach, size = 1 + 3 * magnitude(low, high), np.abs(gain)
        slack = 2 * FUNCTION_ERROR * size * reach + error(4, (size + np.abs(multiplier)) * reach)
        return heights.min(axis=0) - slack

    def slope_bounds(self, low: Floats, high: Floats) -> Span:
        _, slopes = self.tangent(np.array(self.edges(low, high)))
        return slopes.min(axis=0) - 2 * FUNCTION_ERROR, slopes.max(axis=0) + 2 * FUNCTION_ERROR

    def is_unstable(self, low: Floats, high: Floats) -> Flags:
        return low < high

    def chord(self, low: Floats, high: Floats) -> Floats:
        low, high = low - 1e-7, high + 1e-7
        return (self.value(high) - self.value(low)) / np.maximum(high - low, 1e-7)

    def usual_slopes(self, low: Floats, high: Floats) -> Span:
        chord = self.chord(low, high)
        return chord, chord

    def slope_ranges(self, low: Floats, high: Floats) -> tuple[Span, Span]:
        bounds = self.slope_bounds(low, high)
        return bounds, bounds

    def contact(self, slope: Floats, upper: Floats, low: Floats, high: Floats) -> Floats:
        sign = 1 - 2 * upper
        touches = (touch for _, touch, _ in self.convex_pieces(sign, sign * slope, self.edges(low, high)))
        points = np.array([low, high, *touches])
        lowest = (sign * (self.value(points) - slope * points)).argmin(axis=0)
        return np.take_along_axis(points, lowest[None], axis=0)[0]

    def cut(self, low: Floats, high: Floats) -> Floats:
        """Near zero the curves bend most, so the middle is taken on a scale that crowds there."""
        return np.sinh((np.arcsinh(low) + np.arcsinh(high)) / 2)


class SCurve(Smooth):
    """1 − scale + scale · tanh(scale · z), which is the logistic function stretched over `span`."""

    inflections = (0.0,)
    scale: ClassVar[float]

    @property
    def span(self) -> Interval:
        return Interval(1 - 2 * Rational(self.scale), ONE)

    @property
    def steepest(self) -> Rational:
        return Rational(self.scale) ** 2

    def enclose(self, argument: Interval, bits: int = 64) -> Interval:
        scale = Rational(self.scale)
        low, high = enclose_tanh(Interval(scale * argument.low, scale * argument.high), bits)
        return Interval(1 - scale + scale * low, 1 - scale + scale * high)

    def tangent(self, points: Floats) -> tuple[Floats, Floats]:
        falling = exp_below_zero(np.abs(points) * (-2 * self.scale))
        tanh = np.copysign((1 - falling) / (1 + falling), points)
        return 1 - self.scale + self.scale * tanh, self.scale**2 * (1 - tanh * tanh)

    def image(self, low: Floats, high: Floats) -> Span:
        (least, most), _ = self.tangent(np.array([low, high]))
        return least - FUNCTION_ERROR, most + FUNCTION_ERROR

    def derivative(self, points: Floats) -> Floats:
        return self.scale**2 * (1 - np.tanh(self.scale * points) ** 2)

    def where_slope_is(self, slope: Floats, piece: Floats | int) -> Floats:
        share = np.minimum(np.maximum(slope / self.scale**2, 1e-30), 1)
        return (2 * piece - 1) * np.log((1 + np.sqrt(1 - share)) / np.sqrt(share)) / self.scale

    def slope_ranges(self, low: Floats, high: Floats) -> tuple[Span, Span]:
        return self._lower_slopes(low, high), self._lower_slopes(-high, -low)

    def contact(self, slope: Floats, upper: Floats, low: Floats, high: Floats) -> Floats:
        return nearest(self.where_slope_is(slope, upper), low, high)

    def cut(self, low: Floats, high: Floats) -> Floats:
        """Between the middles by argument and by value, so that both flat and steep parts shrink."""
        middle = (np.tanh(self.scale * low) + np.tanh(self.scale * high)) / 2
        by_value = nearest(np.arctanh(np.clip(middle, -0.999, 0.999)) / self.scale, low, high)
        return 0.75 * by_value + 0.125 * (low + high)

    def _lower_slopes(self, low: Floats, high: Floats) -> Span:
        """The steepest is the tangent through the upper end, which Dinkelbach's iteration finds."""
        steepest = self.chord(low, high)
        for _ in range(4):
            steepest = self.chord(self.contact(steepest, np.zeros_like(low), low, high), high)
        steepest = np.where(high <= 0, self.derivative(high), steepest)
        return np.minimum(self.derivative(low), steepest), steepest


class Sigmoid(SCurve):
    name, aliases = "sigmoid", ("logistic",)
    scale = 0.5

    def term(self, argument: str) -> str:
        return f"(* 0.5 (+ 1.0 (squash (* 0.5 {argument}))))"

    @np.errstate(over="ignore")
    def value(self, points: Floats) -> Floats:
        return 1 / (1 + np.exp(-points))


class Tanh(SCurve):
    name = "tanh"
    scale = 1.0

    def term(self, argument: str) -> str:
        return f"(squash {argument})"

    def value(self, points: Floats) -> Floats:
        return np.tanh(points)


SIGMOID, TANH = Sigmoid(), Tanh()


class Softplus(Smooth):
    """ln(1 + exp(z))."""

    name = "softplus"
    steepest = ONE

    def enclose(self, argument: Interval, bits: int = 64) -> Interval:
        def at(z: Rational) -> Interval:
            low, high = enclose_exp(Interval(-abs(z), -abs(z)), bits)
            return Interval(*(max(z, 0) + end for end in enclose_log(Interval(1 + low, 1 + high), bits)))

        return Interval(at(argument.low).low, at(argument.high).high)

    def tangent(self, points: Floats) -> tuple[Floats, Floats]:
        bump = log_above_one(1 + exp_below_zero(-np.abs(points)))
        return np.maximum(points, 0) + bump, SIGMOID.tangent(points)[0]

    def where_slope_is(self, slope: Floats, piece: Floats | int) -> Floats:
        return np.log(np.maximum(slope, 1e-30) / np.maximum(1 - slope, 1e-30))
