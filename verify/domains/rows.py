"""Rows of inputs: as floats for speed, and exactly on demand."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Coverage
from verify.domains.columns import check_no_summary, choose_columns
from verify.errors import InputError, located
from verify.exact import Box, Interval, Number, Rational, rational
from verify.exact.arrays import Floats, exact_array, nearest_floats

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Rows:
    """Inputs of a model, with the columns in the model's order."""

    floats: Floats
    """The nearest floats to the exact values."""
    cells: Callable[[int], Sequence[Number]]
    """A row's values as they were given."""
    names: tuple[str, ...] | None = None
    """What the header calls the columns."""
    lines: Sequence[int] = ()

    def __len__(self) -> int:
        return len(self.floats)

    def exact(self, index: int) -> tuple[Rational, ...]:
        with located(self.place(index)):
            return tuple(map(rational, self.cells(index)))

    def place(self, index: int) -> str:
        return f"line {self.lines[index]}" if self.lines else f"row {index}"

    def compare(self, bounds: Sequence[Rational]) -> NDArray[np.int8]:
        """The exact sign of each value minus its column's bound. Rounding keeps order, up to ties."""
        nearest = np.array([nearest_or_infinite(bound) for bound in bounds])
        signs = (self.floats > nearest).astype(np.int8) - (self.floats < nearest)
        for column, rows, cells in self._cells_where(signs == 0):
            sign = {cell: np.sign(rational(cell) - bounds[column]) for cell in set(cells)}
            if any(sign.values()):
                signs[rows, column] = [sign[cell] for cell in cells]
        return signs

    def span(self) -> Box:
        """The least box that holds the rows."""
        is_extreme = (self.floats == self.floats.min(axis=0)) | (self.floats == self.floats.max(axis=0))
        extremes: list[set[Rational]] = [set() for _ in self.floats.T]
        for column, _, cells in self._cells_where(is_extreme):
            extremes[column].update(map(rational, set(cells)))
        return Box(Interval(min(values), max(values)) for values in extremes)

    def _cells_where(self, wanted: NDArray[np.bool_]) -> Iterator[tuple[int, NDArray[np.intp], list[Number]]]:
        """A column, rows at which it is wanted and its cells there, for a few thousand rows at a time."""
        needed = np.flatnonzero(wanted.any(axis=1))
        for start in range(0, len(needed), _ROWS_AT_ONCE):
            deadline.check()
            rows = needed[start : start + _ROWS_AT_ONCE]
            cells = np.array([self.cells(row) for row in rows.tolist()], dtype=object)
            for column, chosen in enumerate(wanted[rows].T):
                yield column, rows[chosen], cells[chosen, column].tolist()


def nearest_or_infinite(value: Rational) -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def rows_in_memory(source: Any, inputs: Sequence[str], *, ignore: Sequence[str] = ()) -> Rows:
    """From a data frame, an array, a tensor or nested lists. One row may come on its own."""
    names = None
    if hasattr(source, "to_frame") and all(isinstance(name, str) for name in getattr(source, "index", [0])):
        source = source.to_frame().T  # one row of a data frame
    if hasattr(source, "columns"):
        labels = list(source.columns)
        chosen = choose_columns(list(map(str, labels)), inputs, ignore)
        _check_no_summaries(source, labels, chosen)
        source = source[[labels[column] for column in chosen]]
        if all(isinstance(labels[column], str) for column in chosen):
            names = tuple(labels[column] for column in chosen)
    elif ignore:
        raise InputError(f"the rows have no column names, so {ignore[0]!r} can't be ignored; slice them")
    given = _matrix(source, len(inputs))
    floats = nearest_floats(given if given.dtype.kind in "fiub" else exact_array(given))
    for row, column in np.argwhere(~np.isfinite(floats))[:1]:
        raise InputError(f"row {row}, column {column}: {floats[row, column]} is not a finite number")
    return Rows(floats, lambda index: given[index].tolist(), names)


def _check_no_summaries(frame: Any, labels: list[Any], chosen: list[int]) -> None:
    left_out = [(frame[labels[i]], str(labels[i]), i == 0) for i in set(range(len(labels))) - set(chosen)]
    for cells, heading, is_first in [(getattr(frame, "index", ()), "", True), *left_out]:
        for cell, row in {cell: row for row, cell in enumerate(cells) if isinstance(cell, str)}.items():
            with located(f"row {row}"):
                check_no_summary(cell, heading, is_first)


def _matrix(source: Any, width: int) -> NDArray[Any]:
    try:
        given = np.asarray(source.detach().cpu() if hasattr(source, "detach") else source)
    except (ValueError, TypeError):
        raise InputError("the rows must be lists of numbers, all of one length") from None
    if given.dtype.kind in "US":  # NumPy has turned the numbers among the text into text
        given = np.asarray(source, dtype=object)
    is_one_row = given.ndim < 2 and given.size == width
    if not given.size or not (is_one_row or math.prod(given.shape[1:]) == width):
        raise InputError(
            f"the model has {counted(width, 'input')}, but the rows have the shape {given.shape}"
        )
    return given.reshape(-1, width)


def coverage_of(box: Box, rows: Rows) -> Coverage:
    lows, highs = zip(*box)
    inside = ((rows.compare(lows) >= 0) & (rows.compare(highs) <= 0)).all(axis=1)
    return Coverage(int(inside.sum()), len(rows))
