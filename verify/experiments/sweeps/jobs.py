"""Which jobs a sweep consists of."""

import hashlib
import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from verify.core import files
from verify.errors import InputError, located
from verify.experiments.claim import Claim
from verify.experiments.families import Shape, parse_shape, shape_text
from verify.formats.models import NETWORK_SUFFIXES, read_model

Values = str | int | float | Sequence[object] | None
"""One value, a sequence, or text with commas."""

MAX_JOBS = 1_000_000
COMMON_OPTIONS = ("tau", "logic", "system", "engine")
SIZES = ("inputs", "width", "depth", "outputs")


class Job(NamedTuple):
    """One check of one network, as the text of its first columns in `results.csv`. Unused ones are empty."""

    check: str
    shape: str = ""
    seed: str = ""
    model: str = ""
    model_sha256: str = ""
    """The `fingerprint` of the model and of what gives its domain."""
    tau: str = ""
    logic: str = ""
    system: str = ""
    engine: str = ""
    box: str = ""
    """As given, until the result says which box was covered."""
    head: str = ""
    family: str = ""
    """Empty for the claim's own."""
    settings: str = ""
    """The options that have no field here, as JSON."""
    code_sha256: str = ""
    """A checksum of the user's own claim and family, and of the files that the options name."""
    data: str = ""
    domain: str = ""
    ignore: str = ""

    @property
    def options(self) -> dict[str, str]:
        given = {name: getattr(self, name) for name in COMMON_OPTIONS}
        return {name: value for name, value in given.items() if value} | json.loads(self.settings or "{}")

    @property
    def axes(self) -> dict[str, str]:
        """What a sweep can vary."""
        shape = parse_shape(self.shape) if self.shape else ()
        sizes = (shape[0], max(shape[1:-1], default=0), len(shape) - 2, shape[-1]) if shape else ()
        network = {
            "shape": self.shape,
            "seed": self.seed,
            "family": self.family,
            "model": Path(self.model).name,
        }
        return dict(zip(SIZES, map(str, sizes))) | self.options | network

    @property
    def identity(self) -> "Job":
        """What a recorded job is recognised by: a model by its name and fingerprint, wherever it lies."""
        shape = "" if self.model else self.shape
        return self._replace(model=Path(self.model).name, shape=shape, box="", data="", domain="")

    @property
    def series(self) -> str:
        """What sets apart the lines of a plot."""
        named = [f"τ={self.tau}"] if self.tau else []
        named += [f"{name}={value}" for name, value in self.options.items() if name not in COMMON_OPTIONS]
        return " ".join(filter(None, [self.check, self.family, *named, self.logic, self.system, self.engine]))


def listed(values: Values) -> list[str]:
    if values is None:
        return []
    parts = values.split(",") if isinstance(values, str) else values
    return list(
        dict.fromkeys(str(part).strip() for part in (parts if isinstance(parts, Iterable) else [parts]))
    )


def grid_shapes(
    shapes: Values, inputs: Values, widths: Values, depths: Values, outputs: Values
) -> list[Shape]:
    """The shapes given one by one, then one for each combination of the sizes."""
    given = listed(shapes) if isinstance(shapes, str) or not isinstance(shapes, Sequence) else shapes
    found = [parse_shape(shape) for shape in given]  # type: ignore[arg-type]
    if (inputs, widths, depths, outputs) != (None,) * 4:
        axes = [listed(axis) or [default] for axis, default in zip((inputs, widths, depths, outputs), "4812")]
        for first, width, depth, last in product(*axes):
            if not depth.isdecimal() or len(depth) > 4:
                raise InputError(f"a depth is a number of hidden layers below 10,000, not {depth!r}")
            found.append(parse_shape("-".join([first, *[width] * int(depth), last])))
    return list(dict.fromkeys(found))


def random_jobs(kinds: list[Job], shapes: list[Shape], seeds: range) -> list[Job]:
    """Seeds vary slowest, so that an interrupted sweep has seen every shape."""
    if not 0 < len(seeds) <= MAX_JOBS or seeds.start < 0:
        raise InputError(f"give from 1 to {MAX_JOBS:,} seeds, starting at 0 or above")
    _check_count(len(kinds) * len(shapes) * len(seeds))
    return [
        kind._replace(shape=shape_text(shape), seed=str(seed))
        for seed, shape, kind in product(seeds, shapes, kinds)
    ]


