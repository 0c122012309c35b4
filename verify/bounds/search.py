"""Branch and bound: is there an input in a box at which a condition holds?"""

from typing import NamedTuple

import numpy as np

from verify import deadline
from verify.bounds.attack import Attack, Found, Point
from verify.bounds.branching import Branching
from verify.bounds.methods import Assessment, ForeignBounds, InputSplitting, Method, NeuronSplitting
from verify.bounds.nodes import Frontier, Nodes
from verify.bounds.propagation import unbounded
from verify.bounds.subject import FloatNetwork, Subject
from verify.bounds.ties import TieBreaker, exclude_plainly, has_short_weights
from verify.bounds.workers import assessing, usable_cores
from verify.errors import OutOfTime, Undecided
from verify.exact import Box
from verify.formats.split_tree import EXACT, SplitTree, Step
from verify.networks.condition import Case, Condition
from verify.networks.network import Network
from verify.text import counted

_FEW_INPUTS = 8
_BATCH_NUMBERS = 2**19
_SHORT_SEARCH = 500
"""Nodes. Until then, neither more cores nor a solver would pay for their start."""
_MOST_STALLS = 2
_FEW_TIES = 3
_KEPT_BYTES = 400_000_000


class Outcome(NamedTuple):
    point: Point | None
    """At which the condition certainly holds. None if there is certainly no such point."""
    method: str
    tree: SplitTree | None = None
    """The proof. There is none if Z3 had the plain encoding, or if it outgrew memory."""
    outgrown: bool = False


def search(subject: Network | Subject, box: Box, violation: Condition) -> Outcome:
    """Raises `Undecided`."""
    case = Case(box, violation)
    try:
        with np.errstate(all="ignore"):
            return _Search(subject, case).run()
    except Found as found:
        return Outcome(found.point, found.method)
    except (OverflowError, _TooManyAlternatives) as obstacle:
        if isinstance(subject, Network) and subject.is_piecewise_linear:
            return solve_plainly(subject, case)
        what = (
            "numbers are too large" if isinstance(obstacle, OverflowError) else "condition is too intricate"
        )
        raise Undecided(f"the {what} for bounds, and Z3 can't take this network") from None


def solve_plainly(network: Network, case: Case) -> Outcome:
    """Hand the whole question to Z3."""
    method = "Z3 on the plain encoding"
    try:
        exclude_plainly(network, case)
    except Found as found:
        return Outcome(found.point, method)
    return Outcome(None, method)


class _TooManyAlternatives(Exception):
    """The goal is weaker than the condition, and the difference matters."""


