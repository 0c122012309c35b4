"""A sweep's folder: `results.csv`, which only ever grows by whole lines, and the counterexamples."""

import csv
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from verify.core import files
from verify.core.verdict import Json, Status
from verify.errors import InputError, located
from verify.exact import parse_number
from verify.experiments.sweeps.jobs import Job
from verify.experiments.sweeps.supervisor import Limits
from verify.formats.table import csv_text


class Record(NamedTuple):
    """A line of `results.csv`: the job's columns, then these."""

    job: Job
    verdict: Status
    seconds: float
    outcome: str
    """finished, time limit, memory limit, crashed or bad input"""
    vacuous: str = ""
    method: str = ""
    reason: str = ""
    counterexample: str = ""
    time_limit: float = 0
    memory_limit: float = 0
    versions: str = ""
    hardware: str = ""

    def settles(self, limits: Limits) -> bool:
        """An unknown is worth another try under a more generous limit. Bad input may have been mended."""
        as_generous = self.time_limit >= limits.seconds and self.memory_limit >= limits.megabytes
        return self.verdict is not Status.UNKNOWN or (as_generous and self.outcome != "bad input")


COLUMNS = [*Job._fields, *Record._fields[1:]]
_NUMBERS = ("seconds", "time_limit", "memory_limit")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / "results.csv"
        self.records: dict[Job, Record] = {}
        """The latest record of each job, by its identity."""
        if self._path.exists():
            self._resume()
        else:
            files.write(self._path, csv_text([COLUMNS]))

    def add(self, job: Job, result: Json, limits: Limits) -> None:
        """The counterexample is written first, so that no line names a missing file."""
        if evidence := result.pop("evidence", ""):
            result["counterexample"] = name = _counterexample_name(job)
            (self.folder / name).parent.mkdir(exist_ok=True)
            files.write(self.folder / name, evidence)
        job = job._replace(shape=result.pop("shape", job.shape), box=result.pop("box", job.box))
        result |= {"verdict": Status(result["verdict"]), "reason": " ".join(result.get("reason", "").split())}
        record = Record(job, **result, time_limit=limits.seconds, memory_limit=limits.megabytes)
        with self._path.open("ab") as file:
            file.write(csv_text([[*job, *record[1:]]]).encode(errors="backslashreplace"))
        self.records[job.identity] = record

    def _resume(self) -> None:
        text = files.read_text(self._path)
        lines = csv.reader(io.StringIO(text[: text.rfind("\n") + 1]))
        usual = csv.field_size_limit(len(text))  # a box of many inputs is a long cell
        try:
            if next(lines, None) != COLUMNS:
                raise InputError(f"{self._path}: not as a sweep writes it; move it, or choose another folder")
            for cells in filter(None, lines):
                with located(f"{self._path}: line {lines.line_num}"):
                    record = _parse_record(cells)
                self.records[record.job.identity] = record
        finally:
            csv.field_size_limit(usual)
        if not text.endswith("\n"):  # a kill cut the last line short
            os.truncate(self._path, files.read_bytes(self._path).rfind(b"\n") + 1)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """The lock goes with the process that holds it, so a killed sweep leaves none behind."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"{folder}: another sweep is running in this folder") from None
    except OSError as error:
        raise InputError(f"{folder}: can't write there: {error.strerror}") from None
    with lock:
        yield Store(folder)


def _parse_record(cells: list[str]) -> Record:
    row: Json = dict(zip(COLUMNS, cells))
    if len(cells) != len(COLUMNS) or row["verdict"] not in list(Status):
        raise InputError("not a result as a sweep writes it")
    # A cell that could be taken for a formula was written with a leading apostrophe.
    job = Job(*(row.pop(field).removeprefix("'") for field in Job._fields))
    row |= {column: float(parse_number(row[column])) for column in _NUMBERS}
    return Record(job, Status(row.pop("verdict")), **row)


def _counterexample_name(job: Job) -> str:
    subject = Path(job.model).stem if job.model else f"{job.shape}-seed{job.seed}"
    readable = re.sub(r"[^\w.]+", "-", f"{job.check}-{subject}")[:100]
    return f"counterexamples/{readable}-{zlib.crc32(repr(tuple(job.identity)).encode()):08x}.json"
