"""Run one check over many networks."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from verify.core import deadline, files
from verify.core.command import BOX, HEAD, Argument, command, option
from verify.errors import InputError, unknown_name
from verify.experiments.catalogue import find_claim
from verify.experiments.claim import Claim
from verify.experiments.families import FAMILIES, Family, find_family
from verify.experiments.measures import MEASURES
from verify.experiments.shrink import FORMATS
from verify.experiments.sweeps import executors
from verify.experiments.sweeps.jobs import (
    COMMON_OPTIONS,
    SIZES,
    Job,
    Values,
    grid_shapes,
    joined,
    listed,
    model_jobs,
    random_jobs,
    settings_of,
    with_options,
)
from verify.experiments.sweeps.own import Own, is_in_file, own
from verify.experiments.sweeps.store import Store, open_store
from verify.experiments.sweeps.summary import Sweep
from verify.experiments.sweeps.supervisor import Limits, Orders


@command(
    "run a check over sizes and seeds, or over a folder of models",
    (
        option("check", "CHECK", "equivalence, soundness, robustness, ..., or your own FILE.py:NAME"),
        option("-o --output", "FOLDER", "running again resumes", required=True),
        option("--shapes", "4-8-2,...", "the inputs, then each layer's width"),
        option("--inputs", "N,...", "or every combination of input counts (default: 4),"),
        option("--widths", "N,...", "hidden widths (default: 8),"),
        option("--depths", "N,...", "numbers of hidden layers (default: 1)"),
        option("--outputs", "N,...", "and output counts (default: 2)"),
        option("--seeds", "N", "networks per shape (default: 5)", type=int),
        option("--first-seed", "N", "default: 0", type=int),
        option("--family", "F,...", f"{', '.join(FAMILIES)} or FILE.py:NAME; default: the check's"),
        option("--models", "FOLDER", "your own networks, instead of random ones"),
        BOX,
        option("--data", "ROWS.csv", "the models' feature names and typed domain, from a table"),
        option("--domain", "FILE.json", "the same, from a file"),
        option("--ignore", "A,B", "the columns of a CSV file that are not features"),
        HEAD,
        *(
            option(f"--{name}", f"{name[0].upper()},...", "of the check; each combination is run")
            for name in COMMON_OPTIONS
        ),
        option(
            "--set",
            "NAME=V,...",
            "any other option of the check; may be repeated",
            dest="options",
            action="append",
        ),
        option("--plot", "X,COLUMNS,ROWS", "verdicts.png by up to three values, such as width,depth,tau"),
        Argument("--networks", choices=FORMATS, help="how shrunk networks are saved; default: json"),
        option("--timeout", "SECONDS", "per job (default: 60)", dest="time_limit", type=float),
        option("--memory", "MB", "per job (default: 4000)", dest="memory_limit", type=float),
        option("--workers", "N", "default: all cores", type=int),
        option("--scheduler", "ADDRESS", "run on this Dask cluster"),
    ),
    group="evidence",
    example="equivalence --shapes 4-8-2,4-16-2 --seeds 5 -o results",
)
def sweep(
    check: str | Claim,
    output: files.FileName,
    *,
    shapes: Values = None,
    inputs: Values = None,
    widths: Values = None,
    depths: Values = None,
    outputs: Values = None,
    seeds: int = 5,
    first_seed: int = 0,
    family: str | Family | Sequence[str | Family] | None = None,
    models: files.FileName | None = None,
    box: files.FileName = "",
    data: files.FileName = "",
    domain: files.FileName = "",
    ignore: Values = None,
    head: str = "",
    tau: Values = None,
    logic: Values = None,
    system: Values = None,
    engine: Values = None,
    options: Mapping[str, Values] | Sequence[str] | None = None,
    plot: Values = None,
    networks: str = "json",
    time_limit: float = 60,
    memory_limit: float = 4000,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Sweep:
    """Run `check` on random networks, or on the folder `models`, and keep the results in the folder `output`.

    `check` is a name, a `Claim` or "FILE.py:NAME", and a `family` a name, a function or "FILE.py:NAME".
    Every combination of the values is one job, limited to `time_limit` seconds and `memory_limit` megabytes.
    `options` has the values of the check's other options, as {"margin": [0.1, 0.2]}.
    Models are covered on `box`, `data` or `domain`, or else on their own ranges.
    Jobs that `output` has already recorded are not run again.
    """
    sizes = grid_shapes(shapes, inputs, widths, depths, outputs)
    if not (0 < time_limit < math.inf and 0 < memory_limit < math.inf) or (
        workers is not None and workers < 1
    ):
        raise InputError("the limits and the number of workers must be positive and finite")
    if networks not in FORMATS:
        raise unknown_name("format of networks", networks, FORMATS)
    if not all(isinstance(each or "", str | os.PathLike) for each in (box, data, domain)):
        raise InputError(
            'a sweep takes its box as text, such as "0:1" or "0:1,2:5", and rows or a domain as a file'
        )
    with ExitStack() as importing:
        found = _claim(check, importing)
        claim: Claim = found.value
        if bool(sizes) == (models is not None):
            raise InputError("give either sizes (--shapes 4-8-2,4-16-2 or --widths 8,16) or --models FOLDER")
        if (box or domain) and claim.is_about_a_base:
            raise InputError(
                f"the check {claim.name} takes no --box or --domain: "
                "it covers the inputs that scale into [0, 1]"
            )
        if models is None and (box or head or data or domain or ignore):
            raise InputError("--box, --data, --domain, --ignore and --head go with --models")
        if box and domain:
            raise InputError("give either --box or --domain")
        if models is not None and family:
            raise InputError("--family makes random networks, and doesn't go with --models")
        families = _families(family, importing)
        if models is None:
            kinds = [
                Job(claim.name, family=each.name, code_sha256=joined(found.digest, each.digest))
                for each in families
            ]
            subjects = random_jobs(kinds, sizes, range(first_seed, first_seed + seeds))
        else:
            tables = {
                "data": os.fspath(data or ""),
                "domain": os.fspath(domain or ""),
                "ignore": ",".join(listed(ignore)),
            }
            subjects = model_jobs(
                claim.name, models, os.fspath(box or ""), head, code_sha256=found.digest, **tables
            )
        axes = settings_of(options, claim)
        for name, values in zip(COMMON_OPTIONS, (tau, logic, system, engine)):
            axes[name] = [*axes.get(name, ()), *listed(values)]
        jobs = with_options(subjects, claim, {name: values for name, values in axes.items() if values})
        plotted = _plotted(listed(plot), jobs[0], claim)
        orders = Orders(found.packed, {each.name: each.packed for each in families}, networks)
        with open_store(Path(output)) as store:
            limits = Limits(time_limit, memory_limit)
            resumed = _run(jobs, store, limits, orders, workers or os.cpu_count() or 1, scheduler)
            result = Sweep(store.folder, [store.records[job.identity] for job in jobs], resumed)
            _report(result, plotted)
    return result


def _claim(check: str | Claim, importing: ExitStack) -> Own:
    if isinstance(check, str) and not is_in_file(check):
        return Own(find_claim(check), check)
    found = own(check, importing)
    if not isinstance(found.value, Claim):
        raise InputError(f"{found.name} is no Claim; write verify.testing.Claim(name, check, family)")
    return found


def _families(given: str | Family | Sequence[str | Family] | None, importing: ExitStack) -> list[Own]:
    """Without any, the one nameless family is the claim's own."""
    sources = listed(given) if isinstance(given, str) else [given] if callable(given) else given or ()
    families = [
        Own(find_family(each), each)
        if isinstance(each, str) and not is_in_file(each)
        else own(each, importing)
        for each in dict.fromkeys(sources)
    ]
    if not all(callable(each.value) for each in families):
        raise InputError("a family is a function of a shape and a seed")
    if len({each.name for each in families}) < len(families):
        raise InputError("two families have one name")
    return families or [Own(None, "")]


