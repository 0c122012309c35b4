"""Three ways to bound a batch of nodes, each with its own opinion on where to split them."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.proof.clipping import clipping_multipliers
from verify.checks.properties.proof.kinds import Kinds
from verify.checks.properties.proof.tree import Lemmas
from verify.checks.properties.search.ascent import Choice, ascend, usual_alphas
from verify.checks.properties.search.dual import Dual, evaluate, refine
from verify.checks.properties.search.nodes import Nodes
from verify.checks.properties.search.propagation import Relaxed, propagate
from verify.checks.properties.search.subject import FloatNetwork, Subject
from verify.exact.arrays import Floats, Indices
from verify.exact.floats import TINY, dots, error, magnitude

_EASY_NODES, _FEW_UNSTABLE, _FEW_VARIABLES = 30, 50, 400
"""Later nodes of a small network, with few unstable neurons, are worth a linear program."""
_MOST_CLIPPED_INPUTS = 128
"""With more, sorting them for each neuron costs more than the narrower bounds save."""


class Assessment(NamedTuple):
    """One row for each open conjunction of each node, in the order of `np.nonzero`."""

    bounds: Floats
    """A positive one shows that the conjunction holds nowhere in the node."""
    dual: Dual
    choice: Choice
    merits: Floats
    """By row and variable: how much of the bound's weakness splitting it should remove."""
    points: Floats | None = None
    """By row: an input that comes closer to the conjunction than a corner does, or NaN."""


class Method(ABC):
    name: str
    clips = False
    """Whether the dual's slopes are rigorous, so that boxes may shrink by them."""
    clips_neurons = False
    """Whether the first layer is narrowed by them too."""
    separates = False
    """Whether each conjunction gets a tree of its own."""

    def __init__(self, goal: Goal, kinds: Kinds) -> None:
        self.goal, self.kinds = goal, kinds
        self.lemmas: list[Lemmas] = []

    @abstractmethod
    def assess(self, nodes: Nodes) -> Assessment:
        """This may narrow the nodes' bounds."""

    def cuts(self, low: Floats, high: Floats, variables: Indices) -> Floats:
        """An integer is cut between two whole numbers."""
        middle, whole = (low + high) / 2, self.kinds.whole
        return np.where(
            (variables < len(whole)) & whole.take(variables, mode="clip"), np.floor(middle) + 0.5, middle
        )

    def _start(self, nodes: Nodes) -> Choice:
        owners, conjunctions = np.nonzero(nodes.open)
        inherited = nodes.alphas[owners], nodes.betas[owners], nodes.mix[owners]
        return Choice.start(*inherited, self.goal.members[conjunctions])


class LinearBounds(Method):
    clips = True

    def __init__(self, network: FloatNetwork, goal: Goal) -> None:
        super().__init__(goal, network.kinds)
        self.network = network

    def cuts(self, low: Floats, high: Floats, variables: Indices) -> Floats:
        cuts = super().cuts(low, high, variables)
        for layer in self.network.layers:
            own = (layer.columns.start <= variables) & (variables < layer.columns.stop)
            cuts[own] = layer.operator.take(variables[own] - layer.columns.start).cut(low[own], high[own])
        return cuts

    def _bound(self, relaxed: Relaxed, nodes: Nodes, steps: int) -> Assessment:
        """The merits say what each neuron's own relaxation can cost."""
        if nodes.is_root:
            nodes.alphas[:] = usual_alphas(relaxed)
        owners, choice = np.nonzero(nodes.open)[0], self._start(nodes)
        loads = np.zeros_like(choice.alphas)
        if steps:
            choice, loads = ascend(relaxed, owners, self.goal, choice, nodes.split, steps)
        bounds, dual = self._evaluate(relaxed, owners, choice)
        merits = np.zeros(loads.shape)
        for stage in relaxed.stages if not (bounds > 0).all() else ():
            merits[:, stage.columns] = stage.gaps[owners] * (loads[:, stage.columns] + 1e-12)
        return Assessment(bounds, dual, choice, merits)

    def _evaluate(self, relaxed: Relaxed, owners: Indices, choice: Choice) -> tuple[Floats, Dual]:
        dual = evaluate(relaxed, owners, self.goal, choice)
        return self.kinds.least(dual.slopes, dual.offsets, *(side[owners] for side in relaxed.box)), dual


class InputSplitting(LinearBounds):
    """For few inputs: halve the box, and bound all neurons anew."""

    name = "inputs"

    def assess(self, nodes: Nodes) -> Assessment:
        relaxed = propagate(self.network, nodes.low, nodes.high, substitute=True)
        found = self._bound(relaxed, nodes, steps=7)
        # Each neuron's merit goes to the inputs, in proportion to their part in its width.
        widths, owners = relaxed.box[1] - relaxed.box[0], np.nonzero(nodes.open)[0]
        free = np.flatnonzero((widths > error(1, magnitude(*relaxed.box))).any(axis=0))
        blame = np.zeros((*nodes.low.shape, len(free)))
        for holders, variables, steepness in relaxed.dependence:
            parts = (steepness * widths[holders])[:, free]
            blame[holders, variables] = parts / (parts.sum(axis=1, keepdims=True) + TINY)
        merits = 0.05 * np.abs(found.dual.slopes) * widths[owners]
        merits[:, free] += (found.merits[:, None] @ blame[owners])[:, 0]
        return found._replace(merits=merits)


