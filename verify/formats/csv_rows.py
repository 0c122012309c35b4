"""Rows from CSV text, with or without titles, a header, other columns and decimal commas."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from verify.core import deadline
from verify.core.text import counted
from verify.domains.columns import check_no_summary, choose_columns, is_index, unheaded_columns
from verify.domains.rows import Rows, nearest_or_infinite
from verify.errors import InputError, located
from verify.exact import parse_number
from verify.exact.arrays import Floats
from verify.formats.csv_header import check_first_row, find_header, is_value, names_in, split
from verify.formats.table import Line, find_delimiter, is_number, records

_ROWS_AT_ONCE = 256
_LIKE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def parse_rows(
    text: str, inputs: Sequence[str], *, ignore: Sequence[str] = (), renaming: bool = False
) -> Rows:
    """The rows of a CSV file, for a model whose inputs have these names. `ignore` are no features."""
    delimiter = find_delimiter(text)
    above, sample, rest = split(records(text, delimiter), inputs, ignore)
    sample = list(_of_one_length(sample, sample[0]))
    header = find_header(above, sample, [*inputs, *ignore], _has_row_names(text, sample[0]))
    count = _filled_columns([header or [], *(record.cells for record in sample)])
    if header:
        chosen = choose_columns(header[:count], inputs, ignore, renaming=renaming)
    elif delimiter == "," and (count, len(inputs)) == (2, 1) and "." not in text and not ignore:
        raise InputError(f"line {sample[0].line}: is that a decimal comma? Use a point, or name both columns")
    else:
        chosen = unheaded_columns(count, len(inputs), ignore)
        check_first_row(sample, chosen)
    left_out = sorted(set(range(len(sample[0].cells))) - set(chosen))
    blocks, texts, lines = [], [], []
    table = _of_one_length(chain(sample, rest), sample[0])
    while block := list(islice(table, _ROWS_AT_ONCE)):
        deadline.check()
        for column in left_out:
            _check_left_out(block, column, header[column] if header else None, sample[0])
        joined = [";".join([record.cells[column] for column in chosen]) for record in block]
        floats = _plain_floats(joined, len(chosen))
        if floats is None:
            floats = np.array([[_checked_float(each, column, header) for column in chosen] for each in block])
        blocks.append(floats)
        texts += joined
        lines += [record.line for record in block]
    _check_decimal_marks(texts, lines, delimiter)
    return Rows(
        np.concatenate(blocks),
        lambda index: texts[index].replace(",", ".").split(";"),
        tuple(header[column] for column in chosen) if header else None,
        lines,
    )


def parse_names(text: str, inputs: Sequence[str], *, ignore: Sequence[str] = ()) -> tuple[str, ...]:
    """What a CSV file's header calls the inputs. The header may be all that the file has."""
    names: Sequence[str] | None = None
    if "\n" in text.strip():
        names = parse_rows(text, inputs, ignore=ignore, renaming=True).names
    elif (only := next(records(text, find_delimiter(text)), None)) and not any(map(is_value, only.cells)):
        header = names_in(only, len(inputs))
        chosen = choose_columns(header[: _filled_columns([header])], inputs, ignore, renaming=True)
        names = [header[column] for column in chosen]
    if not names or not all(names):
        raise InputError("it has no header with a name for each input")
    return tuple(names)


def _has_row_names(text: str, first: Line) -> bool:
    """R starts each row with its name in quotes, and has no heading for those."""
    line = text.split("\n", first.line)[first.line - 1].strip()
    return line.startswith(f'"{first.cells[0]}"') and line.count('"') < 2 * len(first.cells)


def _filled_columns(rows: list[list[str]]) -> int:
    """How many there are, without those left by a delimiter at the end of each line."""
    count = max(map(len, rows))
    while count and not any(row[count - 1].strip() for row in rows if row):
        count -= 1
    return count


def _check_left_out(block: list[Line], column: int, heading: str | None, first: Line) -> None:
    is_numbered = heading is not None and is_index(heading) and is_number(first.cells[column])
    for cell, line in {record.cells[column]: record.line for record in block}.items():
        if not cell.isdigit() and not is_number(cell):
            with located(f"line {line}"):
                check_no_summary(cell, heading or "", column == 0)
                if is_numbered and not re.search(r"\d", cell):
                    raise InputError("the row has no number in the index; delete it if it is a summary")


def _of_one_length(table: Iterable[Line], first: Line) -> Iterator[Line]:
    for record in table:
        if len(record.cells) != len(first.cells):
            cells = counted(len(record.cells), "cell")
            raise InputError(f"line {record.line} has {cells}, but line {first.line} has {len(first.cells)}")
        yield record


def _plain_floats(rows: list[str], width: int) -> Floats | None:
    """The quick way, for rows of nothing but finite decimals."""
    if not all(map(str.strip, rows)):
        return None
    try:
        floats = np.loadtxt([row.replace(",", ".") for row in rows], delimiter=";", comments=None, ndmin=2)
    except ValueError:
        return None
    return floats if floats.shape == (len(rows), width) and np.isfinite(floats).all() else None


def _checked_float(record: Line, column: int, header: list[str] | None) -> float:
    cell = record.cells[column].strip()
    with located(f"line {record.line}, column {column + 1}" + (f" ({header[column]})" if header else "")):
        if not cell:
            raise InputError("the cell is empty")
        value = nearest_or_infinite(parse_number(cell.replace(",", ".") if is_number(cell) else cell))
        if math.isinf(value):
            raise InputError(f"{cell[:40]!r} is beyond the range of floats")
    return value


def _check_decimal_marks(texts: list[str], lines: Sequence[int], delimiter: str) -> None:
    """Semicolons go with decimal commas, and all else with points. The other mark may be for thousands."""
    comma, point = (next((line for line, row in zip(lines, texts) if mark in row), 0) for mark in ",.")
    advice = "write decimals with one kind of mark, and no thousands separators"
    if comma and point:
        raise InputError(f"line {comma} has a comma in a number, and line {point} a point; {advice}")
    mark, line = (".", point) if delimiter == ";" else (",", comma)
    marked = (cell.strip() for row in texts if mark in row for cell in row.split(";") if mark in cell)
    if line and all(map(_LIKE_THOUSANDS.fullmatch, marked)):
        raise InputError(
            f"line {line}: is {mark!r} a decimal mark or a thousands separator? "
            "Save the file with commas between the cells, decimal points and no thousands separators"
        )
