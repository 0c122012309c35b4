"""A worker process, which goes on with parts of a search for a moment."""

import time
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from verify.checks.soundness.problem.claim import SoundnessProblem
from verify.checks.soundness.proof.region import Occurrence
from verify.checks.soundness.search.branch_and_bound import OccurrenceSearch
from verify.core import deadline
from verify.core.processes import serve
from verify.core.stored import from_content


class Explorer:
    def __init__(self) -> None:
        self._searches: dict[tuple[int, bool], OccurrenceSearch] = {}

    @np.errstate(all="ignore")
    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        if "claim" in request:
            goals = from_content(SoundnessProblem, request["claim"]).goals
            self._searches = {
                (number, wrongly): OccurrenceSearch(Occurrence(goal, wrongly))
                for number, goal in enumerate(goals)
                for wrongly in (True, False)
            }
        search = self._searches[request["goal"], request["wrongly"]]
        with deadline.limit(request["limit"]):
            return search.go_on(request, time.monotonic() + request["seconds"])


if __name__ == "__main__":
    with threadpool_limits(1):
        serve(Explorer().answer)
