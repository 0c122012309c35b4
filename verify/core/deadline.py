"""The time limit of the running job, and its reports of progress.

The limit is ambient, so that it holds on every path: loops call `check`, and solvers get `remaining`.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from verify.errors import InputError, OutOfTime

Listener = Callable[[str, float | None], None]

_end: ContextVar[float] = ContextVar("end", default=math.inf)
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def limit(seconds: float | None) -> Iterator[None]:
    """Allow the block at most this long. An enclosing limit that ends sooner still holds."""
    if seconds is not None and not seconds > 0:
        raise InputError(f"the time-out must be a positive number of seconds, not {seconds}")
    token = _end.set(min(_end.get(), math.inf if seconds is None else time.monotonic() + seconds))
    try:
        yield
    finally:
        _end.reset(token)


def remaining() -> float:
    """The seconds left, infinite without a limit."""
    return max(0.0, _end.get() - time.monotonic())


def check(settled: str = "") -> None:
    """Raise `OutOfTime` once the limit has passed, saying how much is `settled`."""
    if time.monotonic() >= _end.get():
        raise OutOfTime(f"the time limit ran out with {settled}" if settled else "the time limit ran out")


def report(settled: str, share: float | None = None) -> None:
    """Tell the listener what is settled ("3 of 20 queries decided") and what share that is, then `check`."""
    if listener := _listener.get():
        listener(settled, share)
    check(settled)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the block's reports to `listener`, or with None to nobody."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
