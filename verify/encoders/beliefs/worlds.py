"""An incremental, exact solver for propositions, thresholds included."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from verify.beliefs.evaluate import World
from verify.beliefs.proposition import Proposition
from verify.encoders.beliefs.clauses import Clauses
from verify.solvers.sat import Model, Sat

if TYPE_CHECKING:
    from verify.encoders.beliefs.thresholds import Thresholds


class WorldSolver:
    """Takes propositions through `add` and `solve`, or literals through `clauses` and `find`."""

    def __init__(self) -> None:
        self.clauses = Clauses()
        self.sat = Sat(self.clauses)
        self._thresholds: Thresholds | None = None
        self._assumed: dict[int, Proposition] = {}

    @property
    def has_thresholds(self) -> bool:
        return bool(self._thresholds or self.clauses.thresholds)

    def add(self, proposition: Proposition) -> None:
        self.clauses.add([self.clauses.literal(proposition)])

    def solve(self, assumptions: Iterable[Proposition] = ()) -> World | None:
        """A world of all that was added and of the assumptions, or None if there is none."""
        self._assumed = {self.clauses.literal(assumption): assumption for assumption in assumptions}
        model = self.find(list(self._assumed))
        return None if model is None else self.world(model)

    def core(self) -> list[Proposition]:
        """After `solve` has found no world, assumptions that suffice to rule all out."""
        return [self._assumed[literal] for literal in self.sat.core()]

    def find(self, assumptions: Sequence[int]) -> Model | None:
        """A model in which every threshold has its exact value. If there is none, `sat.core` says why."""
        if not self.has_thresholds:
            return self.sat.model() if self.sat.satisfiable(assumptions) else None
        if self._thresholds is None:
            from verify.encoders.beliefs.thresholds import Thresholds

            self._thresholds = Thresholds(self.clauses, self.sat)
        return self._thresholds.find(assumptions)

    def satisfiable(self, assumptions: Sequence[int]) -> bool:
        """Cheaper than `find`, where no model is wanted."""
        return (
            self.find(assumptions) is not None if self.has_thresholds else self.sat.satisfiable(assumptions)
        )

    def world(self, model: Model) -> World:
        return frozenset([name for variable, name in self.clauses.atoms.items() if model[variable - 1] > 0])