def model_jobs(check: str, folder: files.FileName, box: str, head: str, **more: str) -> list[Job]:
    """`more` are other fields of the jobs."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: not a folder")
    paths = sorted(
        path for path in Path(folder).resolve().iterdir() if files.format_ending(path) in NETWORK_SUFFIXES
    )
    if not paths:
        raise InputError(f"{folder}: holds no file ending in {', '.join(NETWORK_SUFFIXES)}")
    given = {"box": box, "data": more.pop("data", ""), "domain": more.pop("domain", "")}
    for path in filter(None, (given["data"], given["domain"])):
        files.read_bytes(path)
    # A cluster's workers are in another folder.
    more |= {key: str(Path(text).absolute()) if _is_file(text) else text for key, text in given.items()}
    jobs = [Job(check, model=str(path), head=head, **more) for path in paths]
    return [job._replace(model_sha256=fingerprint(job)) for job in jobs]


def fingerprint(job: Job) -> str:
    """A checksum of all that a job reads: the model, its side files, and whatever gives its domain."""
    model = Path(job.model)
    # A model that can't be read is for its job to report, and must not stop the others.
    with files.listing_reads() as paths, suppress(Exception):
        (read_model if files.format_ending(model) == ".onnx" else files.read_bytes)(model)
    digest = hashlib.sha256(_digest(files.read_bytes(job.box) if _is_file(job.box) else os.fsencode(job.box)))
    for path in dict.fromkeys(paths):
        digest.update(_digest(files.read_bytes(path)))
    for role, name in (("data", job.data), ("domain", job.domain)):
        if name:
            digest.update(role.encode() + _digest(files.read_bytes(name)))
    return digest.hexdigest()[:16]


def settings_of(given: Mapping[str, Values] | Sequence[str] | None, claim: Claim) -> dict[str, list[str]]:
    """From a mapping, or from texts such as "margin=0.1,0.2". Free text, such as a rule, keeps its commas."""
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        texts = [given] if isinstance(given, str) else given or ()
        if bare := [text for text in texts if "=" not in text]:
            raise InputError(f"--set takes NAME=VALUE, not {bare[0][:80]!r}")
        pairs = [(text.partition("=")[0].strip(), text.partition("=")[2]) for text in texts]
    found: dict[str, list[str]] = {}
    for name, values in pairs:
        option = name.replace("-", "_")
        declared = claim.declared.get(option, {})
        is_free = option not in (*COMMON_OPTIONS, *claim.options) and not declared.keys() & {
            "choices",
            "type",
        }
        is_whole = is_free or values in [*map(str, claim.options.get(option, ()))]
        found.setdefault(option, []).extend(
            listed([values] if is_whole and isinstance(values, str) else values)
        )
    return found


def with_options(jobs: list[Job], claim: Claim, axes: Mapping[str, list[str]]) -> list[Job]:
    """Each job under every combination of the options' values."""
    choices = {}
    for option, texts in (
        {option: [str(value)] for option, value in claim.defaults.items()} | dict(axes)
    ).items():
        with located(f"--{option}" if option in COMMON_OPTIONS else f"--set {option}"):
            choices[option] = list(dict.fromkeys(str(claim.value(option, text)) for text in texts))
    claim.check_complete(choices)
    _check_count(len(jobs) * math.prod(map(len, choices.values())))
    combinations = [_fields(dict(zip(choices, values))) for values in product(*choices.values())]
    return [
        job._replace(code_sha256=joined(job.code_sha256, digest), **fields)
        for job in jobs
        for fields, digest in combinations
    ]


def joined(*digests: str) -> str:
    """One checksum of several. It is empty if they all are."""
    return _digest(" ".join(digests).encode()).hex()[:16] if any(digests) else ""


def _fields(options: dict[str, str]) -> tuple[dict[str, str], str]:
    """A job's fields for these options, and a checksum of the files that they name."""
    others = {name: value for name, value in options.items() if name not in COMMON_OPTIONS}
    fields = {name: value for name, value in options.items() if name in COMMON_OPTIONS}
    fields["settings"] = json.dumps(others, sort_keys=True) if others else ""
    return fields, joined(
        *(_digest(files.read_bytes(name)).hex() for name in others.values() if _is_file(name))
    )


def _check_count(count: int) -> None:
    if count > MAX_JOBS:
        raise InputError(f"{count:,} jobs are past the limit of {MAX_JOBS:,}")


def _is_file(box: str) -> bool:
    with suppress(OSError):  # many ranges are too long for a name
        return Path(box).is_file()
    return False


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