def _plotted(names: list[str], job: Job, claim: Claim) -> list[str]:
    """Also `widths` for `width`, as the options have it. A claim's own columns are only known afterwards."""
    known = [*SIZES, *job.axes, *MEASURES]
    names = [name.removesuffix("s") if name.removesuffix("s") in known else name for name in names]
    if len(names) > 3:
        raise InputError("--plot takes at most three values: the x-axis, the columns and the rows")
    if not claim.columns and (unknown := [name for name in names if name not in known]):
        raise unknown_name("value to plot", unknown[0], known)
    return names


def _run(
    jobs: list[Job], store: Store, limits: Limits, orders: Orders, workers: int, scheduler: str | None
) -> int:
    """Run the jobs that are still open, and return how many were not."""
    settled = {identity for identity, record in store.records.items() if record.settles(limits)}
    pending = [job for job in jobs if job.identity not in settled]
    resumed = len(jobs) - len(pending)
    if scheduler and pending:
        results = executors.run_on_cluster(pending, limits, orders, scheduler)
    else:
        results = executors.run_locally(pending, limits, orders, workers)
    with closing(results):
        for done, (job, result) in enumerate(results, start=resumed + 1):
            store.add(job, result, limits)
            deadline.report(f"{done:,} of {len(jobs):,} jobs done", done / len(jobs))
    return resumed


def _report(result: Sweep, plotted: list[str]) -> None:
    from verify.experiments.sweeps.plots import draw_plots
    from verify.experiments.sweeps.shares import draw_shares

    table = "\n".join(result.table()) + "\n"
    files.write(result.folder / "summary.txt", table.encode(errors="backslashreplace"))
    draw_plots(result.records, result.folder)
    draw_shares(result.records, plotted, result.folder / "verdicts.png")
