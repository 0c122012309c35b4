"""Cheap worlds of a formula, where a world costs the impacts of the conditionals that it falsifies.

This is MaxSAT by implicit hitting sets. Its cores don't depend on the impacts, so they serve again and again.
"""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence

from verify.beliefs.evaluate import World
from verify.checks.reasoning.search.ranking import Ranking
from verify.core import deadline

Impacts = Sequence[int]
Falsified = frozenset[int]


def cost(conditionals: Iterable[int], impacts: Impacts) -> int:
    return sum(map(impacts.__getitem__, conditionals))


class Falsifications:
    """What is known of the sets of conditionals that the possible worlds of a literal falsify."""

    def __init__(self, ranking: Ranking, literal: int) -> None:
        self._ranking, self._literal = ranking, literal
        self.cores: list[Falsified] = []
        """Every such set meets every core."""
        self.worlds: dict[Falsified, World] = {}

    def find(self, assumptions: list[int]) -> Falsified | None:
        if not (witness := self._ranking.witness([self._literal, *assumptions])):
            return None
        falsified = Falsified().union(*witness.falsified)
        self.worlds[falsified] = witness.world
        return falsified

    def minimal(self) -> list[Falsified]:
        """The known sets that contain no other."""
        return [known for known in self.worlds if not any(map(known.__gt__, self.worlds))]

    def best_known(self, impacts: Impacts) -> Falsified:
        return min(self.worlds, key=lambda known: cost(known, impacts))

    def cheaper_than(self, limit: int, impacts: Impacts) -> Falsified | None:
        """Such a set that costs less than the limit. If there is none, the cores now show it."""
        while not self.worlds or cost(best := self.best_known(impacts), impacts) >= limit:
            if (allowed := hitting_set(self.cores, impacts, limit)) is None:
                return None
            self._explore(allowed, impacts)
        return best

    def _explore(self, allowed: Falsified, impacts: Impacts) -> None:
        """Allow one more conditional for each new core, until a world turns up."""
        kept = self._ranking.kept
        dearest_first = sorted(set(range(len(kept))) - allowed, key=impacts.__getitem__, reverse=True)
        wishes = {kept[index]: index for index in dearest_first}
        while self.find(list(wishes)) is None:
            core = self._minimal_core(wishes)
            self.cores.append(Falsified(wishes[wish] for wish in core))
            if not core:
                return
            del wishes[core[-1]]

    def _minimal_core(self, wishes: Collection[int]) -> list[int]:
        """Of the call that has just failed, in the wishes' order. Later wishes are dropped first."""
        solver = self._ranking.solver
        core = list(filter(set(solver.sat.core()).__contains__, wishes))
        for wish in core[::-1]:
            if wish in core and not solver.satisfiable(
                [self._literal, *(each for each in core if each != wish)]
            ):
                core = list(filter(set(solver.sat.core()).__contains__, core))
        return core


def hitting_set(cores: Sequence[Falsified], impacts: Impacts, limit: int) -> Falsified | None:
    """Conditionals that meet every core and cost less than the limit, by depth-first search on bit sets."""
    members = sorted(Falsified().union(*cores), key=impacts.__getitem__)
    prices, bits = [impacts[index] for index in members], {index: 1 << k for k, index in enumerate(members)}
    masks = [sum(map(bits.__getitem__, core)) for core in cores]
    stack = [(0, -1, limit, masks)] if limit > 0 else []
    while stack:
        deadline.check()
        chosen, open_bits, budget, unmet = stack.pop()
        open_bits &= (1 << bisect_left(prices, budget)) - 1
        unmet = sorted([mask & open_bits for mask in unmet if not mask & chosen], key=int.bit_count)
        if not unmet:
            return Falsified(index for index in members if bits[index] & chosen)
        options = unmet[0] if unmet[0] and _least_cost(unmet, prices) < budget else 0
        while options:  # dearest first onto the stack; each branch does without the cheaper options
            position = options.bit_length() - 1
            options ^= 1 << position
            stack.append((chosen | 1 << position, open_bits & ~options, budget - prices[position], unmet))
    return None


def _least_cost(masks: list[int], prices: list[int]) -> int:
    """Disjoint cores each cost at least their cheapest member, which is their lowest bit."""
    taken = total = 0
    for mask in masks:
        if not mask & taken:
            taken |= mask
            total += prices[(mask & -mask).bit_length() - 1]
    return total
