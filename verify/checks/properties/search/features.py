"""Branch and bound on typed features, in which a one-hot group is one choice."""

import numpy as np

from verify.checks.properties.search.methods import Assessment, LinearBounds
from verify.checks.properties.search.nodes import Nodes
from verify.checks.properties.search.propagation import Relaxed, propagate
from verify.exact.arrays import Floats, Indices
from verify.exact.floats import TINY

_STEPS = 5
"""More steps, splitting neurons too, and halving by principal directions each saved less than they cost."""


class FeatureSplitting(LinearBounds):
    """Split the feature with the greatest sum, over neurons, of slack times its share of the width."""

    name = "features"

    def assess(self, nodes: Nodes) -> Assessment:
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
        return found._replace(merits=merits)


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
