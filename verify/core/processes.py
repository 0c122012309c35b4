"""The one pool of worker processes, for Z3 and for sweeps. Each request and each reply is a line of JSON."""

import atexit
import json
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Lock, Thread
from typing import Any, Generic, TypeVar

_START = "import runpy, sys; sys.path[:] = sys.argv[2:]; runpy.run_path(sys.argv[1], run_name='__main__')"


def _python_command(script: Path) -> list[str]:
    """The new process imports what this one would, however `sys.path` came to be as it is.

    But the current folder comes last, so that a stray `z3.py` among the user's files is not run.
    """
    home, here = Path(__file__).parents[2], Path.cwd()
    folders = [*(here / entry for entry in sys.path if isinstance(entry, str)), home]
    folders.sort(key=lambda folder: folder == here != home)
    return [sys.executable, "-P", "-c", _START, str(script), *map(str, folders)]


class Process:
    """One of the package's files, run by a Python of its own. The options are `Popen`'s."""

    def __init__(self, script: Path, **options: Any) -> None:
        pipe = subprocess.PIPE
        self.popen = subprocess.Popen(
            _python_command(script), stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, **options
        )

    @property
    def alive(self) -> bool:
        return self.popen.poll() is None

    def send(self, request: object) -> None:
        assert self.popen.stdin
        with suppress(OSError):  # a broken pipe, or EINVAL on Windows; `receive` notices the loss
            self.popen.stdin.write(json.dumps(request).encode() + b"\n")
            self.popen.stdin.flush()

    def receive(self) -> Any:
        """None if the process has ended."""
        assert self.popen.stdout
        with suppress(ValueError):  # half a line, or a pipe that `stop` has closed
            return json.loads(self.popen.stdout.readline())
        return None

    def kill(self) -> None:
        self.popen.kill()

    def stop(self) -> None:
        self.kill()
        with suppress(OSError), self.popen:
            pass


W = TypeVar("W", bound=Process)


class Pool(Generic[W]):
    """Processes are kept from job to job, since starting one takes longer than most jobs."""

    def __init__(self, start: Callable[[], W]) -> None:
        self._start, self._lock, self._owner = start, Lock(), os.getpid()
        self._idle: list[W] = []
        self._busy: set[W] = set()
        self._is_closed = False
        atexit.register(self.close)

    @contextmanager
    def lending(self) -> Iterator[W]:
        """An idle process or a new one. If the block fails, the process is stopped."""
        with self._lock:
            self._forget_parents()
            self._idle = [each for each in self._idle if each.alive]
            process = self._idle.pop() if self._idle else self._start()
            self._busy.add(process)
            if self._is_closed:
                process.kill()
        try:
            yield process
        except BaseException:
            process.stop()
            raise
        finally:
            with self._lock:
                self._busy.discard(process)
                self._idle.append(process)

    def close(self) -> None:
        with self._lock:
            self._forget_parents()
            self._is_closed = True
            for process in (*self._idle, *self._busy):
                process.stop()

    def _forget_parents(self) -> None:
        """A forked child must not talk to its parent's processes."""
        if self._owner != os.getpid():
            self._owner, self._idle, self._busy = os.getpid(), [], set()


def serve(
    answer: Callable[[Any], object], *greetings: object, leaving: Callable[[], None] = lambda: None
) -> None:
    """In the worker, answer each request. Input ends when the parent does, and then a busy one goes too."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # whatever a solver prints must not pass for a reply
    requests: SimpleQueue[bytes] = SimpleQueue()

    def listen() -> None:
        for line in sys.stdin.buffer:
            requests.put(line)
        leaving()
        os._exit(0)

    Thread(target=listen, daemon=True).start()
    for greeting in greetings:
        print(json.dumps(greeting), file=replies)
    while True:
        print(json.dumps(answer(json.loads(requests.get()))), file=replies)
