"""Bounding batches on several cores. The time goes to NumPy, so threads suffice."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import copy_context

from verify.bounds.methods import Assessment, Method
from verify.bounds.nodes import Nodes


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
