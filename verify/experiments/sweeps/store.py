"""A sweep's folder: `results.csv`, which only grows, by whole lines and columns, and the counterexamples."""

import base64
import csv
import io
import os
import re
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from verify.core import files
from verify.core.verdict import Json, Status
from verify.errors import InputError, located
from verify.exact import parse_number
from verify.experiments.measures import MEASURES
from verify.experiments.sweeps.jobs import Job
from verify.experiments.sweeps.supervisor import Limits
from verify.formats.table import csv_text, unescaped


class Record(NamedTuple):
    """A line of `results.csv`."""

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
    network: str = ""
    """The file of the network that the counterexample is about, if it is a random one."""
    columns: Mapping[str, str] = {}
    """The measures, and the claim's own options and columns."""

    def settles(self, limits: Limits) -> bool:
        """An unknown is worth another try under a more generous limit. Bad input may have been mended."""
        as_generous = self.time_limit >= limits.seconds and self.memory_limit >= limits.megabytes
        return self.verdict is not Status.UNKNOWN or (as_generous and self.outcome != "bad input")


_FIRST_COLUMNS = [
    *Job._fields[: Job._fields.index("family")],
    *Record._fields[1 : Record._fields.index("network")],
]
"""Every `results.csv` starts with these. The others are found by name."""
_FIELDS = list(dict.fromkeys([*_FIRST_COLUMNS, *Job._fields, *Record._fields[1:-1]]))
COLUMNS = [*_FIELDS, *MEASURES]
_NUMBERS = ("seconds", "time_limit", "memory_limit")


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self._path = folder, folder / "results.csv"
        self.records: dict[Job, Record] = {}
        """The latest record of each job, by its identity."""
        self._header = COLUMNS
        if self._path.exists():
            self._resume()
        else:
            files.write(self._path, csv_text([COLUMNS]))

    def add(self, job: Job, result: Json, limits: Limits) -> None:
        """The counterexample is written first, so that no line names a missing file."""
        if evidence := result.pop("evidence", ""):
            result["counterexample"] = self._keep(f"counterexamples/{_file_stem(job)}.json", evidence)
        if shrunk := result.pop("shrunk", None):
            result["network"] = self._keep(
                f"networks/{_file_stem(job)}{shrunk[0]}", base64.b64decode(shrunk[1])
            )
        job = job._replace(shape=result.pop("shape", job.shape), box=result.pop("box", job.box))
        settings = {name: value for name, value in job.options.items() if name not in COLUMNS}
        columns = {
            _one_line(name): _one_line(cell) for name, cell in (settings | result.pop("columns", {})).items()
        }
        result |= {"verdict": Status(result["verdict"]), "reason": _one_line(result.get("reason", ""))}
        record = Record(
            job, **result, time_limit=limits.seconds, memory_limit=limits.megabytes, columns=columns
        )
        cells = record._asdict() | job._asdict()
        cells = {name: cells[name] for name in _FIELDS} | columns
        self._widen([name for name in dict.fromkeys([*COLUMNS, *cells]) if name not in self._header])
        with self._path.open("ab") as file:
            file.write(
                csv_text([[cells.get(name, "") for name in self._header]]).encode(errors="backslashreplace")
            )
        self.records[job.identity] = record

    def _keep(self, name: str, content: str | bytes) -> str:
        (self.folder / name).parent.mkdir(exist_ok=True)
        files.write(self.folder / name, content)
        return name

    def _widen(self, names: list[str]) -> None:
        """Earlier lines get empty cells under the new columns."""
        if names:
            with self._lines() as lines:
                rows = [[*map(unescaped, cells), *[""] * len(names)] for cells in lines if cells]
            self._header = [*self._header, *names]
            files.write(self._path, csv_text([self._header, *rows[1:]]))

    @contextmanager
    def _lines(self) -> Iterator[Any]:
        """A reader of the whole lines. The file is the sweep's own, and no input to protect."""
        with located(self._path):
            try:
                text = self._path.read_text("utf-8-sig")
            except (OSError, UnicodeDecodeError) as error:
                raise InputError(f"can't read it: {error}") from None
        usual = csv.field_size_limit(len(text))  # a box of many inputs is a long cell
        try:
            yield csv.reader(io.StringIO(text[: text.rfind("\n") + 1]))
        finally:
            csv.field_size_limit(usual)

    def _resume(self) -> None:
        with self._lines() as lines:
            self._header = header = list(map(unescaped, next(lines, [])))
            if header[: len(_FIRST_COLUMNS)] != _FIRST_COLUMNS or len(set(header)) < len(header):
                raise InputError(f"{self._path}: not as a sweep writes it; move it, or choose another folder")
            for cells in filter(None, lines):
                with located(f"{self._path}: line {lines.line_num}"):
                    record = _parse_record(header, cells)
                self.records[record.job.identity] = record
        if not (content := self._path.read_bytes()).endswith(b"\n"):  # a kill cut the last line short
            os.truncate(self._path, content.rfind(b"\n") + 1)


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


def _parse_record(header: list[str], cells: list[str]) -> Record:
    row: Json = dict.fromkeys(_FIELDS, "") | dict(zip(header, map(unescaped, cells)))
    if len(cells) != len(header) or row["verdict"] not in list(Status):
        raise InputError("not a result as a sweep writes it")
    job = Job(*map(row.pop, Job._fields))
    row |= {column: float(parse_number(row[column])) for column in _NUMBERS} | {
        "verdict": Status(row["verdict"])
    }
    fields = [row.pop(name) for name in Record._fields[1:-1]]
    return Record._make([job, *fields, {name: cell for name, cell in row.items() if cell}])


def _one_line(cell: object) -> str:
    return " ".join(str(cell).split())


def _file_stem(job: Job) -> str:
    subject = Path(job.model).stem if job.model else f"{job.shape}-seed{job.seed}"
    readable = re.sub(r"[^\w.]+", "-", f"{job.check}-{subject}")[:100]
    return f"{readable}-{zlib.crc32(repr(tuple(job.identity)).encode()):08x}"
