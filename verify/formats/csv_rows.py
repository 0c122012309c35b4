"""Rows from CSV text, with or without titles, a header, other columns and decimal commas."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from verify.core import deadline
from verify.core.text import counted
from verify.domains.cells import CodedColumn
from verify.domains.columns import (
    Schema,
    check_no_summary,
    choose_columns,
    is_index,
    shared_names,
    unheaded_columns,
)
from verify.domains.domain import Feature
from verify.domains.rows import Rows, encoded
from verify.errors import InputError, located
from verify.formats.csv_header import check_first_row, find_header, is_comment, is_value, names_in, split
from verify.formats.table import Line, blocks, filled, find_delimiter, is_number, records, unescaped

_CELLS_AT_ONCE, _LEAST_ROWS_AT_ONCE = 2**13, 512
_HEADER_LINES, _HEADER_CHARACTERS = 3, 2**16
_PROBED_CELLS, _TEXT = 32, np.dtypes.StringDType()
_LIKE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


class _Layout(NamedTuple):
    """What the top of a file tells."""

    delimiter: str
    header: list[str] | None
    sample: list[Line]
    features: Sequence[Feature]
    chosen: list[int]
    """The column of each feature."""

    @property
    def names(self) -> tuple[str, ...] | None:
        return tuple(self.header[place] for place in self.chosen) if self.header else None


def parse_rows(
    text: str, inputs: Sequence[str] | Schema, *, ignore: Sequence[str] = (), renaming: bool = False
) -> Rows:
    """The rows of a CSV file, for a model whose inputs have these names. `ignore` are no features."""
    schema = Schema.of(inputs)._replace(renaming=renaming)
    layout = _layout(text, schema, ignore)
    columns, header = _columns(text, layout), layout.header
    for place in sorted(set(range(len(columns))) - set(layout.chosen)):
        _check_left_out(columns[place], header[place] if header else None, place == 0)
    chosen = [columns[place] for place in layout.chosen]
    numbers = [each for each, feature in zip(chosen, layout.features) if not feature.categories]
    may_have_commas = layout.delimiter != "," or '"' in text
    cleaned = [
        _as_text(each) if feature.categories else _with_points(each) if may_have_commas else each
        for each, feature in zip(chosen, layout.features)
    ]
    rows = encoded(cleaned, layout.features, schema, layout.names)
    if may_have_commas:
        _check_decimal_marks(numbers, layout.delimiter)
    return rows


def parse_names(
    text: str, inputs: Sequence[str] | Schema, *, ignore: Sequence[str] = (), required: bool = True
) -> tuple[str, ...]:
    """What a CSV file's header calls the features. The header may be all that the file has."""
    schema = Schema.of(inputs)._replace(renaming=True)
    names: Sequence[str] | None = None
    if "\n" in text.strip():
        names = _layout(text, schema, ignore).names
    elif (only := next(records(text, find_delimiter(text)), None)) and not any(map(is_value, only.cells)):
        header, wanted = names_in(only, len(schema.features)), [each.name for each in schema.features]
        chosen = choose_columns(header[: _filled_columns([header])], wanted, ignore, renaming=True)
        names = [header[column] for column in chosen]
    if names and all(names):
        return tuple(names)
    if required:
        raise InputError("it has no header with a name for each input")
    return tuple(each.name for each in schema.features)


def _layout(text: str, schema: Schema, ignore: Sequence[str]) -> _Layout:
    delimiter = _delimiter_between(text, schema.names) or find_delimiter(text)
    above, sample = split(records(text, delimiter), schema, ignore)
    sample = list(_of_one_length(sample, sample[0]))
    header = find_header(above, sample, [*schema.names, *ignore], _has_row_names(text, sample[0]))
    count = _filled_columns([header or [], *(record.cells for record in sample)])
    features = schema.headed(header) if header else schema.unheaded(count - len(ignore))
    if header:
        wanted = [each.name for each in features]
        chosen = choose_columns(header[:count], wanted, ignore, renaming=schema.renaming)
    elif delimiter == "," and (count, len(features)) == (2, 1) and "." not in text and not ignore:
        raise InputError(f"line {sample[0].line}: is that a decimal comma? Use a point, or name both columns")
    else:
        chosen = unheaded_columns(count, len(features), ignore)
        check_first_row(sample, chosen)
    return _Layout(delimiter, header, sample, features, chosen)


