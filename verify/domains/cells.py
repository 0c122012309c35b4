"""A table's column, and what its cells mean: numbers, categories, or nothing."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import count
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.domains.domain import MISSING, Feature
from verify.errors import InputError, located, unknown_name
from verify.exact import Rational, rational
from verify.exact.arrays import Flags, Floats, Indices

TRUTH = {"false": 0, "true": 1}
_ABSENT = re.compile(r"|nan|na|<na>|#?n/a|null|none|\?|missing", re.IGNORECASE)
_PLAIN = b"-+0123456789.eE "
_LONG_EXPONENT = re.compile(r"e[-+]?\d{4}")
_NOT_WHOLE = re.compile(r"[./]|\d[eE]")


class CodedColumn(NamedTuple):
    """Row i holds `entries[codes[i]]`, so a cell that many rows share is read once. None is an empty cell."""

    entries: NDArray[Any]
    codes: Indices
    label: str = ""
    lines: Sequence[int] = ()

    @classmethod
    def of(cls, cells: Sequence[Any], dtype: Any = object) -> "CodedColumn":
        seen: dict[Any, int] = defaultdict(count().__next__)
        codes = np.fromiter(map(seen.__getitem__, cells), np.intp, len(cells))
        # NumPy's `fromiter` corrupts long strings if their dtype serves another array too.
        return cls(np.fromiter(seen, object, len(seen)).astype(dtype, copy=False), codes)

    @classmethod
    def joined(cls, parts: Sequence["CodedColumn"], label: str, lines: Sequence[int]) -> "CodedColumn":
        starts = np.cumsum([0, *(len(part.entries) for part in parts)])
        codes = np.concatenate([part.codes + start for part, start in zip(parts, starts)])
        return cls(np.concatenate([part.entries for part in parts]), codes, label, lines)

    def row_of(self, entry: int) -> int:
        return int(np.argmax(self.codes == entry))

    def place(self, entry: int) -> str:
        return f"{row_place(self.row_of(entry), self.lines)}, {self.label}"

    def exact(self, rows: Indices) -> tuple[list[Rational], Indices]:
        """The distinct numbers in these rows, and which of them each row has."""
        entries, which = np.unique(self.codes[rows], return_inverse=True)
        distinct = CodedColumn.of(self.entries[entries].tolist())
        return list(map(rational, distinct.entries)), distinct.codes[which]


class ParsedNumbers(NamedTuple):
    floats: Floats
    source: CodedColumn | None
    """The exact values, unless the floats are."""
    is_whole: bool
    """By their type or their spelling, and not by chance."""
    missing: Flags


def row_place(row: int, lines: Sequence[int]) -> str:
    return f"line {lines[row]}" if len(lines) else f"row {row}"


def nearest_or_infinite(value: Rational) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def is_absent(cell: Any) -> bool:
    return bool(_ABSENT.fullmatch(cell.strip())) if isinstance(cell, str) else cell is None or cell != cell


def read_numbers(column: CodedColumn, may_be_missing: bool) -> ParsedNumbers:
    """A missing number is 0."""
    entries, kind = column.entries, column.entries.dtype.kind
    cells = [] if kind in "fiub" else entries.tolist()
    text = " ".join(cells) if kind == "T" else ""
    floats, missing = np.full(len(entries), np.nan), np.zeros(len(entries), bool)
    if kind in "fiub":
        floats = entries.astype(np.float64)
    elif (
        kind == "T" and not text.encode().translate(None, _PLAIN) and not _LONG_EXPONENT.search(text.lower())
    ):
        with suppress(ValueError):
            floats = np.fromiter(map(float, cells), np.float64, len(cells))
    if len(odd := np.flatnonzero(~np.isfinite(floats))):
        entries = entries.copy()
    for entry, cell in zip(odd.tolist(), entries[odd].tolist()):
        if may_be_missing and is_absent(cell):
            missing[entry], entries[entry], floats[entry] = True, 0, 0
            continue
        try:
            entries[entry] = cell = TRUTH.get(cell.strip().lower(), cell) if isinstance(cell, str) else cell
            floats[entry] = _float(cell)
        except InputError:
            with located(column.place(entry)):
                raise
    is_whole = kind in "iub" or (not _NOT_WHOLE.search(text) if kind == "T" else _are_whole(cells or [0.0]))
    are_exact = np.abs(floats).max() < 2**53 if is_whole else kind == "f" and entries.itemsize <= 8
    source = None if are_exact else column._replace(entries=entries)
    return ParsedNumbers(floats[column.codes], source, is_whole, missing[column.codes])


def _float(cell: Any) -> float:
    if cell is None or not str(cell).strip():
        raise InputError("the cell is empty")
    if math.isinf(value := nearest_or_infinite(rational(cell))):
        raise InputError(f"{str(cell)[:40]!r} is beyond the range of floats")
    return value


def _are_whole(cells: Iterable[Any]) -> bool:
    return all(
        not _NOT_WHOLE.search(cell) if isinstance(cell, str) else cell is None or isinstance(cell, Integral)
        for cell in cells
    )


def read_categories(column: CodedColumn, feature: Feature, ignores_unknown: bool) -> Indices:
    """Each row's place among the categories, or -1 for a value that the model ignores."""
    distinct, find = CodedColumn.of(column.entries.tolist()), CategoryFinder(feature.categories)
    found = []
    for entry, cell in enumerate(distinct.entries):
        place = find(cell)
        is_empty = not cell.strip() if isinstance(cell, str) else is_absent(cell)
        if place is None and (is_empty or not ignores_unknown):
            with located(column.place(distinct.row_of(entry))):
                if is_empty:
                    raise InputError("the cell is empty")
                raise unknown_name("category", str(cell).strip(), feature.categories)
        found.append(-1 if place is None else place)
    return np.array(found)[distinct.codes][column.codes]


class CategoryFinder:
    """Finds a category by its text, or else however it is spaced or composed, or as a number: 1.0 is 1."""

    def __init__(self, categories: Sequence[str]) -> None:
        self._exactly = {name: place for place, name in enumerate(categories)}
        self._loosely: dict[object, int | None] = {}
        for place, key in enumerate(map(_meaning, categories)):
            self._loosely[key] = None if key in self._loosely else place

    def __call__(self, cell: Any) -> int | None:
        if (place := self._exactly.get(str(cell), self._loosely.get(_meaning(str(cell))))) is not None:
            return place
        return self._exactly.get(MISSING) if is_absent(cell) else None


def _meaning(text: str) -> object:
    with suppress(InputError):
        return rational(TRUTH.get(text.strip().lower(), text))
    return " ".join(unicodedata.normalize("NFC", text).split())
