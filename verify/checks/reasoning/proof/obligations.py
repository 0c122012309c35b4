"""The part of the evidence on belief bases that needs a solver: propositions that must have no world."""

from collections.abc import Iterable, Iterator
from functools import cache

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.evaluate import World
from verify.beliefs.partition import Partition
from verify.beliefs.proposition import BOTTOM, TOP, Proposition, Threshold, all_of, any_of, at_least
from verify.checks.reasoning.proof.grounds import Grounds, System
from verify.checks.reasoning.proof.impacts import ImpactScript
from verify.checks.reasoning.proof.worlds import WorldTable
from verify.core.evidence import require
from verify.exact import ONE, Rational


def some_tolerated(conditionals: Iterable[Conditional]) -> Proposition:
    """The worlds that verify one of the conditionals and falsify none."""
    listed = list(conditionals)
    return all_of([any_of(each.verified for each in listed), *(each.material for each in listed)])


class Obligations:
    def __init__(self, base: BeliefBase, partition: Partition, table: WorldTable) -> None:
        self._conditionals, self._partition, self._table = base.conditionals, partition, table
        self._falsified = [conditional.falsified for conditional in base.conditionals]
        self._possible = self._keeping(partition.infinite)

    def of_partition(self) -> Iterator[Proposition]:
        """No conditional is tolerated before its layer's turn."""
        later = any_of(self._conditionals[index].verified for index in self._partition.infinite)
        kept = self._possible
        yield kept & later
        for layer in reversed(self._partition.layers):
            kept &= self._keeping(layer)
            yield kept & later
            later |= any_of(self._conditionals[index].verified for index in layer)

    def of_answer(self, query: Conditional, grounds: Grounds) -> Iterator[Proposition]:
        if grounds.system is System.P:
            if grounds.inferred:
                yield some_tolerated([query.opposite, *(self._conditionals[index] for index in grounds.used)])
        elif grounds.system is System.C:
            yield from (self._of_comparisons if grounds.inferred else self._of_impacts)(query, grounds)
        elif grounds.inferred:
            beaten = any_of(self._ordered(grounds.system, world, better=False) for world in grounds.worlds)
            yield all_of([self._possible, query.falsified, ~beaten])
        else:
            better = self._ordered(grounds.system, grounds.worlds[-1], better=True)
            yield all_of([self._possible, query.verified, better])

    def on_impacts(self, grounds: Grounds) -> str:
        """For an inferred query of c-inference, SMT-LIB that must be unsatisfiable."""
        question = ImpactScript("unsat: no impacts accept the base and reject the query")
        for index, cores, worlds in grounds.comparisons:
            require(index is None or index in self._partition.witnesses, "no such finite conditional")
            rivals = [sorted(self._table.falsified_by(world)) for world in worlds]
            question.compare(index, cores, rivals)
        return str(question.script)

    def _ordered(self, system: System, world: World, better: bool) -> Proposition:
        """The worlds that beat this one, or those that it beats. The last layer with a difference decides."""
        falsified, strictly = self._table.falsified_by(world), BOTTOM
        for layer in self._partition.layers:
            own = [index for index in layer if index in falsified]
            if system is System.W:
                no_worse = self._keeping(index for index in layer if index not in falsified)
                no_better = all_of(self._falsified[index] for index in own)
            elif system is System.LEX:
                ones = dict.fromkeys(layer, 1)
                no_worse, no_better = ~self._costing(ones, len(own) + 1), self._costing(ones, len(own))
            elif own:  # System Z looks no further than the last layer that is falsified
                no_worse, no_better, strictly = TOP, ~self._keeping(layer), BOTTOM
            else:
                no_worse, no_better = self._keeping(layer), TOP
            strictly = no_worse & (~no_better | strictly) if better else no_better & (~no_worse | strictly)
        return strictly

    def _of_comparisons(self, query: Conditional, grounds: Grounds) -> Iterator[Proposition]:
        for index, cores, _ in grounds.comparisons:
            left_side = query.falsified if index is None else self._conditionals[index].verified
            yield all_of([self._possible, left_side, any_of(map(self._keeping, cores))])

    def _of_impacts(self, query: Conditional, grounds: Grounds) -> Iterator[Proposition]:
        impacts = dict(enumerate(grounds.impacts))
        whole = min(grounds.impacts, default=0) >= 0
        require(whole and len(impacts) == len(self._conditionals), "each conditional needs an impact in ℕ")
        ranks = [sum(impacts[index] for index in self._table.falsified_by(world)) for world in grounds.worlds]
        for index, rank in zip(sorted(self._partition.witnesses), ranks):
            yield all_of([self._possible, self._falsified[index], ~self._costing(impacts, rank + 1)])
        yield all_of([self._possible, query.verified, ~self._costing(impacts, ranks[-1])])

    def _keeping(self, conditionals: Iterable[int]) -> Proposition:
        return ~any_of(self._falsified[index] for index in conditionals)

    def _costing(self, impacts: dict[int, int], least: int) -> Proposition:
        """The worlds whose falsified conditionals have impacts of at least this much together."""
        shared = cache(Rational)  # so that each is hashed once
        positive = {index: shared(impact) for index, impact in impacts.items() if impact}
        threshold = Threshold(tuple(positive.values()), Rational(least), ONE)
        return at_least((self._falsified[index] for index in positive), threshold)
