"""Floats that may filter a comparison: outside these error bounds they agree with exact arithmetic."""

import numpy as np

from verify.exact import Interval, Rational, enclose_log
from verify.networks.network import Exact, Floats

_LARGEST = Rational(2) ** 1000


def nearest_floats(values: Exact) -> Floats:
    """A number too large for a float becomes NaN, which decides no comparison."""
    try:
        return values.astype(np.float64)
    except OverflowError:
        return np.where(abs(values) < _LARGEST, values, np.nan).astype(np.float64)


def float_log(odds: Rational) -> float:
    """ln(odds), to within 2⁻⁵² of its size plus 2⁻⁶³."""
    return float(enclose_log(Interval(odds, odds)).low)


def sum_error(magnitude: Floats, terms: int) -> Floats:
    """A bound on the error of a float sum of rounded products, whose sizes add up to `magnitude`.

    In any order, the relative error is below (terms + 4)·2⁻⁵³. Four times that also covers the rounding of
    the bound itself. The absolute part covers underflow, even if the other factor is the largest float.
    """
    return (terms + 4) * 2.0**-51 * (magnitude + 2)
