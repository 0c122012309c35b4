"""Re-check a branch-and-bound proof. The tree only gives advice: every bound is derived here."""

from contextlib import suppress
from itertools import accumulate

import numpy as np

from verify.checks.properties.problem.encoding import encode_cases, encode_node
from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.proof.clipping import clipping_multipliers
from verify.checks.properties.proof.duality import BallLayer, least_on_box, substitute
from verify.checks.properties.proof.kinds import Kinds
from verify.checks.properties.proof.tree import CONJUNCTION, EXACT, Batch, Integers, SplitTree
from verify.core import deadline
from verify.errors import Rejected
from verify.exact import float_above, float_below
from verify.exact.arrays import Flags, Floats
from verify.exact.balls import Ball
from verify.networks.condition import Case
from verify.networks.network import Network

_BLOCK = 256


def check_tree(network: Network, case: Case, tree: SplitTree | None) -> None:
    """Raise `Rejected` unless no input of the case's box satisfies its condition. Without a tree, ask Z3."""
    if tree is None:
        return _require_unsatisfiable(encode_cases(network, [case]))
    with suppress(LookupError, ValueError, OverflowError), np.errstate(all="ignore"):
        network = network.shared if tree.shares_neurons else network
        if tree.fits(network.shape):
            return TreeChecker(network, case, tree).run()
    raise Rejected("the split tree doesn't fit the network and the property")


def _require_unsatisfiable(script: str) -> None:
    from verify.solvers.smt import solve

    if solve(script) is not None:
        raise Rejected("Z3 finds a violation in a part that the certificate leaves to it")


