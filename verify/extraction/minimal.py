"""The minimal sufficient (in)activators of a premise (Definition 8), listed lazily and shortest first."""

import heapq
import math
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import accumulate, count, islice

from verify.beliefs.proposition import TOP, Kind, Proposition
from verify.beliefs.threshold import whole_numbers
from verify.core import deadline
from verify.errors import Undecided

Literals = tuple[Proposition, ...]

_SHORT_SEARCH = 1_000_000


@dataclass(frozen=True)
class Inequality:
    """A threshold constraint in whole numbers, the heaviest literal first."""

    weights: dict[Proposition, int]
    bound: int

    @classmethod
    def of(cls, constraint: Proposition) -> "Inequality":
        weights, bound = whole_numbers(constraint.payload)
        return cls(dict(sorted(zip(constraint.args, weights), key=lambda pair: -pair[1])), bound)

    def shortfall(self, literals: Collection[Proposition]) -> int:
        return self.bound - sum(self.weights.get(literal, 0) for literal in literals)

    def can_spare(self, literals: Collection[Proposition]) -> set[Proposition]:
        """Those of the literals without which the others still suffice."""
        surplus = -self.shortfall(literals)
        return {literal for literal in literals if self.weights.get(literal, 0) <= surplus}


class _Effort:
    def __init__(self, steps: float) -> None:
        self._left = steps

    def spend(self, inequalities: list[Inequality]) -> None:
        deadline.check()
        self._left -= sum(len(inequality.weights) for inequality in inequalities)
        if self._left < 0:
            raise Undecided("the minimal sets of this softmax class are too hard to find")


def minimal_sets(premise: Proposition, effort: float = math.inf) -> Iterator[Literals]:
    """The minimal sets of literals that make an extracted premise hold, each with its heaviest first.

    For a logistic neuron, each set takes time near linear in the fan-in. A softmax class needs a search,
    which raises `Undecided` after `effort` steps.
    """
    if premise.op is Kind.THRESHOLD:
        return _of_one(Inequality.of(premise))
    if not premise.args:
        return iter([()] if premise is TOP else [])
    search = _of_all if premise.op is Kind.AND else _of_any
    return search([Inequality.of(part) for part in premise.args], _Effort(effort))


def first_sets(premise: Proposition, most: int) -> tuple[list[Literals], bool]:
    """As many of the shortest minimal sets as a short search finds, and whether there are no others."""
    sets, complete = [], False
    with suppress(Undecided):
        for literals in islice(minimal_sets(premise, _SHORT_SEARCH), most + 1):
            sets.append(literals)
        complete = len(sets) <= most
    deadline.check()
    return sets[:most], complete


def _of_one(inequality: Inequality) -> Iterator[Literals]:
    """Taken by falling weight, a set is minimal exactly if only its last literal reaches the bound.

    A queue entry stands for the sets that have `chosen` before `start`. The shortest of them goes on with
    the literals from `start` to `end`, and each of the others skips one of those first.
    """
    literals, sums = list(inequality.weights), [0, *accumulate(inequality.weights.values())]
    queue: list[tuple[int, int, int, int, int, int]] = []
    ticket = count()

    def offer(chosen: int, start: int, needed: int) -> None:
        if (end := bisect_left(sums, sums[start] + needed, start)) < len(sums):
            heapq.heappush(
                queue, (chosen.bit_count() + end - start, next(ticket), chosen, start, end, needed)
            )

    offer(0, 0, inequality.bound)
    while queue:
        deadline.check()
        *_, chosen, start, end, needed = heapq.heappop(queue)
        yield (*(literals[index] for index in range(start) if chosen >> index & 1), *literals[start:end])
        for skipped in reversed(range(start, end)):
            taken = (1 << skipped) - (1 << start)
            offer(chosen | taken, skipped + 1, needed - sums[skipped] + sums[start])


def _of_any(inequalities: list[Inequality], effort: _Effort) -> Iterator[Literals]:
    """The minimal sets of each inequality, except those that have a literal to spare for another."""
    seen = set()
    for literals in heapq.merge(*map(_of_one, inequalities), key=len):
        effort.spend(inequalities)
        if frozenset(literals) not in seen and not any(each.can_spare(literals) for each in inequalities):
            seen.add(frozenset(literals))
            yield literals


def _of_all(inequalities: list[Inequality], effort: _Effort) -> Iterator[Literals]:
    """Best-first search: the inequality furthest from holding takes or forgoes its heaviest literal."""
    queue: list[tuple[int, int, Literals, frozenset[Proposition], Literals]] = []
    ticket = count(step=-1)

    def offer(chosen: Literals, barred: frozenset[Proposition]) -> None:
        effort.spend(inequalities)
        completions = []
        for inequality in inequalities:
            if (completion := _shortest_completion(inequality, chosen, barred)) is None:
                return
            completions.append(completion)
        missing = max(completions, key=len)
        heapq.heappush(queue, (len(chosen) + len(missing), next(ticket), chosen, barred, missing))

    offer((), frozenset())
    while queue:
        *_, chosen, barred, missing = heapq.heappop(queue)
        if missing:
            offer(chosen, barred | {missing[0]})
            offer((*chosen, missing[0]), barred | {missing[0], ~missing[0]})
        elif not set.intersection(*(each.can_spare(chosen) for each in inequalities)):
            yield chosen


def _shortest_completion(
    inequality: Inequality, chosen: Literals, barred: frozenset[Proposition]
) -> Literals | None:
    needed, completion = inequality.shortfall(chosen), []
    for literal, weight in inequality.weights.items():
        if needed > 0 and literal not in barred:
            completion.append(literal)
            needed -= weight
    return tuple(completion) if needed <= 0 else None
