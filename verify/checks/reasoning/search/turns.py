"""Searches take turns, so that a hard one doesn't starve the easy ones."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping

from verify.checks.reasoning.search.ranking import Finding
from verify.core import deadline
from verify.errors import OutOfTime

Search = Callable[[], Iterator[Finding | None]]
"""Starts a search, which yields None after each round that brings no answer."""

FIRST_PATIENCE = 2.0
"""Seconds for one round, while others wait. A search that overstays starts afresh, with twice as many."""


def in_turns(searches: Mapping[int, Search]) -> Iterator[tuple[int, Finding]]:
    """A round of each in turn, so the answers come in the order of their effort."""
    waiting = deque((key, start(), FIRST_PATIENCE) for key, start in searches.items())
    while waiting:
        key, rounds, patience = waiting.popleft()
        try:
            with deadline.limit(patience if waiting else None):
                finding = next(rounds)
        except OutOfTime:
            deadline.check()
            finding, rounds, patience = None, searches[key](), 2 * patience
        if finding:
            yield key, finding
        else:
            waiting.append((key, rounds, patience))
