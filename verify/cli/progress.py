"""Show a long job's progress on standard error."""

import sys
import time
from typing import Self

BAR_WIDTH = 24


class Progress:
    """One redrawn line in a terminal, and an occasional new line in a log. Short jobs show nothing."""

    def __init__(self) -> None:
        self._terminal = sys.stderr.isatty()
        self._pause = 0.2 if self._terminal else 10.0
        self._start = time.monotonic()
        self._next = self._start + max(1.0, self._pause)
        self._drawn = False

    def __call__(self, settled: str, share: float | None) -> None:
        now = time.monotonic()
        if now < self._next:
            return
        self._next, self._drawn = now + self._pause, self._terminal
        bar = "" if share is None else f"[{'#' * int(share * BAR_WIDTH):.<{BAR_WIDTH}}] "
        line = f"{bar}{settled}, {now - self._start:.0f} s"
        print(f"\r\x1b[K{line[:79]}" if self._terminal else f"{line}\n", end="", file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