class NeuronSplitting(LinearBounds):
    """For many inputs: bound the neurons once and well, then split them."""

    name = "neurons"
    separates = True

    def __init__(self, network: FloatNetwork, goal: Goal) -> None:
        super().__init__(network, goal)
        self.clips_neurons = network.inputs <= _MOST_CLIPPED_INPUTS and len(network.layers) > 1

    def assess(self, nodes: Nodes) -> Assessment:
        if nodes.is_root:
            rough = propagate(self.network, nodes.low.copy(), nodes.high.copy(), substitute=True)
            if ((found := self._bound(rough, nodes, steps=0)).bounds > 0).all():
                return found
            relaxed, self.lemmas = refine(self.network, nodes.low, nodes.high)
        else:
            relaxed = propagate(self.network, nodes.low, nodes.high, substitute=False)
        found = self._bound(relaxed, nodes, steps=40)
        owners = np.nonzero(nodes.open)[0]
        is_small = np.count_nonzero(found.merits, axis=1) <= _FEW_UNSTABLE
        stubborn = np.flatnonzero(is_small & (found.bounds <= 0) & (nodes.numbers[owners] > _EASY_NODES))
        if (
            len(stubborn)
            and self.network.variables <= _FEW_VARIABLES
            and self.network.exact.is_piecewise_linear
        ):
            from verify.checks.properties.search.simplex import Triangles

            points = Triangles(relaxed, nodes, self.goal).improve(
                found.choice, found.merits, stubborn, owners
            )
            bounds, dual = self._evaluate(relaxed, owners, found.choice)
            found = found._replace(bounds=bounds, dual=dual, points=points)
        if self.clips_neurons:
            self._clip_neurons(nodes, owners, found)
        _credit_earlier_layers(relaxed, owners, found.merits)
        # Once every neuron is stable, only the inputs are left to split.
        linear, (low, high) = ~found.merits.any(axis=1), relaxed.box
        found.merits[linear, : self.network.inputs] = (
            abs(found.dual.slopes[linear]) * (high - low)[owners[linear]]
        )
        return found

    def _clip_neurons(self, nodes: Nodes, owners: Indices, found: Assessment) -> None:
        """Where one conjunction stays open, narrow the first layer to where its bound can still be zero."""
        layer, inputs, is_open = self.network.layers[0], self.network.inputs, ~(found.bounds > 0)
        rows = np.flatnonzero(is_open & (np.bincount(owners, is_open)[owners] == 1))
        low, high = nodes.low[:, layer.columns], nodes.high[:, layer.columns]
        places, neurons = np.nonzero(layer.operator.is_unstable(low, high)[owners[rows]])
        rows, gaps = rows[places], layer.operator.gap(low, high)
        own, slopes, offsets = (owners[rows], neurons), found.dual.slopes[rows], found.dual.offsets[rows]
        box = nodes.low[own[0], :inputs], nodes.high[own[0], :inputs]
        weights, bias, sizes = layer.weights[neurons], layer.bias[neurons], magnitude(*box)
        reach, swing = dots(abs(weights), sizes) + abs(bias), dots(abs(slopes), sizes) + abs(offsets)
        prices = clipping_multipliers(weights, slopes, box[1] - box[0], -found.bounds[rows])
        least, negated_most = (
            self.kinds.least(
                sign * weights + price[:, None] * slopes,
                sign * bias + price * offsets - error(self.network.terms, reach + price * swing),
                *box,
            )
            for sign, price in zip((1, -1), prices)
        )
        low[own], high[own] = np.fmax(low[own], least), np.fmin(high[own], -negated_most)
        left = np.where(low < high, layer.operator.gap(low, high), 0) / (gaps + TINY)
        found.merits[rows, layer.columns.start + neurons] *= left[own]


def _credit_earlier_layers(relaxed: Relaxed, owners: Indices, merits: Floats) -> None:
    """Splitting a neuron also narrows those after it, so it earns part of their merit."""
    passed_back = np.zeros((len(owners), len(relaxed.live)))
    for stage in reversed(relaxed.stages):
        per_width = merits[:, stage.columns] / (stage.high - stage.low + TINY)[owners]
        merits[:, stage.columns] += passed_back * stage.gaps[owners]
        if stage is not relaxed.stages[0]:
            slopes = np.abs(stage.slope_ranges[1][0])[owners]
            passed_back = (per_width + 0.3 * slopes * passed_back) @ np.abs(stage.weights)


class ForeignBounds(Method):
    """Halve the box of a subject that bounds itself, and use the best comparison of each conjunction."""

    name = "inputs"

    def __init__(self, subject: Subject, goal: Goal, kinds: Kinds) -> None:
        super().__init__(goal, kinds)
        self.subject = subject

    def assess(self, nodes: Nodes) -> Assessment:
        owners, conjunctions = np.nonzero(nodes.open)
        least, hints, *worth = self.subject.bound(nodes.low, nodes.high)
        ranks = np.maximum(least[owners], np.finfo(float).min)
        best = np.where(self.goal.members[conjunctions], ranks, -np.inf).argmax(axis=1)
        bounds, slopes, nothing = least[owners, best], hints[owners, best], np.zeros((len(owners), 0))
        size = np.abs(self.goal.bounds[best]) + dots(np.abs(slopes), magnitude(nodes.low, nodes.high)[owners])
        dual = Dual(slopes, bounds, nothing, nothing, size)
        merits = worth[0][owners] if worth else np.abs(slopes) * (nodes.high - nodes.low)[owners]
        return Assessment(bounds, dual, self._start(nodes), merits)
