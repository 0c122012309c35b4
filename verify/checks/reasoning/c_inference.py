"""Skeptical c-inference: the query must be accepted under all impacts that accept the base.

It lies between Systems P and W, which settle most queries. For the rest, Z3 proposes impacts that reject the
query. Each inequality of ranks that they break is then bounded more tightly, until none is broken or there
are no impacts left. No conditional's minimal falsification sets are ever listed in full.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from verify import deadline
from verify.beliefs.evaluate import World
from verify.beliefs.grounds import Comparison, Grounds, System
from verify.checks.reasoning.ranking import Finding, Ranking
from verify.checks.reasoning.system_p import system_p
from verify.checks.reasoning.system_w import system_w

Impacts = Sequence[int]


class _Side:
    """What is known of the sets of conditionals that the worlds of a literal falsify."""

    def __init__(self, ranking: Ranking, literal: int) -> None:
        self._ranking, self._literal = ranking, literal
        self.cores: list[frozenset[int]] = []
        """Every such set meets every core."""
        self.worlds: dict[frozenset[int], World] = {}

    def cheapest(self, impacts: Impacts) -> tuple[float, frozenset[int]]:
        """The literal's rank, and a set that has it. Afterwards, the cores show that none is cheaper."""
        costs = ((sum(impacts[index] for index in known), known) for known in self.worlds)
        rank, best = min(costs, key=lambda pair: pair[0], default=(math.inf, frozenset[int]()))
        while (allowed := _hitting_set(self.cores, impacts, below=rank)) is not None:
            kept = {each: index for index, each in enumerate(self._ranking.kept) if index not in allowed}
            if witness := self._ranking.witness([self._literal, *kept]):
                best = frozenset[int]().union(*witness.falsified)
                rank, self.worlds[best] = sum(impacts[index] for index in best), witness.world
            else:
                self.cores.append(
                    frozenset(kept[each] for each in self._ranking.solver.sat.core() if each in kept)
                )
        return rank, best


def _hitting_set(cores: list[frozenset[int]], impacts: Impacts, below: float) -> frozenset[int] | None:
    """Conditionals that meet every core and cost less than `below`, by depth-first search."""
    stack = [(frozenset[int](), below, cores)] if below > 0 else []
    while stack:
        deadline.check()
        chosen, budget, unmet = stack.pop()
        if not unmet:
            return chosen
        if _least_cost(unmet, impacts) >= budget:
            continue
        branches = []
        for index in sorted(min(unmet, key=len), key=impacts.__getitem__):
            if impacts[index] < budget:
                branches.append(
                    (chosen | {index}, budget - impacts[index], [c for c in unmet if index not in c])
                )
            unmet = [core - {index} if index in core else core for core in unmet]
        stack += reversed(branches)
    return None


def _least_cost(cores: list[frozenset[int]], impacts: Impacts) -> float:
    """A lower bound for meeting all the cores: each takes what is left of its cheapest member's impact."""
    left, total = list(impacts), 0
    for core in sorted(cores, key=len):
        if not core:
            return math.inf
        total += (share := min(left[index] for index in core))
        for index in core if share else ():
            left[index] -= share
    return total


class _Inequality(NamedTuple):
    conditional: int | None
    """None for the query's, which is the one that is not strict."""
    left: _Side
    right: _Side
    rivals: list[frozenset[int]]
    """The sets of the right side that have broken it."""

    def tighten(self, impacts: Impacts) -> bool:
        """Whether the impacts break this inequality. If so, what is now known of it rules them out."""
        (left, _), (right, rival) = self.left.cheapest(impacts), self.right.cheapest(impacts)
        if broken := left > right or (left == right and self.conditional is not None):
            self.rivals.append(rival)
        return broken

    def comparison(self) -> Comparison:
        worlds = [self.right.worlds[rival] for rival in self.rivals]
        return Comparison(self.conditional, [sorted(core) for core in self.left.cores], worlds)


class CInference:
    """What is learnt about the base carries over from one query to the next."""

    def __init__(self, ranking: Ranking) -> None:
        self._ranking = ranking

    def __call__(self, verified: int, falsified: int) -> Finding:
        if not (by_w := system_w(self._ranking, verified, falsified)).grounds.inferred:
            return by_w
        if (by_p := system_p(self._ranking, verified, falsified)).grounds.inferred:
            return by_p
        inequalities = [*self._accepting, self._inequality(None, falsified, verified)]
        impacts: Impacts | None = [1] * len(self._ranking.kept)
        while impacts is not None:
            if not sum(inequality.tighten(impacts) for inequality in inequalities):
                worlds = tuple(each.left.worlds[each.left.cheapest(impacts)[1]] for each in inequalities)
                return Finding(Grounds(System.C, False, worlds, impacts=tuple(impacts)))
            impacts = self._propose([each for each in inequalities if each.rivals])
        comparisons = tuple(each.comparison() for each in inequalities if each.rivals)
        used = tuple(each.conditional for each in comparisons if each.conditional is not None)
        return Finding(Grounds(System.C, True, used=used, comparisons=comparisons))

    @cached_property
    def _accepting(self) -> list[_Inequality]:
        encoded, finite = self._ranking.encoded, sorted(self._ranking.partition.witnesses)
        return [self._inequality(index, encoded.verified[index], -encoded.kept[index]) for index in finite]

    def _inequality(self, conditional: int | None, left: int, right: int) -> _Inequality:
        return _Inequality(conditional, _Side(self._ranking, left), _Side(self._ranking, right), [])

    def _propose(self, inequalities: list[_Inequality]) -> Impacts | None:
        from verify.encoders.impacts import ImpactScript  # most queries never need Z3
        from verify.solvers import smt

        question = ImpactScript()
        for each in inequalities:
            question.compare(each.left.cores, each.rivals, strict=each.conditional is not None)
        if (solution := smt.solve(question.script)) is None:
            return None
        values = {index: solution[symbol] for index, symbol in question.symbols.items()}
        scale = math.lcm(*(int(value.denominator) for value in values.values()))
        return [int(values.get(index, 1) * scale) for index in range(len(self._ranking.kept))]
