"""Rows of inputs, from CSV text or from memory."""

import math
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify import deadline
from verify.errors import InputError, located
from verify.exact import Box, Interval, Number, Rational, parse_number, rational
from verify.formats.columns import choose_columns, is_value
from verify.formats.table import Record, find_delimiter, is_number, records, unescaped
from verify.networks.network import Floats, exact_array, nearest_floats

_SAMPLED_ROWS = 200
_CHUNK = 4096
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True, eq=False)
class Rows:
    """One row per input of a model, in the model's order."""

    floats: Floats
    """The nearest floats to the exact values."""
    cells: Callable[[int], Sequence[Number]]
    """A row's values as they were given."""
    names: tuple[str, ...] | None = None
    lines: Sequence[int] = ()
    notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.floats)

    def exact(self, index: int) -> tuple[Rational, ...]:
        with located(self.place(index)):
            return tuple(map(rational, self.cells(index)))

    def place(self, index: int) -> str:
        return f"line {self.lines[index]}" if self.lines else f"row {index}"

    def compare(self, bounds: Sequence[Rational]) -> NDArray[np.int8]:
        """The exact sign of each value minus its column's bound."""
        nearest = np.array([_nearest(bound) for bound in bounds])
        signs = (self.floats > nearest).astype(np.int8) - (self.floats < nearest)
        for column, rows, values in self._exact_where(signs == 0):
            sign = {value: (value > bounds[column]) - (value < bounds[column]) for value in values.values()}
            signs[rows[0], column] = [sign[values[cell]] for cell in rows[1]]
        return signs

    def span(self) -> Box:
        """The least box that holds the rows."""
        extreme = (self.floats == self.floats.min(axis=0)) | (self.floats == self.floats.max(axis=0))
        seen: list[set[Rational]] = [set() for _ in self.floats.T]
        for column, _, values in self._exact_where(extreme):
            seen[column].update(values.values())
        return Box(Interval(min(values), max(values)) for values in seen)

    def _exact_where(self, wanted: NDArray[np.bool_]) -> Iterator[tuple[int, Any, dict[Any, Rational]]]:
        needed = np.flatnonzero(wanted.any(axis=1))
        for start in range(0, len(needed), _CHUNK):
            deadline.check()
            rows = needed[start : start + _CHUNK]
            cells = np.array([self.cells(row) for row in rows.tolist()], dtype=object)
            for column, chosen in enumerate(wanted[rows].T):
                given = cells[chosen, column].tolist()
                yield column, (rows[chosen], given), {cell: rational(cell) for cell in set(given)}


def _nearest(value: Rational) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def parse_rows(text: str, inputs: Sequence[str]) -> Rows:
    """The rows of a CSV file, for a model whose inputs have these names."""
    delimiter = find_delimiter(text)
    header, sample, rest = _split(records(text, delimiter), len(inputs))
    count = len(sample[0].cells)
    for record in sample:
        _check_length(record, sample[0])
    chosen, notes = choose_columns(header, list(zip(*(record.cells for record in sample))), inputs)
    if delimiter == "," and not header and count == 2 == len(inputs) + 1 and "." not in text:
        raise InputError(f"line {sample[0].line}: is the comma a decimal comma? Add a header, or use a point")
    values, texts, lines = array("d"), [], []
    with_comma = with_point = 0
    for record in chain(sample, rest):
        if len(record.cells) != count:
            _check_length(record, sample[0])
        cells = [record.cells[column] for column in chosen]
        row = ";".join(cells)
        with_point = with_point or ("." in row and record.line)
        if "," in row:
            with_comma = with_comma or record.line
            cells = (row := row.replace(",", ".")).split(";", len(chosen) - 1)
        try:
            floats = list(map(float, cells))
            is_plain = math.isfinite(sum(floats)) and row.isascii() and "_" not in row
        except ValueError:
            is_plain = False
        values.extend(floats if is_plain else [_careful_float(record, column, header) for column in chosen])
        texts.append(row)
        lines.append(record.line)
        if not len(lines) % _CHUNK:
            deadline.check()
    if with_comma:
        _check_decimal_commas(sample, chosen, delimiter, with_comma, with_point)
    names = tuple(header[column] for column in chosen) if header else None
    matrix = np.frombuffer(values).reshape(-1, len(chosen))
    return Rows(matrix, lambda index: texts[index].split(";"), names, lines, notes)


def parse_names(text: str, inputs: Sequence[str]) -> tuple[str, ...]:
    """What a CSV file's header calls the inputs. The header may be all that the file has."""
    if "\n" in text.strip():
        names: Sequence[str] | None = parse_rows(text, inputs).names
    else:
        cells = [
            cell for record in records(text, find_delimiter(f"{text.strip()}0")) for cell in record.cells
        ]
        header = [] if any(map(is_value, cells)) else [unescaped(cell.strip()) for cell in cells]
        names = header and [header[i] for i in choose_columns(header, [()] * len(header), inputs)[0]]
    if not names or not all(names):
        raise InputError("it has no header with a name for each input")
    return tuple(names)


