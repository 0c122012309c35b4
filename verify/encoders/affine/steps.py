"""Activations and heads in affine arithmetic.

A neuron may be written as its twin in another network plus a multiple of the difference of their arguments.
The error of that step shrinks with the difference, however wide the box is.
"""

from typing import NamedTuple

import gmpy2
import numpy as np

from verify.encoders.affine.forms import Forms, Symbols, choose
from verify.networks.float_error import error as rounding_error
from verify.networks.float_tanh import TANH_ERROR, float_exp, float_tanh
from verify.networks.network import Activation, Floats, Head

Ends = tuple[Floats, Floats]

_SAMPLES = np.linspace(0, 1, 9)[:, None, None]


class Curve(NamedTuple):
    """An activation, or a head that works on each score alone."""

    activation: Activation
    slope: float = 0.0

    def __call__(self, values: Floats) -> Floats:
        if self.activation is Activation.SIGMOID:
            return (1 + float_tanh(values / 2)) / 2
        if self.activation is Activation.TANH:
            return float_tanh(values)
        return np.where(values > 0, values, self.slope * values)

    def error(self, reach: Floats) -> Floats:
        """Of evaluating it at arguments up to this size."""
        smooth = TANH_ERROR if self.activation.is_smooth else 0
        return smooth + rounding_error(0, reach * max(1, abs(self.slope)))

    def slopes(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """The middle and the radius of its slopes between two arguments."""
        if self.activation.is_smooth:
            stretch = 0.5 if self.activation is Activation.SIGMOID else 1.0
            ends = np.maximum(-low, high), np.clip(0, low, high)
            first, last = (stretch**2 * (1 - float_tanh(stretch * end) ** 2) for end in ends)
        else:
            first, last = np.where(low < 0, self.slope, 1.0), np.where(high > 0, 1.0, self.slope)
        return (first + last) / 2, abs(last - first) / 2 + 4 * self.error(np.ones(()))

    def band(self, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
        """A slope, an offset, and how far the curve strays from that line between two arguments."""
        width, reach = high - low, np.maximum(-low, high)
        chord = (self(high) - self(low)) / np.where(width > 0, width, 1)
        if self.activation.is_smooth:
            chord, step = np.clip(chord, 0, 1), width / (len(_SAMPLES) - 1)
            points = low + _SAMPLES * width
            # Between two samples, the curve is held by its curvature, and by never falling.
            curvature = 0.1 if self.activation is Activation.SIGMOID else 0.8
            between = np.minimum(curvature * step**2 / 8, chord * step)
        else:
            points, between = np.stack([low, np.clip(0, low, high), high]), np.zeros(())
        gaps = self(points) - chord * points
        least, most = gaps.min(axis=0), gaps.max(axis=0)
        rounding = 4 * self.error(reach) + rounding_error(8, abs(chord) * reach)
        return chord, (least + most) / 2, (most - least) / 2 + between + rounding

    def image(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        values = self(np.stack([low, np.clip(0, low, high), high]))
        error = 2 * self.error(np.maximum(-low, high))
        return values.min(axis=0) - error, values.max(axis=0) + error


class Twin(NamedTuple):
    """What the same function took and gave in another network."""

    argument: Forms
    value: Forms


def apply(function: Curve | Head, argument: Forms, twin: Twin | None, symbols: Symbols) -> Forms:
    if isinstance(function, Curve):
        return _activate(function, argument, twin, symbols)
    return _softmax(function, argument, twin, symbols)


def _activate(curve: Curve, argument: Forms, twin: Twin | None, symbols: Symbols) -> Forms:
    if curve.activation is Activation.LINEAR:
        return argument
    low, high = argument.low, np.maximum(argument.low, argument.high)
    slope, offset, error = curve.band(low, high)
    value = argument.scaled(slope, offset)
    if twin:
        change = argument - twin.argument
        slope, doubt = curve.slopes(np.minimum(low, twin.argument.low), np.maximum(high, twin.argument.high))
        shared = doubt * np.maximum(-change.low, change.high)
        shared += rounding_error(0, shared)
        closer = shared < error + curve.band(twin.argument.low, twin.argument.high)[2]
        value = choose(closer, twin.value + change.scaled(slope), value)
        error = np.where(closer, shared, error)
    return symbols.add_noise(value, error).within(*curve.image(low, high))


def _softmax(head: Head, scores: Forms, twin: Twin | None, symbols: Symbols) -> Forms:
    """By the mean value theorem, from the twin or else from the centre.

    If the scores change by d, then ln pᵢ changes by Σⱼ pⱼ · (dᵢ − dⱼ) and pᵢ by pᵢ times that, for some
    p on the way.
    """
    image = _log_probabilities if head is Head.LOG_SOFTMAX else _probabilities
    start = twin.argument if twin else Forms.between(scores.centre, scores.centre)
    before, after = _gaps(start), _gaps(scores)
    least, most = _probabilities(np.minimum(before[0], after[0]), np.maximum(before[1], after[1]))
    lightest, heaviest, total = least[:, None], most[:, None], np.ones_like(least)
    if head is Head.SOFTMAX:
        lightest, heaviest = least[..., None] * lightest, np.minimum(most[..., None] * heaviest, 0.25)
        total = np.minimum(most * (1 - least), 0.25)
    change, identity = scores - start, np.eye(least.shape[1])
    reach = abs(np.array(_gaps(change))).max(axis=0)
    sloped = (((heaviest - lightest) / 2 + rounding_error(0, heaviest)) * reach).sum(axis=2)
    flat = total * reach.max(axis=2)
    weights = (lightest + heaviest) / 2 * (1 - identity) * (sloped < flat)[..., None]
    base = twin.value if twin else Forms.between(*image(*before))
    value = base + change.mapped(identity * weights.sum(axis=2, keepdims=True) - weights)
    error = np.minimum(sloped, flat)
    return symbols.add_noise(value, error + rounding_error(len(identity), error)).within(*image(*after))


def _gaps(scores: Forms) -> Ends:
    """The ends of score i − score j, at [box, i, j]."""
    count = scores.terms.shape[2]
    identity = np.eye(count)
    gaps = scores.mapped((identity[:, None] - identity).reshape(-1, count))
    low, high = (np.where(identity, 0, end.reshape(-1, count, count)) for end in (gaps.low, gaps.high))
    return low, high


def _log_sum_exp(values: Floats) -> tuple[Floats, Floats, float]:
    """Along the last axis: the greatest value m, Σ exp(value − m), and that sum's relative error."""
    top = values.max(axis=2)
    return top, float_exp(values - top[..., None]).sum(axis=2), 8 * values.shape[2] * TANH_ERROR


def _probabilities(low: Floats, high: Floats) -> Ends:
    """From the ends of the gaps, since pᵢ = 1 / Σⱼ exp(−gapᵢⱼ)."""
    ends = []
    for gaps, side in ((low, -1), (high, 1)):
        top, total, error = _log_sum_exp(-gaps)
        ends.append(np.clip(float_exp(-top) / total + side * 2 * error, 0, 1))
    return ends[0], ends[1]


def _log_probabilities(low: Floats, high: Floats) -> Ends:
    ends = []
    for gaps, side in ((low, -1), (high, 1)):
        top, total, error = _log_sum_exp(-gaps)
        logarithm = np.frompyfunc(gmpy2.log, 1, 1)(total).astype(np.float64)
        ends.append(-top - logarithm + side * (2 * error + rounding_error(0, abs(top))))
    return ends[0], ends[1]