class TreeChecker:
    """Invariant: any violation lies within a waiting node, and satisfies a conjunction that is open there."""

    def __init__(self, network: Network, case: Case, tree: SplitTree) -> None:
        self.network, self.case, self.tree = network, case, tree
        self.inputs, self.variables = network.shape[0], sum(network.shape)
        self.layers = list(map(BallLayer, network.folded.layers, accumulate(network.shape)))
        self.kinds = Kinds(case.box)
        self.goal = Goal.of(case.condition, self.inputs, network.shape[-1])
        low, high = np.full(self.variables, -np.inf), np.full(self.variables, np.inf)
        low[: self.inputs] = [float_below(side.low) for side in case.box]
        high[: self.inputs] = [float_above(side.high) for side in case.box]
        self.waiting = {0: (low, high, np.ones(len(self.goal.members), dtype=bool))}
        self.count = 1

    def run(self) -> None:
        for bracket in self.tree.brackets:
            check_tree(*bracket.escape(self.network, self.case.box), bracket.tree)
            bracket.apply(self.network, *self.waiting[0][:2])
        for done, step in enumerate(self.tree.steps):
            deadline.report(f"{done} of {len(self.tree.steps)} steps checked", done / len(self.tree.steps))
            low, high, is_open = map(np.array, zip(*map(self.waiting.pop, step.nodes.tolist())))
            self.kinds.tighten(low[:, : self.inputs], high[:, : self.inputs])
            self.bound_neurons(low, high, at_root=done == 0)
            is_open[(low > high).any(axis=1)] = False
            self._apply_rows(step, low, high, is_open)
            is_open[(low > high).any(axis=1)] = False  # clipping may have emptied it
            halves = step.half_of(self.inputs)
            nodes = zip(step.nodes, step.variables, step.cuts, low, high, is_open, strict=True)
            for place, (number, variable, cut, *bounds) in enumerate(nodes):
                self._branch(number, variable, cut, halves.get(place), *bounds)
        if unproved := [number for number, (_, _, is_open) in self.waiting.items() if is_open.any()]:
            raise Rejected(f"node {unproved[0]} of the split tree has no proof")

    def bound_neurons(self, low: Floats, high: Floats, at_root: bool) -> None:
        values = Ball.between(low[:, : self.inputs], high[:, : self.inputs])
        for depth, layer in enumerate(self.layers):
            own_low, own_high = low[:, layer.columns], high[:, layer.columns]
            if depth or not self.kinds.groups:
                sums = values @ layer.weights.transposed() + layer.bias
            else:
                sums = self._first_sums(low[:, : self.inputs], high[:, : self.inputs])
            np.maximum(own_low, sums.low, out=own_low)
            np.minimum(own_high, sums.high, out=own_high)
            if depth and (at_root or self.tree.narrows_everywhere):
                owners, neurons = np.nonzero(layer.operator.is_unstable(own_low, own_high))
                for start in range(0, len(owners), _BLOCK):
                    block = slice(start, start + _BLOCK)
                    self._narrow(depth, low, high, owners[block], neurons[block])
            for variables, sparse in self.tree.lemmas if at_root else ():
                if layer.columns.start <= variables[0] < layer.columns.stop:
                    given = np.split(sparse.matrix(2 * len(variables), self.variables), 2)
                    self._narrow(depth, low, high, 0 * variables, variables - layer.columns.start, *given)
            values = layer.image(own_low, own_high)

    def _first_sums(self, low: Floats, high: Floats) -> Ball:
        """A one-hot group adds just one of its weights."""
        layer, numbers = self.layers[0], self.kinds.numbers
        weights = layer.weights.transposed()[numbers]
        sums = Ball.between(low[:, numbers], high[:, numbers]) @ weights + layer.bias
        for group in self.kinds.groups:
            least, most = self.kinds.group_range(group, layer.weights.middle, low, high)
            sums = sums + Ball.between(Ball.rounded(least).low, Ball.rounded(most).high)
        return sums

    def _least(self, slopes: Ball, offsets: Ball, low: Floats, high: Floats) -> Floats:
        if not (self.kinds.groups or self.kinds.optionals):
            return least_on_box(slopes, offsets, low, high)
        # The corner is the best for the middle slopes, to within one rounding of each product.
        doubt = Ball(0 * low, Ball.rounded(slopes.middle).radius + slopes.radius) * Ball.between(low, high)
        corner = self.kinds.corner(slopes.middle, low, high)
        return ((Ball(slopes.middle) * Ball(corner) + doubt).row_sums() + offsets).low

    def _narrow(
        self,
        depth: int,
        low: Floats,
        high: Floats,
        owners: Integers,
        neurons: Integers,
        from_below: Floats | None = None,
        from_above: Floats | None = None,
    ) -> None:
        deadline.check()
        layer, earlier, known = self.layers[depth], self.layers[:depth], (low[owners], high[owners])
        weights, bias, box = (
            layer.weights[neurons],
            layer.bias[neurons],
            [each[:, : self.inputs] for each in known],
        )
        least = self._least(*substitute(earlier, weights, bias, from_below, *known), *box)
        most = -self._least(*substitute(earlier, -weights, -bias, from_above, *known), *box)
        np.maximum.at(low[:, layer.columns], (owners, neurons), least)
        np.minimum.at(high[:, layer.columns], (owners, neurons), most)

    def _apply_rows(self, step: Batch, low: Floats, high: Floats, is_open: Flags) -> None:
        """Close conjunctions, and shrink each node's box to where its open ones can still hold."""
        goal, owners, places = self.goal, step.owners, (step.owners, step.conjunctions)
        given = np.nan_to_num(step.weights.matrix(len(owners), len(goal.bounds)))
        weights = Ball(given.clip(0) * goal.members[step.conjunctions])
        slopes, offsets = substitute(
            self.layers,
            weights @ Ball.rounded(goal.scores),
            -(weights @ Ball.rounded(goal.bounds)),
            step.multipliers.matrix(len(owners), self.variables),
            low[owners],
            high[owners],
        )
        slopes = slopes + weights @ Ball.rounded(goal.inputs)
        first, last = low[owners, : self.inputs], high[owners, : self.inputs]
        # Moving the slopes' doubt into the offsets leaves a linear function with exact slopes.
        offsets = offsets + (Ball(0 * first, slopes.radius) * Ball.between(first, last)).row_sums()
        bounds = self._least(Ball(slopes.middle), offsets, first, last)
        is_open[owners[bounds > 0], step.conjunctions[bounds > 0]] = False
        if self.tree.clips_neurons:
            alone = np.flatnonzero(is_open[places] & (is_open.sum(axis=1) == 1)[owners])
            self._clip_neurons(low, high, owners[alone], slopes.middle[alone], offsets[alone], bounds[alone])

        margins = self.kinds.margins(slopes.middle, first, last)
        reach = Ball.rounded(-bounds[:, None] / np.abs(margins))
        clipped_first = np.where(margins < 0, np.maximum(first, (Ball(last) - reach).low), first)
        clipped_last = np.where(margins > 0, np.minimum(last, (Ball(first) + reach).high), last)
        without_row, rows = is_open.copy(), is_open[places]
        without_row[places] = False
        hull = np.full((2, len(low), self.inputs), np.inf)
        np.minimum.at(hull[0], owners[rows], clipped_first[rows])
        np.minimum.at(hull[1], owners[rows], -clipped_last[rows])
        shrinks = is_open.any(axis=1) & ~without_row.any(axis=1)
        low[shrinks, : self.inputs], high[shrinks, : self.inputs] = hull[0, shrinks], -hull[1, shrinks]

    def _clip_neurons(
        self, low: Floats, high: Floats, owners: Integers, slopes: Floats, offsets: Ball, bounds: Floats
    ) -> None:
        """In each of these nodes, slopes · inputs + offsets is at most zero at any violation."""
        layer = self.layers[0]
        own_low, own_high = low[:, layer.columns], high[:, layer.columns]
        rows, neurons = np.nonzero(layer.operator.is_unstable(own_low, own_high)[owners])
        nodes, weights, bias = owners[rows], layer.weights[neurons], layer.bias[neurons]
        box, slopes, offsets = (
            (low[nodes, : self.inputs], high[nodes, : self.inputs]),
            slopes[rows],
            offsets[rows],
        )
        below, above = clipping_multipliers(weights.middle, slopes, box[1] - box[0], -bounds[rows]).clip(0)
        least, negated_most = (
            self._least(gains + Ball(price[:, None]) * Ball(slopes), shift + Ball(price) * offsets, *box)
            for gains, shift, price in ((weights, bias, below), (-weights, -bias, above))
        )
        np.fmax.at(own_low, (nodes, neurons), least)
        np.fmin.at(own_high, (nodes, neurons), -negated_most)

    def _branch(
        self,
        number: int,
        variable: int,
        cut: float,
        half: Flags | None,
        low: Floats,
        high: Floats,
        is_open: Flags,
    ) -> None:
        if half is not None:
            first, second = (
                np.concatenate([own, high[self.inputs :]])
                for own in self.kinds.halved(high[: self.inputs], half)
            )
            children = (low, first, is_open), (low, second, is_open)
        elif variable == CONJUNCTION:
            before = np.arange(len(is_open)) < cut
            children = (low, high, is_open & before), (low, high, is_open & ~before)
        elif variable >= 0:
            above, below = low.copy(), high.copy()
            above[variable], below[variable] = np.fmax(low[variable], cut), np.fmin(high[variable], cut)
            children = (low, below, is_open), (above, high, is_open)
        elif not is_open.any():
            return
        elif variable == EXACT and self.network.is_piecewise_linear:
            _require_unsatisfiable(encode_node(self.network, self.case, low, high))
            return
        else:
            raise Rejected(f"the bounds at leaf {number} of the split tree don't exclude a violation")
        self.waiting |= enumerate(children, start=self.count)
        self.count += 2
