"""What stands above the rows of a CSV file: titles, a header and units. No row may pass for one of them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

from verify.domains.cells import TRUTH
from verify.domains.columns import Schema, is_extra, shared_names
from verify.errors import InputError
from verify.formats.table import Line, is_number, unescaped

_SAMPLED_ROWS = 200
_MISSING = re.compile(r"[-+]?(nan|inf|infinity)|na|#?n/a|null|none|\?", re.IGNORECASE)
_LIKE_A_NUMBER = re.compile(r"[^\w]*\d")
_BRACKETED = re.compile(r"\s*(\[.*\]|\(\D.*\))?\s*")
_WHOLE = re.compile(r"\s*\d{1,9}\s*", re.ASCII)
_YEAR = re.compile(r"\s*(19|20)\d\d\s*")


def is_value(cell: str) -> bool:
    """Whether a cell holds a number, or says that one is missing."""
    return is_number(cell) or cell.strip().lower() in TRUTH or bool(_MISSING.fullmatch(cell.strip()))


def split(table: Iterator[Line], schema: Schema, ignore: Sequence[str]) -> tuple[list[Line], list[Line]]:
    """The lines above the first row, and the first rows."""
    above: list[Line] = []
    categories, names = {name for each in schema.features for name in each.categories}, schema.names
    are_words = all(each.categories for each in schema.features)
    for first in table:
        is_row = any(is_value(cell) or cell.strip() in categories for cell in first.cells)
        is_row |= are_words and any(shared_names(each.cells, names) for each in above[-1:])
        if is_row and not is_comment(first):
            break
        above.append(first)
    else:
        raise InputError("it has no rows of numbers")
    sample = [first, *islice((record for record in table if not is_comment(record)), _SAMPLED_ROWS)]
    is_headed = any(len(record.cells) == len(first.cells) for record in above)
    if not is_headed and len(sample) > 1 and _is_header_with_numbers(sample, names, ignore):
        above.append(sample.pop(0))
    return above, sample


def find_header(
    above: list[Line], sample: list[Line], known: Sequence[str], has_row_names: bool
) -> list[str] | None:
    """A name for each column, from the line that is most like a header. `known` are names to expect in it."""
    count = len(sample[0].cells)
    taken = {record.line for record in [*above, sample[0]]}

    def likeness(record: Line) -> tuple[int, bool, bool]:
        is_set_off = record.line + 1 not in taken or (count == 1 and " " in record.cells[0].strip())
        shared = shared_names(names_in(record, count), known)
        return shared, len(record.cells) == count, not is_set_off and not is_comment(record)

    best = max((each for each in above if not _is_title(each, count)), key=likeness, default=None)
    is_certain = best is not None and likeness(best)[0] > 0
    for record in (each for each in above if not is_comment(each)):
        cells = list(filter(str.strip, record.cells))
        if best is None or (record is best and not is_certain):
            is_stray = all(map(_LIKE_A_NUMBER.match, cells)) and not any(map(is_value, cells))
        else:
            is_stray = record.line > best.line and not _is_units(record, count, is_certain)
        if is_stray:
            raise InputError(
                f"line {record.line}: {','.join(record.cells)[:40]!r} is not a row of numbers; "
                "mend it, or put `# ` before it if it is a remark"
            )
    if best is None:
        return None
    names = names_in(best, count)
    if not any(names[count:]) and not any(chain(*(record.cells[len(names) :] for record in sample))):
        return [*names, *[""] * count][:count]
    if len(names) == count - 1 and has_row_names:
        return ["", *names]
    raise InputError(f"the header in line {best.line} has {len(names)} cells, but the rows have {count}")


def check_first_row(sample: list[Line], chosen: list[int]) -> None:
    """In a file with no header, refuse a first row that may be one: 0, 1, 2, …, years, or wavelengths."""
    first, *others = ([record.cells[column] for column in chosen] for record in sample)
    if not others or not all(map(_WHOLE.fullmatch, first)):
        return
    numbers = list(map(int, first))
    are_years = all(map(_YEAR.fullmatch, first)) and not all(map(_YEAR.fullmatch, others[0]))
    has_fractions = all(any(is_number(cell) and not _WHOLE.fullmatch(cell) for cell in row) for row in others)
    stands_out = has_fractions or numbers == list(range(len(first)))
    if are_years or (len(first) > 2 and all(a < b for a, b in pairwise(numbers)) and stands_out):
        raise InputError(
            f"line {sample[0].line}: is {', '.join(first[:3])}{', …' * (len(first) > 3)} a header or a row? "
            "Delete the line, or put column names above it"
        )


def names_in(record: Line, count: int) -> list[str]:
    """NumPy writes a header as a comment."""
    first, *others = (unescaped(cell.strip()) for cell in record.cells)
    return others if first == "#" and len(others) == count else [first.removeprefix("# "), *others]


def is_comment(record: Line) -> bool:
    """A spreadsheet shows `###` for a number that is too wide for its cell."""
    first, *others = record.cells
    if first.startswith("###") and not first.strip("#") and any(map(is_value, others)):
        return False
    return first == "#" or first.startswith(("# ", "##"))


def _is_header_with_numbers(sample: list[Line], inputs: Sequence[str], ignore: Sequence[str]) -> bool:
    """Such as `id,2019,2020`. pandas heads a bare array 0, 1, 2, …, after an empty cell for its index."""
    cells, numbers = sample[0].cells, [str(index) for index in range(len(inputs))]
    return (
        cells[: len(inputs) + 1] == ["", *numbers]
        or cells in ([*numbers, last] for last in ("label", "target", "class", "y"))
        or any(is_extra(cell) and is_number(below) for cell, below in zip(cells, sample[1].cells))
        or shared_names([cell for cell in cells if not is_value(cell)], [*inputs, *ignore]) > 0
    )


def _is_title(record: Line, count: int) -> bool:
    """It names at most half of the columns, and perhaps is padded with delimiters."""
    return 2 * sum(map(bool, names_in(record, count))) <= count and (
        len(record.cells) < count or bool(record.cells[0])
    )


def _is_units(record: Line, count: int, is_header_certain: bool) -> bool:
    """Bare words might be the true header, or a spoilt row, so they count only below the inputs' names."""
    are_words = len(record.cells) == count > 1 and not any(map(_LIKE_A_NUMBER.match, record.cells))
    return all(map(_BRACKETED.fullmatch, record.cells)) or (is_header_certain and are_words)
