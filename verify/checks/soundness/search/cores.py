"""Hand the open parts of the searches to worker processes, a moment at a time."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from threading import Condition
from typing import Any

from verify.checks.soundness.problem.claim import SoundnessProblem
from verify.checks.soundness.search.branch_and_bound import OccurrenceSearch
from verify.core import deadline
from verify.core.processes import Pool, Process
from verify.core.workers import side_by_side
from verify.errors import Undecided

SLICE, PARTS = 0.25, 12
"""A worker gets at most so many seconds for so many parts."""

_POOL = Pool(partial(Process, Path(__file__).with_name("worker.py")))


def share_out(claim: SoundnessProblem, choose: Callable[[], OccurrenceSearch | None], cores: int) -> None:
    """Until `choose` has no search with a part to lend, and no part is out."""
    content, turn, busy, stopped = claim.to_json(), Condition(), 0, False

    def serve(worker: Process) -> None:
        nonlocal busy
        introduction: dict[str, Any] = {"claim": content}
        while True:
            with turn:
                while not stopped and (search := choose()) is None and busy:
                    turn.wait()
                if stopped or search is None:
                    return
                parts, busy = search.lend(PARTS), busy + 1
                request = search.request(parts) | {
                    "seconds": SLICE,
                    "limit": min(deadline.remaining(), 1e6) + 1e-3,
                }
            worker.send(introduction | request)
            if (reply := worker.receive()) is None:
                raise Undecided("a worker process has ended")
            with turn:
                search.take_back(parts, reply)
                introduction, busy = {}, busy - 1
                turn.notify_all()

    def work(_: int) -> None:
        nonlocal stopped
        try:
            with _POOL.lending() as worker:
                serve(worker)
        finally:
            with turn:
                stopped = True
                turn.notify_all()

    with side_by_side(work, cores) as mapped:
        mapped(range(cores))
