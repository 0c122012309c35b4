"""How badly the network misses a goal's state, as a function that linear bounds can follow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from verify.checks.soundness.problem.claim import Decision
from verify.exact import HALF, ONE, ZERO, Interval, Rational, enclose_exp, enclose_log
from verify.exact.arrays import Exact, Flags, Floats, exact_array, nearest_floats
from verify.exact.floats import HUGE, affine_image, error, exp_below_zero, magnitude, nearest
from verify.extraction.margins import ACTIVE
from verify.networks.operators import SIGMOID, Smooth


class _CappedExp(Smooth):
    """exp(min(z, 0)). Its corner has the first piece's slope, so the second is touched at its far end."""

    inflections = (0.0,)
    steepest = ONE

    def enclose(self, argument: Interval, bits: int) -> Interval:
        return enclose_exp(Interval(*(min(end, ZERO) for end in argument)), bits)

    def value(self, points: Floats) -> Floats:
        return np.exp(np.minimum(points, 0))

    def tangent(self, points: Floats) -> tuple[Floats, Floats]:
        value = exp_below_zero(np.minimum(points, 0))
        return value, value * (points <= 0)

    def where_slope_is(self, slope: Floats, piece: Floats | int) -> Floats:
        return np.where(piece, np.inf, np.log(np.maximum(slope, 1e-300)))


RIVAL = _CappedExp()
_FLAT = 39
"""Up to here, `exp_below_zero` has a small relative error."""


class UnitLayer(NamedTuple):
    """The units of one layer, as a range of all values."""

    parents: slice
    units: slice
    sums: slice
    """The same units, counted without the inputs."""
    weights: Floats
    bias: Floats
    curve: Smooth


