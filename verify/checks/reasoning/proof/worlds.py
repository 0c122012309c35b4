"""The part of the evidence on belief bases that the plain evaluator can check: its worlds."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.evaluate import World, truth_table
from verify.beliefs.partition import Partition
from verify.beliefs.proposition import Proposition
from verify.checks.reasoning.proof.grounds import Grounds, System
from verify.core.evidence import require


class WorldTable:
    """What some worlds do with the conditionals of a base and with some queries, as sets of `bits`."""

    def __init__(
        self, base: BeliefBase, worlds: Iterable[World], queries: Iterable[Conditional] = ()
    ) -> None:
        self.conditionals = base.conditionals
        self.bits = {world: 1 << position for position, world in enumerate(dict.fromkeys(worlds))}
        self._values: dict[Proposition, int] = {}
        self._evaluate(queries)

    def _evaluate(self, conditionals: Iterable[Conditional]) -> None:
        parts = [part for each in conditionals for part in (each.premise, each.consequent)]
        self._values |= truth_table(parts, list(self.bits))

    def _sides(self, conditional: Conditional) -> tuple[int, int]:
        if conditional.premise not in self._values or conditional.consequent not in self._values:
            self._evaluate(self.conditionals)  # most answers never need the base
        return self._values[conditional.premise], self._values[conditional.consequent]

    def verifying(self, conditional: Conditional) -> int:
        premise, consequent = self._sides(conditional)
        return premise & consequent

    def falsifying(self, conditional: Conditional) -> int:
        premise, consequent = self._sides(conditional)
        return premise & ~consequent

    @cached_property
    def falsifiers(self) -> list[int]:
        return list(map(self.falsifying, self.conditionals))

    def falsified_by(self, world: World) -> set[int]:
        bit = self.bits[world]
        return {index for index, worlds in enumerate(self.falsifiers) if worlds & bit}


def check_witnesses(base: BeliefBase, partition: Partition) -> None:
    """Every conditional in a layer is tolerated by that layer and the later ones."""
    listed = sorted(index for layer in (*partition.layers, partition.infinite) for index in layer)
    require(listed == list(range(len(base.conditionals))), "the layers don't hold each conditional once")
    require(all(partition.layers), "a layer is empty")
    table, so_far = WorldTable(base, partition.witnesses.values()), 0
    for layer in partition.layers:
        for index in layer:
            require(index in partition.witnesses, f"conditional {index + 1} has no witness")
            bit = table.bits[partition.witnesses[index]]
            require(
                table.verifying(base.conditionals[index]) & bit, f"conditional {index + 1} is not verified"
            )
            so_far |= bit
        _check_kept(table, layer, so_far)
    _check_kept(table, partition.infinite, so_far)


def _check_kept(table: WorldTable, layer: list[int], witnesses: int) -> None:
    for index in layer:
        require(not table.falsifiers[index] & witnesses, f"a witness falsifies conditional {index + 1}")


def tabulate(base: BeliefBase, answers: Sequence[tuple[Conditional, Grounds]]) -> WorldTable:
    worlds = [world for _, grounds in answers for world in grounds.worlds]
    worlds += [world for _, grounds in answers for each in grounds.comparisons for world in each.worlds]
    return WorldTable(base, worlds, [query for query, _ in answers])


def check_worlds(table: WorldTable, partition: Partition, query: Conditional, grounds: Grounds) -> None:
    """The worlds are possible, and verify or falsify what `Grounds` says that they do."""

    def check(worlds: Iterable[World], suitable: int, job: str) -> None:
        for bit in map(table.bits.__getitem__, worlds):
            require(suitable & bit, f"a world that should {job} doesn't")
            require(
                not any(table.falsifiers[index] & bit for index in partition.infinite), "impossible world"
            )

    if grounds.inferred:
        check(grounds.worlds, table.verifying(query), "verify the query")
    else:
        require(grounds.worlds, "a query that is not inferred has no falsifying world")
        check(grounds.worlds[-1:], table.falsifying(query), "falsify the query")
    for index, _, worlds in grounds.comparisons:
        right_side = table.verifying(query) if index is None else table.falsifiers[index]
        check(worlds, right_side, "bound a rank")
    if not grounds.inferred and grounds.system is System.P:
        _check_model(table, query, grounds.worlds)
    if not grounds.inferred and grounds.system is System.C:
        require(len(grounds.worlds) == len(partition.witnesses) + 1, "a conditional has no verifying world")
        for index, world in zip(sorted(partition.witnesses), grounds.worlds):
            check([world], table.verifying(table.conditionals[index]), f"verify conditional {index + 1}")


def _check_model(table: WorldTable, query: Conditional, worlds: Sequence[World]) -> None:
    """In order, the worlds verify each conditional before they falsify it, and never verify the query."""
    earlier = 0
    for world in worlds:
        require(
            not table.verifying(query) & table.bits[world], "a world of the counter-model verifies the query"
        )
        for index in table.falsified_by(world):
            accepted = table.verifying(table.conditionals[index]) & earlier
            require(accepted, f"the counter-model rejects conditional {index + 1}")
        earlier |= table.bits[world]
