"""Z3 behind one function, which takes SMT-LIB text.

Z3's nonlinear engine can ignore both its time-out and interrupts, so Z3 runs in a process of its own, which
is killed when time runs out or the user presses Ctrl-C. Otherwise the process is kept for the next question.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from threading import TIMEOUT_MAX, Timer
from typing import Any

from verify.core import deadline
from verify.core.processes import Pool, Process
from verify.errors import Undecided
from verify.exact import ZERO, Rational
from verify.exact.algebraic import Algebraic

Options = Mapping[str, Any]
"""Z3's parameters; and "substitute", to solve a linear script's equations before the search."""

_Message = dict[str, Any]
_LOGIC = re.compile(r"^\(set-logic (\w+)\)", re.MULTILINE)


class Assignment(dict[str, Any]):
    """Each symbol's bool, rational or `Algebraic`. A symbol whose value doesn't matter is 0, hence false."""

    def __missing__(self, symbol: str) -> Rational:
        return ZERO


class ScriptError(Exception):
    """Z3 could not read a script."""


def solve(
    script: object, options: Options | None = None, *, minimize: str | None = None
) -> Assignment | None:
    """Values that satisfy the script's assertions, or None if there are none. Raises `Undecided`.

    The script is text or a `Script`, and its `set-logic` picks Z3's strategy.
    Z3 tries to make the expression `minimize` least, which only a further call can confirm.
    """
    return next(solve_side_by_side([str(script)], options, minimize=minimize))


def solve_side_by_side(
    scripts: Iterable[str], options: Options | None = None, *, minimize: str | None = None
) -> Iterator[Assignment | None]:
    """`solve` each in a process of its own. A script's error is raised when its turn comes."""
    deadline.check()
    shared = {"options": dict(options or {}), "minimize": minimize}
    requests = [shared | {"script": text, "logic": _logic(text)} for text in scripts]
    return map(_solution, _ask(requests))


def _logic(script: str) -> str | None:
    declared = _LOGIC.search(script)
    return declared[1] if declared else None


def _solution(reply: _Message) -> Assignment | None:
    if "error" in reply:
        raise ScriptError(reply["error"][:500])
    if "unknown" in reply:
        raise Undecided(f"Z3 gave up: {reply['unknown']}")
    if reply["values"] is None:
        return None
    return Assignment({symbol: _exact(value) for symbol, value in reply["values"].items()})


def _exact(value: Any) -> bool | Rational | Algebraic:
    if isinstance(value, list):
        return Algebraic(tuple(map(Rational, value[0])), value[1])
    return value if isinstance(value, bool) else Rational(value)


_POOL = Pool(partial(Process, Path(__file__).with_name("smt_worker.py")))


def _ask(requests: list[_Message]) -> list[_Message]:
    with ExitStack() as stack:
        workers = [stack.enter_context(_POOL.lending()) for _ in requests]

        def kill() -> None:
            for worker in workers:
                worker.kill()

        alarm = Timer(min(deadline.remaining(), TIMEOUT_MAX), kill)
        alarm.daemon = True
        stack.callback(alarm.cancel)
        alarm.start()
        for worker, request in zip(workers, requests):
            worker.send(request)
        replies = [worker.receive() for worker in workers]
        alarm.cancel()
        deadline.check()  # past the limit, the alarm may have struck before it was cancelled
        if None in replies:
            raise Undecided("Z3's process ended without an answer; it may have run out of memory")
        return replies
