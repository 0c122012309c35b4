"""The one rigorous floating-point arithmetic: error bounds, intervals, exp and log on arrays.

It assumes only IEEE 754's correctly rounded +, −, × and ÷. encodings/branch-and-bound.md has the argument.
"""

from functools import cache

import numpy as np

from verify.exact.arrays import Floats
from verify.exact.enclosures import enclose_exp, enclose_normal
from verify.exact.intervals import Interval
from verify.exact.rationals import Rational

Span = tuple[Floats, Floats]
"""The low ends of some intervals, and their high ends."""

ROUNDOFF = 2.0**-53
"""The greatest relative error of one operation, unless it underflows."""
HUGE = 2.0**200
"""No bound is trusted if a value in the network may exceed this."""
TINY = 2.0**-500
"""More than all underflows together can lose, even after multiplication by `HUGE`."""
FUNCTION_ERROR = 2.0**-48
"""Absolute, of `exp_below_zero` and of a few operations on its result. The C library promises none."""

_NEGLIGIBLE_EXPONENT, _STEPS = 40, 64
_NEGLIGIBLE_DEVIATION, _PEAK_DENSITY = 9, 0.3989422804014327
_LN_2 = 0.6931471805599453


def error(terms: int, magnitude: Floats) -> Floats:
    """For a sum of `terms` products, in any order, whose absolute values add up to `magnitude`.

    It leaves room for factors that were themselves rounded, and for applying this correction in floats.
    """
    return 4 * (terms + 4) * ROUNDOFF * magnitude + TINY


def magnitude(low: Floats, high: Floats) -> Floats:
    return np.maximum(np.abs(low), np.abs(high))


def nearest(point: Floats | float, low: Floats, high: Floats) -> Floats:
    """Like `np.clip`, which takes several times as long on small arrays."""
    return np.minimum(np.maximum(point, low), high)


def dots(first: Floats, second: Floats) -> Floats:
    """The scalar products along the last axis."""
    return np.einsum("...i,...i->...", first, second)


def least_on_box(slopes: Floats, offsets: Floats, low: Floats, high: Floats) -> Floats:
    """At most the minimum of slopes · x + offsets. An overflow on the way here makes it −∞."""
    value = np.minimum(slopes * low, slopes * high).sum(axis=-1) + offsets
    value -= error(low.shape[-1], dots(np.abs(slopes), magnitude(low, high)) + np.abs(offsets))
    return np.where(np.isfinite(value), value, -np.inf)


def affine_image(
    weights: Floats, bias: Floats, low: Floats, high: Floats, terms: int
) -> tuple[Floats, Floats, Floats]:
    """Interval bounds on weights @ x + bias, and the *reach*: the sum of its summands' absolute values."""
    sizes = np.abs(weights).T
    middle = (low + high) / 2 @ weights.T + bias
    reach = magnitude(low, high) @ sizes + (np.abs(bias) + TINY)
    radius = (high - low) / 2 @ sizes + error(terms, reach)
    return middle - radius, middle + radius, reach


def exp_below_zero(values: Floats) -> Floats:
    """A table entry times a Taylor polynomial: within ten roundings, or below 2⁻⁵⁷ like the true value."""
    scaled = np.minimum(values * -_STEPS, _NEGLIGIBLE_EXPONENT * _STEPS)
    steps = np.rint(scaled)
    rest = (steps - scaled) / _STEPS
    power = 1 + rest * (1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest / 120))))
    return power * _powers().take(steps.astype(np.intp), mode="clip")


def log_above_one(values: Floats) -> Floats:
    """From the series of atanh: within `FUNCTION_ERROR` times one plus the result."""
    fractions, exponents = np.frexp(values)
    ratio = (fractions - 1) / (fractions + 1)
    square, series = ratio * ratio, np.zeros_like(ratio)
    for odd in range(33, 0, -2):
        series = series * square + 1 / odd
    return exponents * _LN_2 + 2 * ratio * series


def normal_distribution(values: Floats) -> tuple[Floats, Floats]:
    """Φ and its density, up to zero: Φ within 2⁻⁵², z times the density within 2⁻⁵⁰, and 0 far out.

    Φ is a table entry plus its Taylor polynomial of degree 6, whose rest is below 15 · 2⁻⁴⁹ / 7!.
    """
    near = np.maximum(values, -_NEGLIGIBLE_DEVIATION)
    steps = np.rint(near * -_STEPS)
    z, rest = steps / -_STEPS, near + steps / _STEPS
    square = z * z
    hermite = (z, square - 1, z * (square - 3), square * (square - 6) + 3, z * (square * (square - 10) + 15))
    series = np.zeros_like(rest)
    for order in range(6, 1, -1):
        series = (series + hermite[order - 2]) * rest / -order
    value = _normal_table().take(steps.astype(np.intp), mode="clip")
    value += _PEAK_DENSITY * exp_below_zero(square / -2) * rest * (1 + series)
    is_near = values > -_NEGLIGIBLE_DEVIATION
    return value * is_near, _PEAK_DENSITY * exp_below_zero(near * near / -2) * is_near


@cache
def _normal_table() -> Floats:
    """Φ(−k / `_STEPS`) for k = 0, 1, …"""
    points = (Rational(-step, _STEPS) for step in range(_NEGLIGIBLE_DEVIATION * _STEPS + 1))
    return np.array([float(enclose_normal(z).low) for z in points])


@cache
def _powers() -> Floats:
    """exp(−k / `_STEPS`) for k = 0, 1, …"""

    def table(count: int, step: Rational) -> list[float]:
        return [float(enclose_exp(Interval(-index * step, -index * step)).low) for index in range(count)]

    return np.outer(table(_NEGLIGIBLE_EXPONENT + 1, Rational(1)), table(_STEPS, Rational(1, _STEPS))).ravel()
