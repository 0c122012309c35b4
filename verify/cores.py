"""How many cores one job may use."""

import os

_MOST = 4
"""Beyond this, threads would queue for the interpreter's lock, and solvers for their input."""


def usable_cores() -> int:
    if (allowed := os.environ.get("NESY_VERIFY_CORES", "")).isdecimal():
        return max(1, int(allowed))
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(available or 1, _MOST)
