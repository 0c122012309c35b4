"""System Z: the ranks of worlds and formulas. The other systems start from it."""

from collections.abc import Sequence
from typing import NamedTuple

from verify.beliefs.base import BeliefBase
from verify.beliefs.evaluate import World
from verify.beliefs.partition import Partition, partition
from verify.checks.reasoning.proof.grounds import Grounds, System
from verify.encoders.beliefs.tolerance import EncodedBase
from verify.errors import InputError
from verify.solvers.sat import true_in


class Witness(NamedTuple):
    """A possible world, and the conditionals that it falsifies in each layer up to the last such."""

    world: World
    falsified: list[set[int]]

    @property
    def rank(self) -> int:
        return len(self.falsified)


class Finding(NamedTuple):
    """The grounds of an answer, and the worlds that explain it best."""

    grounds: Grounds
    verifying: Witness | None = None
    falsifying: Witness | None = None

    @classmethod
    def comparing(
        cls, system: System, inferred: bool, verifying: Witness | None, falsifying: Witness | None
    ) -> "Finding":
        """An answer that follows from the best world of each side."""
        decisive = verifying if inferred else falsifying
        return cls(Grounds(system, inferred, (decisive.world,) if decisive else ()), verifying, falsifying)


class Ranking:
    def __init__(self, base: BeliefBase, known: Partition | None = None) -> None:
        self.encoded = encoded = EncodedBase(base)
        self.partition = known or partition(range(len(base.conditionals)), encoded.tolerated)
        self.solver, self.clauses, self.kept = encoded.solver, encoded.clauses, encoded.kept
        self.layers = self.partition.layers
        self.clauses.pending += [[self.kept[index]] for index in self.partition.infinite]
        if not self.layers and self.solver.find([]) is None:
            raise InputError(
                f"the base {base.name} is not even weakly consistent: every world falsifies one of its "
                "conditionals, so nothing has a rank; `consistent` shows a minimal core"
            )
        levels = [self.clauses.all_of([])]
        for layer in reversed(self.layers):
            levels.append(self.clauses.all_of([levels[-1], *(self.kept[index] for index in layer)]))
        self.at_most = levels[::-1]
        """For each rank, a literal that is true in the worlds of that rank or less."""
        self._places = {-self.kept[i]: (k, i) for k, layer in enumerate(self.layers) for i in layer}

    def witness(self, assumptions: Sequence[int]) -> Witness | None:
        if (model := self.solver.find(assumptions)) is None:
            return None
        falsified: list[set[int]] = []
        for layer, index in map(self._places.__getitem__, true_in(model, self._places)):
            falsified += [set() for _ in range(layer + 1 - len(falsified))]
            falsified[layer].add(index)
        return Witness(self.solver.world(model), falsified)

    def lowest(self, literal: int) -> Witness | None:
        """A world of the literal with the least rank, or None if it is impossible."""
        low = bound = 0  # most ranks are low, and finding a world costs more than ruling one out
        while not (best := self.witness([self.at_most[bound], literal])):
            if bound == len(self.layers):
                return None
            low, bound = bound + 1, min(2 * bound + 1, len(self.layers))
        while low < best.rank:
            middle = (low + best.rank - 1) // 2
            if better := self.witness([self.at_most[middle], literal]):
                best = better
            else:
                low = middle + 1
        return best


def system_z(ranking: Ranking, verified: int, falsified: int) -> Finding:
    verifying, falsifying = ranking.lowest(verified), ranking.lowest(falsified)
    inferred = falsifying is None or (verifying is not None and verifying.rank < falsifying.rank)
    return Finding.comparing(System.Z, inferred, verifying, falsifying)
