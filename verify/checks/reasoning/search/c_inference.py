"""Skeptical c-inference: the query must be accepted under all impacts that accept the base.

It lies between Systems P and W, which settle most queries. For the rest, Z3 proposes impacts that reject the
query. Each inequality of ranks that they break is then bounded more tightly, until none is broken or there
are no impacts left. No conditional's minimal falsification sets are ever listed in full.
"""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice

from verify.checks.reasoning.proof.grounds import Grounds, RankComparison, System
from verify.checks.reasoning.search.falsification import Falsifications, Falsified, Impacts, cost, hitting_set
from verify.checks.reasoning.search.ranking import Finding, Ranking
from verify.checks.reasoning.search.system_p import system_p
from verify.checks.reasoning.search.system_w import system_w
from verify.checks.reasoning.search.turns import Search

FIRST_ROUNDS = 40
"""Rounds get slower and slower, so an unlucky search starts afresh, each time with half as many again."""

_SMALL_SIZES = (3, 5, 7)
"""Impacts that reject a query seldom rely on more conditionals, and a search among so few is far shorter."""

_Proposal = tuple[Impacts, list[set[int]]]
"""Impacts, and the conditionals that they may fail to accept, by distance from the query."""


@dataclass
class _Inequality:
    """The left side ranks below the right one; or, for the query, no higher."""

    conditional: int | None
    left: Falsifications
    right: Falsifications
    rivals: list[Falsified] = field(default_factory=list)
    """The sets of the right side that have broken it."""

    @property
    def leeway(self) -> int:
        return int(self.conditional is None)

    def tighten(self, impacts: Impacts) -> bool:
        """Whether the impacts break this inequality. If so, what is now known of it rules them out."""
        own: Falsified | None = self.left.best_known(impacts)
        while own is not None:
            limit = cost(own, impacts) + 1 - self.leeway
            if self.conditional is not None and impacts[self.conditional] >= limit:
                return False
            if (rival := self.right.cheaper_than(limit, impacts)) is None:
                return False
            own = self.left.cheaper_than(cost(rival, impacts) + self.leeway, impacts)
        assert rival is not None
        if rival not in self.rivals:
            self.rivals.append(rival)
        return True

    def hoped_for(self, impacts: Impacts, among: Falsified) -> Falsified:
        """A subset for the left side that meets its cores, and is cheap enough for all the rivals."""
        limit = min(cost(rival, impacts) for rival in self.rivals) + self.leeway
        if real := [known for known in self.left.worlds if known <= among and cost(known, impacts) < limit]:
            return min(real, key=len)
        return hitting_set([core & among for core in self.left.cores], impacts, limit) or Falsified()

    def comparison(self) -> RankComparison:
        worlds = [self.right.worlds[rival] for rival in self.rivals]
        return RankComparison(self.conditional, [sorted(core) for core in self.left.cores], worlds)


def _circles(
    inequalities: list[_Inequality], impacts: Impacts, ranks: Mapping[int | None, float]
) -> list[set[int]]:
    """The conditionals whose impacts must stay low: on the query's left side, then on theirs, and so on.

    `ranks` are those that Z3 gave the left sides that it relied on.
    """

    def hoped_for(inequality: _Inequality) -> Falsified:
        own = ranks[inequality.conditional]
        return inequality.hoped_for(impacts, Falsified(i for i in ranks if i is not None and ranks[i] < own))

    circles: list[set[int]] = []
    owners: Collection[int | None] = [None]
    while reached := {
        index for each in inequalities if each.conditional in owners for index in hoped_for(each)
    }:
        circles.append(owners := reached.difference(*circles))
    return circles


