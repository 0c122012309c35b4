"""Run a network on many rows in floats, or rigorously on one. This shares nothing with the encoders."""

from collections.abc import Sequence

import numpy as np

from verify.exact import (
    ZERO,
    Interval,
    Rational,
    enclose_exp,
    enclose_log,
    enclose_sigmoid,
    enclose_tanh,
)
from verify.networks.network import (
    Activation,
    Exact,
    Floats,
    Head,
    Layer,
    Network,
    exact_array,
    nearest_floats,
)

_ENCLOSURES = {"sigmoid": enclose_sigmoid, "tanh": enclose_tanh}


def sigmoid(values: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-values))


def activate(layer: Layer, values: Floats) -> Floats:
    match layer.activation:
        case Activation.LINEAR:
            return values
        case Activation.RELU:
            return np.maximum(values, 0)
        case Activation.LEAKY_RELU:
            return np.where(values > 0, values, float(layer.slope) * values)
        case Activation.SIGMOID:
            return sigmoid(values)
        case Activation.TANH:
            return np.tanh(values)


def apply_head(head: str | None, scores: Floats) -> Floats:
    if head is None:
        return scores
    if head in (Head.SIGMOID, Head.TANH):
        return sigmoid(scores) if head == Head.SIGMOID else np.tanh(scores)
    logs = scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True)
    return logs if head == Head.LOG_SOFTMAX else np.exp(logs)


def float_scores(network: Network, rows: Floats) -> Floats:
    values = rows
    if network.scaler:
        values = rows * nearest_floats(network.scaler.factor) + nearest_floats(network.scaler.offset)
    for layer in network.layers:
        values = activate(layer, values @ layer.float_weights.T + layer.float_bias)
    return values


def float_outputs(network: Network, rows: Floats) -> Floats:
    return apply_head(network.head, float_scores(network, rows))


def enclose_scores(network: Network, point: Sequence[Rational], bits: int = 64) -> list[Interval]:
    """Intervals that hold the scores at one input. They are points if the network is piecewise linear."""
    middle = exact_array(point)
    if network.scaler:
        middle = middle * network.scaler.factor + network.scaler.offset
    radius = middle * ZERO
    for layer in network.layers:
        middle = layer.weights @ middle + layer.bias
        radius = abs(layer.weights) @ radius if radius.any() else middle * ZERO
        middle, radius = _activate_exactly(layer, middle, radius, bits)
    return list(map(Interval, middle - radius, middle + radius))


def exact_scores(network: Network, point: Sequence[Rational]) -> list[Rational]:
    """The scores of a piecewise-linear network at one input."""
    assert network.is_piecewise_linear
    return [score.low for score in enclose_scores(network, point)]


def enclose_head(head: str | None, scores: list[Interval], bits: int = 64) -> list[Interval]:
    """Intervals that hold the outputs, for all scores within the given ones."""
    if head is None:
        return scores
    if head in _ENCLOSURES:
        return [_ENCLOSURES[head](score, bits) for score in scores]
    logs = [_enclose_log_softmax(scores, index, bits) for index in range(len(scores))]
    return logs if head == Head.LOG_SOFTMAX else [enclose_exp(log, bits) for log in logs]


def enclose_outputs(network: Network, point: Sequence[Rational], bits: int = 64) -> list[Interval]:
    return enclose_head(network.head, enclose_scores(network, point, bits), bits)


def _activate_exactly(layer: Layer, middle: Exact, radius: Exact, bits: int) -> tuple[Exact, Exact]:
    if layer.activation is Activation.LINEAR:
        return middle, radius
    if layer.activation.is_smooth:
        enclose = _ENCLOSURES[layer.activation]
        images = [enclose(Interval(*ends), bits) for ends in zip(middle - radius, middle + radius)]
        low, high = exact_array(images).T
        return (low + high) / 2, (high - low) / 2
    slope = layer.slope if layer.activation is Activation.LEAKY_RELU else ZERO
    return np.where(middle > 0, middle, middle * slope), radius * max(1, abs(slope))


def _enclose_log_softmax(scores: list[Interval], index: int, bits: int) -> Interval:
    """−ln Σ exp(score − own score), which falls as any other score rises."""
    own, others = scores[index], scores[:index] + scores[index + 1 :]
    low = -_enclose_log_sum_exp([ZERO, *(other.high - own.low for other in others)], bits).high
    high = -_enclose_log_sum_exp([ZERO, *(other.low - own.high for other in others)], bits).low
    return Interval(low, min(high, ZERO))


def _enclose_log_sum_exp(values: list[Rational], bits: int) -> Interval:
    top = max(values)
    terms = [enclose_exp(Interval(value - top, value - top), bits) for value in values]
    low, high = enclose_log(Interval(*map(sum, zip(*terms))), bits)
    return Interval(top + low, top + high)
