"""A pair of inputs as a subject of the search."""

from collections.abc import Sequence

import numpy as np

from verify.checks.properties.problem.pairing import Pairing
from verify.checks.properties.proof.change import PairBound, PairBounds
from verify.checks.properties.proof.kinds import Kinds
from verify.checks.properties.search.propagation import propagate, unbounded
from verify.checks.properties.search.subject import FloatNetwork
from verify.exact import Interval, Rational
from verify.exact.arrays import Floats
from verify.exact.floats import TINY, Span
from verify.networks.condition import Case

_OWN_WORTH = 4.0
"""Splitting a feature that differs also narrows every neuron's change."""


class PairSubject:
    def __init__(self, pairing: Pairing, case: Case) -> None:
        self._pairing, self._network = pairing, FloatNetwork(pairing.network, pairing.domain)
        self._kinds, self._partners = Kinds(case.box), list(pairing.partners)
        self._bounds = PairBounds(pairing, self._kinds, case.condition, self._neurons)
        self._whole_widths = np.array([float(side.width) for side in case.box]) + TINY

    def scores(self, rows: Floats) -> Floats:
        return np.hstack([self._network.scores(each) for each in self._inputs(rows)])

    def gradient(self, rows: Floats, weights: Floats) -> Floats:
        first, second = map(self._network.gradient, self._inputs(rows), np.split(weights, 2, axis=1))
        total = np.zeros_like(rows)
        total[:, : first.shape[1]] = first
        total[:, self._partners] += second
        return total

    def enclose(self, point: Sequence[Rational], bits: int) -> list[Interval]:
        return [score for each in self._pairing.points(point) for score in self._network.enclose(each, bits)]

    def bound(self, low: Floats, high: Floats) -> tuple[Floats, Floats, Floats]:
        found = self._bounds.bound(low, high)
        return found.least, found.slopes, self._merits(found, low, high)

    def _inputs(self, rows: Floats) -> Span:
        pairing, first, second = self._pairing, rows[:, : len(self._partners)].copy(), rows[:, self._partners]
        if pairing.step is not None:
            first[:, pairing.rising] = np.minimum(first[:, pairing.rising], float(pairing.last_start))
            second[:, pairing.rising] = first[:, pairing.rising] + float(pairing.stride)
        return first, second

    def _neurons(self, low: Floats, high: Floats) -> Span:
        relaxed = propagate(self._network, *unbounded(self._network.variables, low, high), substitute=True)
        return relaxed.low, relaxed.high

    def _merits(self, found: PairBound, low: Floats, high: Floats) -> Floats:
        """By node and variable: each neuron's cost, in proportion to the variable's part in its width."""
        is_open, goal, widths = (found.least <= 0)[:, :, None], self._bounds.goal, high - low
        worth = 0.0
        for stage, costs in zip(reversed(found.stages), reversed(found.costs)):
            steepness = np.abs(stage.lines[0].upper_slope) + np.abs(stage.lines[1].upper_slope)
            on_sums = (costs * is_open).sum(axis=1) / (stage.widths + TINY) + steepness / 2 * worth
            worth = on_sums @ np.abs(stage.layer.float_weights)
        first = found.stages[0].layer.float_weights
        weights = np.hstack([first, first[:, self._pairing.columns]])[:, : low.shape[1]]
        slopes = (np.abs(found.slopes) * is_open)[:, goal.scores.any(axis=1)].sum(axis=1)
        merits = (on_sums @ np.abs(weights) + 0.03 * slopes) * widths
        for group in self._kinds.groups:
            least, most = self._kinds.group_range(group, weights, low, high)
            merit = (on_sums * (most - least)).sum(axis=1) + 0.03 * (slopes * widths)[:, group.columns].max(
                axis=1
            )
            merits[:, group.columns] = widths[:, group.columns] * merit[:, None]
        for column, flag, _, _ in self._kinds.optionals:
            merits[:, flag] += merits[:, column] * widths[:, flag]
        if self._pairing.step is None:
            merits[:, [*self._pairing.columns, *range(len(self._partners), low.shape[1])]] *= _OWN_WORTH
        # A premise that cuts through the node needs its own variables split, if ever less urgently.
        middles, radii = (low + high) / 2 @ goal.inputs.T - goal.bounds, widths / 2 @ np.abs(goal.inputs).T
        is_cut = (np.abs(middles) < radii) @ (goal.inputs != 0)
        shares = widths / self._whole_widths
        return merits / (merits.max(axis=1, keepdims=True) + TINY) + (is_cut + 1e-6) * shares
