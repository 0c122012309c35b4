"""How many cores one job may use."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context

from verify.checks.properties.search.methods import Assessment, Method
from verify.checks.properties.search.nodes import Nodes

_MOST = 4
"""Beyond this, threads would queue for the interpreter's lock, and solvers for their input."""


def usable_cores() -> int:
    if (allowed := os.environ.get("NESY_VERIFY_CORES", "")).isdecimal():
        return max(1, int(allowed))
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(available or 1, _MOST)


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
