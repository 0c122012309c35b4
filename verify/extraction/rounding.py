"""Floats that may filter a comparison: beyond these error bounds, they agree with exact arithmetic."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.core import deadline
from verify.exact import Interval, Rational, enclose_log
from verify.exact.arrays import Exact, Floats
from verify.exact.floats import FUNCTION_ERROR, error, exp_below_zero
from verify.networks.network import Network
from verify.networks.operators import SIGMOID, Head

_BLOCK = 1024
_LARGEST = Rational(2) ** 1000


def filter_floats(values: Exact) -> Floats:
    """The nearest floats. A number too large for one becomes NaN, which decides no comparison."""
    try:
        return values.astype(np.float64)
    except OverflowError:
        return np.where(abs(values) < _LARGEST, values, np.nan).astype(np.float64)


def in_blocks(rows: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """A few rows at a time, so that the floats made from them stay in the cache. No rows make one block."""
    for start in range(0, len(rows) or 1, _BLOCK):
        deadline.check()
        yield rows[start : start + _BLOCK]


def float_log(odds: Rational) -> float:
    """ln(odds), to within 2⁻⁵² of its size plus 2⁻⁶³."""
    return float(enclose_log(Interval(odds, odds)).low)


def outputs_with_error(logistic: Network, rows: Floats) -> tuple[Floats, Floats]:
    """The outputs of an all-logistic network, and error bounds with room for a few more roundings."""
    layers = [(filter_floats(layer.weights).T, filter_floats(layer.bias)) for layer in logistic.layers]
    blocks = (_forward(layers, block, softmax=logistic.head is Head.SOFTMAX) for block in in_blocks(rows))
    outputs, doubt = map(np.vstack, zip(*blocks))
    return outputs, doubt


@np.errstate(all="ignore")
def _forward(layers: list[tuple[Floats, Floats]], values: Floats, *, softmax: bool) -> tuple[Floats, Floats]:
    """σ's slope is at most ¼, and a softmax moves by at most half the largest error. Both are doubled."""
    doubt = np.zeros(values.shape[1])
    for depth, (weights, bias) in enumerate(layers, start=1):
        scores = values @ weights + bias
        # The 2 covers underflow, even if the other factor is the largest float.
        doubt = doubt @ abs(weights) + error(len(weights), abs(values) @ abs(weights) + abs(bias) + 2)
        if softmax and depth == len(layers):
            return _softmax(scores), doubt.max(axis=1, keepdims=True) + 8 * (len(bias) + 1) * FUNCTION_ERROR
        values, doubt = SIGMOID.tangent(scores)[0], doubt / 2 + 2 * FUNCTION_ERROR
    return values, doubt


def _softmax(scores: Floats) -> Floats:
    powers = exp_below_zero(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
