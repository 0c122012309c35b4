"""Run each job in a worker process, and kill that process if it passes a limit."""

import os
import queue
import subprocess
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from verify.core.processes import Pool, Process
from verify.core.verdict import Json
from verify.experiments.sweeps.jobs import Job

GRACE_SECONDS = 1.0
"""How long a job may overrun, to stop by itself and say what it has settled."""
START_SECONDS = 120.0
_POLL_SECONDS = 0.05
_ONE_CORE = dict.fromkeys(
    ("NESY_VERIFY_CORES", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)


class Limits(NamedTuple):
    seconds: float
    megabytes: float


class Orders(NamedTuple):
    """What a worker needs beside the job."""

    claim: str = ""
    families: Mapping[str, str] = {}
    """The user's own, packed like the claim. What is built in goes by its name."""
    network_format: str = "json"


class _Stopped(Exception):
    """The worker gave no reply. The arguments are the outcome and the reason."""


class Worker(Process):
    def __init__(self) -> None:
        super().__init__(
            Path(__file__).with_name("worker.py"),
            env=os.environ | _ONE_CORE,
            # Ctrl-C is for the sweep, which must not record its own stop as a crash.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        )
        self._replies: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        self._environment: Json = {}
        threading.Thread(target=self._listen, daemon=True).start()

    def run(self, job: Job, limits: Limits, orders: Orders | None = None) -> Json:
        start = time.perf_counter()
        try:
            self._environment = self._environment or self._reply(Limits(START_SECONDS, float("inf")))
            start = time.perf_counter()
            self.send([job, limits.seconds, orders or Orders()])
            reply = self._reply(limits)
        except _Stopped as stop:
            self.stop()
            reply = dict(zip(("outcome", "reason"), stop.args))
        elapsed = round(time.perf_counter() - start, 6)
        return {"verdict": "unknown", "seconds": elapsed} | reply | self._environment

    def kill(self) -> None:
        for member in self._family():
            with suppress(psutil.NoSuchProcess):
                member.kill()

    def _listen(self) -> None:
        while (reply := self.receive()) is not None:
            self._replies.put(reply)
        self._replies.put(None)

    def _reply(self, limits: Limits) -> Json:
        end = time.monotonic() + limits.seconds + GRACE_SECONDS
        while True:
            with suppress(queue.Empty):
                if (reply := self._replies.get(timeout=_POLL_SECONDS)) is not None:
                    return reply
                raise _Stopped("crashed", f"the worker died with status {self.popen.wait()}")
            if self._megabytes() > limits.megabytes:
                raise _Stopped("memory limit", f"killed at the memory limit of {limits.megabytes:g} MB")
            if time.monotonic() > end:
                raise _Stopped("time limit", f"killed at the time limit of {limits.seconds:g} s")

    def _megabytes(self) -> float:
        with suppress(psutil.NoSuchProcess):
            return sum(member.memory_info().rss for member in self._family()) / 1e6
        return 0

    def _family(self) -> list[psutil.Process]:
        with suppress(psutil.NoSuchProcess):
            if self.alive:
                own = psutil.Process(self.popen.pid)
                return [*own.children(recursive=True), own]
        return []


def run_in(pool: Pool[Worker], job: Job, limits: Limits, orders: Orders) -> Json:
    with pool.lending() as worker:
        return worker.run(job, limits, orders)
