"""Run a network on many rows in floats, or rigorously on one. This shares nothing with the encoders."""

from collections.abc import Sequence

import numpy as np

from verify.exact import ZERO, Interval, Rational
from verify.exact.arrays import Floats, exact_array, nearest_floats
from verify.networks.network import Network
from verify.networks.operators import Head


def apply_head(head: str | None, scores: Floats) -> Floats:
    return Head(head).outputs(scores) if head else scores


def float_scores(network: Network, rows: Floats) -> Floats:
    values = rows
    if network.scaler:
        values = rows * nearest_floats(network.scaler.factor) + nearest_floats(network.scaler.offset)
    for layer in network.layers:
        values = layer.activation.value(values @ layer.float_weights.T + layer.float_bias)
    return values


def float_outputs(network: Network, rows: Floats) -> Floats:
    return apply_head(network.head, float_scores(network, rows))


def enclose_scores(network: Network, point: Sequence[Rational], bits: int = 64) -> list[Interval]:
    """Intervals that hold the scores at one input. They are points if the network is piecewise linear."""
    return enclose_on_box(network, list(map(Interval, point, point)), bits)


def enclose_on_box(network: Network, box: Sequence[Interval], bits: int = 64) -> list[Interval]:
    """Exact interval arithmetic, which is tight only on a narrow box."""
    low, high = exact_array(box).T
    middle, radius = (low + high) / 2, (high - low) / 2
    if scaler := network.scaler:
        middle, radius = middle * scaler.factor + scaler.offset, radius * abs(scaler.factor)
    for layer in network.layers:
        middle = layer.times(middle) + layer.bias
        radius = layer.times(radius, absolute=True) if radius.any() else middle * ZERO
        sums = map(Interval, middle - radius, middle + radius)
        box = [operator.enclose(total, bits) for operator, total in zip(layer.operators, sums)]
        low, high = np.array(box, dtype=object).T
        middle, radius = (low + high) / 2, (high - low) / 2
    return list(box)


def exact_scores(network: Network, point: Sequence[Rational]) -> list[Rational]:
    """The scores of a piecewise-linear network at one input."""
    assert network.is_piecewise_linear
    return [score.low for score in enclose_scores(network, point)]


def enclose_head(head: str | None, scores: list[Interval], bits: int = 64) -> list[Interval]:
    return Head(head).enclose(scores, bits) if head else scores


def enclose_outputs(network: Network, point: Sequence[Rational], bits: int = 64) -> list[Interval]:
    return enclose_head(network.head, enclose_scores(network, point, bits), bits)
