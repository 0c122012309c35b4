"""Settle a question: cheap guesses first, and an exact solver for whatever they leave.

A guess is never trusted. A valuation is evaluated exactly, and a set of premises to blame goes to Z3.
"""

import math
import random
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from verify.checks.prover.problem.entailment import Entailment, Valuation
from verify.checks.prover.search.engines import Settlement, solve_exactly, solve_plainly
from verify.checks.prover.search.grid import GridEncoding, coarsest_grid
from verify.core import deadline
from verify.errors import Undecided
from verify.exact import HALF, ONE, UNIT, ZERO, Rational

T = TypeVar("T")

ENGINES = ("auto", "z3")

_SAMPLE_VALUES = (ZERO, ONE, HALF, *map(Rational, ("1/4", "3/4", "1/8", "7/8")))
_MOST_SAMPLES = 32
_SAMPLING_WORK = 1000  # arguments evaluated: about as long as one call of Z3

_MANY_PREMISES = 20
_COARSE_GRID, _FINE_GRID = 4, 40
_GRID_CLAUSES = 4_000_000
_GRID_SECONDS = 10

_FIRST_TRY_SECONDS = 0.5
_NETWORK_SIZE, _LARGE_NETWORK_SIZE = 200, 5000


def settle(question: Entailment, engine: str = "auto") -> Settlement:
    """Raises `Undecided`."""
    split = question.with_conjuncts(range(len(question.conjuncts)))
    return solve_plainly(split) if engine == "z3" else next(filter(None, _attempts(split)))


def briefly(seconds: float, attempt: Callable[[], T]) -> T | None:
    """The attempt's result, or None if it takes longer or gives up."""
    with suppress(Undecided), deadline.limit(seconds):
        return attempt()
    deadline.check()
    return None


def _attempts(question: Entailment) -> Iterator[Settlement | None]:
    yield _sample(question)
    if question.model and question.size > _NETWORK_SIZE and question.is_like_a_network:
        yield from _attempts_on_network(question)
    elif len(question.premises) >= _MANY_PREMISES:
        yield from _attempts_on_grids(question)
    yield solve_exactly(question)


def _sample(question: Entailment) -> Settlement | None:
    """Simple valuations refute most non-theorems, and make the clearest counterexamples."""
    found = next(filter(question.is_answered_by, _simple_valuations(question)), None)
    return None if found is None else Settlement("sampling", found)


def _simple_valuations(question: Entailment) -> Iterator[Valuation]:
    generator = random.Random(0)
    affordable = _SAMPLING_WORK // (1 + question.size + len(question.ranges))
    # A long formula still gets a try, which costs far less than encoding it. A network has its own search.
    for index in range(min(_MOST_SAMPLES, max(affordable, 0 if question.model else 2))):
        shares = generator.choices(_SAMPLE_VALUES[: 2 + index // 4], k=len(question.ranges))
        yield {
            name: share if side is UNIT else side.low + side.width * share
            for (name, side), share in zip(question.ranges.items(), shares)
        }


def _attempts_on_network(question: Entailment) -> Iterator[Settlement | None]:
    """Z3 is better at claims that hold with equality, and branch and bound at large networks."""
    if question.size < _LARGE_NETWORK_SIZE:
        yield briefly(_FIRST_TRY_SECONDS, lambda: solve_exactly(question))
    from verify.checks.prover.search.networks import solve_as_network

    yield briefly(math.inf, lambda: solve_as_network(question))


def _attempts_on_grids(question: Entailment) -> Iterator[Settlement | None]:
    """A coarse grid costs less than Z3 does even on an easy question. A fine one waits until Z3 is slow."""
    coarsest = coarsest_grid(question)
    grids = [coarsest, 2 * coarsest] if coarsest else []
    grids = [steps for steps in grids if steps <= _FINE_GRID and question.size * steps**2 <= _GRID_CLAUSES]
    while grids and grids[0] <= _COARSE_GRID:
        yield _search_grid(question, grids.pop(0))
    if grids:
        yield briefly(_FIRST_TRY_SECONDS, lambda: solve_exactly(question))
        yield from (_search_grid(question, steps) for steps in grids)


def _search_grid(question: Entailment, steps: int) -> Settlement | None:
    from verify.solvers.sat import Sat

    encoding = GridEncoding(question, steps)
    solver = Sat(encoding.clauses)
    satisfiable = briefly(_GRID_SECONDS, lambda: solver.satisfiable(encoding.selectors))
    if satisfiable is None:
        return None
    if satisfiable:
        return Settlement(
            f"SAT on multiples of 1/{steps}", question.completed(encoding.valuation(set(solver.model())))
        )
    blamed = set(solver.core())
    core = [index for index, selector in enumerate(encoding.selectors) if selector in blamed]
    if 2 * len(core) >= len(question.premises):
        return None
    outcome = solve_exactly(question.with_conjuncts(core))
    if outcome.valuation is not None:
        return None
    return replace(outcome, method=f"{outcome.method} on a SAT core", core=core)