def _split(table: Iterator[Record], width: int) -> tuple[list[str] | None, list[Record], Iterator[Record]]:
    """The header, the first rows and the others. Titles above the header and comments are left out."""
    above = []
    for first in table:
        if any(map(is_value, first.cells)) and not _is_comment(first):
            break
        above.append(first.cells)
    else:
        raise InputError("it has no rows of numbers")
    rest = (record for record in table if not _is_comment(record))
    sample = [first, *islice(rest, _SAMPLED_ROWS)]
    if not above and len(sample) > 1 and _is_numbered_header(first, width):
        above.append(sample.pop(0).cells)
    return _header(above, sample[0], width), sample, rest


def _is_comment(record: Record) -> bool:
    return record.cells[0].startswith(("# ", "##")) or record.cells == ["#"]


def _is_numbered_header(record: Record, width: int) -> bool:
    """pandas heads the columns of a bare array 0, 1, 2, …, after an empty cell for its index."""
    numbers = [str(index) for index in range(width)]
    if record.cells[: width + 1] == ["", *numbers]:
        return True
    if record.cells[:width] != numbers or width < 3:
        return False
    if record.cells[width:] in (["label"], ["target"], ["class"], ["y"]):
        return True
    raise InputError(
        f"line {record.line}: is 0, 1, 2, … a header or a row? Delete the line, or put column names above it"
    )


def _header(above: list[list[str]], first: Record, width: int) -> list[str] | None:
    count = len(first.cells)
    for cells in reversed(above):
        names = [unescaped(cell.strip()) for cell in cells]
        names[0] = names[0].removeprefix("# ")
        if sum(map(bool, names)) < min(width, 2) or (len(names) == 1 < count and names[0]):
            continue  # a title, perhaps padded with delimiters
        if len(names) == count - 1 and first.cells[-1].strip():
            return ["", *names]  # R leaves its row names without a heading
        if len(names) >= min(width, count) and not any(names[count:]) and not any(first.cells[len(names) :]):
            return [*names, *[""] * count][:count]
    return None


def _check_length(record: Record, first: Record) -> None:
    if len(record.cells) != len(first.cells):
        raise InputError(
            f"line {record.line} has {len(record.cells)} cells, but line {first.line} has {len(first.cells)}"
        )


def _careful_float(record: Record, column: int, header: list[str] | None) -> float:
    cell = record.cells[column].strip()
    with located(f"line {record.line}, column {column + 1}" + (f" ({header[column]})" if header else "")):
        if not cell:
            raise InputError("the cell is empty")
        if math.isinf(value := _nearest(parse_number(cell.replace(",", ".") if is_number(cell) else cell))):
            raise InputError(f"{cell[:40]!r} is beyond the range of floats")
    return value


def _check_decimal_commas(
    sample: list[Record], chosen: list[int], delimiter: str, comma: int, point: int
) -> None:
    if point:
        raise InputError(
            f"line {comma} has a comma in a number, and line {point} a point; use only one of them"
        )
    cells = [cell.strip() for record in sample for column in chosen if "," in (cell := record.cells[column])]
    if delimiter != ";" and all(map(_GROUPED.fullmatch, cells)):
        raise InputError(
            f"line {comma}: does the comma in a number mark decimals or thousands? "
            "Write decimals with a point, and no thousands separators"
        )


def rows_in_memory(source: Any, inputs: Sequence[str]) -> Rows:
    """From a data frame, an array, a tensor or nested lists. One row may come on its own."""
    names = None
    if hasattr(source, "columns") and all(isinstance(name, str) for name in source.columns):
        header = list(source.columns)
        first = [[str(cell) for cell in islice(source[name], _SAMPLED_ROWS)] for name in header]
        names = tuple(header[column] for column in choose_columns(header, first, inputs)[0])
        source = source[list(names)]
    try:
        given = np.asarray(source.detach().cpu() if hasattr(source, "detach") else source)
    except (ValueError, TypeError):
        raise InputError("the rows must be lists of numbers, all of one length") from None
    if given.dtype.kind in "US":
        given = np.asarray(source, dtype=object)
    is_one_row = given.ndim < 2 and given.size == len(inputs)
    if not given.size or not (is_one_row or math.prod(given.shape[1:]) == len(inputs)):
        raise InputError(f"the model has {len(inputs)} inputs, but the rows have the shape {given.shape}")
    given = given.reshape(-1, len(inputs))
    floats = given.astype(np.float64) if given.dtype.kind in "fiub" else nearest_floats(exact_array(given))
    for row, column in np.argwhere(~np.isfinite(floats))[:1]:
        raise InputError(f"row {row}, column {column}: {floats[row, column]} is not a finite number")
    return Rows(floats, lambda index: given[index].tolist(), names)
