"""Tolerance, asked of one incremental solver."""

import random
from collections.abc import Iterable
from typing import Protocol

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.evaluate import World
from verify.core import deadline
from verify.core.graph import building
from verify.encoders.beliefs.worlds import WorldSolver
from verify.solvers.sat import Model, true_in

LARGE = 1_000


class Engine(Protocol):
    """What the check of consistency asks about sets of conditionals, given by their positions."""

    method: str

    def tolerated(self, among: list[int]) -> dict[int, World]:
        """Those that the set tolerates, each with a world that shows it."""

    def compatible(self, among: list[int]) -> bool:
        """Whether some world falsifies none of them."""

    def narrowed(self, stuck: list[int]) -> list[int]:
        """Of a set that tolerates none of its own, a subset that doesn't either."""


class EncodedBase:
    """A base in a solver, with two literals of its own for each conditional. Nothing is asserted."""

    method = "Z-partition by SAT solver"

    @building()
    def __init__(self, base: BeliefBase) -> None:
        self.base, self.solver = base, WorldSolver()
        self.clauses = self.solver.clauses
        sides = [self.sides(conditional) for conditional in base.conditionals]
        self.verified = [verified for verified, _ in sides]
        self.kept = [-falsified for _, falsified in sides]
        """True if the conditional is not falsified."""
        self._screening_size: float = len(self.kept)
        base.check_declared(self.clauses.atoms.values())

    def sides(self, conditional: Conditional) -> tuple[int, int]:
        """New literals for the worlds that verify the conditional, and for those that falsify it."""
        deadline.check()
        premise, consequent = map(self.clauses.literal, (conditional.premise, conditional.consequent))
        return self.clauses.all_of((premise, consequent)), self.clauses.all_of((premise, -consequent))

    def tolerated(self, among: list[int]) -> dict[int, World]:
        """Each model marks every conditional that it verifies, and one last call rules out all the others."""
        guard, found = self.clauses.fresh(), dict[int, World]()
        self.clauses.pending += [[-guard, self.kept[index]] for index in among]
        waiting = {self.verified[index]: index for index in self._screened(among)}
        while waiting:
            placed = len(self.verified) - len(among) + len(found)
            deadline.report(
                f"{placed:,} of {len(self.verified):,} conditionals placed", placed / len(self.verified)
            )
            # Local search on thresholds does best with a single aim.
            aims = [next(iter(waiting))] if self.solver.has_thresholds else list(waiting)
            if (model := self._verifying_any(aims, guard)) is None:
                for aim in aims:
                    del waiting[aim]
            else:
                world = self.solver.world(model)
                found |= {waiting.pop(literal): world for literal in true_in(model, waiting)}
        self.clauses.add([-guard])
        return found

    def _screened(self, among: list[int]) -> list[int]:
        """In a large set, leave out those that unit propagation alone shows not to be tolerated.

        In the search proper, each of them would cost a conflict that undoes the decisions on all the others.
        Screening takes a solver of its own, so it is repeated only when the set has shrunk markedly.
        """
        if not LARGE <= len(among) <= self._screening_size:
            return among
        self._screening_size = 0.8 * len(among)
        scratch, implied = EncodedBase(self.base), set[int]()
        scratch.clauses.pending += [[scratch.kept[index]] for index in among]
        for index in random.Random(0).sample(
            among, len(among)
        ):  # in order, a chain would take quadratic time
            if scratch.verified[index] not in implied:
                implied |= scratch.solver.sat.implied([scratch.verified[index]]) or set()
        return [index for index in among if scratch.verified[index] in implied]

    def _verifying_any(self, aims: list[int], guard: int) -> Model | None:
        if len(aims) == 1:
            return self.solver.find([guard, *aims])
        some = self.clauses.fresh()
        self.clauses.add([-some, *aims])
        self.solver.sat.prefer(aims)
        model = self.solver.find([guard, some])
        self.clauses.add([-some])
        return model

    def compatible(self, among: list[int]) -> bool:
        return self.solver.find([self.kept[index] for index in among]) is not None

    def narrowed(self, stuck: list[int]) -> list[int]:
        blocking, _ = self.obstacles(self.verified[stuck[0]], stuck, [])
        return sorted(blocking or stuck[:1])

    def obstacles(
        self, aim: int, among: Iterable[int], also: list[int]
    ) -> tuple[set[int] | None, list[World]]:
        """Remove tolerated conditionals until a world of the literal `aim` falsifies none of the rest.

        Only those that stand in the way are tried, and every world has to satisfy `also`. Returns None if
        this succeeds, else conditionals that block the aim and each other; and the worlds, in order.
        """
        rest = {self.kept[index]: index for index in among}
        cores: dict[int, set[int]] = {}
        worlds, reached, pending = [], set[int](), [aim]
        while pending:
            literal = pending.pop()
            if literal not in cores and (model := self.solver.find([*also, *rest, literal])) is not None:
                worlds.append(self.solver.world(model))
                true = set(true_in(model, [aim, *self.verified]))
                if aim in true:
                    return None, worlds
                removed = {index for index in rest.values() if self.verified[index] in true}
                rest = {kept: index for kept, index in rest.items() if index not in removed}
                cores = {blocked: core for blocked, core in cores.items() if core.isdisjoint(removed)}
                reached, pending = set(), [aim]
                continue
            if literal not in cores:
                cores[literal] = {rest[kept] for kept in self.solver.sat.core() if kept in rest}
            pending += [self.verified[index] for index in cores[literal] - reached]
            reached |= cores[literal]
        return reached, worlds
