"""Activations and heads in affine arithmetic.

A neuron may be written as its twin in another network plus a multiple of the difference of their arguments.
The error of that step shrinks with the difference, however wide the box is (Paulsen et al., 2020).
"""

from typing import NamedTuple

import numpy as np

from verify.checks.properties.proof.affine.forms import Forms, Symbols, choose
from verify.exact.arrays import Floats
from verify.exact.floats import FUNCTION_ERROR, Span, exp_below_zero, log_above_one
from verify.exact.floats import error as rounding_error
from verify.networks.operators import LINEAR, Head, Operator


class Twin(NamedTuple):
    """What the same function took and gave in another network."""

    argument: Forms
    value: Forms


def apply(function: Operator | Head, argument: Forms, twin: Twin | None, symbols: Symbols) -> Forms:
    if isinstance(function, Operator):
        return _activate(function, argument, twin, symbols)
    return _softmax(function, argument, twin, symbols)


def _activate(operator: Operator, argument: Forms, twin: Twin | None, symbols: Symbols) -> Forms:
    if operator == LINEAR:
        return argument
    low, high = argument.low, np.maximum(argument.low, argument.high)
    slope, offset, error = _band(operator, low, high)
    value = argument.scaled(slope, offset)
    if twin:
        change, ends = argument - twin.argument, (twin.argument.low, twin.argument.high)
        slope, doubt = _centred(*operator.slope_bounds(np.minimum(low, ends[0]), np.maximum(high, ends[1])))
        shared = doubt * np.maximum(-change.low, change.high)
        shared += rounding_error(0, shared)
        closer = shared < error + _band(operator, *ends)[2]
        value = choose(closer, twin.value + change.scaled(slope), value)
        error = np.where(closer, shared, error)
    return symbols.add_noise(value, error).within(*operator.image(low, high))


def _band(operator: Operator, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
    """A slope, an offset, and how far the activation strays from that line between two arguments."""
    chord = operator.chord(low, high)
    return chord, *_centred(operator.least(1.0, chord, low, high), -operator.least(-1.0, -chord, low, high))


def _centred(low: Floats, high: Floats) -> tuple[Floats, Floats]:
    return (low + high) / 2, (high - low) / 2 + rounding_error(0, abs(low) + abs(high))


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


def _gaps(scores: Forms) -> Span:
    """The ends of score i − score j, at [box, i, j]."""
    count = scores.terms.shape[2]
    identity = np.eye(count)
    gaps = scores.mapped((identity[:, None] - identity).reshape(-1, count))
    low, high = (np.where(identity, 0, end.reshape(-1, count, count)) for end in (gaps.low, gaps.high))
    return low, high


def _log_sum_exp(values: Floats) -> tuple[Floats, Floats, float]:
    """Along the last axis: the greatest value m, Σ exp(value − m), and that sum's relative error."""
    top = values.max(axis=2)
    return top, exp_below_zero(values - top[..., None]).sum(axis=2), 8 * values.shape[2] * FUNCTION_ERROR


def _probabilities(low: Floats, high: Floats) -> Span:
    """From the ends of the gaps, since pᵢ = 1 / Σⱼ exp(−gapᵢⱼ)."""
    ends = []
    for gaps, side in ((low, -1), (high, 1)):
        top, total, error = _log_sum_exp(-gaps)
        ends.append(np.clip(exp_below_zero(-top) / total + side * 2 * error, 0, 1))
    return ends[0], ends[1]


def _log_probabilities(low: Floats, high: Floats) -> Span:
    ends = []
    for gaps, side in ((low, -1), (high, 1)):
        top, total, error = _log_sum_exp(-gaps)
        ends.append(
            -top - log_above_one(np.maximum(total, 1)) + side * (2 * error + rounding_error(0, abs(top)))
        )
    return ends[0], ends[1]
