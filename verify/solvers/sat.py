"""An incremental SAT solver that keeps the deadline and hears Ctrl-C."""

from collections.abc import Iterable, Sequence
from itertools import repeat

import pysolvers  # type: ignore[import-not-found]
from pysat.solvers import Minisat22

from verify.core import deadline
from verify.errors import Undecided
from verify.solvers.cnf import Cnf

Model = list[int]
"""The true literal of each variable, in order. Making a set of it would take half as long as finding it."""

_QUICK_CONFLICTS, _QUICK_PROPAGATIONS = 1_000, 300_000
_WATCH_SECONDS = 0.05
_CLAUSES_AT_ONCE = 50_000
_PREFERRED = 1e3
"""An activity that outweighs the first conflicts, and no long search."""


def true_in(model: Model, literals: Iterable[int]) -> list[int]:
    return [literal for literal in literals if model[abs(literal) - 1] == literal]


class Sat:
    """Solves whatever has been added to `clauses` so far.

    MiniSat has the least overhead per call of PySAT's solvers, and looks for an interrupt before every
    decision. Most calls end within a few conflicts, and are not worth a thread.
    """

    def __init__(self, clauses: Cnf) -> None:
        self._clauses = clauses
        self._solver = Minisat22()
        self._declared = 0

    def satisfiable(self, assumptions: Sequence[int]) -> bool:
        self._take_clauses()
        deadline.check()
        self._solver.conf_budget(_QUICK_CONFLICTS)
        self._solver.prop_budget(_QUICK_PROPAGATIONS)
        answer = self._solve(assumptions)
        return self._solve_aside(assumptions) if answer is None else answer

    def _solve(self, assumptions: Sequence[int]) -> bool | None:
        # Unless it expects an interrupt, PySAT holds the GIL, takes over SIGINT and jumps out of the solver.
        return self._solver.solve_limited(assumptions, expect_interrupt=True)

    def _solve_aside(self, assumptions: Sequence[int]) -> bool:
        """Search in another thread, while this one watches the clock and the signals."""
        from concurrent.futures import ThreadPoolExecutor, wait

        self._solver.conf_budget(-1)  # which lifts both budgets
        try:
            with ThreadPoolExecutor(1) as aside:
                try:
                    search = aside.submit(self._solve, assumptions)
                    while not wait([search], _WATCH_SECONDS).done:
                        deadline.check()
                    if (answer := search.result()) is None:
                        raise Undecided("the SAT solver stopped without an answer")
                    return answer
                finally:
                    self._solver.interrupt()
        finally:
            self._solver.clear_interrupt()

    def model(self) -> Model:
        return self._solver.get_model() or []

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

    def prefer(self, literals: list[int]) -> None:
        """Begin the next call by making as many of these true as propagation allows."""
        self._take_clauses()
        self._solver.set_phases(literals)
        self._solver.set_activities(dict.fromkeys(map(abs, literals), _PREFERRED))

    def _take_clauses(self) -> None:
        pending = self._clauses.pending
        if self._declared < self._clauses.variables:
            self._declared = self._clauses.variables
            pending.append([self._declared, -self._declared])  # so that models cover every variable
        while pending:
            deadline.check()
            # PySAT's method around this function would take as long again.
            list(map(pysolvers.minisat22_add_cl, repeat(self._solver.minisat), pending[-_CLAUSES_AT_ONCE:]))
            del pending[-_CLAUSES_AT_ONCE:]