@dataclass(frozen=True, eq=False)
class Failure:
    """A network of units whose last linear form, the margin, is positive wherever the goal's state is missed.

    Its values are the inputs and then the units. A unit is a curve of an affine sum of earlier values: σ(z)
    for a hidden neuron, and exp(min(z, 0)) for a softmax rival. Both are convex below 0 and concave above.
    """

    inputs: int
    stages: tuple[UnitLayer, ...]
    is_rival: Flags
    """For each unit, which of the two curves it has."""
    margin: Floats
    """One coefficient per value."""
    offset: float

    @classmethod
    def of(cls, goal: Decision) -> Self:
        claim = goal.claim
        *hidden, last = claim.reading.logistic.layers
        affine: list[tuple[Exact | Floats, Exact]] = [(layer.float_weights, layer.bias) for layer in hidden]
        weights, bias = last.weights[goal.output], last.bias[goal.output]
        odds = (1 - claim.tau) / claim.tau
        if not claim.has_softmax:
            threshold = enclose_log(Interval(odds, odds), 128).high
            return cls._of(affine, 0, -goal.state * weights, threshold - goal.state * bias)
        # The class has its state on one side of Σ exp(rival − own) = limit. Scaled so that the limit is ½,
        # a term can be cut off at 1 without changing the side.
        twice_limit = 2 / odds if goal.state == ACTIVE else 2 * odds
        shift = enclose_log(Interval(twice_limit, twice_limit), 128).high
        rivals = np.arange(len(last.bias)) != goal.output
        affine.append((last.weights[rivals] - weights, last.bias[rivals] - bias - shift))
        signs = exact_array([goal.state] * rivals.sum())
        return cls._of(affine, len(signs), signs, -goal.state * HALF)

    @classmethod
    def everywhere(cls, inputs: int) -> Self:
        """Makes a search for a counterexample one for any input at which the goal is met."""
        return cls(inputs, (), np.zeros(0, dtype=bool), np.zeros(inputs), 1.0)

    @classmethod
    def _of(
        cls, affine: list[tuple[Exact | Floats, Exact]], rivals: int, margin: Exact, offset: Rational
    ) -> Self:
        inputs = affine[0][0].shape[1] if affine else len(margin)
        stages, parents = list[UnitLayer](), slice(0, inputs)
        for weights, bias in affine:
            units = slice(parents.stop, parents.stop + len(bias))
            sums = slice(units.start - inputs, units.stop - inputs)
            curve = RIVAL if rivals and len(stages) == len(affine) - 1 else SIGMOID
            stages.append(
                UnitLayer(parents, units, sums, nearest_floats(weights), nearest_floats(bias), curve)
            )
            parents = units
        is_rival = np.arange(inputs, parents.stop) >= parents.stop - rivals
        last = nearest_floats(np.append(margin, offset))
        return cls(inputs, tuple(stages), is_rival, np.pad(last[:-1], (parents.start, 0)), last[-1])

    @cached_property
    def weights(self) -> Floats:
        """One row per unit and one column per value."""
        weights = np.zeros((len(self.bias), len(self.margin)))
        for stage in self.stages:
            weights[stage.sums, stage.parents] = stage.weights
        return weights

    @cached_property
    def bias(self) -> Floats:
        return np.concatenate([np.zeros(0), *(stage.bias for stage in self.stages)])

    @cached_property
    def sizes(self) -> Floats:
        """For each unit, more than its sum can be, since every value lies in [0, 1]."""
        return abs(self.weights).sum(axis=1) + abs(self.bias) + 1

    def curves(self, sums: Floats) -> Floats:
        """The units' values for these sums, which run along the last axis, in plain floats."""
        return np.where(self.is_rival, RIVAL.value(sums), SIGMOID.value(sums))

    def values(self, inputs: Floats, shift: Floats | float = 0) -> Floats:
        """All values at one input or at many, in plain floats. `shift` is added to the first layer's sums."""
        values = [inputs]
        for stage in self.stages:
            values.append(stage.curve.value(values[-1] @ stage.weights.T + stage.bias + shift))
            shift = 0
        return np.concatenate(values, axis=-1)

    def shortfall(self, values: Floats) -> Any:
        """The margin in logits, in plain floats."""
        if not self.is_rival.any():
            return values @ self.margin + self.offset
        rivals = self.stages[-1]
        return self.margin[-1] * np.logaddexp.reduce(
            values[..., rivals.parents] @ rivals.weights.T + rivals.bias + np.log(2), axis=-1
        )

    def narrow(self, low: Floats, high: Floats) -> None:
        """Tighten the ranges of the units' sums, which follow those of the inputs, by interval arithmetic."""
        values = low[: self.inputs], high[: self.inputs]
        for stage in self.stages:
            least, most, _ = affine_image(stage.weights, stage.bias, *values, terms=len(values[0]))
            low[stage.units], high[stage.units] = (
                np.fmax(low[stage.units], least),
                np.fmin(high[stage.units], most),
            )
            if stage is not self.stages[-1]:
                values = stage.curve.image(low[stage.units], high[stage.units])

    def monotone_inputs(self, low: Floats, high: Floats) -> Flags:
        """The inputs in which the network's output strictly rises, or falls, throughout these ranges.

        A derivative is a sum over paths. Those of each sign add up apart, so every rounding is relative.
        """
        low, high = low[self.inputs :], high[self.inputs :]
        # The output still depends on a rival where its curve is cut off, and huge weights magnify underflows.
        gain = sum(np.log(self.sizes[stage.sums].sum()) for stage in self.stages) + np.log1p(
            abs(self.margin).sum()
        )
        if (high[self.is_rival] > 0).any() or not gain < np.log(HUGE):
            return np.zeros(self.inputs, dtype=bool)
        distances = np.array([magnitude(low, high), abs(nearest(0, low, high))])
        falling = exp_below_zero(-np.minimum(distances, _FLAT))
        slopes = np.where(self.is_rival, falling, falling / (1 + falling) ** 2)
        slopes[0] *= distances[0] < _FLAT
        rising, sinking = (np.tile(np.maximum(sign * self.margin, 0), (2, 1)) for sign in (1, -1))
        for stage in reversed(self.stages):
            up, down = (each[:, stage.units] * slopes[:, stage.sums] for each in (rising, sinking))
            plus, minus = np.maximum(stage.weights, 0), np.maximum(-stage.weights, 0)
            rising[:, stage.parents], sinking[:, stage.parents] = (
                up @ plus + down @ minus,
                up @ minus + down @ plus,
            )
        least, most = np.array([rising, sinking])[..., : self.inputs].transpose(1, 0, 2)
        room = error(4 * len(self.margin) + 32 * len(self.stages), least + most[::-1])
        return np.asarray((least - most[::-1] > room).any(axis=0))

    def peaks(self, on_sum: Floats, on_value: Floats, low: Floats, high: Floats) -> Floats:
        """For each unit, at least the most that on_sum · z + on_value · curve(z) can be in its range."""
        peaks, hidden = np.empty_like(low), len(low) - np.count_nonzero(self.is_rival)
        for curve, units in ((SIGMOID, slice(0, hidden)), (RIVAL, slice(hidden, len(low)))):
            if units.start < units.stop:
                peaks[units] = -curve.least(-on_value[units], on_sum[units], low[units], high[units])
        return peaks
