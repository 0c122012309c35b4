"""Rows from CSV text, with or without titles, a header, other columns and decimal commas."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from verify import deadline
from verify.errors import InputError, located
from verify.exact import parse_number
from verify.formats.rows.columns import SAMPLED_ROWS, choose_columns, is_row_names, is_value, shared_names
from verify.formats.rows.values import Rows, nearest_or_infinite
from verify.formats.table import Record, find_delimiter, is_number, records, unescaped
from verify.networks.network import Floats
from verify.text import counted

_ROWS_AT_ONCE = 256
_LIKE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def parse_rows(text: str, inputs: Sequence[str]) -> Rows:
    """The rows of a CSV file, for a model whose inputs have these names."""
    delimiter = find_delimiter(text)
    above, sample, rest = _split(records(text, delimiter), len(inputs))
    columns = list(zip(*(record.cells for record in _of_one_length(sample, sample[0]))))
    header = _header(above, columns, inputs)
    chosen, notes = choose_columns(header, columns, inputs)
    if delimiter == "," and len(columns) == 2 and notes and "." not in text:
        raise InputError(f"line {sample[0].line}: is that a decimal comma? Use a point, or name both columns")
    blocks, texts, lines = [], [], []
    table = _of_one_length(chain(sample, rest), sample[0])
    while block := list(islice(table, _ROWS_AT_ONCE)):
        deadline.check()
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
        notes,
    )


def parse_names(text: str, inputs: Sequence[str]) -> tuple[str, ...]:
    """What a CSV file's header calls the inputs. The header may be all that the file has."""
    names: Sequence[str] | None = None
    if "\n" in text.strip():
        names = parse_rows(text, inputs).names
    elif (only := next(records(text, find_delimiter(text)), None)) and not any(map(is_value, only.cells)):
        header = _names(only, len(inputs))
        names = [header[column] for column in choose_columns(header, [()] * len(header), inputs)[0]]
    if not names or not all(names):
        raise InputError("it has no header with a name for each input")
    return tuple(names)


def _split(table: Iterator[Record], width: int) -> tuple[list[Record], list[Record], Iterator[Record]]:
    """The lines above the first row, the first rows, and the other rows."""
    above = []
    for first in table:
        if any(map(is_value, first.cells)) and not _is_comment(first):
            break
        above.append(first)
    else:
        raise InputError("it has no rows of numbers")
    rest = (record for record in table if not _is_comment(record))
    sample = [first, *islice(rest, SAMPLED_ROWS)]
    if not above and len(sample) > 1 and _is_numbered_header(first, width):
        above.append(sample.pop(0))
    return above, sample, rest


def _is_comment(record: Record) -> bool:
    return record.cells[0] == "#" or record.cells[0].startswith(("# ", "##"))


def _is_numbered_header(record: Record, width: int) -> bool:
    """pandas heads the columns of a bare array 0, 1, 2, …, after an empty cell for its index."""
    numbers = [str(index) for index in range(width)]
    if record.cells[: width + 1] == ["", *numbers]:
        return True
    if record.cells[:width] != numbers:
        return False
    if record.cells[width:] in (["label"], ["target"], ["class"], ["y"]):
        return True
    if width < 3:
        return False
    raise InputError(
        f"line {record.line}: is 0, 1, 2, … a header or a row? Delete the line, or put column names above it"
    )


def _of_one_length(table: Iterable[Record], first: Record) -> Iterator[Record]:
    for record in table:
        if len(record.cells) != len(first.cells):
            cells = counted(len(record.cells), "cell")
            raise InputError(f"line {record.line} has {cells}, but line {first.line} has {len(first.cells)}")
        yield record


def _names(record: Record, count: int) -> list[str]:
    """NumPy writes a header as a comment."""
    first, *others = (unescaped(cell.strip()) for cell in record.cells)
    return others if first == "#" and len(others) == count else [first.removeprefix("# "), *others]


def _is_title(record: Record, count: int) -> bool:
    """It names at most half of the columns, and perhaps is padded with delimiters."""
    return 2 * sum(map(bool, _names(record, count))) <= count and (
        len(record.cells) < count or bool(record.cells[0])
    )


def _header(above: list[Record], columns: Sequence[Sequence[str]], inputs: Sequence[str]) -> list[str] | None:
    """Of the lines above the rows, which may be titles or units, the first that is most like a header."""
    count = len(columns)
    candidates = [record for record in above if not _is_title(record, count)]
    if not candidates:
        return None
    best = max(
        candidates,
        key=lambda record: (shared_names(_names(record, count), inputs), len(record.cells) == count),
    )
    names = _names(best, count)
    if not any(names[count:]) and not any(chain(*columns[len(names) :])):
        return [*names, *[""] * count][:count]
    if len(names) == count - 1 and is_row_names(columns[0]):
        return ["", *names]  # as R writes it
    raise InputError(f"the header in line {best.line} has {len(names)} cells, but the rows have {count}")


def _plain_floats(rows: list[str], width: int) -> Floats | None:
    """The quick way, for rows of nothing but finite decimals."""
    if not all(map(str.strip, rows)):
        return None
    try:
        floats = np.loadtxt([row.replace(",", ".") for row in rows], delimiter=";", comments=None, ndmin=2)
    except ValueError:
        return None
    return floats if floats.shape == (len(rows), width) and np.isfinite(floats).all() else None


def _checked_float(record: Record, column: int, header: list[str] | None) -> float:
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
