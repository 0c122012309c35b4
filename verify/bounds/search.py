"""Branch and bound: is there an input in a box at which a condition holds?"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from typing import NamedTuple

import numpy as np

from verify import deadline
from verify.bounds.attack import Attack, Found, Point
from verify.networks.goal import Goal
from verify.bounds.methods import Assessment, ForeignBounds, InputSplitting, Method, NeuronSplitting
from verify.bounds.nodes import Frontier, Nodes
from verify.bounds.propagation import unbounded
from verify.bounds.relaxation import Span
from verify.bounds.rounding import error, magnitude
from verify.bounds.subject import FloatNetwork, Subject
from verify.errors import OutOfTime, Undecided
from verify.exact import Box, float_above, float_below
from verify.formats.split_tree import CONJUNCTION, EXACT, LEAF, Sparse, SplitTree, Step
from verify.networks.condition import Case, Condition
from verify.networks.network import Floats, Network

_FEW_INPUTS = int(os.environ.get("FEW", 8))
_MOST_STALLS = 2
_NOISE = 2.0**-38
"""A bound that misses zero by this share of its terms' size may be missing it by rounding alone."""
_KEPT_BYTES = 400_000_000


class Outcome(NamedTuple):
    point: Point | None
    """At which the condition certainly holds. None if there is certainly no such point."""
    method: str
    tree: SplitTree | None = None
    """The proof, unless it grew too large to keep."""

    @property
    def steps(self):
        return self.tree and self.tree.steps


def search(subject: Network | Subject, box: Box, violation: Condition) -> Outcome:
    """Raises `Undecided`."""
    case = Case(box, violation)
    try:
        with np.errstate(all="ignore"):
            return _Search(subject, case).run()
    except OverflowError:
        if isinstance(subject, Network) and subject.is_piecewise_linear:
            return solve_plainly(subject, case)
        raise Undecided("the numbers are too large for bounds in floating point") from None


def solve_plainly(network: Network, case: Case) -> Outcome:
    """Hand the whole question to Z3."""
    from verify.encoders.properties import encode_cases

    point = _solve(encode_cases(network, [case]), len(case.box))
    return Outcome(point, "Z3 on the plain encoding")


def _solve(script: str, inputs: int) -> Point | None:
    from verify.solvers.smt import solve

    values = solve(script)
    return None if values is None else tuple(values[f"x{index}"] for index in range(inputs))


