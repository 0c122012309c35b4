"""Batches of nodes of the search tree, and the stack of those that wait."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.checks.properties.proof.kinds import Kinds
from verify.checks.properties.proof.tree import CONJUNCTION, HALVES, Batch
from verify.checks.properties.search.ascent import Singles
from verify.exact.arrays import Flags, Floats, Indices


class Nodes(NamedTuple):
    """Each array has one row per node."""

    numbers: Indices
    low: Floats
    high: Floats
    open: Flags
    """The conjunctions that may still hold."""
    split: Flags
    """The neurons that an ancestor was split on."""
    alphas: Singles
    betas: Singles
    mix: Singles
    """With the last two, the parent's best `Choice`."""
    stalls: Indices
    """For how many generations splitting has had nothing to gain."""
    shares: Floats
    """Of the whole tree."""

    @classmethod
    def root(cls, low: Floats, high: Floats, members: Flags) -> "Nodes":
        conjunctions, comparisons = members.shape
        alphas, betas, mix = (np.zeros((1, size), np.float32) for size in (low.size, low.size, comparisons))
        flags = np.ones((1, conjunctions), bool), np.zeros(low.shape, bool)
        # The root starts with a stall, as a tie there is no coincidence of where a cut fell.
        return cls(np.array([0]), low, high, *flags, alphas, betas, mix, np.array([1]), np.ones(1))

    @property
    def size(self) -> int:
        return len(self.numbers)

    @property
    def is_root(self) -> bool:
        return bool(self.numbers[0] == 0)

    def take(self, chosen: NDArray[Any] | slice) -> "Nodes":
        return Nodes._make(array[chosen] for array in self)

    def children(self, step: Batch, first_number: int, kinds: Kinds, misses: Floats) -> "Nodes":
        """Two for each node that the step splits. Those whose parent came closest to a violation are last."""
        order = np.argsort(-misses[step.parents])
        parents, below = step.parents[order], 2 * np.arange(len(order))
        children = self.take(parents.repeat(2))
        children.numbers[below] = first_number + 2 * order
        children.numbers[below + 1] = first_number + 2 * order + 1
        children.shares[:] /= 2

        variables, cuts = step.variables[parents], step.cuts[parents]
        shared = variables == CONJUNCTION
        before = np.arange(self.open.shape[1]) < cuts[shared, None]
        children.open[below[shared]] &= before
        children.open[below[shared] + 1] &= ~before
        inputs, halved = len(kinds.whole), variables == HALVES
        if halved.any():
            halves = step.half_of(inputs)
            lost = np.array([halves[parent] for parent in parents[halved].tolist()])
            group = kinds.group_of == kinds.group_of[lost.argmax(axis=1), None]
            children.high[below[halved], :inputs] *= ~lost
            children.high[below[halved] + 1, :inputs] *= lost | ~group
        is_cut = variables >= 0
        variables, cuts, below = variables[is_cut], cuts[is_cut], below[is_cut]
        children.high[below, variables] = np.minimum(children.high[below, variables], cuts)
        children.low[below + 1, variables] = np.maximum(children.low[below + 1, variables], cuts)
        children.split[below, variables] = children.split[below + 1, variables] = variables >= inputs
        kinds.tighten(children.low[:, :inputs], children.high[:, :inputs])
        return children


class Frontier:
    """Last in, first out, which keeps memory in proportion to the depth of the tree."""

    def __init__(self) -> None:
        self._batches: list[Nodes] = []

    def __bool__(self) -> bool:
        return bool(self._batches)

    @property
    def rows(self) -> int:
        return sum(int(batch.open.sum()) for batch in self._batches)

    @property
    def share(self) -> float:
        return sum(float(batch.shares.sum()) for batch in self._batches)

    def push(self, nodes: Nodes) -> None:
        if nodes.size:
            self._batches.append(nodes)

    def pop(self, rows: int) -> Nodes:
        """The top nodes, with about this many open conjunctions in all."""
        taken = []
        while self._batches and rows > 0:
            batch = self._batches.pop()
            needed = batch.open.sum(axis=1)[::-1].cumsum()
            kept = max(0, batch.size - 1 - int(np.searchsorted(needed, rows)))
            self.push(batch.take(slice(kept)))
            taken.append(batch.take(slice(kept, None)))
            rows -= needed[-1]
        return Nodes._make(map(np.concatenate, zip(*taken)))