class CInference:
    """What is learnt about the base carries over from one query to the next."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking

    def __call__(self, verified: int, falsified: int) -> Finding | Search:
        """The answer if System W or P gives it, else the search for it."""
        ranking = self._ranking
        if not (by_w := system_w(ranking, verified, falsified)).grounds.inferred:
            return by_w
        if (by_p := system_p(ranking, verified, falsified)).grounds.inferred:
            return by_p
        return partial(self._restarting, verified, falsified)

    def _restarting(self, verified: int, falsified: int) -> Iterator[Finding | None]:
        rounds = FIRST_ROUNDS
        while True:
            yield from islice(self._search(verified, falsified), rounds)
            vars(self).pop("_sides", None)
            rounds += (rounds + 1) // 2

    def _search(self, verified: int, falsified: int) -> Iterator[Finding | None]:
        ranking = self._ranking
        rejecting = _Inequality(None, Falsifications(ranking, falsified), Falsifications(ranking, verified))
        rejecting.left.find([])
        accepting = {index: _Inequality(index, *sides) for index, sides in sorted(self._sides.items())}
        inequalities = [*accepting.values(), rejecting]
        proposal: _Proposal = self._raised([0] * len(ranking.kept), set()), []
        sizes = list(_SMALL_SIZES)
        while True:
            impacts, circles = proposal
            groups = [[accepting[index] for index in circle] for circle in circles or [set()]]
            groups[0].append(rejecting)
            # What is far from the query is worth bounding only once what is near it holds.
            if not any(sum(each.tighten(impacts) for each in group) for group in groups):
                worlds = tuple(each.left.worlds[each.left.best_known(impacts)] for each in inequalities)
                yield Finding(Grounds(System.C, False, worlds, impacts=tuple(impacts)))
                return
            broken = [each for each in inequalities if each.rivals]
            if (better := self._propose(broken, sizes)) is None:
                comparisons = tuple(each.comparison() for each in broken)
                used = sorted({index for each in comparisons for core in each.cores for index in core})
                yield Finding(Grounds(System.C, True, used=tuple(used), comparisons=comparisons))
                return
            proposal = better
            yield None

    @cached_property
    def _sides(self) -> dict[int, tuple[Falsifications, Falsifications]]:
        """The two sides of each conditional, layer by layer. The first known world tolerates it."""
        ranking, sides = self._ranking, {}
        for level, layer in zip(ranking.at_most, ranking.layers):
            for index in layer:
                verifying = Falsifications(ranking, ranking.encoded.verified[index])
                verifying.find([level])
                sides[index] = verifying, Falsifications(ranking, -ranking.kept[index])
        return sides

    def _raised(self, impacts: list[int], fixed: set[int]) -> list[int]:
        """Raise the other impacts above the `fixed` ones' sum, and above their tolerating worlds.

        Their conditionals are then surely accepted and too dear to falsify, so the search ignores them.
        """
        raised, floor = list(impacts), cost(fixed, impacts)
        for index, (verifying, _) in self._sides.items():
            if index not in fixed:
                raised[index] = max(raised[index], floor + 1, cost(next(iter(verifying.worlds)), raised) + 1)
        return raised

    def _propose(self, inequalities: list[_Inequality], sizes: list[int]) -> _Proposal | None:
        """Impacts that nothing known rules out; if possible, ones that the known worlds suffice for.

        Failing that, they rely on as few conditionals as one of the `sizes`. Those that fail are removed.
        """
        from verify.checks.reasoning.proof.impacts import Z3_OPTIONS, ImpactScript
        from verify.solvers import smt

        question = ImpactScript()
        for each in inequalities:
            question.choose(each.conditional, each.left.minimal(), each.rivals)
        if (solution := smt.solve(question.script, Z3_OPTIONS)) is None:
            question = ImpactScript()
            for each in inequalities:
                question.compare(each.conditional, each.left.cores, each.rivals)
            while sizes and (solution := smt.solve(question.needing_at_most(sizes[0]), Z3_OPTIONS)) is None:
                del sizes[0]
            if solution is None and (solution := smt.solve(question.script, Z3_OPTIONS)) is None:
                return None
        values = {index: solution[symbol] for index, symbol in question.impacts.items()}
        scale = math.lcm(*(int(value.denominator) for value in values.values()))
        impacts = [int(values.get(index, 0) * scale) for index in range(len(self._ranking.kept))]
        needed = [None, *(index for index, symbol in question.needed.items() if solution[symbol])]
        ranks = {owner: solution[question.ranks[owner]] for owner in needed}
        circles = _circles(inequalities, impacts, ranks)
        return self._raised(impacts, set().union(*circles)), circles
