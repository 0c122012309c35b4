"""Skeptical c-inference: the query must be accepted under all impacts that accept the base.

It lies between Systems P and W, which settle most queries. For the rest, Z3 proposes impacts that reject the
query. Each inequality of ranks that they break is then bounded more tightly, until none is broken or there
are no impacts left. No conditional's minimal falsification sets are ever listed in full.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from verify.beliefs.grounds import Comparison, Grounds, System
from verify.checks.reasoning.falsification import Falsifications, Falsified, Impacts, cost, hitting_set
from verify.checks.reasoning.ranking import Finding, Ranking
from verify.checks.reasoning.system_p import system_p
from verify.checks.reasoning.system_w import system_w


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

    def comparison(self) -> Comparison:
        worlds = [self.right.worlds[rival] for rival in self.rivals]
        return Comparison(self.conditional, [sorted(core) for core in self.left.cores], worlds)


def _supporting(
    inequalities: list[_Inequality], impacts: Impacts, ranks: Mapping[int | None, float]
) -> set[int]:
    """The conditionals whose impacts must stay low: those on the query's left side, on theirs, and so on.

    `ranks` are those that Z3 gave the left sides that it relied on.
    """
    unvisited = {each.conditional: each for each in inequalities}
    reached: list[int | None] = [None]
    for owner in reached:
        if owner in unvisited:
            below = Falsified(index for index in ranks if index is not None and ranks[index] < ranks[owner])
            reached += unvisited.pop(owner).hoped_for(impacts, below)
    return {index for index in reached if index is not None}


class CInference:
    """What is learnt about the base carries over from one query to the next."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking

    def __call__(self, verified: int, falsified: int) -> Finding:
        ranking = self._ranking
        if not (by_w := system_w(ranking, verified, falsified)).grounds.inferred:
            return by_w
        if (by_p := system_p(ranking, verified, falsified)).grounds.inferred:
            return by_p
        rejecting = _Inequality(None, Falsifications(ranking, falsified), Falsifications(ranking, verified))
        rejecting.left.find([])
        inequalities = [_Inequality(index, *sides) for index, sides in sorted(self._sides.items())]
        inequalities.append(rejecting)
        impacts = self._raised([0] * len(ranking.kept), set())
        while sum(inequality.tighten(impacts) for inequality in inequalities):
            bounded = [each for each in inequalities if each.rivals]
            if (proposal := self._propose(bounded)) is None:
                comparisons = tuple(each.comparison() for each in bounded)
                used = sorted({index for each in bounded for core in each.left.cores for index in core})
                return Finding(Grounds(System.C, True, used=tuple(used), comparisons=comparisons))
            impacts = proposal
        worlds = tuple(each.left.worlds[each.left.best_known(impacts)] for each in inequalities)
        return Finding(Grounds(System.C, False, worlds, impacts=tuple(impacts)))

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

    def _propose(self, inequalities: list[_Inequality]) -> list[int] | None:
        """Impacts that nothing known rules out; if possible, ones that the known worlds suffice for."""
        from verify.encoders.impacts import Z3_OPTIONS, ImpactScript  # most queries never need Z3
        from verify.solvers import smt

        modest, hopeful = ImpactScript(), ImpactScript()
        for each in inequalities:
            modest.choose(each.conditional, each.left.minimal(), each.rivals)
            hopeful.compare(each.conditional, each.left.cores, each.rivals)
        for question in (modest, hopeful):
            if (solution := smt.solve(question.script, Z3_OPTIONS)) is not None:
                values = {index: solution[symbol] for index, symbol in question.impacts.items()}
                scale = math.lcm(*(int(value.denominator) for value in values.values()))
                impacts = [int(values.get(index, 0) * scale) for index in range(len(self._ranking.kept))]
                needed = [None, *(index for index, symbol in question.needed.items() if solution[symbol])]
                ranks = {owner: solution[question.ranks[owner]] for owner in needed}
                return self._raised(impacts, _supporting(inequalities, impacts, ranks))
        return None
