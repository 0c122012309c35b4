"""Run one check over many networks."""

import math
import os
from contextlib import closing
from pathlib import Path

from verify.core import deadline, files
from verify.core.command import BOX, HEAD, command, option
from verify.errors import InputError
from verify.experiments.catalogue import find_claim
from verify.experiments.sweeps import executors
from verify.experiments.sweeps.jobs import Job, Values, grid_shapes, model_jobs, random_jobs, with_options
from verify.experiments.sweeps.store import Store, open_store
from verify.experiments.sweeps.summary import Sweep
from verify.experiments.sweeps.supervisor import Limits


@command(
    "run a check over sizes and seeds, or over a folder of models",
    (
        option("check", "CHECK", "equivalence, consistency, soundness, robustness, ..."),
        option("-o --output", "FOLDER", "running again resumes", required=True),
        option("--shapes", "4-8-2,...", "the inputs, then each layer's width"),
        option("--inputs", "N,...", "or every combination of input counts (default: 4),"),
        option("--widths", "N,...", "hidden widths (default: 8),"),
        option("--depths", "N,...", "numbers of hidden layers (default: 1)"),
        option("--outputs", "N,...", "and output counts (default: 2)"),
        option("--seeds", "N", "networks per shape (default: 5)", type=int),
        option("--first-seed", "N", "default: 0", type=int),
        option("--models", "FOLDER", "your own networks, instead of random ones"),
        BOX,
        HEAD,
        *(
            option(f"--{name}", f"{name[0].upper()},...", "of the check; each combination is run")
            for name in ("tau", "logic", "system", "engine")
        ),
        option("--timeout", "SECONDS", "per job (default: 60)", dest="time_limit", type=float),
        option("--memory", "MB", "per job (default: 4000)", dest="memory_limit", type=float),
        option("--workers", "N", "default: all cores", type=int),
        option("--scheduler", "ADDRESS", "run on this Dask cluster"),
    ),
    group="evidence",
    example="equivalence --shapes 4-8-2,4-16-2 --seeds 5 -o results",
)
def sweep(
    check: str,
    output: files.FileName,
    *,
    shapes: Values = None,
    inputs: Values = None,
    widths: Values = None,
    depths: Values = None,
    outputs: Values = None,
    seeds: int = 5,
    first_seed: int = 0,
    models: files.FileName | None = None,
    box: files.FileName = "",
    head: str = "",
    tau: Values = None,
    logic: Values = None,
    system: Values = None,
    engine: Values = None,
    time_limit: float = 60,
    memory_limit: float = 4000,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Sweep:
    """Run `check` on random networks, or on the folder `models`, and keep the results in the folder `output`.

    Every combination of the values is one job, limited to `time_limit` seconds and `memory_limit` megabytes.
    Models are covered on `box`, given as for `--box`, or else on their own ranges.
    Jobs that `output` has already recorded are not run again.
    """
    claim = find_claim(check)
    sizes = grid_shapes(shapes, inputs, widths, depths, outputs)
    if bool(sizes) == (models is not None):
        raise InputError("give either sizes (--shapes 4-8-2,4-16-2 or --widths 8,16) or --models FOLDER")
    if models is None and (box or head):
        raise InputError("--box and --head go with --models")
    if not isinstance(box or "", str | os.PathLike):
        raise InputError('a sweep takes its box as text, such as "0:1" or "0:1,2:5", or as a file of rows')
    if box and "tau" in claim.options:
        raise InputError(f"the check {check} takes no --box: it covers the inputs that scale into [0, 1]")
    if not (0 < time_limit < math.inf and 0 < memory_limit < math.inf) or (
        workers is not None and workers < 1
    ):
        raise InputError("the limits and the number of workers must be positive and finite")
    if models is None:
        networks = random_jobs(check, sizes, range(first_seed, first_seed + seeds))
    else:
        networks = model_jobs(check, models, os.fspath(box or ""), head)
    jobs = with_options(networks, claim, {"tau": tau, "logic": logic, "system": system, "engine": engine})
    with open_store(Path(output)) as store:
        resumed = _run(
            jobs, store, Limits(time_limit, memory_limit), workers or os.cpu_count() or 1, scheduler
        )
        result = Sweep(store.folder, [store.records[job.identity] for job in jobs], resumed)
        _report(result)
    return result


def _run(jobs: list[Job], store: Store, limits: Limits, workers: int, scheduler: str | None) -> int:
    """Run the jobs that are still open, and return how many were not."""
    settled = {identity for identity, record in store.records.items() if record.settles(limits)}
    pending = [job for job in jobs if job.identity not in settled]
    resumed = len(jobs) - len(pending)
    if scheduler and pending:
        results = executors.run_on_cluster(pending, limits, scheduler)
    else:
        results = executors.run_locally(pending, limits, workers)
    with closing(results):
        for done, (job, result) in enumerate(results, start=resumed + 1):
            store.add(job, result, limits)
            deadline.report(f"{done:,} of {len(jobs):,} jobs done", done / len(jobs))
    return resumed


def _report(result: Sweep) -> None:
    from verify.experiments.sweeps.plots import draw_plots

    table = "\n".join(result.table()) + "\n"
    files.write(result.folder / "summary.txt", table.encode(errors="backslashreplace"))
    draw_plots(result.records, result.folder)
