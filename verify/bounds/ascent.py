"""Gradient ascent on the free choices in a bound. It only gives advice, so it runs in single precision."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify import deadline
from verify.networks.goal import Goal
from verify.bounds.propagation import Indices, Relaxed, Stage
from verify.bounds.relaxation import Flags
from verify.bounds.rounding import dots

Singles = NDArray[Any]

import os

_TILT_RATE = float(os.environ.get("TILT", 0.3))
_PUSH_RATE = float(os.environ.get("PUSH", 0.3))
_MIX_RATE = float(os.environ.get("MIX", 0.5))
_DECAY = float(os.environ.get("DECAY", 0.2))


class Choice(NamedTuple):
    """Each row of these gives one valid bound."""

    tilts: Singles
    """By variable: where in its range a line's slope lies, from 0 to 1."""
    pushes: Singles
    """By variable: the Lagrange multiplier of a split."""
    mix: Singles
    """By comparison: the logarithm of its weight, which is −∞ outside the row's conjunction."""


def usual_tilts(relaxed: Relaxed) -> Singles:
    tilts = np.zeros(relaxed.low.shape, np.float32)
    for stage in relaxed.stages:
        (first, last), _ = stage.slope_ranges
        usual, _ = stage.curve.usual_slopes(stage.low, stage.high)
        tilts[:, stage.columns] = np.where(first < last, (usual - first) / (last - first), 0.5).clip(0, 1)
    return tilts


def mixture(mix: Singles) -> Singles:
    weights = np.exp(mix - mix.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


class _Climber:
    """One array of parameters, with the state of Adam, and its best rows so far."""

    def __init__(self, start: Singles) -> None:
        self.now, self.best = start, start.copy()
        self._mean, self._square = np.zeros_like(start), np.full_like(start, 1e-30)

    def step(self, gradient: Singles, rate: Singles | float) -> Singles:
        self._mean *= 0.7
        self._mean += gradient
        self._square += gradient * gradient
        return self._mean / np.sqrt(self._square) * rate


class _Layer:
    """A stage, with its numbers repeated for each row."""

    def __init__(self, stage: Stage, owners: Indices, start: Choice, split: Flags) -> None:
        def by_row(values: Singles) -> Singles:
            return values.astype(np.float32).take(owners, axis=0)

        self.curve, self.columns = stage.curve, stage.columns
        self.weights, self.bias = stage.weights.astype(np.float32), stage.bias.astype(np.float32)
        self.low, self.high = by_row(stage.low), by_row(stage.high)
        (first, last), (upper_first, upper_last) = stage.slope_ranges
        self.first, self.first_change = by_row(first), by_row(upper_first - first)
        self.span, self.span_change = by_row(last - first), by_row(upper_last - upper_first - last + first)
        self.tilts = _Climber(start.tilts.take(self.columns, axis=1))
        split = split.take(self.columns, axis=1)
        self.split = np.nonzero(split[owners]) if split.any() else (owners[:0], owners[:0])
        self.pushes = _Climber(start.pushes[self.split[0], self.columns[self.split[1]]])
        self.ends = self.low[self.split], self.high[self.split]

    def backward(self, gains: Singles) -> Singles:
        self.gains, self.upper = gains, (gains < 0).astype(np.float32)
        self.freedom = self.span + self.upper * self.span_change
        self.slopes = self.first + self.upper * self.first_change + self.tilts.now * self.freedom
        self.multipliers = gains * self.slopes
        if len(self.pushes.now):
            self.multipliers[self.split] += self.pushes.now
        return self.multipliers @ self.weights

    def forward(self, values: Singles, bounds: Singles) -> Singles:
        """Follow the chosen lines, and add what the splits contribute to `bounds`."""
        sums = values @ self.weights.T + self.bias
        contact = self.curve.contact(self.slopes, self.upper, self.low, self.high)
        self.beyond = sums - contact
        if len(pushes := self.pushes.now):
            (low, high), split = self.ends, sums[self.split]
            self.overshoot = split - np.where(
                pushes > 0, high, np.where(pushes < 0, low, split.clip(low, high))
            )
            bounds += np.bincount(self.split[0], pushes * self.overshoot, len(bounds))
        return self.curve.value(contact) + self.slopes * self.beyond

    def keep(self, improved: Flags) -> None:
        self.tilts.best[improved] = self.tilts.now[improved]
        np.copyto(self.pushes.best, self.pushes.now, where=improved[self.split[0]])

    def climb(self, pace: float) -> None:
        tilts = self.tilts.now
        tilts += self.tilts.step(self.gains * self.freedom * self.beyond, _TILT_RATE * pace)
        np.clip(tilts, 0, 1, out=tilts)
        if len(pushes := self.pushes.now):
            usual = np.abs(self.gains).mean(axis=1)[self.split[0]]
            scale = usual + np.abs(self.gains[self.split]) + np.abs(pushes)
            moved = pushes + self.pushes.step(self.overshoot, _PUSH_RATE * pace * scale)
            self.pushes.now = np.where(moved * pushes < 0, 0, moved)


def ascend(relaxed: Relaxed, owners: Indices, goal: Goal, start: Choice, split: Flags, steps: int) -> Choice:
    """Raise each row's bound on its mixture of excesses. `split` marks the split variables of each node.

    The gradient comes from one pass forward along the chosen lines, from the corner that attains the bound.
    """
    layers = [_Layer(stage, owners, start, split) for stage in relaxed.stages]
    low, high = (side.astype(np.float32)[owners] for side in relaxed.box)
    middle, radius = (low + high) / 2, (high - low) / 2
    on_scores, on_inputs = goal.scores[:, relaxed.live].astype(np.float32), goal.inputs.astype(np.float32)
    limits, uses_inputs = goal.bounds.astype(np.float32), on_inputs.any()
    mix = _Climber(start.mix.copy())
    mixing = np.isfinite(mix.now).sum() > len(owners)
    weights = mixture(mix.now)
    best = np.full(len(owners), -np.inf, np.float32)
    for step in range(steps + 1):
        deadline.check()
        gains = weights @ on_scores
        for layer in reversed(layers):
            gains = layer.backward(gains)
        values = corner = middle - np.sign(gains + weights @ on_inputs if uses_inputs else gains) * radius
        bounds = np.zeros_like(best)
        for layer in layers:
            values = layer.forward(values, bounds)
        excesses = values @ on_scores.T + (corner @ on_inputs.T - limits if uses_inputs else -limits)
        mixed = dots(weights, excesses)
        bounds += mixed
        improved = bounds > best
        best[improved], mix.best[improved] = bounds[improved], mix.now[improved]
        for layer in layers:
            layer.keep(improved)
        if step == steps or best.min() > 0:
            break
        pace = _DECAY ** (step / steps)
        for layer in layers:
            layer.climb(pace)
        if mixing:
            mix.now += mix.step(excesses - mixed[:, None], _MIX_RATE * pace)
            weights = mixture(mix.now)
    tilts, pushes = start.tilts.copy(), np.zeros_like(start.pushes)
    for layer in layers:
        tilts[:, layer.columns] = layer.tilts.best
        pushes[layer.split[0], layer.columns[layer.split[1]]] = layer.pushes.best
    return Choice(tilts, pushes, mix.best)
