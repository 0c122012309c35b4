"""The one rigorous floating-point arithmetic: error bounds, intervals, exp and log on arrays.

It assumes only IEEE 754's correctly rounded +, −, × and ÷. encodings/branch-and-bound.md has the argument.
"""

from functools import cache

import numpy as np

from verify.exact.arrays import Floats
from verify.exact.enclosures import enclose_exp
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


@cache
def _powers() -> Floats:
    """exp(−k / `_STEPS`) for k = 0, 1, …"""

    def table(count: int, step: Rational) -> list[float]:
        return [float(enclose_exp(Interval(-index * step, -index * step)).low) for index in range(count)]

    return np.outer(table(_NEGLIGIBLE_EXPONENT + 1, Rational(1)), table(_STEPS, Rational(1, _STEPS))).ravel()
