"""What becomes of a batch of nodes once they are bounded: closed, shrunk, split, or stalled."""

import numpy as np

from verify.checks.properties.proof.tree import CONJUNCTION, HALVES, LEAF, Batch, SparseMatrix
from verify.checks.properties.search.methods import Assessment, Method
from verify.checks.properties.search.nodes import Nodes
from verify.exact.arrays import Flags, Floats
from verify.exact.floats import TINY, error, magnitude

_NOISE = 2.0**-38
"""A bound that misses zero by this share of its terms' size may be missing it by rounding alone."""
_LEAST_MIX = -4.0
"""No comparison starts so light in a child that the ascent can't bring it back."""


class Branching:
    """Updates the nodes in place for their children, and fills in the `step` that records it."""

    def __init__(self, method: Method, nodes: Nodes, found: Assessment) -> None:
        self._method, self._nodes, self._found = method, nodes, found
        inputs = method.goal.inputs.shape[1]
        self._low, self._high = nodes.low[:, :inputs], nodes.high[:, :inputs]
        owners, conjunctions = np.nonzero(nodes.open)
        weights = np.where(found.dual.weights > 0, found.dual.weights, np.nan)
        rows = owners, conjunctions, SparseMatrix.of(weights), SparseMatrix.of(found.dual.multipliers)
        self.step = Batch(nodes.numbers, np.full(nodes.size, LEAF), np.zeros(nodes.size), *rows)

        closed = (found.bounds > 0) | ((nodes.low - nodes.high).max(axis=1) > 0)[owners]
        nodes.open[owners[closed], conjunctions[closed]] = False
        self._rows = np.flatnonzero(~closed)
        self._owners, self.conjunctions = owners[self._rows], conjunctions[self._rows]
        self._starts = np.flatnonzero(np.diff(self._owners, prepend=-1))
        self.alive = self._owners[self._starts]
        """The nodes with a conjunction still open."""
        self._worst = self._rows[np.lexsort((found.bounds[self._rows], self._owners))[self._starts]]

    def corners(self) -> Floats:
        """For each open conjunction, the input at which its bound is weakest."""
        slopes = self._found.dual.slopes[self._rows]
        corners = self._method.kinds.corner(slopes, self._low[self._owners], self._high[self._owners])
        if self._found.points is None or self._method.kinds.is_typed:
            return corners
        return np.where(np.isnan(points := self._found.points[self._rows]), corners, points)

    def least_by_node(self, values: Floats) -> Floats:
        return np.minimum.reduceat(values, self._starts)

    def split(self) -> Flags:
        """Choose each living node's cut. Returns which of them have none."""
        nodes, alive, found = self._nodes, self.alive, self._found
        merits = np.nan_to_num(found.merits[self._worst])
        has_shrunk = np.zeros(len(alive), dtype=bool)
        if self._method.clips:
            shares = self._clip()
            merits[:, : self._low.shape[1]] *= shares
            has_shrunk = ((shares == 0) & self._was_free).any(axis=1)
        self._inherit()
        variables = merits.argmax(axis=1)
        low, high = nodes.low[alive, variables], nodes.high[alive, variables]
        cuts = self._method.cuts(low, high, variables)
        unsplittable = ~((low < cuts) & (cuts < high))
        # Where clipping has left one input of a typed domain, a cut beyond it has that bounded anew.
        again = unsplittable & has_shrunk & self._method.kinds.is_typed
        cuts[again], unsplittable[again] = high[again] + 1, False
        futile = found.bounds[self._worst] > -_NOISE * found.dual.size[self._worst]
        if self._method.separates:
            futile |= variables < self._low.shape[1]
            counts = np.diff(self._starts, append=len(self._rows))
            variables[counts > 1], unsplittable[counts > 1] = CONJUNCTION, False
            cuts[counts > 1] = self.conjunctions[self._starts + counts // 2][counts > 1]
        nodes.stalls[alive] = (nodes.stalls[alive] + 1) * (futile | ~merits.any(axis=1))
        self.step.variables[alive], self.step.cuts[alive] = variables, cuts
        if self._method.kinds.groups:
            self._halve_categories(~(unsplittable | again))
        return unsplittable

    def _halve_categories(self, is_split: Flags) -> None:
        """Where a one-hot input was chosen, share out its group's categories, by their slopes."""
        group_of, variables = self._method.kinds.group_of, self.step.variables[self.alive]
        groups = np.where(
            is_split & (variables >= 0) & (variables < len(group_of)),
            group_of.take(variables, mode="clip"),
            -2,
        )
        members = (group_of == groups[:, None]) & (groups >= 0)[:, None] & (self._high[self.alive] > 0)
        chosen = np.flatnonzero(members.sum(axis=1) > 1)
        slopes = np.where(members[chosen], self._found.dual.slopes[self._worst[chosen]], np.inf)
        ranks = slopes.argsort(axis=1).argsort(axis=1)
        self.halves = np.zeros(self._low.shape, dtype=bool)
        self.halves[self.alive[chosen]] = members[chosen] & (
            ranks >= members[chosen].sum(axis=1, keepdims=True) // 2
        )
        self.step.variables[self.alive[chosen]] = HALVES

    def record(self) -> Batch:
        """The step, once nothing about it changes any more."""
        is_halved = self.step.variables == HALVES
        return (
            self.step._replace(halves=np.packbits(self.halves[is_halved])) if is_halved.any() else self.step
        )

    def _clip(self) -> Floats:
        """Shrink the boxes to where a linear bound can still be zero. Returns the share left of each side."""
        slopes, bounds = self._found.dual.slopes[self._rows], self._found.bounds[self._rows]
        low, high = self._low[self._owners], self._high[self._owners]
        slopes = self._method.kinds.margins(slopes, low, high)
        reach = -bounds[:, None] / np.abs(slopes)
        reach += error(1, reach + magnitude(low, high))
        widths = (high - low)[self._starts]
        self._low[self.alive] = self.least_by_node(np.where(slopes < 0, np.fmax(low, high - reach), low))
        self._high[self.alive] = -self.least_by_node(-np.where(slopes > 0, np.fmin(high, low + reach), high))
        self._method.kinds.tighten(self._low, self._high)
        self._was_free = widths > 0
        return np.maximum(self._high - self._low, 0)[self.alive] / (widths + TINY)

    def _inherit(self) -> None:
        nodes, (alphas, betas, mix) = self._nodes, self._found.choice
        nodes.alphas[self.alive], nodes.betas[self.alive] = alphas[self._worst], betas[self._worst]
        mix = mix[self._rows] - mix[self._rows].max(axis=1, keepdims=True)
        nodes.mix[self.alive] = np.fmax(-self.least_by_node(-mix), _LEAST_MIX)
