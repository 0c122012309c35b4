"""The hyperbolic tangent of float arrays, with a proved error, which the C library doesn't promise."""

import numpy as np

from verify.networks.network import Floats

TANH_ERROR = 2.0**-42
"""Absolute. The argument in encodings/branch-and-bound.md gives less than half of this."""

_SATURATED = 16.0
_DEGREE = 16
_SQUARINGS = 5


def float_tanh(values: Floats) -> Floats:
    """1 − 2/(1 + exp(2|z|)), signed, from a Taylor series of positive terms and repeated squaring."""
    reduced = np.minimum(np.abs(values), _SATURATED) * 2.0 ** (1 - _SQUARINGS)
    power = np.ones_like(reduced)
    for degree in range(_DEGREE, 0, -1):
        power = power * reduced / degree + 1
    for _ in range(_SQUARINGS):
        power = power * power
    return np.copysign(1 - 2 / (1 + power), values)


def float_exp(values: Floats) -> Floats:
    """For d ≤ 0: exp(d) = (1 + t)/(1 − t) for t = tanh(d/2), which at most doubles the error of t."""
    halves = float_tanh(values / 2)
    return (1 + halves) / (1 - halves)
