"""The least value of an objective, between a proved bound and an attained value.

A bound is an ordinary proof that the objective is nowhere below a level. One search aims just below the best
value so far, and follows it down. While that lasts, easier levels are proved in turn, for the time-out.
"""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.objective import Objective, below, value_of
from verify.checks.properties.proof.tree import SplitTree
from verify.checks.properties.search.attack import Attack
from verify.checks.properties.search.branch_and_bound import (
    FIRST_TURN,
    OUTSIDER_SHARE,
    Outcome,
    Search,
    turns,
)
from verify.checks.properties.search.subject import FloatNetwork, Function, Subject
from verify.core import deadline
from verify.domains.witness import Point
from verify.errors import OutOfTime, Undecided
from verify.exact import Rational
from verify.networks.condition import Case, holds
from verify.networks.network import Network

Subjects = Network | Callable[[Case], Subject]
"""A network, or what makes a subject for one case."""
Gap = Rational | Callable[[Rational], Rational]
"""How far below an attained value a bound may be. It may depend on that value."""

_NEAR_SHARE, _FAR_SHARE = 0.9, 0.2
"""Of a turn, for the search that aims at the gap."""
_CLOSER = 0.7
"""Each easier level is this share of the last one's distance from the attained value."""
_NODES_PER_START = 50
"""What setting up a search costs."""
_STARTS = 48


class MinimumBounds(NamedTuple):
    bound: Rational | None
    """The objective is nowhere less. None if nothing was proved, or if no input meets a case."""
    value: Rational | None
    """At `point`, the objective is at most this; if the scores are rational, exactly this."""
    point: Point | None
    trees: Callable[[], list[SplitTree | None]] | None
    """Gives, for each case, the proof that `below(case, objective, bound)` holds nowhere. It may search."""
    method: str
    reason: str
    """Why the search gave up. Empty if the ends are within the gap, or no input meets any case."""
    nodes: int = 0


def minimise(
    subject: Subjects,
    cases: Sequence[Case],
    objective: Objective,
    gap: Gap,
    *,
    starts: Iterable[Point] = (),
    engine: str = "auto",
) -> MinimumBounds:
    """Over the inputs that meet some case. `starts` are good inputs to try. It never raises `Undecided`."""
    minimum = Minimum(subject, cases, objective, gap, starts, engine)
    close_in([minimum])
    return minimum.optimum()


def close_in(minima: Sequence["Minimum"]) -> None:
    """Give the searches for several objectives turns, until each has ended."""
    for nodes in turns():
        if all(each.has_ended for each in minima):
            return
        for each in minima:
            each.advance(nodes)


def race(first: "Minimum", make_rival: Callable[[], "Minimum"]) -> "Minimum":
    """Of two methods for one objective, the one that gets further. The rival starts only if it is needed.

    They share their finds, and the one with the better bound gets most of each turn.
    """
    runners = [first]
    for nodes in turns():
        running = sorted((each for each in runners if not each.has_ended), key=Minimum.rank)
        for place, each in enumerate(running):
            each.advance(nodes * OUTSIDER_SHARE**place)
            for other in runners:
                other.learn_from(each)
            if closed := [each for each in runners if each.is_closed]:
                return closed[0]
        if len(runners) == 1 and nodes and deadline.remaining():
            with suppress(Undecided):
                runners.append(make_rival())
                runners[1].learn_from(first)
        elif not running and nodes:
            break
    return min(runners, key=Minimum.rank)


