"""Bounding batches on several cores. The time goes to NumPy, so threads suffice."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context

from verify.bounds.methods import Assessment, Method
from verify.bounds.nodes import Nodes

_MOST_THREADS = 4
"""Beyond this, they would queue for the interpreter's lock."""


def usable_cores() -> int:
    if (allowed := os.environ.get("NESY_VERIFY_CORES", "")).isdecimal():
        return max(1, int(allowed))
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(available or 1, _MOST_THREADS)


@contextmanager
def assessing(method: Method, cores: int) -> Iterator[Callable[[list[Nodes]], list[Assessment]]]:
    """A function that assesses batches side by side, under the caller's time limit."""
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import threadpool_limits

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(cores) as pool:

        def assess(batches: list[Nodes]) -> list[Assessment]:
            others = [pool.submit(copy_context().run, method.assess, nodes) for nodes in batches[1:]]
            return [method.assess(batches[0]), *(other.result() for other in others)]

        yield assess
