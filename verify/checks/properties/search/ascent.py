"""α,β-CROWN (Xu et al., 2021; Wang et al., 2021): gradient ascent on the free choices in a bound.

It only gives advice, so it runs in single precision.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.search.propagation import Relaxed, Stage
from verify.core import deadline
from verify.exact.arrays import Flags, Indices
from verify.exact.floats import dots

Singles = NDArray[Any]

_ALPHA_RATE = 0.2
_BETA_RATE = 0.2
_MIX_RATE = 0.7
_MOMENTUM = 0.8
_FINAL_PACE = 0.4


class Choice(NamedTuple):
    """Each row of these gives one valid bound."""

    alphas: Singles
    """α, by variable: where in its range a line's slope lies, from 0 to 1."""
    betas: Singles
    """β, by variable: the Lagrange multiplier of a split."""
    mix: Singles
    """By comparison: the logarithm of its weight, which is −∞ outside the row's conjunction."""

    @classmethod
    def start(cls, alphas: Singles, betas: Singles, mix: Singles, members: Flags) -> "Choice":
        return cls(alphas, betas, np.where(members, mix, -np.inf).astype(np.float32))


def usual_alphas(relaxed: Relaxed) -> Singles:
    alphas = np.zeros(relaxed.low.shape, np.float32)
    for stage in relaxed.stages:
        (first, last), _ = stage.slope_ranges
        usual, _ = stage.operator.usual_slopes(stage.low, stage.high)
        alphas[:, stage.columns] = np.where(first != last, (usual - first) / (last - first), 0.5).clip(0, 1)
    return alphas