class Minimum:
    """One objective's search, which can pause."""

    def __init__(
        self,
        subject: Subjects,
        cases: Sequence[Case],
        objective: Objective,
        gap: Gap,
        starts: Iterable[Point] = (),
        engine: str = "auto",
    ) -> None:
        self._subject, self._cases, self._objective, self._gap = subject, cases, objective, gap
        self._starts, self._engine = starts, engine
        self._best: tuple[Rational, Point] | None = None
        self._aim: _Level | None = None
        self._easier: _Level | None = None
        self._proved: _Level | None = None
        self._reason, self._start, self._nodes_given = "", time.monotonic(), 0.0

    @property
    def is_closed(self) -> bool:
        if not (self._proved and self._aim):
            return False
        proved, aim = self._proved.level, self._aim.level
        return proved is None or (aim is not None and proved >= aim)

    @property
    def has_ended(self) -> bool:
        return bool(self._reason) or self.is_closed

    def rank(self) -> Rational | float:
        """The better the bound, the less."""
        return math.inf if self._proved is None or self._proved.level is None else -self._proved.level

    def learn_from(self, other: "Minimum") -> None:
        if other._best and (self._best is None or other._best < self._best):
            self._best = other._best
            self._aim = self._at(self._target(), self._aim)

    def advance(self, nodes: float) -> None:
        """Without nodes to spend, only find both ends."""
        if self.has_ended:
            return
        try:
            with np.errstate(all="ignore"), deadline.listening(None):
                self._take_turn(nodes)
            deadline.report(self._progress())
        except Undecided as stop:
            self._reason = "the time limit ran out" if isinstance(stop, OutOfTime) else str(stop)

    def optimum(self) -> MinimumBounds:
        proved, (value, point) = self._proved, self._best or (None, None)
        if proved is None:
            return MinimumBounds(None, value, point, None, "unfinished search", self._reason)
        reason = "" if self.is_closed else self._reason
        return MinimumBounds(
            proved.level, value, point, proved.trees, proved.method, reason, max(proved.nodes, 1)
        )

    def _progress(self) -> str:
        if not (self._best and self._proved and self._proved.level is not None):
            return "no bound yet"
        return f"a gap of {float(self._best[0] - self._proved.level):.3g} left"

    def _take_turn(self, nodes: float) -> None:
        if self._aim is None:
            for point in self._starts:
                for case in self._cases:
                    self._consider(case, point)
            self._aim = self._at(self._target())
        # If the aim seems out of reach in the time that is left, the easier levels get most of the turn.
        spent, done = time.monotonic() - self._start, self._aim.share_done
        is_far = spent * (1 - done) > done * deadline.remaining()
        share = _FAR_SHARE if is_far and self._nodes_given > FIRST_TURN else _NEAR_SHARE
        self._nodes_given += nodes
        while found := self._aim.run(share * nodes):
            self._improve(*found)
        if self._aim.is_proved:
            self._proved = self._aim
        elif self._best:
            self._prove_easier_levels(self._aim, (1 - share) * nodes)

    def _prove_easier_levels(self, aim: "_Level", nodes: float) -> None:
        distance = aim.shortfall
        while self._proved is None and 0 < distance < math.inf:
            root, distance = self._at(self._lower_by(1.1 * distance)), 4 * distance
            if found := root.run(0):
                self._improve(*found)
            self._proved = root if root.is_proved else None
        while nodes > 0 and self._proved and self._best:
            if self._easier is None or self._easier.level >= self._best[0]:
                level = self._lower_by(_CLOSER * float(self._best[0] - self._proved.level))
                if level >= self._target():
                    return
                self._easier = self._at(level)
            before = self._easier.nodes
            found = self._easier.run(nodes)
            nodes -= self._easier.nodes - before + _NODES_PER_START
            if found:
                self._improve(*found)
            elif self._easier.is_proved:
                self._proved, self._easier = self._easier, None

    def _improve(self, case: Case, point: Point) -> None:
        """Descend from a find, and aim below what that reaches."""
        is_first, before = self._best is None, self._best
        self._consider(case, point)
        if self._best is before:
            raise Undecided("the least value hangs on more digits than the scores are enclosed to")
        with suppress(OverflowError):
            asked = below(case, self._objective, self._target())
            self._consider(case, Attack(self._function(asked), asked).deepen(point, _STARTS * is_first))
        self._aim = self._at(self._target(), self._aim)

    def _consider(self, case: Case, point: Point) -> None:
        if case.box.holds(point):
            scores = self._function(case).enclose(point, 192)
            value = value_of(self._objective, point, scores)
            if holds(case.condition, point, scores) and (self._best is None or value < self._best[0]):
                self._best = value, point

    def _function(self, case: Case) -> Function:
        return FloatNetwork(self._subject) if isinstance(self._subject, Network) else self._subject(case)

    def _target(self) -> Rational | None:
        if self._best is None:
            return None
        return self._lower_by(self._gap(self._best[0]) if callable(self._gap) else self._gap)

    def _lower_by(self, distance: Rational | float) -> Rational:
        """A short decimal that is nearly so far below the best value, and no further."""
        assert self._best
        if not float(distance):
            return self._best[0]
        step = Rational(10) ** math.floor(math.log10(distance) - 0.7)
        return math.ceil((self._best[0] - Rational(distance)) / step) * step

    def _at(self, level: Rational | None, earlier: "_Level | None" = None) -> "_Level":
        def search(case: Case, earlier: Search | None) -> Search:
            asked, subject = below(case, self._objective, level), self._subject
            return Search(
                subject if isinstance(subject, Network) else subject(asked), asked, self._engine, earlier
            )

        return _Level(level, self._cases, search, earlier)


