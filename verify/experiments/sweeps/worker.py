"""The process that runs jobs: one JSON line in, one JSON line out. It can be killed at any moment."""

import base64
import os
import platform
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib.metadata import PackageNotFoundError, version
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
from verify.experiments.families import find_family, parse_shape, shape_text
from verify.experiments.measures import MEASURES, measures
from verify.experiments.shrink import network_file, shrink
from verify.experiments.sweeps.jobs import Job, fingerprint
from verify.experiments.sweeps.own import unpacked
from verify.experiments.sweeps.store import COLUMNS
from verify.experiments.sweeps.supervisor import GRACE_SECONDS, Orders
from verify.formats.domains import resolve_domain
from verify.formats.loading import Reading, load_network, named_rows
from verify.networks.network import Network


def main() -> None:
    for name in dir(verify):
        getattr(verify, name)  # imported now, so that the first job's time doesn't include it
    serve(_reply, _environment(), leaving=_kill_children)


def _reply(request: list[Any]) -> Json:
    job, seconds, orders = request
    try:
        return _run(Job(*job), seconds, Orders(*orders))
    except InputError as error:
        return {"outcome": "bad input", "reason": str(error)}
    except Undecided as stop:  # while the network was made or measured
        return {"outcome": "time limit", "reason": str(stop)}
    except MemoryError:
        return {"outcome": "memory limit", "reason": "memory ran out"}
    except Exception as fault:
        frame = traceback.extract_tb(fault.__traceback__)[-1]
        return {"outcome": "crashed", "reason": f"{fault!r} at {frame.filename}, line {frame.lineno}"}


def _kill_children() -> None:
    for child in psutil.Process().children(recursive=True):
        child.kill()


def _run(job: Job, seconds: float, orders: Orders) -> Json:
    claim: Claim = unpacked(orders.claim) if orders.claim else find_claim(job.check)
    options = {option: claim.value(option, text) for option, text in job.options.items()}
    check, end = partial(claim.decide, **options), time.monotonic() + seconds
    with deadline.limit(seconds):
        network = _model(job, claim) if job.model else _drawn(job, claim, orders)
        verdict = _decided(check, network)
        out_of_time = verdict.unknown and not deadline.remaining()
    with deadline.limit(max(end - time.monotonic(), 0) + GRACE_SECONDS / 4):
        rows = named_rows(network, _reading(job)) if claim.is_about_a_base else None
        columns = measures(network, verdict, options, rows) | _own_cells(claim, network, verdict, options)
        is_shrunk = verdict.refuted and not job.model
        small, witness = shrink(network, verdict, check) if is_shrunk else (network, verdict)
    reply = {
        "box": _box_text(verdict.box or (None if claim.is_about_a_base else network.ranges)),
        "verdict": verdict.status,
        "seconds": round(verdict.seconds, 6),
        "outcome": "time limit" if out_of_time else "finished",
        "vacuous": "yes" if is_vacuous(verdict) else "",
        "method": verdict.method,
        "reason": verdict.reason,
        "columns": columns,
    }
    if job.model:
        reply["shape"] = shape_text(network.shape)
    if isinstance(witness.counterexample, Evidence):
        reply["evidence"] = witness.counterexample.file_text()
    if is_shrunk:
        ending, content = network_file(small, orders.network_format)
        reply["shrunk"] = ending, base64.b64encode(content).decode()
    return reply


def _own_cells(claim: Claim, network: Network, verdict: Verdict, options: Json) -> dict[str, str]:
    cells = {str(name).strip(): cell for name, cell in claim.cells(network, verdict, options).items()}
    if taken := [name for name in cells if not name or (name in COLUMNS and name not in MEASURES)]:
        raise InputError(f"the claim's column {taken[0]!r} needs another name")
    return {name: "" if cell is None else str(cell) for name, cell in cells.items()}


def _drawn(job: Job, claim: Claim, orders: Orders) -> Network:
    packed = orders.families.get(job.family)
    family = unpacked(packed) if packed else find_family(job.family or claim.family)
    return load_network(family(parse_shape(job.shape), int(job.seed)))


def _reading(job: Job) -> Reading:
    return Reading(
        head=job.head or None, data=job.data or None, domain=job.domain or None, ignore=job.ignore or None
    )


def _model(job: Job, claim: Claim) -> Network:
    """The user's network. Its ranges are the job's domain, unless the claim's τ fixes that."""
    network = load_network(job.model, **_reading(job))
    if not claim.is_about_a_base:
        if not (job.box or job.data or job.domain or network.ranges or network.features):
            raise InputError(
                "the model doesn't state its ranges; say which inputs to cover, with your table "
                "(--data rows.csv) or with ranges (--box=0:1)"
            )
        network = replace(network, ranges=resolve_domain(job.box or None, [network], _reading(job)).domain)
    if fingerprint(job) != job.model_sha256:
        raise InputError("the model's files or the domain's have changed since the sweep began; run it again")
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
