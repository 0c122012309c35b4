"""The process that runs jobs: one JSON line in, one JSON line out. It can be killed at any moment."""

import json
import os
import platform
import queue
import sys
import threading
from functools import partial
from importlib.metadata import version

import psutil

import verify
from verify import deadline
from verify.api.loading import load_network
from verify.claims.catalogue import find_claim
from verify.claims.claim import is_vacuous
from verify.claims.families import parse_shape, shape_text
from verify.claims.shrink import shrink
from verify.errors import InputError
from verify.evidence.base import Evidence
from verify.sweeps.jobs import Job
from verify.verdict import Json


def serve() -> None:
    # Replies get a channel of their own, since a solver may print.
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()
    for name in dir(verify):
        getattr(verify, name)  # imported now, so that the first job's time doesn't include it
    print(json.dumps(_environment()), file=replies)
    while True:
        job, seconds = json.loads(requests.get())
        try:
            reply = _run(Job(*job), seconds)
        except InputError as error:
            reply = {"outcome": "bad input", "reason": str(error)}
        except Exception as fault:
            reply = {"outcome": "crashed", "reason": repr(fault)}
        print(json.dumps(reply), file=replies)


def _listen(requests: queue.SimpleQueue[str]) -> None:
    """The input ends when the sweep does, however it died, and then so must this process."""
    for line in sys.stdin:
        requests.put(line)
    for child in psutil.Process().children(recursive=True):
        child.kill()
    os._exit(0)


def _run(job: Job, seconds: float) -> Json:
    claim = find_claim(job.check)
    if job.model:
        network = load_network(job.model, head=job.head or None)
    else:
        network = claim.family(parse_shape(job.shape), int(job.seed))
    check = partial(claim.check, **job.options)
    with deadline.limit(seconds):
        verdict = check(network)
        witness = shrink(network, verdict, check)[1] if verdict.refuted and not job.model else verdict
    return {
        "shape": shape_text(network.shape),
        "verdict": verdict.status,
        "seconds": round(verdict.seconds, 6),
        "outcome": "finished",
        "vacuous": "yes" if is_vacuous(verdict) else "",
        "method": verdict.method,
        "reason": verdict.reason,
        "evidence": witness.counterexample.file_text()
        if isinstance(witness.counterexample, Evidence)
        else "",
    }


def _environment() -> Json:
    packages = [f"{name} {version(name)}" for name in ("nesy-verify", "z3-solver", "python-sat", "numpy")]
    memory = psutil.virtual_memory().total / 2**30
    return {
        "versions": ", ".join([*packages, f"Python {platform.python_version()}"]),
        "hardware": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB",
    }


if __name__ == "__main__":
    serve()
