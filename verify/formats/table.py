"""CSV as text cells: written safely, and read in the dialects that people save."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from verify.errors import InputError

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[-+−]?(?:(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?|\d+/\d+)", re.ASCII)
_QUOTED = re.compile(r'"[^"]*"')
_SAMPLED_LINES = 20


class Line(NamedTuple):
    line: int
    cells: list[str]


def is_number(cell: str) -> bool:
    """With a decimal point or a decimal comma."""
    return bool(_NUMBER.fullmatch(cell.strip()))


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe, which `unescaped` removes."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_escaped, row) for row in rows)
    return text.getvalue()


def _escaped(cell: object) -> object:
    is_risky = isinstance(cell, str) and cell.lstrip("'").startswith(_FORMULA_STARTS) and not is_number(cell)
    return f"'{cell}" if is_risky else cell


def unescaped(cell: str) -> str:
    return cell.removeprefix("'") if cell.lstrip("'").startswith(_FORMULA_STARTS) else cell


def find_delimiter(text: str) -> str:
    """The one that most of the last lines have, since the lines above the rows may hold anything."""
    last = text.rstrip().rsplit("\n", _SAMPLED_LINES)[-_SAMPLED_LINES:]
    lines = [_QUOTED.sub("_", line).strip(" ") for line in last if line.strip() and not line.startswith("#")]
    lines = [line for line in lines if re.search(r"\d", line)] or lines
    for delimiter in "\t;|, ":
        if 2 * sum(delimiter in line for line in lines) > len(lines) or delimiter in "".join(lines[-1:]):
            return delimiter
    return ","


def records(text: str, delimiter: str) -> Iterator[Line]:
    """The records that are not blank."""
    for lines, rows in blocks(text, delimiter, 1):
        yield from filled(lines, rows)


def filled(lines: Iterable[int], rows: Iterable[list[str]]) -> Iterator[Line]:
    return (Line(line, cells) for line, cells in zip(lines, rows) if any(map(str.strip, cells)))


def blocks(
    text: str, delimiter: str, size: int, after: int = 0
) -> Iterator[tuple[list[int], list[list[str]]]]:
    """The records below the line `after`, so many at a time: the lines on which they end, and their cells."""
    texts = (line.strip(" ") + "\n" for line in text.split("\n")[after:])
    reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    try:
        while True:
            lines, rows = [], []
            for cells in islice(reader, size):
                lines.append(after + reader.line_num)
                rows.append(cells)
            if not rows:
                return
            yield lines, rows
    except csv.Error as error:
        raise InputError(f"line {after + reader.line_num}: not valid CSV: {error}") from None