def _delimiter_between(text: str, names: Sequence[str]) -> str | None:
    """The header is the surest sign, since a cell of text may hold any delimiter."""
    for line in text[:_HEADER_CHARACTERS].split("\n", _HEADER_LINES)[:_HEADER_LINES]:
        for delimiter in "\t;|,":
            if shared_names(line.replace('"', "").split(delimiter), names) > 1:
                return delimiter if not line.startswith("#") else None
    return None


def _columns(text: str, layout: _Layout) -> list[CodedColumn]:
    first, width = layout.sample[0], len(layout.sample[0].cells)
    lines, parts = [each.line for each in layout.sample], [_coded([each.cells for each in layout.sample])]
    size = max(_CELLS_AT_ONCE // width, _LEAST_ROWS_AT_ONCE)
    for numbers, rows in blocks(text, layout.delimiter, size, lines[-1]):
        deadline.check()
        part = _coded(rows) if set(map(len, rows)) == {width} else []
        if not part or any(cell.strip()[:1] in ("", "#") for cell in part[0].entries.tolist()):
            kept = list(
                _of_one_length((each for each in filled(numbers, rows) if not is_comment(each)), first)
            )
            numbers, part = [each.line for each in kept], _coded([each.cells for each in kept])
        lines += numbers
        parts += [part] if part else []
    headings = [f" ({name})" for name in layout.header] if layout.header else [""] * width
    return [
        CodedColumn.joined(own, f"column {place + 1}{headings[place]}", lines)
        for place, own in enumerate(zip(*parts))
    ]


def _coded(rows: list[list[str]]) -> list[CodedColumn]:
    """Looking for repeats doesn't pay in a column whose first cells all differ."""
    return [
        CodedColumn(np.array(cells, _TEXT), np.arange(len(cells)))
        if len(set(cells[:_PROBED_CELLS])) == _PROBED_CELLS
        else CodedColumn.of(cells, _TEXT)
        for cells in zip(*rows)
    ]


def _as_text(column: CodedColumn) -> CodedColumn:
    return column._replace(entries=np.array(list(map(unescaped, column.entries.tolist())), object))


def _with_points(column: CodedColumn) -> CodedColumn:
    entries = column.entries.copy()
    for entry in _marked(column, ","):
        if is_number(entries[entry]):
            entries[entry] = entries[entry].replace(",", ".")
    return column._replace(entries=entries)


def _marked(column: CodedColumn, mark: str) -> list[int]:
    return np.flatnonzero(np.strings.find(column.entries, mark) >= 0).tolist()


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


def _check_left_out(column: CodedColumn, heading: str | None, is_first: bool) -> None:
    cells = column.entries.tolist()
    is_numbered = heading is not None and is_index(heading) and is_number(cells[0])
    for entry, cell in enumerate(cells):
        if not cell.isdigit() and not is_number(cell):
            try:
                check_no_summary(cell, heading or "", is_first)
                if is_numbered and not re.search(r"\d", cell):
                    raise InputError("the row has no number in the index; delete it if it is a summary")
            except InputError:
                with located(f"line {column.lines[column.row_of(entry)]}"):
                    raise


def _of_one_length(table: Iterable[Line], first: Line) -> Iterator[Line]:
    for record in table:
        if len(record.cells) != len(first.cells):
            cells = counted(len(record.cells), "cell")
            raise InputError(f"line {record.line} has {cells}, but line {first.line} has {len(first.cells)}")
        yield record


def _check_decimal_marks(columns: list[CodedColumn], delimiter: str) -> None:
    """Semicolons go with decimal commas, and all else with points. The other mark may be for thousands."""
    found = {mark: [(each, _marked(each, mark)) for each in columns] for mark in ",."}
    comma, point = (
        min((each.lines[each.row_of(entries[0])] for each, entries in found[mark] if entries), default=0)
        for mark in ",."
    )
    advice = "write decimals with one kind of mark, and no thousands separators"
    if comma and point:
        raise InputError(f"line {comma} has a comma in a number, and line {point} a point; {advice}")
    mark, line = (".", point) if delimiter == ";" else (",", comma)
    marked = (each.entries[entry].strip() for each, entries in found[mark] for entry in entries)
    if line and all(map(_LIKE_THOUSANDS.fullmatch, marked)):
        raise InputError(
            f"line {line}: is {mark!r} a decimal mark or a thousands separator? "
            "Save the file with commas between the cells, decimal points and no thousands separators"
        )
