"""Branch and bound (Bunel et al., 2020): is there an input in a box at which a condition holds?"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, repeat
from operator import mul
from typing import NamedTuple

import numpy as np

from verify.checks.properties.proof.kinds import Kinds
from verify.checks.properties.proof.tree import EXACT, Batch, Bracket, SplitTree
from verify.checks.properties.search.attack import Attack, Found
from verify.checks.properties.search.brackets import find_brackets
from verify.checks.properties.search.branching import Branching
from verify.checks.properties.search.features import FeatureSplitting
from verify.checks.properties.search.methods import (
    Assessment,
    ForeignBounds,
    InputSplitting,
    LinearBounds,
    Method,
    NeuronSplitting,
)
from verify.checks.properties.search.nodes import Frontier, Nodes
from verify.checks.properties.search.propagation import unbounded
from verify.checks.properties.search.subject import FloatNetwork, Subject
from verify.checks.properties.search.ties import RootExcluded, TieBreaker, TooClose, require_unsatisfiable
from verify.core import deadline
from verify.core.text import counted
from verify.core.workers import side_by_side, usable_cores
from verify.domains.witness import Point
from verify.errors import OutOfTime, Undecided
from verify.exact import Box
from verify.networks.condition import Case, Condition
from verify.networks.network import Network

_FEW_INPUTS = 8
_BATCH_NUMBERS = 2**19
_BATCH_ROWS = (16, 512)
_SHORT_SEARCH = 500
"""Nodes. Until then, neither more cores nor a solver would pay for their start."""
_FRESH_START = 100
"""Nodes. Until then, starting over costs little, and keeps the tree."""
_PAUSES = (3000, 6000)
_MOST_STALLS = 2
_KEPT_BYTES = 400_000_000
FIRST_TURN, _GROWTH = 1500.0, 1.5
OUTSIDER_SHARE = 0.2
"""Of a turn, for the less promising of two methods."""


class Outcome(NamedTuple):
    point: Point | None
    """At which the condition certainly holds. None if there is certainly no such point."""
    method: str
    tree: SplitTree | None = None
    """The proof. There is none if Z3 had the plain encoding, or if it has `outgrown` memory."""
    outgrown: bool = False


def search(subject: Network | Subject, box: Box, violation: Condition) -> Outcome:
    """Raises `Undecided`."""
    return Search(subject, Case(box, violation)).finish()


class Search:
    """A search that can pause. One on neurons starts over if the second layer can be bounded more tightly.

    It may go on from an `earlier` one, which had the same condition with looser bounds, but loses its tree.
    """

    def __init__(
        self, subject: Network | Subject, case: Case, engine: str = "auto", earlier: "Search | None" = None
    ) -> None:
        self._shares = isinstance(subject, Network) and engine != "z3" and subject.shared is not subject
        subject = subject.shared if isinstance(subject, Network) and self._shares else subject
        self._subject, self._case, self._engine = subject, case, engine
        self._exact = subject if isinstance(subject, Network) and subject.is_piecewise_linear else None
        self._earlier: _Round | None = earlier._round if earlier else None
        self._pauses: list[int] = earlier._pauses if earlier else list(_PAUSES)
        self._round: _Round | None = None
        self._outcome: Outcome | None = None

    @property
    def nodes(self) -> int:
        current = self._round or self._earlier
        return current.record.nodes if current else 0

    @property
    def shortfall(self) -> float:
        """By how much the bounds at the root miss."""
        return self._round.shortfall if self._round else 0.0

    @property
    def share_done(self) -> float:
        """A rough guess."""
        return self._round.share_done if self._round else 0.0

    def finish(self) -> Outcome:
        outcome = self.run(math.inf)
        assert outcome
        return outcome

    def run(self, most_nodes: float) -> Outcome | None:
        """Start or resume, and pause once the tree has more nodes. Raises `Undecided`."""
        self._outcome = self._outcome or self._resume(most_nodes)
        return self._outcome

    def _resume(self, most_nodes: float) -> Outcome | None:
        if self._engine == "z3" and isinstance(self._subject, Network):
            return solve_plainly(self._subject, self._case)
        try:
            with np.errstate(all="ignore"):
                return self._run_rounds(most_nodes)
        except Found as found:
            return Outcome(found.point, found.method)
        except Undecided:
            self._round = None  # It may have dropped the nodes in hand.
            raise
        except (OverflowError, _WeakGoal):
            self._round = None
            if self._exact is None:
                raise Undecided(
                    "the numbers are too large, or the alternatives too many, for bounds"
                ) from None
            return solve_plainly(self._exact, self._case)

    def _run_rounds(self, most_nodes: float) -> Outcome | None:
        start = partial(_Round, self._subject, self._exact, self._case)
        if self._round is None:
            self._round, self._earlier = start(earlier=self._earlier), None
        while not (outcome := self._round.run(min([most_nodes, *self._pauses]))) and self.nodes < most_nodes:
            del self._pauses[0]
            if tighter := self._round.tighter_brackets():
                self._round = start([*self._round.brackets, *tighter])
        if outcome and outcome.tree:
            return outcome._replace(tree=outcome.tree._replace(shares_neurons=self._shares))
        return outcome


def turns() -> Iterator[float]:
    """Growing numbers of nodes, for searches that take turns. The first is for the roots alone."""
    yield 0
    yield from accumulate(repeat(_GROWTH), mul, initial=FIRST_TURN)


def solve_plainly(network: Network, case: Case) -> Outcome:
    """Hand the whole question to Z3."""
    from verify.checks.properties.problem.encoding import encode_cases

    method = "Z3 on the plain encoding"
    try:
        require_unsatisfiable(encode_cases(network, [case]), case)
    except Found as found:
        return Outcome(found.point, method)
    return Outcome(None, method)


def _prove_briefly(network: Network, case: Case, nodes: int) -> SplitTree | None:
    with suppress(Found, TooClose):
        if outcome := _Round(network, None, case).run(nodes):
            return outcome.tree
    return None


def _method_for(kinds: Kinds, box: Box) -> type[LinearBounds]:
    reals = sum(side.low < side.high and not whole for side, whole in zip(box, kinds.whole))
    if reals > _FEW_INPUTS:
        return NeuronSplitting
    return FeatureSplitting if kinds.is_typed else InputSplitting


class _WeakGoal(Exception):
    """The goal leaves out a part of the condition, and that part matters."""


class _Record:
    """The steps so far, as long as they fit in memory."""

    def __init__(self) -> None:
        self.steps: list[Batch] = []
        self.nodes, self.by_solver, self.size = 1, 0, 0.0

    def add(self, step: Batch) -> None:
        self.nodes += 2 * len(step.parents)
        self.by_solver += int((step.variables == EXACT).sum())
        self.size += step.size
        if self.size <= _KEPT_BYTES or not self.steps:
            self.steps.append(step)
        else:
            del self.steps[1:]

    def with_root_solved(self) -> "_Record":
        record = _Record()
        record.add(self.steps[0]._replace(variables=np.array([EXACT]), halves=None))
        return record

    def outcome(self, method: Method, brackets: Sequence[Bracket]) -> Outcome:
        nodes = self.nodes + sum(bracket.tree.nodes for bracket in brackets)
        text = f"branch and bound on {method.name}, {counted(nodes, 'node')}"
        text += f", {self.by_solver:,} closed by Z3" if self.by_solver else ""
        if self.size > _KEPT_BYTES:
            return Outcome(None, text, outgrown=True)
        return Outcome(
            None,
            text,
            SplitTree(not method.separates, method.lemmas, self.steps, brackets, method.clips_neurons),
        )


class _Round:
    def __init__(
        self,
        subject: Network | Subject,
        exact: Network | None,
        case: Case,
        brackets: Sequence[Bracket] = (),
        earlier: "_Round | None" = None,
    ) -> None:
        function = FloatNetwork(subject, case.box) if isinstance(subject, Network) else subject
        self._attack = Attack(function, case)
        goal, bounds = self._attack.goal, (self._attack.low.copy(), self._attack.high.copy())
        self._method: Method
        if isinstance(function, FloatNetwork):
            self._method = _method_for(function.kinds, case.box)(function, goal)
            bounds = unbounded(function.variables, *bounds)
            for bracket in brackets:
                bracket.apply(function.exact, bounds[0][0], bounds[1][0])
        else:
            self._method = ForeignBounds(function, goal, self._attack.kinds)
        self._root = Nodes.root(*bounds, goal.members)
        self._ties = TieBreaker(exact, case, self._root)
        self._frontier, self.record = Frontier(), _Record()
        numbers_per_row = self._root.low.size + len(goal.bounds)
        self._batch_rows = int(np.clip(_BATCH_NUMBERS // numbers_per_row, *_BATCH_ROWS))
        self._box, self.brackets = case.box, brackets
        self._swept_at, self._progress, self.shortfall = 0, "", 0.0
        if earlier and earlier.record.nodes > _FRESH_START:
            self._take_over(earlier)

    def _take_over(self, earlier: "_Round") -> None:
        if np.array_equal(earlier._attack.goal.members, self._attack.goal.members):
            self._frontier, self.record, self.brackets = earlier._frontier, earlier.record, earlier.brackets
            self._swept_at, self.shortfall = self.record.nodes, earlier.shortfall
            self._root.low[:], self._root.high[:] = earlier._root.low, earlier._root.high
            self.record.size = math.inf

    def run(self, most_nodes: float) -> Outcome | None:
        """Start or resume, and pause once the tree has more nodes."""
        members = self._attack.goal.members
        if not len(members):
            return self.record.outcome(self._method, self.brackets)
        if not members.any(axis=1).all():
            self._attack.confirm(self._attack.low[0])
            raise _WeakGoal
        try:
            self._explore(most_nodes)
            if self._frontier:
                return None
        except RootExcluded:
            self.record = self.record.with_root_solved()
        except TooClose:
            self._attack.sweep(self._batch_rows)
            raise
        except OutOfTime:
            deadline.check(self._progress)
            raise
        return self.record.outcome(self._method, self.brackets)

    @property
    def share_done(self) -> float:
        return min(max(1 - self._frontier.share, 0), 0.999)

    def tighter_brackets(self) -> list[Bracket]:
        if not isinstance(self._method, NeuronSplitting) or len(self._method.network.layers) < 3:
            return []
        known = self._root.low[0], self._root.high[0]
        return find_brackets(self._method.network, self._box, *known, _prove_briefly)

    def _explore(self, most_nodes: float) -> None:
        if not self.record.steps:
            self._attack.glance()
            found = self._method.assess(self._root)
            self.shortfall = -float(found.bounds.min())
            self._advance([self._root], [found])
        while self._frontier and self.record.nodes < min(_SHORT_SEARCH, most_nodes):
            nodes = self._frontier.pop(self._batch_rows)
            self._advance([nodes], [self._method.assess(nodes)])
        if not self._frontier or self.record.nodes >= most_nodes:
            return
        self._ties.suspect_ties()
        with side_by_side(self._method.assess, cores := usable_cores()) as assess:
            while self._frontier and self.record.nodes < most_nodes:
                rows = min(self._batch_rows, max(64, self._frontier.rows // cores + 1))
                batches = [self._frontier.pop(rows) for _ in range(cores) if self._frontier]
                self._advance(batches, assess(batches))

    def _advance(self, batches: list[Nodes], assessments: list[Assessment]) -> None:
        # The first batch came from the top of the stack, and its children go back there.
        try:
            while batches:
                self._branch(batches[-1], assessments[len(batches) - 1])
                batches.pop()
        finally:  # After a find, another search may take over.
            for nodes in batches:
                self._frontier.push(nodes.take(np.flatnonzero(nodes.open.any(axis=1))))
        if not self._frontier:
            return
        count, share = self.record.nodes, self.share_done
        self._progress = f"{share:.1%} of the search done, after {counted(count, 'node')}"
        deadline.report(self._progress, share)
        if self._attack.is_misled:
            raise _WeakGoal
        # The sweeps grow with the tree, and take a small share of the time.
        if count > min(2 * self._swept_at, self._swept_at + 8192):
            self._attack.sweep(min(max((count - self._swept_at) // 12, 32), self._batch_rows))
            self._swept_at = count + 8
        self._ties.try_root()

    def _branch(self, nodes: Nodes, found: Assessment) -> None:
        branching = Branching(self._method, nodes, found)
        step, alive = branching.step, branching.alive
        if len(alive):
            misses = np.zeros(nodes.size)
            by_row = self._attack.inspect(branching.corners(), branching.conjunctions)
            misses[alive] = branching.least_by_node(by_row)
            unsplittable = branching.split()
            stalled = unsplittable | (nodes.stalls[alive] >= _MOST_STALLS)
            for index, must in zip(alive[stalled], unsplittable[stalled]):
                if self._ties.close(nodes.low[index], nodes.high[index], must=must):
                    step.variables[index] = EXACT
            step = branching.record()
            self._frontier.push(nodes.children(step, self.record.nodes, self._method.kinds, misses))
        self.record.add(step)
