"""Threshold constraints on top of a SAT solver, encoded only as far as the questions need.

At first the solver takes a wide threshold for a free variable. Its model is checked exactly. If a threshold
has the wrong value, local search looks for a true model nearby, and failing that the threshold is encoded
more finely. Every clause follows from the exact constraints, so "unsatisfiable" is exact as well.
"""

from collections import Counter
from collections.abc import Sequence

from verify.beliefs.threshold import whole_numbers
from verify.core import deadline
from verify.encoders.beliefs.clauses import Clauses
from verify.solvers.cnf import Clause
from verify.solvers.local_search import Landscape, Walk
from verify.solvers.sat import Model, Sat
from verify.solvers.threshold_clauses import AtLeast, add_adders, add_diagram, explanation

NARROW = 6
"""Up to this many arguments, a threshold is encoded exactly at once."""
RESOLUTIONS = (24, 160)
"""Of the diagrams that are tried before the exact adders."""
STEPS = 300
"""Of local search for one question."""


class Thresholds:
    def __init__(self, clauses: Clauses, sat: Sat) -> None:
        self._clauses, self._sat = clauses, sat
        self._wide: dict[int, AtLeast] = {}
        """By guard, in both directions."""
        self._landscape = Landscape([])
        self._refinements: Counter[int] = Counter()
        self._lessons: list[tuple[frozenset[int], Clause]] = []
        """Clauses on thresholds and their arguments, each with the assumptions under which it holds."""

    def find(self, assumptions: Sequence[int]) -> Model | None:
        self._take_thresholds()
        searched = False
        while self._sat.satisfiable(assumptions):
            model = self._sat.model()
            true = set(model)
            exact = self._landscape.completed(true)
            broken = [-literal for literal in exact if literal not in true]
            if not broken:
                return model
            implied = self._sat.implied(assumptions) or set()
            if self._explain(broken, implied):
                continue
            if not searched and (found := self._search(true, assumptions, implied)):
                return found
            searched = True
            if self._sat.satisfiable([*assumptions, *exact]):
                return self._sat.model()
            for guard in set(broken) & {-literal for literal in self._sat.core()}:
                self._refine(self._wide[guard])
        return None

    def _take_thresholds(self) -> None:
        known = len(self._wide)
        while self._clauses.thresholds:
            deadline.check()
            node, literal = self._clauses.thresholds.pop(), self._clauses.literal
            constraint = AtLeast(literal(node), tuple(map(literal, node.args)), *whole_numbers(node.payload))
            constant = not 0 < constraint.bound <= sum(constraint.weights)
            for direction in (constraint, constraint.converse()):
                if constant or len(node.args) <= NARROW:
                    add_diagram(self._clauses, direction)
                else:
                    self._wide[direction.guard] = direction
        if len(self._wide) > known:
            self._landscape = Landscape([self._wide[guard] for guard in sorted(self._wide) if guard > 0])

    def _explain(self, broken: list[int], implied: set[int]) -> bool:
        """Add a clause for each broken threshold that the assumptions alone put out of reach."""
        candidates = self._landscape.hopeless(broken, implied)
        clauses = [clause for guard in candidates if (clause := explanation(self._wide[guard], implied))]
        self._clauses.pending += clauses
        return bool(clauses)

    def _search(self, true: set[int], assumptions: Sequence[int], implied: set[int]) -> Model | None:
        """Local search proposes values for the arguments, and the SAT solver accepts them or says why not."""
        assumed = frozenset(assumptions)
        walk = Walk(self._landscape, true, implied, STEPS)
        walk.require([clause for condition, clause in self._lessons if condition <= assumed])
        seen = set()
        while walk.descend():
            if self._sat.satisfiable([*assumptions, *self._landscape.completed(walk.position())]):
                return self._sat.model()
            core = frozenset(self._sat.core())
            if core in seen or core <= assumed:
                break
            seen.add(core)
            clause = [-literal for literal in core - assumed]
            self._lessons.append((core & assumed, clause))
            walk.require([clause])
        return None

    def _refine(self, constraint: AtLeast) -> None:
        stage = self._refinements[constraint.guard]
        self._refinements[constraint.guard] += 1
        if stage < len(RESOLUTIONS):
            add_diagram(self._clauses, constraint.relaxed(RESOLUTIONS[stage]))
        else:
            add_adders(self._clauses, constraint)
