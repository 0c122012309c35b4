"""Have Z3 confirm a certificate's obligations."""

from collections.abc import Sequence

from verify.core import deadline
from verify.core.smtlib import without_comments
from verify.core.workers import usable_cores
from verify.errors import Rejected
from verify.solvers import smt

_LONG_TEXT = 200_000
"""Characters in all. For less, a further process would not pay for its start."""


def discharge(
    scripts: Sequence[str], options: smt.Options | None = None, numbers: Sequence[int] = ()
) -> None:
    """Raise `Rejected` unless every script is unsatisfiable. Messages count from 1, or use `numbers`."""
    numbers = numbers or range(1, len(scripts) + 1)
    cores = usable_cores() if sum(map(len, scripts)) > _LONG_TEXT else 1
    # Scripts of like length take like time, so no core waits long for the others.
    order = sorted(range(len(scripts)), key=lambda index: len(scripts[index]))
    for done in range(0, len(order), cores):
        deadline.report(f"{done:,} of {len(order):,} obligations checked", done / len(order))
        batch = order[done : done + cores]
        solutions = smt.solve_side_by_side([without_comments(scripts[index]) for index in batch], options)
        for index in batch:
            try:
                if next(solutions) is not None:
                    raise Rejected(f"obligation {numbers[index]} does not hold")
            except smt.ScriptError as error:
                raise Rejected(f"obligation {numbers[index]} is malformed: {error}") from None