class _Search:
    def __init__(self, subject: Network | Subject, case: Case) -> None:
        function = FloatNetwork(subject) if isinstance(subject, Network) else subject
        self._attack = Attack(function, case)
        goal, bounds = self._attack.goal, (self._attack.low.copy(), self._attack.high.copy())
        self._method: Method
        if isinstance(function, FloatNetwork):
            few = sum(side.low < side.high for side in case.box) <= _FEW_INPUTS
            self._method = (InputSplitting if few else NeuronSplitting)(function, goal)
            bounds = unbounded(function.variables, *bounds)
        else:
            self._method = ForeignBounds(function, goal)
        self._root = Nodes.root(*bounds, goal.members)
        self._frontier = Frontier()
        self._rows = min(max(_BATCH_NUMBERS // (self._root.low.size + len(goal.bounds)), 16), 512)
        self._exact = subject if isinstance(subject, Network) and subject.is_piecewise_linear else None
        self._tie_breaker = TieBreaker(self._exact, case) if self._exact else None
        self._settled = ""
        self._steps: list[Step] = []
        self._count, self._swept, self._ties, self._solved, self._bytes = 1, 0, 0, 0, 0

    def run(self) -> Outcome:
        members = self._attack.goal.members
        if not members.any(axis=1).all():
            self._attack.confirm(self._attack.low[0])
            raise _TooManyAlternatives
        if len(members):
            self._attack.glance()
            try:
                self._explore()
            except OutOfTime:
                deadline.check(self._settled)
                raise
        method = f"branch and bound on {self._method.name}, {counted(self._count, 'node')}"
        method += f", {self._solved:,} by Z3" if self._solved else ""
        if self._bytes > _KEPT_BYTES:
            return Outcome(None, method, outgrown=True)
        return Outcome(None, method, SplitTree(not self._method.separates, self._method.lemmas, self._steps))

    def _explore(self) -> None:
        self._advance([self._root], [self._method.assess(self._root)])
        while self._frontier and self._count < _SHORT_SEARCH:
            nodes = self._frontier.pop(self._rows)
            self._advance([nodes], [self._method.assess(nodes)])
        if not self._frontier:
            return
        if self._exact and has_short_weights(self._exact):
            self._ties += _FEW_TIES
        with assessing(self._method, cores := usable_cores()) as assess:
            while self._frontier:
                rows = min(self._rows, max(64, self._frontier.rows // cores))
                batches = [self._frontier.pop(rows) for _ in range(cores) if self._frontier]
                self._advance(batches, assess(batches))

    def _advance(self, batches: list[Nodes], assessments: list[Assessment]) -> None:
        # The first batch came from the top of the stack, and its children go back there.
        for nodes, found in zip(reversed(batches), reversed(assessments)):
            self._branch(nodes, found)
        if not self._frontier:
            return
        if self._attack.is_misled:
            raise _TooManyAlternatives
        if self._count > min(2 * self._swept, self._swept + 8192):
            self._attack.sweep(min(max((self._count - self._swept) // 12, 32), self._rows))
            self._swept = self._count + 8
        if self._ties >= _FEW_TIES:
            self._attempt_root()
        share = min(max(1 - self._frontier.share, 0), 0.999)
        self._settled = f"{share:.1%} of the search done, after {counted(self._count, 'node')}"
        deadline.report(self._settled, share)

    def _branch(self, nodes: Nodes, found: Assessment) -> None:
        branching = Branching(self._method, nodes, found)
        step, alive = branching.step, branching.alive
        if len(alive):
            misses = np.zeros(nodes.size)
            misses[alive] = branching.least_by_node(
                self._attack.inspect(branching.corners(), branching.conjunctions)
            )
            unsplittable = branching.split()
            stalled = unsplittable | (nodes.stalls[alive] >= _MOST_STALLS)
            for index, must in zip(alive[stalled], unsplittable[stalled]):
                if self._break_tie(nodes, index, must):
                    step.variables[index] = EXACT
            children = nodes.children(step, self._count, self._attack.low.size, misses)
            self._count += children.size
            self._frontier.push(children)
        if nodes.is_root:
            self._first_step = step
        self._bytes += step.size
        self._steps = self._steps if self._bytes <= _KEPT_BYTES else []
        self._steps.append(step)

    def _break_tie(self, nodes: Nodes, index: int, must: bool) -> bool:
        """Try to close a node where splitting gains nothing."""
        self._ties += 1
        if self._tie_breaker is None:
            if must or self._ties > _SHORT_SEARCH:
                self._attack.sweep(self._rows)
                raise Undecided("the property holds or fails by less than bounds in floating point can tell")
            return False
        bounds = nodes.low[index], nodes.high[index]
        if must:
            self._tie_breaker.exclude(*bounds)
        elif (self._ties > _FEW_TIES and not self._tie_breaker.has_failed) or not self._tie_breaker.attempt(
            *bounds
        ):
            return False
        self._solved += 1
        return True

    def _attempt_root(self) -> None:
        """Ties seldom come alone, and one large question can be easier than many small ones."""
        if self._tie_breaker and self._tie_breaker.attempt(self._root.low[0], self._root.high[0]):
            self._frontier = Frontier()
            self._steps = [self._first_step._replace(variables=np.array([EXACT]))]
            self._count, self._solved, self._bytes = 1, 1, 0
