"""Floats that may filter a comparison: beyond these error bounds, they agree with exact arithmetic."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify import deadline
from verify.exact import Interval, Rational, enclose_log
from verify.networks import float_error
from verify.networks.float_tanh import TANH_ERROR, float_exp, float_tanh
from verify.networks.network import Exact, Floats, Head, Network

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


def sum_error(magnitude: Floats, terms: int) -> Floats:
    """With an absolute part that covers underflow, even if the other factor is the largest float."""
    return float_error.error(terms, magnitude + 2)


def outputs_with_error(logistic: Network, rows: Floats) -> tuple[Floats, Floats]:
    """The outputs of an all-logistic network, and error bounds with room for a few more roundings."""
    layers = [(filter_floats(layer.weights).T, filter_floats(layer.bias)) for layer in logistic.layers]
    blocks = (_forward(layers, block, softmax=logistic.head is Head.SOFTMAX) for block in in_blocks(rows))
    outputs, error = map(np.vstack, zip(*blocks))
    return outputs, error


@np.errstate(all="ignore")
def _forward(layers: list[tuple[Floats, Floats]], values: Floats, *, softmax: bool) -> tuple[Floats, Floats]:
    """σ's slope is at most ¼, and a softmax moves by at most half the largest error. Both are doubled."""
    error = np.zeros(values.shape[1])
    for depth, (weights, bias) in enumerate(layers, start=1):
        scores = values @ weights + bias
        error = error @ abs(weights) + sum_error(abs(values) @ abs(weights) + abs(bias), len(weights))
        if softmax and depth == len(layers):
            return _softmax(scores), error.max(axis=1, keepdims=True) + 8 * (len(bias) + 1) * TANH_ERROR
        values, error = (1 + float_tanh(scores / 2)) / 2, error / 2 + TANH_ERROR
    return values, error


def _softmax(scores: Floats) -> Floats:
    powers = float_exp(scores - scores.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True)
