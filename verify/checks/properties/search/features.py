"""Branch and bound on typed features, in which a one-hot group is one choice."""

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.search.methods import Assessment, LinearBounds
from verify.checks.properties.search.nodes import Nodes
from verify.checks.properties.search.propagation import Relaxed, propagate
from verify.checks.properties.search.subject import FloatNetwork
from verify.exact.arrays import Floats, Indices
from verify.exact.floats import TINY

_LEAST_SCALE = 2.0**-60
_STEPS = 5
"""More steps, splitting neurons too, and halving by principal directions each saved less than they cost."""


class FeatureSplitting(LinearBounds):
    """Split the feature with the greatest sum, over neurons, of slack times its share of the width."""

    name = "features"

    def __init__(self, network: FloatNetwork, goal: Goal) -> None:
        super().__init__(network, goal)
        self._given, self._scales = goal, np.ones(len(goal.bounds))

    def assess(self, nodes: Nodes) -> Assessment:
        if nodes.is_root:
            self._balance(nodes)
        relaxed = propagate(self.network, nodes.low, nodes.high, substitute=True)
        found = self._bound(relaxed, nodes, steps=_STEPS)
        owners, kinds, (low, high) = np.nonzero(nodes.open)[0], self.network.kinds, relaxed.box
        first, inputs = relaxed.stages[0], self.network.inputs
        per_width = _worth_of_width(relaxed, owners, found.merits)
        merits = np.zeros_like(found.merits)
        merits[:, :inputs] = (per_width @ np.abs(first.weights) + 0.05 * np.abs(found.dual.slopes)) * (
            high - low
        )[owners]
        for (columns, _), (least, most) in zip(kinds.groups, relaxed.group_ranges):
            merit = (per_width * (most - least)[:, first.columns - inputs][owners]).sum(axis=1)
            merits[:, columns] = (high - low)[:, columns][owners] * (merit + TINY)[:, None]
        for column, flag, _, _ in kinds.optionals:
            merits[:, flag] += merits[:, column] * (high - low)[owners, flag]
        return found._replace(
            merits=merits, dual=found.dual._replace(weights=found.dual.weights * self._scales)
        )

    def _balance(self, root: Nodes) -> None:
        """Bring each premise to the size of the scores, whatever its units. A power of two is exact."""
        goal, is_premise = self._given, ~self._given.scores.any(axis=1)
        if is_premise.any() and not is_premise.all():
            low, high = (side[:, : self.network.inputs] for side in (root.low, root.high))
            on_scores = goal.scores[~is_premise]
            slopes = self.network.gradient(((low + high) / 2).repeat(len(on_scores), axis=0), on_scores)
            ratios = (np.abs(slopes) @ (high - low)[0]).max() / (np.abs(goal.inputs) @ (high - low)[0])
            is_usable = is_premise & (ratios > _LEAST_SCALE) & (ratios < 1 / _LEAST_SCALE)
            self._scales = np.ldexp(1.0, np.frexp(np.where(is_usable, ratios, 1))[1] - 1)
            self.goal = goal._replace(
                inputs=goal.inputs * self._scales[:, None], bounds=goal.bounds * self._scales
            )


def _worth_of_width(relaxed: Relaxed, owners: Indices, merits: Floats) -> Floats:
    """By row and neuron of the first layer: how much slack a unit of its width causes, there and later."""
    passed_back = np.zeros((len(owners), len(relaxed.live)))
    for stage in reversed(relaxed.stages):
        widths = (stage.high - stage.low + TINY)[owners]
        slopes = np.abs(stage.slope_ranges[1][0])[owners]
        worth = merits[:, stage.columns] / widths + slopes * passed_back
        if stage is not relaxed.stages[0]:
            passed_back = worth @ np.abs(stage.weights)
    return worth
