"""Run each job in a worker process, and kill that process if it passes a limit."""

import json
import os
import queue
import subprocess
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from verify.core.verdict import Json
from verify.experiments.sweeps.jobs import Job
from verify.solvers.processes import python_command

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


class _Stopped(Exception):
    """The worker gave no reply. The arguments are the outcome and the reason."""


class Worker:
    """A process that is kept from job to job, since starting one takes longer than most jobs."""

    def __init__(self) -> None:
        self._process = psutil.Popen(
            python_command(Path(__file__).with_name("worker.py")),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | _ONE_CORE,
            text=True,
            # Ctrl-C is for the sweep, which must not record its own stop as a crash.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),  # the same on Windows
        )
        self._replies: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._environment: Json = {}
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def run(self, job: Job, limits: Limits) -> Json:
        start = time.perf_counter()
        try:
            self._environment = self._environment or self._reply(Limits(START_SECONDS, float("inf")))
            start = time.perf_counter()
            with suppress(OSError):  # a broken pipe, or EINVAL on Windows
                print(json.dumps([job, limits.seconds]), file=self._process.stdin, flush=True)
            reply = self._reply(limits)
        except _Stopped as stop:
            self.kill()
            reply = dict(zip(("outcome", "reason"), stop.args))
        elapsed = round(time.perf_counter() - start, 6)
        return {"verdict": "unknown", "seconds": elapsed} | reply | self._environment

    def kill(self) -> None:
        for member in self._family():
            with suppress(psutil.NoSuchProcess):
                member.kill()
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()

    def _listen(self) -> None:
        with self._process.stdout as lines:
            for line in lines:
                self._replies.put(line)
        self._replies.put("")

    def _reply(self, limits: Limits) -> Json:
        end = time.monotonic() + limits.seconds + GRACE_SECONDS
        while True:
            with suppress(queue.Empty):
                if (line := self._replies.get(timeout=_POLL_SECONDS)).endswith("\n"):
                    return json.loads(line)
                raise _Stopped("crashed", f"the worker died with status {self._process.wait()}")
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
            return [*self._process.children(recursive=True), self._process]
        return []


class Crew:
    """Workers for any number of threads: each job takes an idle one, or starts another."""

    def __init__(self) -> None:
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._lock = threading.Lock()
        self._dismissed = False

    def run(self, job: Job, limits: Limits) -> Json:
        with self._lock:
            if self._dismissed:
                return {}
            self._idle = [worker for worker in self._idle if worker.alive]
            worker = self._idle.pop() if self._idle else Worker()
            self._busy.add(worker)
        result = worker.run(job, limits)
        with self._lock:
            self._busy.remove(worker)
            self._idle.append(worker)
        return result

    def dismiss(self) -> None:
        with self._lock:
            self._dismissed = True
            for worker in (*self._idle, *self._busy):
                worker.kill()
