"""The process that runs jobs: one JSON line in, one JSON line out. It can be killed at any moment."""

import os
import platform
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import psutil

import verify
from verify.core import deadline
from verify.core.evidence import Evidence
from verify.core.processes import serve
from verify.core.verdict import Json, Status, Verdict
from verify.errors import InputError, Undecided
from verify.exact import Box
from verify.experiments.catalogue import find_claim
from verify.experiments.claim import Claim, is_vacuous
from verify.experiments.families import parse_shape, shape_text
from verify.experiments.shrink import shrink
from verify.experiments.sweeps.jobs import Job, fingerprint
from verify.formats.domains import resolve_box
from verify.formats.loading import load_network
from verify.networks.network import Network


def main() -> None:
    for name in dir(verify):
        getattr(verify, name)  # imported now, so that the first job's time doesn't include it
    serve(_reply, _environment(), leaving=_kill_children)


def _reply(request: list[Any]) -> Json:
    job, seconds = request
    try:
        return _run(Job(*job), seconds)
    except InputError as error:
        return {"outcome": "bad input", "reason": str(error)}
    except MemoryError:
        return {"outcome": "memory limit", "reason": "memory ran out"}
    except Exception as fault:
        return {"outcome": "crashed", "reason": repr(fault)}


def _kill_children() -> None:
    for child in psutil.Process().children(recursive=True):
        child.kill()


def _run(job: Job, seconds: float) -> Json:
    claim = find_claim(job.check)
    network = _model(job, claim) if job.model else claim.family(parse_shape(job.shape), int(job.seed))
    check = partial(claim.check, **job.options)
    with deadline.limit(seconds):
        verdict = _decided(check, network)
        out_of_time = verdict.unknown and not deadline.remaining()
        witness = shrink(network, verdict, check)[1] if verdict.refuted and not job.model else verdict
    return {
        "shape": shape_text(network.shape),
        "box": _box_text(verdict.box or (None if "tau" in claim.options else network.ranges)),
        "verdict": verdict.status,
        "seconds": round(verdict.seconds, 6),
        "outcome": "time limit" if out_of_time else "finished",
        "vacuous": "yes" if is_vacuous(verdict) else "",
        "method": verdict.method,
        "reason": verdict.reason,
        "evidence": witness.counterexample.file_text()
        if isinstance(witness.counterexample, Evidence)
        else "",
    }


def _model(job: Job, claim: Claim) -> Network:
    """The user's network. Its ranges are the job's domain, unless the claim's τ fixes that."""
    network = load_network(job.model, head=job.head or None)
    if "tau" not in claim.options:
        if not job.box and network.ranges is None:
            raise InputError(
                "the model doesn't state its ranges; say which inputs to cover, with a file of rows "
                "(--box rows.csv) or with ranges (--box=0:1)"
            )
        network = replace(network, ranges=resolve_box(job.box or None, network))
    if fingerprint(Path(job.model), job.box) != job.model_sha256:
        raise InputError("the model's files or the box's have changed since the sweep began; run it again")
    return network


def _decided(check: Callable[[Network], Verdict], network: Network) -> Verdict:
    start = time.perf_counter()
    try:
        return check(network)
    except Undecided as stop:  # in a step before the search, such as extraction
        return Verdict(
            Status.UNKNOWN, "unfinished search", reason=str(stop), seconds=time.perf_counter() - start
        )


def _box_text(box: Box | None) -> str:
    """As `--box` takes it."""
    sides = [":".join(ends) for ends in box.to_json()] if box else []
    return sides[0] if len(set(sides)) == 1 else ",".join(sides)


def _environment() -> Json:
    packages = []
    for name in ("nesy-verify", "z3-solver", "python-sat", "numpy"):
        with suppress(PackageNotFoundError):  # on `sys.path` without being installed
            packages.append(f"{name} {version(name)}")
    memory = psutil.virtual_memory().total / 2**30
    return {
        "versions": ", ".join([*packages, f"Python {platform.python_version()}"]),
        "hardware": f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, {memory:.0f} GiB",
    }


if __name__ == "__main__":
    main()
