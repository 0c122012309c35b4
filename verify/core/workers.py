"""How many cores one job may use, and the threads that use them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST = 4
"""Beyond this, threads would queue for the interpreter's lock, and solvers for their input."""


def usable_cores() -> int:
    if (allowed := os.environ.get("NESY_VERIFY_CORES", "")).isdecimal():
        return max(1, int(allowed))
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(available or 1, _MOST)


@contextmanager
def side_by_side(work: Callable[[T], R], cores: int) -> Iterator[Callable[[Sequence[T]], list[R]]]:
    """A function that maps `work` over a few items at once, under the caller's time limit.

    The time goes to NumPy or to other processes, so threads suffice.
    """
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(cores) as pool:

        def mapped(items: Sequence[T]) -> list[R]:
            others = [pool.submit(copy_context().run, work, item) for item in items[1:]]
            return [work(items[0]), *(other.result() for other in others)]

        yield mapped
