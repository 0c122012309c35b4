"""The rigorous bound that a choice of Lagrange multipliers gives, and narrowing neurons with such bounds."""

from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.proof.tree import Lemmas, SparseMatrix
from verify.checks.properties.search.ascent import Choice, ascend, mixture, usual_alphas
from verify.checks.properties.search.propagation import Relaxed, Stage
from verify.checks.properties.search.subject import FloatNetwork
from verify.exact.arrays import Floats, Indices
from verify.exact.floats import TINY, dots, error, magnitude

_LEMMA_STEPS = 20
_LEMMA_BLOCK = 64


class Dual(NamedTuple):
    """In each row, the mixture of excesses is at least slopes · inputs + offsets."""

    slopes: Floats
    offsets: Floats
    weights: Floats
    multipliers: Floats
    """By variable; NaN where it is the usual one."""
    size: Floats
    """Of all that was added up, which rounding errors are in proportion to."""


def evaluate(relaxed: Relaxed, owners: Indices, goal: Goal, choice: Choice) -> Dual:
    weights = mixture(choice.mix).astype(np.float64)
    on_scores = goal.scores[:, relaxed.live]
    sizes = (
        magnitude(*relaxed.values) @ np.abs(on_scores).T
        + magnitude(*relaxed.box) @ np.abs(goal.inputs).T
        + np.abs(goal.bounds)
    )
    size, offsets, gains = dots(weights, sizes[owners]) + TINY, -weights @ goal.bounds, weights @ on_scores
    all_multipliers = np.full(choice.alphas.shape, np.nan)
    for stage in reversed(relaxed.stages):
        multipliers, unusual = _multipliers(stage, owners, gains, choice)
        least = stage.operator.least(gains, multipliers, stage.low[owners], stage.high[owners])
        offsets += least.sum(axis=1) + multipliers @ stage.bias
        size += np.abs(least).sum(axis=1) + dots(np.abs(multipliers), stage.reach[owners])
        all_multipliers[:, stage.columns] = np.where(unusual, multipliers, np.nan)
        gains = multipliers @ stage.weights
    offsets -= error(relaxed.network.terms + len(goal.bounds), size)
    return Dual(gains + weights @ goal.inputs, offsets, weights, all_multipliers, size)


def _multipliers(stage: Stage, owners: Indices, gains: Floats, choice: Choice) -> tuple[Floats, Floats]:
    upper, (lower_range, upper_range) = gains < 0, stage.slope_ranges
    first, last = (np.where(upper, up[owners], down[owners]) for down, up in zip(lower_range, upper_range))
    alphas, betas = (values.take(stage.columns, axis=1) for values in (choice.alphas, choice.betas))
    return gains * (first + alphas * (last - first)) + betas, (first != last) | (betas != 0)


def refine(network: FloatNetwork, low: Floats, high: Floats) -> tuple[Relaxed, list[Lemmas]]:
    """Relax one node, optimising each bound of each unstable neuron by itself. The lemmas prove them."""
    relaxed, lemmas = Relaxed(network, low, high), []
    for _ in network.layers:
        stage = relaxed.extend()
        if relaxed.stages:  # as in the checker, the first layer keeps the bounds that `extend` gave it
            relaxed.narrow(stage, *np.nonzero(stage.operator.is_unstable(stage.low, stage.high)))
            unstable = np.flatnonzero(stage.operator.is_unstable(stage.low, stage.high))
            for start in range(0, len(unstable), _LEMMA_BLOCK):
                lemmas.append(_optimise(relaxed, stage, unstable[start : start + _LEMMA_BLOCK]))
        relaxed.append(stage)
    return relaxed, lemmas


def _optimise(relaxed: Relaxed, stage: Stage, neurons: Indices) -> Lemmas:
    count, layer = 2 * len(neurons), relaxed.network.layers[len(relaxed.stages)]
    signed = np.vstack([layer.weights[neurons], -layer.weights[neurons]])
    bounds = np.concatenate([-layer.bias[neurons], layer.bias[neurons]])
    goal = Goal(np.zeros((count, relaxed.network.inputs)), signed, bounds, np.eye(count, dtype=bool))
    owners, alphas = np.zeros(count, np.intp), usual_alphas(relaxed).repeat(count, axis=0)
    start = Choice.start(alphas, np.zeros_like(alphas), np.zeros(count), goal.members)
    choice, _ = ascend(relaxed, owners, goal, start, np.zeros(relaxed.low.shape, bool), _LEMMA_STEPS)
    dual = evaluate(relaxed, owners, goal, choice)
    low, negated_high = np.split(relaxed.network.kinds.least(dual.slopes, dual.offsets, *relaxed.box), 2)
    stage.low[0, neurons] = np.maximum(stage.low[0, neurons], low)
    stage.high[0, neurons] = np.minimum(stage.high[0, neurons], -negated_high)
    return Lemmas(stage.columns[neurons], SparseMatrix.of(dual.multipliers))
