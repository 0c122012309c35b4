"""Bounds on every neuron over a batch of boxes, by substituting lines back to the inputs.

This is CROWN (Zhang et al., 2018).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from verify.checks.properties.search.subject import FloatNetwork
from verify.core import deadline
from verify.exact.arrays import Floats, Indices
from verify.exact.floats import HUGE, Span, affine_image, dots, error, magnitude
from verify.networks.network import Network
from verify.networks.operators import Lines, Operator

_CACHED_NUMBERS = 2**15
"""Rows are substituted in blocks that stay in the processor's cache."""


@dataclass
class Stage:
    """A layer over a batch of nodes, without the neurons that are zero in all of them."""

    operator: Operator
    columns: Indices
    weights: Floats
    bias: Floats
    low: Floats
    high: Floats
    reach: Floats
    """At least the sum of the absolute values of all that a neuron adds up."""
    terms: int

    @cached_property
    def gaps(self) -> Floats:
        return self.operator.gap(self.low, self.high)

    @cached_property
    def slope_ranges(self) -> tuple[Span, Span]:
        return self.operator.slope_ranges(self.low, self.high)

    @cached_property
    def lines(self) -> Lines:
        """Moved apart so far that substituting them in floats gives a true bound."""
        lower_slope, lower, upper_slope, upper = self.operator.lines(self.low, self.high)
        size = magnitude(lower_slope, upper_slope) * self.reach + magnitude(lower, upper)
        room = error(self.terms, size)
        return Lines(lower_slope, lower - room, upper_slope, upper + room)


class Relaxed:
    """A network over a batch of nodes. `low` and `high`, by node and variable, are narrowed in place."""

    def __init__(self, network: FloatNetwork, low: Floats, high: Floats) -> None:
        self.network, self.low, self.high = network, low, high
        self.box = low[:, : network.inputs].copy(), high[:, : network.inputs].copy()
        self.stages: list[Stage] = []
        self.live = np.arange(network.inputs)
        """The neurons of the last stage, by their place in the layer."""
        self.values = self.box
        """Bounds on what they pass on."""
        self.dependence: list[tuple[Indices, Indices, Floats]] = []
        """Nodes, variables and how steeply these depend on each input, as a guide to branching."""
        self.group_ranges: list[Span] = []
        """What each one-hot group adds to each neuron of the first layer."""

    def extend(self) -> Stage:
        """The next layer, whole, bounded by interval arithmetic. Narrow it further, then `append` it."""
        layer, (low, high) = self.network.layers[len(self.stages)], self.values
        weights = layer.weights if len(self.live) == layer.weights.shape[1] else layer.weights[:, self.live]
        least, most, reach = affine_image(weights, layer.bias, low, high, self.network.terms)
        if not self.stages and self.network.kinds.groups:
            least, most = self._typed_image(weights, layer.bias, reach)
        if not (reach.max() < HUGE and magnitude(low, high).max(initial=0) < HUGE):
            raise OverflowError
        low, high = self.low[:, layer.columns], self.high[:, layer.columns]
        np.maximum(low, least, out=low)
        np.minimum(high, most, out=high)
        columns = np.arange(layer.columns.start, layer.columns.stop)
        return Stage(layer.operator, columns, weights, layer.bias, low, high, reach, self.network.terms)

    def _typed_image(self, weights: Floats, bias: Floats, reach: Floats) -> Span:
        kinds, (low, high), terms = self.network.kinds, self.box, self.network.terms
        numbers, room = kinds.numbers, error(terms, reach)
        least, most, _ = affine_image(weights[:, numbers], bias, low[:, numbers], high[:, numbers], terms)
        self.group_ranges = [kinds.group_range(group, weights, low, high) for group in kinds.groups]
        lows, highs = zip(*self.group_ranges)
        return sum(lows, least - room), sum(highs, most + room)

    def append(self, stage: Stage) -> None:
        self.live = live = np.flatnonzero(~stage.operator.vanishes(stage.high).all(axis=0))
        low, high, reach = (values.take(live, axis=1) for values in (stage.low, stage.high, stage.reach))
        operator = stage.operator.take(live)
        kept = stage.columns[live], stage.weights[live], stage.bias[live]
        self.stages.append(Stage(operator, *kept, low, high, reach, stage.terms))
        self.values = operator.image(low, high)

    def narrow(self, stage: Stage, owners: Indices, neurons: Indices) -> None:
        """Bound these neurons of these nodes from both sides, through the lines of all earlier stages."""
        least, block = self.network.kinds.least, max(64, _CACHED_NUMBERS // self.network.terms)
        for start in range(0, len(owners), block):
            deadline.check()
            nodes, chosen = owners[start : start + block], neurons[start : start + block]
            gains, bias = stage.weights[chosen], stage.bias[chosen]
            room = error(stage.terms, stage.reach[nodes, chosen])
            box = [side[nodes] for side in self.box]
            rising, below = self._substitute(nodes, gains, bias - room)
            falling, above = self._substitute(nodes, -gains, -bias - room)
            low, high = least(rising, below, *box), -least(falling, above, *box)
            stage.low[nodes, chosen] = np.maximum(stage.low[nodes, chosen], low)
            stage.high[nodes, chosen] = np.minimum(stage.high[nodes, chosen], high)
            self.dependence.append((nodes, stage.columns[chosen], np.abs(rising) + np.abs(falling)))

    def _substitute(self, owners: Indices, gains: Floats, offsets: Floats) -> Span:
        """A linear function of the inputs that is at most gains · (the last stage's values) + offsets."""
        for stage in reversed(self.stages):
            lower_slope, lower, upper_slope, upper = (part.take(owners, axis=0) for part in stage.lines)
            negative = np.minimum(gains, 0)
            positive = gains - negative
            offsets = offsets + dots(positive, lower) + dots(negative, upper)
            positive *= lower_slope
            negative *= upper_slope
            positive += negative
            offsets += positive @ stage.bias
            gains = positive @ stage.weights
        return gains, offsets


def propagate(network: FloatNetwork, low: Floats, high: Floats, *, substitute: bool) -> Relaxed:
    """Relax all layers. With `substitute`, neurons that interval arithmetic leaves unstable are narrowed."""
    relaxed = Relaxed(network, low, high)
    for _ in network.layers:
        stage = relaxed.extend()
        if substitute and (relaxed.stages or not network.kinds.is_typed):
            relaxed.narrow(stage, *np.nonzero(stage.operator.is_unstable(stage.low, stage.high)))
        relaxed.append(stage)
    return relaxed


def unbounded(variables: int, low: Floats, high: Floats) -> Span:
    """Bounds on all variables, given those on the inputs."""
    unknown = np.full((len(low), variables - low.shape[1]), np.inf)
    return np.hstack([low, -unknown]), np.hstack([high, unknown])


def layer_bounds(network: Network, low: Floats, high: Floats) -> list[Span]:
    """For each layer, bounds by box and neuron on its values before the activation."""
    floats = FloatNetwork(network)
    relaxed = Relaxed(floats, *unbounded(floats.variables, low, high))
    for _ in floats.layers:
        stage = relaxed.extend()
        relaxed.narrow(stage, *np.nonzero(~stage.operator.vanishes(stage.high)))
        relaxed.append(stage)
    return [(relaxed.low[:, layer.columns], relaxed.high[:, layer.columns]) for layer in floats.layers]
