"""Z3 behind one function, which takes SMT-LIB text.

Z3's nonlinear engine can ignore both its time-out and interrupts, so Z3 runs in a process of its own, which
is killed when time runs out or the user presses Ctrl-C. Otherwise the process is kept for the next question.
"""

import atexit
import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import TIMEOUT_MAX, Timer
from typing import Any

from verify import deadline
from verify.errors import Undecided
from verify.exact import ZERO, Rational
from verify.fuzzy.algebraic import Algebraic

_LOGIC = re.compile(r"^\(set-logic (\w+)\)", re.MULTILINE)


class Assignment(dict[str, Any]):
    """Each symbol's bool, rational or `Algebraic`. A symbol whose value doesn't matter is 0, hence false."""

    def __missing__(self, symbol: str) -> Rational:
        return ZERO


class ScriptError(Exception):
    """Z3 could not read a script."""


def solve(
    script: object, options: Mapping[str, Any] | None = None, *, minimize: str | None = None
) -> Assignment | None:
    """Values that satisfy the script's assertions, or None if there are none. Raises `Undecided`.

    The script is text or a `Script`, and its `set-logic` picks Z3's strategy. `options` are Z3's parameters.
    Z3 tries to make the expression `minimize` least, which only a further call can confirm.
    """
    deadline.check()
    text = str(script)
    logic = _LOGIC.search(text)
    reply = _ask(
        {"script": text, "logic": logic and logic[1], "options": options or {}, "minimize": minimize}
    )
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


class _Worker:
    def __init__(self) -> None:
        command = [sys.executable, "-P", str(Path(__file__).with_name("smt_worker.py"))]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)

    def exchange(self, request: bytes) -> bytes:
        """The line that answers a request. It is cut short if the process dies, as at the deadline."""
        assert self._process.stdin and self._process.stdout
        alarm = Timer(min(deadline.remaining(), TIMEOUT_MAX), self._process.kill)
        alarm.daemon = True
        try:
            alarm.start()
            self._process.stdin.write(request)
            self._process.stdin.flush()
            return self._process.stdout.readline()
        except BrokenPipeError:
            return b""
        finally:
            alarm.cancel()

    def stop(self) -> None:
        with suppress(BrokenPipeError), self._process:
            self._process.kill()


_idle: dict[int, list[_Worker]] = {}
"""By process id, since a forked child must not talk to its parent's workers."""


def _ask(request: dict[str, Any]) -> dict[str, Any]:
    idle = _idle.setdefault(os.getpid(), [])
    try:
        worker = idle.pop()
    except IndexError:
        worker = _Worker()
    try:
        reply = worker.exchange(json.dumps(request).encode() + b"\n")
        deadline.check()
        if not reply.endswith(b"\n"):
            raise Undecided("Z3's process ended without an answer; it may have run out of memory")
    except BaseException:
        worker.stop()
        raise
    idle.append(worker)
    return json.loads(reply)


@atexit.register
def _stop_idle() -> None:
    for worker in _idle.pop(os.getpid(), ()):
        worker.stop()