class _Search:
    def __init__(self, subject: Network | Subject, case: Case) -> None:
        self.case, self.inputs = case, len(case.box)
        self.box = box = (
            np.array([[float_below(side.low) for side in case.box]]),
            np.array([[float_above(side.high) for side in case.box]]),
        )
        function = FloatNetwork(subject) if isinstance(subject, Network) else subject
        self.goal = Goal.of(case.condition, self.inputs, function.scores(box[0]).shape[1])
        self.attack = Attack(function, case, self.goal, box)
        self.method: Method
        if isinstance(function, FloatNetwork):
            few = sum(side.low < side.high for side in case.box) <= _FEW_INPUTS
            self.method = (InputSplitting if few else NeuronSplitting)(function, self.goal)
            box = unbounded(function.variables, *box)
        else:
            self.method = ForeignBounds(function, self.goal)
        self.exact = subject if isinstance(subject, Network) and subject.is_piecewise_linear else None
        self.frontier = Frontier(Nodes.root(box[0].copy(), box[1].copy(), self.goal.members))
        self.steps: list[Step] | None = []
        self.count, self.kept_bytes, self.unsettled, self.by_z3 = 1, 0, 0, 0

    def run(self) -> Outcome:
        try:
            if not self.goal.members.any(axis=1).all():
                self.attack.confirm(self.box[0][0])
                return self._without_bounds()
            if len(self.goal.members):
                self.attack.glance()
                rounds = 0
                while len(self.frontier):
                    nodes = self.frontier.pop(self.method.rows)
                    self._branch(nodes, self.method.assess(nodes))
                    rounds += 1
                    if len(self.frontier) and (rounds % 16 == 0 or rounds in (2, 4, 8)):
                        self.attack.sweep(np.arange(len(self.goal.members)), 64, 30)
                    settled = max(0, 1 - self.frontier.share())
                    deadline.report(f"{settled:.1%} of the search done, {self.count:,} nodes", settled)
        except Found as found:
            return Outcome(found.point, "gradient search" if self.count == 1 else "branch and bound")
        if self.unsettled:
            raise Undecided("the property holds or fails by less than floating point can tell")
        lemmas = self.method.lemmas if isinstance(self.method, NeuronSplitting) else []
        everywhere = isinstance(self.method, InputSplitting)
        tree = None if self.steps is None else SplitTree(everywhere, lemmas, self.steps)
        return Outcome(None, f"branch and bound, {self.count:,} nodes", tree)

    def _branch(self, nodes: Nodes, found: Assessment) -> None:
        owners, conjunctions = np.nonzero(nodes.open)
        low, high = nodes.low[:, : self.inputs], nodes.high[:, : self.inputs]
        empty = (nodes.low > nodes.high).any(axis=1)
        rows = np.flatnonzero(~(found.bounds > 0) & ~empty[owners])
        variables, cuts = np.full(nodes.size, LEAF), np.zeros(nodes.size)
        urgency = np.zeros(nodes.size)
        if len(rows):
            holders = owners[rows]
            slopes = found.dual.slopes[rows]
            misses = self.attack.misses(np.where(slopes > 0, low[holders], high[holders]), conjunctions[rows])
            nodes.open[:] = False
            nodes.open[holders, conjunctions[rows]] = True
            alive, starts = np.unique(holders, return_index=True)
            worst = rows[np.lexsort((found.bounds[rows], holders))[starts]]
            urgency[alive] = -np.minimum.reduceat(misses, starts)
            merits = found.merits[worst]
            if not isinstance(self.method, ForeignBounds):
                before = high[alive] - low[alive]
                clipped = _clip(slopes, found.bounds[rows], low[holders], high[holders])
                low[alive] = np.minimum.reduceat(clipped[0], starts)
                high[alive] = np.maximum.reduceat(clipped[1], starts)
                merits[:, : self.inputs] *= (high[alive] - low[alive]) / (before + 1e-300)
            nodes.tilts[alive], nodes.pushes[alive] = found.choice.tilts[worst], found.choice.pushes[worst]
            ranked = rows[np.argsort(-found.bounds[rows])]
            row, column = np.nonzero(np.isfinite(found.choice.mix[ranked]))
            nodes.mix[owners[ranked][row], column] = found.choice.mix[ranked][row, column]
            nodes.mix[:] = np.maximum(
                nodes.mix - nodes.mix.max(axis=1, keepdims=True), -float(os.environ.get("FLOOR", 4))
            )
            chosen = np.nan_to_num(merits).argmax(axis=1)
            ends = nodes.low[alive, chosen], nodes.high[alive, chosen]
            variables[alive], cuts[alive] = chosen, self.method.cuts(*ends, chosen)
            futile = (found.bounds[worst] > -_NOISE * found.dual.size[worst]) | ~(merits.max(axis=1) > 0)
            futile |= ~((ends[0] < cuts[alive]) & (cuts[alive] < ends[1]))
            nodes.stalls[alive] = (nodes.stalls[alive] + 1) * futile
            if isinstance(self.method, NeuronSplitting):
                counts = np.diff(starts, append=len(rows))
                several = counts > 1
                variables[alive[several]] = CONJUNCTION
                cuts[alive[several]] = conjunctions[rows[(starts + counts // 2)[several]]]
            for index in alive[nodes.stalls[alive] >= _MOST_STALLS]:
                variables[index] = EXACT
                self._settle(nodes.low[index], nodes.high[index])
        weights = np.where(found.dual.weights > 0, found.dual.weights, np.nan)
        self._record(
            Step(
                nodes.numbers,
                variables,
                cuts,
                owners,
                conjunctions,
                Sparse.of(weights),
                Sparse.of(found.dual.multipliers),
            )
        )
        children = nodes.children(variables, cuts, self.count, self.inputs)
        self.count += children.size
        order = np.argsort(urgency[(variables >= 0) | (variables == CONJUNCTION)].repeat(2), kind="stable")
        self.frontier.push(children.take(order))

    def _settle(self, low: Floats, high: Floats) -> None:
        if self.exact is None:
            self.unsettled += 1
            return
        from verify.encoders.properties import encode_node

        self.by_z3 += 1
        if point := _solve(encode_node(self.exact, self.case, low, high), self.inputs):
            raise Found(point)

    def _without_bounds(self) -> Outcome:
        if self.exact is None:
            raise Undecided("the condition has too many combinations of alternatives")
        return solve_plainly(self.exact, self.case)

    def _record(self, step: Step) -> None:
        self.kept_bytes += step.size
        if self.steps is None or self.kept_bytes > _KEPT_BYTES:
            self.steps = None
        else:
            self.steps.append(step)


def _clip(slopes: Floats, bounds: Floats, low: Floats, high: Floats) -> Span:
    """Shrink boxes to where a linear function, whose minimum is at least `bounds`, can be at most zero."""
    reach = np.nan_to_num(-bounds[:, None] / np.abs(slopes), nan=np.inf, posinf=np.inf)
    reach += error(1, reach + magnitude(low, high))
    return (
        np.where(slopes < 0, np.maximum(low, high - reach), low),
        np.where(slopes > 0, np.minimum(high, low + reach), high),
    )
