"""The one inequality behind every bound in a certificate, evaluated in ball arithmetic.

For any multipliers m and z = W x + b:  g · f(z) = Σ (g f(z) − m z) + m · b + (m W) · x.
So multipliers need no checking: a poor choice only gives a poor bound.
"""

from collections.abc import Sequence

import numpy as np

from verify.exact.arrays import Floats
from verify.exact.balls import Ball
from verify.exact.floats import FUNCTION_ERROR
from verify.networks.network import Layer
from verify.networks.operators import Kinked, MixedCurves, Operator, Smooth


class BallLayer:
    """It takes values and slopes from the operator table, but no bound: those are the search's."""

    def __init__(self, layer: Layer, first_variable: int) -> None:
        self.weights, self.bias = Ball.rounded(layer.float_weights), Ball.rounded(layer.float_bias)
        self.columns = slice(first_variable, first_variable + len(layer.bias))
        self.operator = layer.activation

    def usual_multipliers(self, gains: Floats, low: Floats, high: Floats) -> Floats:
        return gains * np.where(gains > 0, *self.operator.usual_slopes(low, high))

    def image(self, low: Floats, high: Floats) -> Ball:
        one, zero = np.ones_like(low), np.zeros_like(low)
        return Ball.between(self.least(one, zero, low, high), -self.least(-one, zero, low, high))

    def envelope(self, low: Floats, high: Floats) -> Ball:
        """Holds f(z), coarsely."""
        return Ball(np.zeros_like(low), np.abs(_size(self.operator, low, high)) * 1.001)

    def least(self, gains: Floats, multipliers: Floats, low: Floats, high: Floats) -> Floats:
        """At most the minimum of g f(z) − m z on the interval."""
        return _least(self.operator, gains, multipliers, low, high)


def _size(operator: Operator, low: Floats, high: Floats) -> Floats:
    if isinstance(operator, MixedCurves):
        return operator.by_group(_size, low, high)
    if isinstance(operator, Kinked):
        return np.maximum(high, -low * Ball.rounded(abs(operator.float_leak)).high)
    assert isinstance(operator, Smooth)
    return 1 + np.maximum(-low, high)


def _least(operator: Operator, gains: Floats, multipliers: Floats, low: Floats, high: Floats) -> Floats:
    if isinstance(operator, MixedCurves):
        return operator.by_group(_least, gains, multipliers, low, high)
    if isinstance(operator, Kinked):
        return _least_kinked(operator, Ball(gains), Ball(multipliers), low, high)
    assert isinstance(operator, Smooth)
    return _least_smooth(operator, Ball(gains), Ball(multipliers), low, high)


def _least_kinked(operator: Kinked, gains: Ball, multipliers: Ball, low: Floats, high: Floats) -> Floats:
    above, below = gains - multipliers, gains * Ball.rounded(operator.float_leak) - multipliers
    ends = [
        Ball(np.where(z > 0, above.middle, below.middle), np.where(z > 0, above.radius, below.radius))
        * Ball(z)
        for z in (low, high)
    ]
    return np.minimum(np.minimum(ends[0].low, ends[1].low), np.where((low < 0) & (high > 0), 0, np.inf))


def _least_smooth(operator: Smooth, gains: Ball, multipliers: Ball, low: Floats, high: Floats) -> Floats:
    """A concave piece is least at an end, and a convex one lies above any of its tangents."""

    def tangent(z: Floats) -> tuple[Ball, Ball]:
        value, slope = operator.tangent(z)
        height = gains * Ball(value, FUNCTION_ERROR * (1 + np.abs(z))) - multipliers * Ball(z)
        return height, gains * Ball(slope, FUNCTION_ERROR) - multipliers

    edges = operator.edges(low, high)
    candidates = [tangent(edge)[0] for edge in edges]
    for start, touch, end in operator.convex_pieces(gains.middle, multipliers.middle, edges):
        height, rise = tangent(touch)
        candidates += [height + rise * (Ball(z) - Ball(touch)) for z in (start, end)]
    return np.minimum.reduce([each.low for each in candidates])


def substitute(
    layers: Sequence[BallLayer],
    gains: Ball,
    offsets: Ball,
    multipliers: Floats | None,
    low: Floats,
    high: Floats,
) -> tuple[Ball, Ball]:
    """Slopes and offsets on the inputs that stay below gains · (the last layer's values) + offsets.

    All arguments have one row per bound. Where no multiplier is given, or NaN, the usual one is taken.
    """
    for layer in reversed(layers):
        ends = low[:, layer.columns], high[:, layer.columns]
        chosen = layer.usual_multipliers(gains.middle, *ends)
        if multipliers is not None:
            given = multipliers[:, layer.columns]
            chosen = np.where(np.isnan(given), chosen, given)
        doubt = Ball(np.zeros_like(chosen), gains.radius) * layer.envelope(*ends)
        least = Ball(layer.least(gains.middle, chosen, *ends)) + doubt
        offsets = offsets + least.row_sums() + Ball(chosen) @ layer.bias
        gains = Ball(chosen) @ layer.weights
    return gains, offsets


def least_on_box(slopes: Ball, offsets: Ball, low: Floats, high: Floats) -> Floats:
    return ((slopes * Ball.between(low, high)).row_sums() + offsets).low