class _Level:
    """The proof, case by case, that the objective is nowhere below a level."""

    def __init__(
        self,
        level: Rational | None,
        cases: Sequence[Case],
        search: Callable[[Case, Search | None], Search],
        earlier: "_Level | None",
    ) -> None:
        self.level, self._cases, self._search = level, cases, search
        self._outcomes: dict[int, Outcome] = {}
        self._searches: dict[int, Search] = {}
        self._earlier: dict[int, Search] = {}
        # What a higher level has ruled out stays so, but its trees are about another condition.
        # A better find can raise the aim, as the gap depends on it and is rounded.
        if earlier and (earlier.level is None or (level is not None and level <= earlier.level)):
            self._outcomes = {
                place: Outcome(None, each.method, outgrown=True) for place, each in earlier._outcomes.items()
            }
            self._earlier = earlier._earlier | earlier._searches

    @property
    def is_proved(self) -> bool:
        return len(self._outcomes) == len(self._cases)

    @property
    def nodes(self) -> int:
        return sum(search.nodes for search in self._searches.values())

    @property
    def shortfall(self) -> float:
        return max(search.shortfall for search in self._searches.values())

    @property
    def share_done(self) -> float:
        return min((each.share_done for each in (self._earlier | self._searches).values()), default=0.0)

    @property
    def method(self) -> str:
        names = dict.fromkeys(each.method.partition(",")[0] for each in self._outcomes.values())
        return " and ".join(names) or "no input is allowed"

    def run(self, nodes: float) -> tuple[Case, Point] | None:
        """Spend about so many more nodes, and stop at an input below the level."""
        end = self.nodes + nodes
        for place, case in enumerate(self._cases):
            if place not in self._searches and place not in self._outcomes:
                self._searches[place] = self._search(case, self._earlier.pop(place, None))
                end += self._searches[place].nodes
            if place not in self._outcomes:
                search = self._searches[place]
                if outcome := search.run(search.nodes + end - self.nodes):
                    if outcome.point is not None:
                        return case, outcome.point
                    self._outcomes[place] = outcome
        return None

    def trees(self) -> list[SplitTree | None]:
        for place, case in enumerate(self._cases):
            if self._outcomes[place].outgrown:
                outcome = self._search(case, None).finish()
                if outcome.outgrown:
                    raise Undecided("the proof is too large to keep")
                self._outcomes[place] = outcome
        return [self._outcomes[place].tree for place in range(len(self._cases))]
