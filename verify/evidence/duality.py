"""The one inequality behind every bound in a certificate, evaluated in ball arithmetic.

For any multipliers m and z = W x + b:  g · f(z) = Σ (g f(z) − m z) + m · b + (m W) · x.
So multipliers need no checking: a poor choice only gives a poor bound.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from verify.evidence.balls import Ball
from verify.networks.network import Activation, Floats, Layer

Flags = NDArray[np.bool_]


class BallLayer:
    def __init__(self, layer: Layer, first_variable: int) -> None:
        self.weights, self.bias = Ball.rounded(layer.float_weights), Ball.rounded(layer.float_bias)
        self.columns = slice(first_variable, first_variable + len(layer.bias))
        self._activation = layer.activation
        self._leak = float(layer.leak)
        self._scale = 0.5 if layer.activation is Activation.SIGMOID else 1.0

    def bends(self, low: Floats, high: Floats) -> Flags:
        return low < high if self._activation.is_smooth else (low < 0) & (high > 0) & (self._leak != 1)

    def usual_multipliers(self, gains: Floats, low: Floats, high: Floats) -> Floats:
        """The gain times the chord's slope or, on the outer side of a kink, the longer piece's."""
        if self._activation.is_smooth:
            low, high = low - 1e-7, high + 1e-7
            rise = self._scale * (np.tanh(self._scale * high) - np.tanh(self._scale * low))
            return gains * rise / np.maximum(high - low, 1e-7)
        above = np.maximum(high, 0)
        chord = above / np.maximum(above - np.minimum(low, 0), 2.0**-500)
        share = np.where((gains > 0) == (self._leak <= 1), high + 1.0009765 * low > 0, chord)
        return gains * (self._leak + (1 - self._leak) * share)

    def image(self, low: Floats, high: Floats) -> Ball:
        one, zero = np.ones_like(low), np.zeros_like(low)
        return Ball.between(self.least(one, zero, low, high), -self.least(-one, zero, low, high))

    def envelope(self, low: Floats, high: Floats) -> Ball:
        """Holds f(z), coarsely."""
        size = (
            1.0 if self._activation.is_smooth else np.maximum(high, -low * Ball.rounded(abs(self._leak)).high)
        )
        return Ball(np.zeros_like(low), np.abs(size) * 1.001)

    def least(self, gains: Floats, multipliers: Floats, low: Floats, high: Floats) -> Floats:
        """At most the minimum of g f(z) − m z on the interval."""
        if self._activation.is_smooth:
            return self._least_smooth(gains, multipliers, low, high)
        above = Ball(gains) - Ball(multipliers)
        below = Ball(gains) * Ball.rounded(self._leak) - Ball(multipliers)
        ends = [
            Ball(np.where(z > 0, above.middle, below.middle), np.where(z > 0, above.radius, below.radius))
            * Ball(z)
            for z in (low, high)
        ]
        return np.minimum(np.minimum(ends[0].low, ends[1].low), np.where((low < 0) & (high > 0), 0, np.inf))

    def _least_smooth(self, gains: Floats, multipliers: Floats, low: Floats, high: Floats) -> Floats:
        """Mirrored so that the gain is positive, this is convex up to zero and concave from there."""
        mirrored, scale, one = gains < 0, Ball(np.array(self._scale)), Ball(np.array(1.0))
        first, last = np.where(mirrored, -high, low), np.where(mirrored, -low, high)
        height, slope = Ball(np.abs(gains)) * scale, Ball(np.where(mirrored, -multipliers, multipliers))

        def at(z: Floats) -> Ball:
            return height * (scale * Ball(z)).tanh() - slope * Ball(z)

        turn = np.clip(0, first, last)
        ratio = np.clip(np.nan_to_num(slope.middle / (height.middle * self._scale)), 1e-30, 1)
        touch = np.clip(-np.arccosh(ratio**-0.5) / self._scale, first, turn)
        value = (scale * Ball(touch)).tanh()
        tilt, at_touch = height * scale * (one - value * value) - slope, at(touch)
        candidates = [at(turn), at(last), *(at_touch + tilt * (Ball(z) - Ball(touch)) for z in (first, turn))]
        return (Ball(np.minimum.reduce([each.low for each in candidates])) + Ball(gains) * (one - scale)).low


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
