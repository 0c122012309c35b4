"""An incremental SAT solver that keeps the deadline and hears Ctrl-C."""

from collections.abc import Iterable, Sequence

import pysolvers  # type: ignore[import-not-found]
from pysat.solvers import Minisat22

from verify import deadline
from verify.encoders.clauses import Clauses

Model = set[int]
"""The true literals."""

_SLICE = 1_000_000  # unit propagations
_CLAUSES_AT_ONCE = 50_000


class Sat:
    """Solves whatever has been added to `clauses` so far.

    MiniSat has the least overhead per call of PySAT's solvers, and looks at its budget before every decision.
    It runs in slices of a fraction of a second, between which Python sees signals and the clock.
    """

    def __init__(self, clauses: Clauses) -> None:
        self._clauses = clauses
        self._solver = Minisat22()
        self._declared = 0

    def satisfiable(self, assumptions: Sequence[int]) -> bool:
        self._take_clauses()
        while True:
            deadline.check()
            self._solver.prop_budget(_SLICE + 2 * self._declared)
            # Unless it expects an interrupt, PySAT takes over SIGINT and jumps out of the running solver.
            answer = self._solver.solve_limited(assumptions, expect_interrupt=True)
            if answer is not None:
                return answer

    def model(self) -> Model:
        return set(self._solver.get_model() or ())

    def core(self) -> list[int]:
        """After an unsatisfiable call, assumptions that suffice to make it so."""
        return self._solver.get_core() or []

    def implied(self, assumptions: Sequence[int]) -> set[int] | None:
        """The assumptions and what unit propagation adds to them, or None if that ends in a conflict."""
        self._take_clauses()
        deadline.check()
        try:
            consistent, literals = self._solver.propagate(assumptions)
        except pysolvers.error:  # how PySAT reports Ctrl-C
            raise KeyboardInterrupt from None
        return {*assumptions, *literals} if consistent else None

    def prefer(self, literals: Iterable[int]) -> None:
        """Try these values first in the next call."""
        self._take_clauses()
        self._solver.set_phases(list(literals))

    def _take_clauses(self) -> None:
        pending, add = self._clauses.pending, self._solver.add_clause
        if self._declared < self._clauses.variables:
            self._declared = self._clauses.variables
            add([self._declared, -self._declared])  # so that models cover every variable
        while pending:
            deadline.check()
            for clause in pending[-_CLAUSES_AT_ONCE:]:
                add(clause)
            del pending[-_CLAUSES_AT_ONCE:]
