"""Three ways to bound a batch of nodes, each with its own opinion on where to split them."""

from typing import NamedTuple, Protocol

import numpy as np

from verify.bounds import dual
from verify.bounds.ascent import Choice, ascend, usual_tilts
from verify.networks.goal import Goal
from verify.bounds.nodes import Nodes
from verify.bounds.propagation import Indices, Relaxed, propagate
from verify.bounds.relaxation import Span
from verify.bounds.rounding import least_on_box
from verify.bounds.subject import FloatNetwork, Subject
from verify.formats.split_tree import Lemmas
from verify.networks.network import Floats
import os

E = lambda k, d: type(d)(os.environ.get(k, d))


class Assessment(NamedTuple):
    """One row for each open conjunction of each node, in the order of `np.nonzero`."""

    dual: dual.Dual
    bounds: Floats
    choice: Choice
    merits: Floats
    """By row and variable: how much of the bound's weakness splitting it should remove."""


class Method(Protocol):
    rows: int
    """Per batch."""

    def assess(self, nodes: Nodes) -> Assessment:
        """This may narrow the nodes' bounds."""

    def cuts(self, low: Floats, high: Floats, variables: Indices) -> Floats: ...


class _OwnBounds:
    steps: int

    def __init__(self, network: FloatNetwork, goal: Goal) -> None:
        self.network, self.goal = network, goal

    def cuts(self, low: Floats, high: Floats, variables: Indices) -> Floats:
        cuts = (low + high) / 2
        for layer in self.network.layers:
            if (own := (layer.columns.start <= variables) & (variables < layer.columns.stop)).any():
                cuts[own] = layer.curve.cut(low[own], high[own])
        return cuts

    def _bound(self, relaxed: Relaxed, nodes: Nodes, steps: int) -> Assessment:
        """The merits are those of the neurons: what each one's relaxation can cost."""
        owners, conjunctions = np.nonzero(nodes.open)
        tilts = nodes.tilts if nodes.numbers.any() else usual_tilts(relaxed)
        mix = np.where(self.goal.members[conjunctions], nodes.mix[owners], np.float32(-np.inf))
        choice = Choice(tilts[owners], nodes.pushes[owners], mix)
        if steps:
            choice = ascend(relaxed, owners, self.goal, choice, nodes.split, steps)
        result = dual.evaluate(relaxed, owners, self.goal, choice)
        bounds = least_on_box(result.slopes, result.offsets, *(side[owners] for side in relaxed.box))
        gaps = np.zeros(nodes.low.shape)
        for stage in relaxed.stages:
            gaps[:, stage.columns] = stage.curve.gap(stage.low, stage.high)
        merits = gaps[owners] * np.maximum(-result.gains, E("POS", 0.1) * result.gains)
        return Assessment(result, bounds, choice, merits)


class InputSplitting(_OwnBounds):
    """For few inputs: halve the box, and bound all neurons anew."""

    rows = E("ROWS", 256)

    def assess(self, nodes: Nodes) -> Assessment:
        relaxed = propagate(self.network, nodes.low, nodes.high, substitute=True)
        found = self._bound(relaxed, nodes, E("IS", 5))
        widths, owners = relaxed.box[1] - relaxed.box[0], np.nonzero(nodes.open)[0]
        blame = np.zeros((*nodes.low.shape, self.network.inputs), np.float32)
        for chosen, variables, steepness in relaxed.dependence:
            spread = steepness * widths[chosen]
            blame[chosen, variables] = spread / (spread.sum(axis=1, keepdims=True) + 1e-300)
        merits = (found.merits[:, None, :].astype(np.float32) @ blame[owners])[:, 0]
        merits = merits + E("SL", 0.05) * np.abs(found.dual.slopes) * widths[owners]
        return found._replace(merits=merits)


class NeuronSplitting(_OwnBounds):
    """For many inputs: bound the neurons once and well, then split them."""

    rows = E("NROWS", 128)

    def __init__(self, network: FloatNetwork, goal: Goal) -> None:
        super().__init__(network, goal)
        self.lemmas: list[Lemmas] = []

    def assess(self, nodes: Nodes) -> Assessment:
        if nodes.numbers.any():
            return self._bound(
                propagate(self.network, nodes.low, nodes.high, substitute=False), nodes, E("NS", 15)
            )
        rough = self._bound(
            propagate(self.network, nodes.low.copy(), nodes.high.copy(), substitute=True), nodes, 0
        )
        if (rough.bounds > 0).all():
            return rough
        relaxed, self.lemmas = dual.refine(self.network, nodes.low, nodes.high)
        return self._bound(relaxed, nodes, 50)


class ForeignBounds:
    """Halve the box of a subject that bounds itself, along the input where that is measured to help most."""

    rows = 256

    def __init__(self, subject: Subject, goal: Goal) -> None:
        self.subject, self.goal = subject, goal

    def cuts(self, low: Floats, high: Floats, variables: Indices) -> Floats:
        return (low + high) / 2

    def assess(self, nodes: Nodes) -> Assessment:
        owners, conjunctions = np.nonzero(nodes.open)
        slopes, offsets = self.subject.bound(nodes.low, nodes.high)
        each = least_on_box(slopes, offsets, nodes.low[:, None], nodes.high[:, None])[owners]
        members = self.goal.members[conjunctions]
        best = np.where(members, np.maximum(each, -np.finfo(float).max), -np.inf).argmax(axis=1)
        bounds, slopes, offsets = (
            each[np.arange(len(best)), best],
            slopes[owners, best],
            offsets[owners, best],
        )
        nothing = np.zeros((len(owners), 0))
        result = dual.Dual(slopes, offsets, nothing, nothing, nothing, np.abs(offsets))
        choice = Choice(nodes.tilts[owners], nodes.pushes[owners], nodes.mix[owners])
        return Assessment(result, bounds, choice, (nodes.high - nodes.low)[owners] * np.abs(slopes))
