"""Which jobs a sweep consists of."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import NamedTuple

from verify.core import files
from verify.errors import InputError, located, unknown_name
from verify.exact import HALF, as_typed, number_text
from verify.experiments.claim import Claim
from verify.experiments.families import Shape, parse_shape, shape_text
from verify.formats.models import read_model

Values = str | int | float | Sequence[object] | None
"""One value, a sequence, or text with commas."""

MODEL_SUFFIXES = (".onnx", ".json", ".nnet")
MAX_JOBS = 1_000_000


class Job(NamedTuple):
    """One check of one network, as the text of its first columns in `results.csv`. Unused ones are empty."""

    check: str
    shape: str = ""
    seed: str = ""
    model: str = ""
    model_sha256: str = ""
    """The `fingerprint` of the model and the box."""
    tau: str = ""
    logic: str = ""
    system: str = ""
    engine: str = ""
    box: str = ""
    """As given, until the result says which box was covered."""
    head: str = ""

    @property
    def options(self) -> dict[str, str]:
        given = {name: getattr(self, name) for name in ("tau", "logic", "system", "engine")}
        return {name: value for name, value in given.items() if value}

    @property
    def identity(self) -> "Job":
        """What a recorded job is recognised by: a model by its name and fingerprint, wherever it lies."""
        return self._replace(model=Path(self.model).name, shape="" if self.model else self.shape, box="")

    @property
    def series(self) -> str:
        """What sets apart the lines of a plot."""
        named = [f"τ={self.tau}"] if self.tau else []
        return " ".join(filter(None, [self.check, *named, self.logic, self.system, self.engine]))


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


def random_jobs(check: str, shapes: list[Shape], seeds: range) -> list[Job]:
    """Seeds vary slowest, so that an interrupted sweep has seen every shape."""
    if not 0 < len(seeds) <= MAX_JOBS or seeds.start < 0:
        raise InputError(f"give from 1 to {MAX_JOBS:,} seeds, starting at 0 or above")
    _check_count(len(shapes) * len(seeds))
    return [Job(check, shape_text(shape), str(seed)) for seed in seeds for shape in shapes]


def model_jobs(check: str, folder: files.FileName, box: str, head: str) -> list[Job]:
    if not Path(folder).is_dir():
        raise InputError(f"{folder}: not a folder")
    paths = sorted(path for path in Path(folder).resolve().iterdir() if path.suffix.lower() in MODEL_SUFFIXES)
    if not paths:
        raise InputError(f"{folder}: holds no file ending in {', '.join(MODEL_SUFFIXES)}")
    if _is_file(box):
        box = str(Path(box).absolute())  # a cluster's workers are in another folder
    return [
        Job(check, model=str(path), model_sha256=fingerprint(path, box), box=box, head=head) for path in paths
    ]


def fingerprint(model: Path, box: str) -> str:
    """A checksum of all that a job reads: the model, its side files, and the box or the box's file."""
    # A model that can't be read is for its job to report, and must not stop the others.
    with files.listing_reads() as paths, suppress(Exception):
        (read_model if model.suffix.lower() == ".onnx" else files.read_bytes)(model)
    digest = hashlib.sha256(_digest(files.read_bytes(box) if _is_file(box) else os.fsencode(box)))
    for path in dict.fromkeys(paths):
        digest.update(_digest(files.read_bytes(path)))
    return digest.hexdigest()[:16]


def with_options(jobs: list[Job], claim: Claim, axes: Mapping[str, Values]) -> list[Job]:
    """Each job under every combination of the options' values."""
    choices = {option: [value] for option, value in claim.defaults.items()}
    for option, given in axes.items():
        if values := listed(given):
            with located(f"--{option}"):
                choices[option] = list(dict.fromkeys(_checked(claim, option, value) for value in values))
    combinations = [dict(zip(choices, values)) for values in product(*choices.values())]
    _check_count(len(jobs) * len(combinations))
    return [job._replace(**combination) for job in jobs for combination in combinations]


def _checked(claim: Claim, option: str, value: str) -> str:
    if option not in claim.options:
        raise InputError(f"the check {claim.name} has no such option")
    if option == "tau":
        if not 0 <= (tau := as_typed(value)) < HALF:
            raise InputError(f"{value} is outside [0, 0.5)")
        return number_text(tau)
    if value not in claim.options[option]:
        raise unknown_name(option, value, claim.options[option])
    return value


def _check_count(count: int) -> None:
    if count > MAX_JOBS:
        raise InputError(f"{count:,} jobs are past the limit of {MAX_JOBS:,}")


def _is_file(box: str) -> bool:
    with suppress(OSError):  # many ranges are too long for a name
        return Path(box).is_file()
    return False


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