def mixture(mix: Singles) -> Singles:
    weights = np.exp(mix - mix.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def ascend(
    relaxed: Relaxed, owners: Indices, goal: Goal, start: Choice, split: Flags, steps: int
) -> tuple[Choice, Singles]:
    """Raise each row's bound on its mixture of excesses. `split` marks the split variables of each node.

    Also returns, by row and variable, how heavily the bounds on the way leaned on each neuron's relaxation.
    The best bound alone says less: it may lean on none, as where the network is constant.
    """
    ascent = _Ascent(relaxed, owners, goal, start, split)
    for step in range(steps + 1):
        deadline.check()
        ascent.measure()
        if step == steps or ascent.best.min() > 0:
            break
        ascent.climb(pace=_FINAL_PACE ** (step / steps))
    alphas, betas, loads = start.alphas.copy(), np.zeros_like(start.betas), np.zeros_like(start.alphas)
    for layer in ascent.layers:
        alphas[:, layer.columns] = layer.alphas.best
        loads[:, layer.columns] = layer.loads
        betas[layer.split[0], layer.columns[layer.split[1]]] = layer.betas.best
    return Choice(alphas, betas, ascent.mix.best), loads


class _Parameters:
    """An array, its best values so far, and the memory of AdaGrad with momentum."""

    def __init__(self, start: Singles) -> None:
        self.now, self.best = start, start.copy()
        self._momentum, self._squares = np.zeros_like(start), np.full_like(start, 1e-30)

    def direction(self, gradient: Singles) -> Singles:
        self._momentum *= _MOMENTUM
        self._momentum += gradient
        self._squares += gradient * gradient
        return self._momentum / np.sqrt(self._squares)


class _Ascent:
    def __init__(self, relaxed: Relaxed, owners: Indices, goal: Goal, start: Choice, split: Flags) -> None:
        self.layers = [_Layer(stage, owners, start, split) for stage in relaxed.stages]
        self.mix, self.best = _Parameters(start.mix.copy()), np.full(len(owners), -np.inf, np.float32)
        low, high = (side.astype(np.float32)[owners] for side in relaxed.box)
        self._kinds: Any = relaxed.network.kinds  # which keeps the precision that it is given
        self._box = low, high
        self._middle, self._radius = (low + high) / 2, (high - low) / 2
        self._on_scores = goal.scores[:, relaxed.live].astype(np.float32)
        self._on_inputs = goal.inputs.astype(np.float32) if goal.inputs.any() else None
        self._limits, self._weights = goal.bounds.astype(np.float32), mixture(start.mix)
        self._has_splits, self._has_mixtures = split.any(), np.isfinite(start.mix).sum() > len(owners)

    def measure(self) -> None:
        """Go back to the corner that attains the bound, then forward along the lines for the gradient."""
        gains = self._weights @ self._on_scores
        for layer in reversed(self.layers):
            gains = layer.backward(gains)
        if self._on_inputs is not None:
            gains += self._weights @ self._on_inputs
        if self._kinds.is_typed:
            values = corner = self._kinds.corner(gains, *self._box)
        else:
            values = corner = self._middle - np.sign(gains) * self._radius
        self._bounds = np.zeros_like(self.best)
        for layer in self.layers:
            values = layer.forward(values, self._bounds)
        excesses = values @ self._on_scores.T - self._limits
        if self._on_inputs is not None:
            excesses += corner @ self._on_inputs.T
        mixed = dots(self._weights, excesses)
        self._advantages = excesses - mixed[:, None]
        self._bounds += mixed

        improved = self._bounds > self.best
        self.best[improved], self.mix.best[improved] = self._bounds[improved], self.mix.now[improved]
        for layer in self.layers:
            layer.keep(improved)

    def climb(self, pace: float) -> None:
        distances = np.abs(self._bounds)
        rise = sum(layer.plan(pace, distances) for layer in self.layers)
        # Splits make the bound jagged. Polyak's rule damps that: aim no further than the target, zero.
        # Rows that have reached it rest, since in an empty node the β would grow past any precision.
        aim = (distances + np.abs(self.best)) / (np.abs(rise) + 1e-30)
        shares = np.minimum(aim, self.best <= 0) if self._has_splits else np.ones_like(aim)
        for layer in self.layers:
            layer.move(shares)
        if self._has_mixtures:
            self.mix.now += _MIX_RATE * pace * self.mix.direction(self._advantages)
            self._weights = mixture(self.mix.now)


class _Layer:
    """A stage, with its numbers repeated for each row. Arithmetic stands in for `where`, which is slower."""

    def __init__(self, stage: Stage, owners: Indices, start: Choice, split: Flags) -> None:
        def by_row(values: Singles) -> Singles:
            return values.astype(np.float32).take(owners, axis=0)

        self.columns, self._operator = stage.columns, stage.operator
        self._weights, self._bias = stage.weights.astype(np.float32), stage.bias.astype(np.float32)
        self._low, self._high = by_row(stage.low), by_row(stage.high)
        (first, last), (upper_first, upper_last) = stage.slope_ranges
        self._first, self._first_change = by_row(first), by_row(upper_first - first)
        self._span, self._span_change = by_row(last - first), by_row(upper_last - upper_first - last + first)
        self.alphas = _Parameters(start.alphas.take(self.columns, axis=1))
        self.loads = np.zeros_like(self._low)
        self.split = np.nonzero(split.take(self.columns, axis=1)[owners])
        self.betas = _Parameters(start.betas[self.split[0], self.columns[self.split[1]]])
        self._ends, self._has_splits = (self._low[self.split], self._high[self.split]), len(self.split[0]) > 0

    def backward(self, gains: Singles) -> Singles:
        self._gains = gains
        self._upper: Singles = (gains < 0).astype(np.float32)
        # Under a positive gain, the slope's freedom already avoids much of a ReLU's gap.
        self.loads *= 0.9
        self.loads += np.maximum(-gains, 0.2 * gains)
        self._freedom = self._span + self._upper * self._span_change
        self._slopes = self._first + self._upper * self._first_change + self.alphas.now * self._freedom
        multipliers = gains * self._slopes
        if self._has_splits:
            multipliers[self.split] += self.betas.now
        return multipliers @ self._weights

    def forward(self, values: Singles, bounds: Singles) -> Singles:
        """Follow the chosen lines, and add what the splits contribute to `bounds`."""
        sums = values @ self._weights.T + self._bias
        contact = self._operator.contact(self._slopes, self._upper, self._low, self._high)
        self._beyond = sums - contact
        if self._has_splits:
            (low, high), reached, betas = self._ends, sums[self.split], self.betas.now
            walls = np.where(betas > 0, high, np.where(betas < 0, low, reached.clip(low, high)))
            self._overshoot = reached - walls
            bounds += np.bincount(self.split[0], betas * self._overshoot, len(bounds))
        return self._operator.value(contact) + self._slopes * self._beyond

    def keep(self, improved: Flags) -> None:
        self.alphas.best[improved] = self.alphas.now[improved]
        if self._has_splits:
            np.copyto(self.betas.best, self.betas.now, where=improved[self.split[0]])

    def plan(self, pace: float, distances: Singles) -> Singles:
        """Choose the next move, and return how much it would raise each bound if that were linear."""
        gradient: Singles = self._gains * self._freedom * self._beyond
        alphas = self.alphas.now
        self._alpha_change = (alphas + _ALPHA_RATE * pace * self.alphas.direction(gradient)).clip(
            0, 1
        ) - alphas
        rise = dots(gradient, self._alpha_change)
        if self._has_splits:
            (low, high), rows, betas = self._ends, self.split[0], self.betas.now
            # The first term lets a β start where the neuron has no other effect on the bound.
            scale = 0.3 * distances[rows] / (high - low + 1e-20) + abs(self._gains[self.split]) + abs(betas)
            moved = betas + _BETA_RATE * pace * scale * self.betas.direction(self._overshoot)
            self._beta_change = np.where(moved * betas < 0, 0, moved) - betas
            rise += np.bincount(rows, self._overshoot * self._beta_change, len(rise))
        return rise

    def move(self, shares: Singles) -> None:
        self.alphas.now += self._alpha_change * shares[:, None]
        if self._has_splits:
            self.betas.now += self._beta_change * shares[self.split[0]]
