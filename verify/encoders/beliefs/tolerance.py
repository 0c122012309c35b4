"""Tolerance, asked of one incremental solver."""

import random
from collections.abc import Iterable
from functools import cached_property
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
    """A base in a solver, with nothing asserted. On demand, each conditional gets two literals of its own."""

    method = "Z-partition by SAT solver"

    @building()
    def __init__(self, base: BeliefBase) -> None:
        self.base, self.solver = base, WorldSolver()
        self.clauses = self.solver.clauses
        self._parts = list(map(self._literals, base.conditionals))
        self._screening_size: float = len(self._parts)
        base.check_declared(self.clauses.atoms.values())

    @cached_property
    @building()
    def verified(self) -> list[int]:
        return list(map(self.clauses.all_of, self._parts))

    @cached_property
    @building()
    def kept(self) -> list[int]:
        """True if the conditional is not falsified."""
        return [self.clauses.any_of((-premise, consequent)) for premise, consequent in self._parts]

    def sides(self, conditional: Conditional) -> tuple[int, int]:
        """New literals for the worlds that verify the conditional, and for those that falsify it."""
        premise, consequent = self._literals(conditional)
        return self.clauses.all_of((premise, consequent)), self.clauses.all_of((premise, -consequent))

    def _literals(self, conditional: Conditional) -> tuple[int, int]:
        deadline.check()
        return self.clauses.literal(conditional.premise), self.clauses.literal(conditional.consequent)

    def _keep(self, among: list[int], guard: int) -> None:
        """Under the guard none of these is falsified, so each is verified as soon as its premise holds."""
        parts = map(self._parts.__getitem__, among)
        self.clauses.pending += [[-guard, -premise, consequent] for premise, consequent in parts]

    def tolerated(self, among: list[int]) -> dict[int, World]:
        """Each model marks every conditional that it verifies, and one last call rules out all the others."""
        guard, found, total = self.clauses.fresh(), dict[int, World](), len(self._parts)
        self._keep(among, guard)
        waiting: dict[int, list[int]] = {}
        for index in self._screened(among):
            waiting.setdefault(self._parts[index][0], []).append(index)
        while waiting:
            placed = total - len(among) + len(found)
            deadline.report(f"{placed:,} of {total:,} conditionals placed", placed / total)
            # Local search on thresholds does best with a single aim.
            aims = [next(iter(waiting))] if self.solver.has_thresholds else list(waiting)
            if (model := self._verifying_any(aims, guard)) is None:
                for aim in aims:
                    del waiting[aim]
            else:
                world = self.solver.world(model)
                found |= {index: world for aim in true_in(model, waiting) for index in waiting.pop(aim)}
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
        scratch._keep(among, scratch.clauses.all_of([]))
        premises = [scratch._parts[index][0] for index in among]
        for premise in random.Random(0).sample(
            premises, len(among)
        ):  # in order, a chain takes quadratic time
            if premise not in implied:
                implied |= scratch.solver.sat.implied([premise]) or set()
        return [index for index, premise in zip(among, premises) if premise in implied]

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
        rest, verified = {self.kept[index]: index for index in among}, self.verified
        cores: dict[int, set[int]] = {}
        worlds, reached, pending = [], set[int](), [aim]
        while pending:
            literal = pending.pop()
            if literal not in cores and (model := self.solver.find([*also, *rest, literal])) is not None:
                worlds.append(self.solver.world(model))
                true = set(true_in(model, [aim, *verified]))
                if aim in true:
                    return None, worlds
                removed = {index for index in rest.values() if verified[index] in true}
                rest = {kept: index for kept, index in rest.items() if index not in removed}
                cores = {blocked: core for blocked, core in cores.items() if core.isdisjoint(removed)}
                reached, pending = set(), [aim]
                continue
            if literal not in cores:
                cores[literal] = {rest[kept] for kept in self.solver.sat.core() if kept in rest}
            pending += [verified[index] for index in cores[literal] - reached]
            reached |= cores[literal]
        return reached, worlds
