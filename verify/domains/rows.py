"""Rows of inputs: as floats for speed, and exactly on demand."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Coverage
from verify.domains.cells import CodedColumn, nearest_or_infinite, read_categories, read_numbers, row_place
from verify.domains.columns import Schema, check_no_summary, choose_columns
from verify.domains.domain import Domain, Feature, Places
from verify.errors import InputError, located
from verify.exact import ONE, ZERO, Box, Interval, Rational, rational
from verify.exact.arrays import Flags, Floats


@dataclass(frozen=True, eq=False)
class Rows:
    """Inputs of a model, in its order. A category is one-hot, and a missing number is 0 with its flag 1."""

    floats: Floats
    """The nearest floats to the exact values."""
    sources: Mapping[int, CodedColumn] = field(default_factory=dict)
    """The exact values of the inputs whose floats may be rounded."""
    names: tuple[str, ...] | None = None
    """What the header calls the columns."""
    lines: Sequence[int] = ()
    whole: frozenset[int] = frozenset()
    """The inputs that were given as integers."""
    unknown: Sequence[int] = ()
    """The rows with a value that the model ignores. None of that feature's inputs is set."""

    def __len__(self) -> int:
        return len(self.floats)

    def exact(self, index: int) -> tuple[Rational, ...]:
        cells = self.floats[index].tolist()
        for place, source in self.sources.items():
            cells[place] = source.entries.item(source.codes[index])
        with located(self.place(index)):
            return tuple(map(rational, cells))

    def place(self, index: int) -> str:
        return row_place(index, self.lines)

    def compare(self, bounds: Sequence[Rational]) -> NDArray[np.int8]:
        """The exact sign of each value minus its column's bound."""
        return np.transpose([self.signs(place, bound) for place, bound in enumerate(bounds)])

    def signs(self, place: int, bound: Rational) -> NDArray[np.int8]:
        """The same for one input. Rounding keeps order, up to ties."""
        deadline.check()
        floats, nearest = self.floats[:, place], nearest_or_infinite(bound)
        signs = (floats > nearest).astype(np.int8) - (floats < nearest)
        if place in self.sources:
            values, which = self.sources[place].exact(ties := np.flatnonzero(signs == 0))
            signs[ties] = np.array([(value > bound) - (value < bound) for value in values])[which]
        elif math.isfinite(nearest) and rational(nearest) != bound:
            signs[signs == 0] = 1 if rational(nearest) > bound else -1
        return signs

    def inside(self, box: Box) -> Flags:
        """Which rows lie in a box or a domain, exactly."""
        inside = np.ones(len(self), bool)
        inside[list(self.unknown)] = False
        for place, side in enumerate(box):
            inside &= self._within(place, side)
        if isinstance(box, Domain):
            for feature, places in zip(box.features, box.places):
                if not feature.is_real:
                    inside &= self._of_type(feature, places)
        return inside

    def span(self) -> Box:
        """The least box that holds the rows."""
        return Box(self.range(place, np.ones(len(self), bool)) for place in range(self.floats.shape[1]))

    def range(self, place: int, chosen: Flags) -> Interval:
        """From an input's least value to its greatest, in some of the rows."""
        deadline.check()
        floats = self.floats[:, place]
        ends = floats[chosen].min(), floats[chosen].max()
        if place not in self.sources:
            return Interval(*map(rational, ends))
        values, _ = self.sources[place].exact(np.flatnonzero(chosen & np.isin(floats, ends)))
        return Interval(min(values), max(values))

    def _within(self, place: int, side: Interval) -> Flags:
        return (self.signs(place, side.low) >= 0) & (self.signs(place, side.high) <= 0)

    def _are_whole(self, place: int) -> Flags:
        if place in self.whole:
            return np.ones(len(self), bool)
        whole = self.floats[:, place] % 1 == 0
        if place in self.sources:
            values, which = self.sources[place].exact(rows := np.flatnonzero(whole))
            whole[rows] = np.array([value.denominator == 1 for value in values])[which]
        return whole

    def _of_type(self, feature: Feature, own: Places) -> Flags:
        """For rows in the domain's hull."""
        places = [place for place in own if place is not None]
        if not feature.range:
            count = self.floats[:, places].sum(axis=1)
            is_chosen = (count == 1) | ((count == 0) & (None in own))
            return is_chosen & np.all([self._are_whole(place) for place in places], axis=0)
        fits = self._within(places[0], feature.range) & (not feature.integer or self._are_whole(places[0]))
        if not feature.missing:
            return fits
        is_missing = (self.signs(places[1], ONE) == 0) & (self.signs(places[0], ZERO) == 0)
        return is_missing | (fits & (self.signs(places[1], ZERO) == 0))


def coverage_of(box: Box, rows: Rows) -> Coverage:
    return Coverage(int(rows.inside(box).sum()), len(rows))


def encoded(
    columns: Sequence[CodedColumn],
    features: Sequence[Feature],
    schema: Schema,
    names: tuple[str, ...] | None = None,
) -> Rows:
    """The rows of a table that has a column for each feature."""
    inputs = schema.inputs
    places, count = {name: place for place, name in enumerate(inputs)}, len(columns[0].codes)
    floats, unknown = np.empty((count, len(inputs)), order="F"), np.zeros(count, bool)
    sources, whole = {}, set(range(len(inputs)))
    for column, feature in zip(columns, features, strict=True):
        deadline.check()
        own = [(index, places[name]) for index, name in enumerate(feature.input_names) if name is not None]
        if feature.categories:
            found = read_categories(column, feature, feature.name in schema.ignores_unknown)
            unknown |= found < 0
            for index, place in own:
                floats[:, place] = found == index
            continue
        try:
            numbers, first = read_numbers(column, feature.missing), own[0][1]
        except InputError:
            if feature.name not in schema.dropped:
                raise
            floats[:, own[0][1]] = 0
            continue
        for (_, place), values in zip(own, (numbers.floats, numbers.missing)):
            floats[:, place] = values
        if numbers.source:
            sources[first] = numbers.source
        if not numbers.is_whole:
            whole.remove(first)
    return Rows(floats, sources, names, columns[0].lines, frozenset(whole), np.flatnonzero(unknown).tolist())


def rows_in_memory(source: Any, inputs: Sequence[str] | Schema, *, ignore: Sequence[str] = ()) -> Rows:
    """From a data frame, an array, a tensor or nested lists. One row may come on its own."""
    schema = Schema.of(inputs)
    if hasattr(source, "to_frame") and all(isinstance(name, str) for name in getattr(source, "index", [0])):
        source = source.to_frame().T  # one row of a data frame
    if hasattr(source, "columns"):
        return _frame_rows(source, schema, ignore)
    if ignore:
        raise InputError(f"the rows have no column names, so {ignore[0]!r} can't be ignored; slice them")
    given = _array(source)
    count = given.size if given.ndim < 2 else math.prod(given.shape[1:])
    features = schema.unheaded(count)
    if not given.size or not (count == len(features) or given.ndim == len(features) == 1):
        raise InputError(
            f"the model has {counted(len(features), 'input')}, but the rows have the shape {given.shape}"
        )
    given = given.reshape(-1, len(features))
    codes = np.arange(len(given))
    columns = [CodedColumn(cells, codes, f"column {index}") for index, cells in enumerate(given.T)]
    return encoded(columns, features, schema)


def _array(source: Any) -> NDArray[Any]:
    try:
        given = np.asarray(source.detach().cpu() if hasattr(source, "detach") else source)
    except (ValueError, TypeError):
        raise InputError("the rows must be lists of numbers, all of one length") from None
    # NumPy turns the numbers among text into text.
    return given if given.dtype.kind in "fiub" else np.asarray(source, dtype=object)


def _frame_rows(source: Any, schema: Schema, ignore: Sequence[str]) -> Rows:
    import narwhals

    try:
        frame = narwhals.from_native(source, eager_only=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"the data frame can't be read: {error}") from None
    labels = frame.columns
    header = list(map(str, labels))
    features = schema.headed(header)
    chosen = choose_columns(header, [each.name for each in features], ignore, renaming=schema.renaming)
    if not len(frame):
        raise InputError("the data frame has no rows")
    _check_no_summaries(getattr(source, "index", ()), "", True)
    for place in set(range(len(labels))) - set(chosen):
        _check_no_summaries(frame.get_column(labels[place]).to_list(), header[place], place == 0)
    columns = [_frame_column(frame.get_column(labels[place])) for place in chosen]
    names = tuple(labels[place] for place in chosen)
    return encoded(columns, features, schema, names if all(isinstance(n, str) for n in names) else None)


def _frame_column(series: Any) -> CodedColumn:
    label, nulls = f"column {series.name!r}", series.is_null().to_numpy()
    if series.dtype.is_numeric() and not nulls.any():
        return CodedColumn(_array(series.to_numpy()), np.arange(len(series)), label)
    cells = np.fromiter(series.to_list(), object, len(series))
    cells[nulls] = None
    try:
        column = CodedColumn.of(cells.tolist())
    except TypeError:
        raise InputError(f"{label}: a cell must hold one number or one category") from None
    return column._replace(label=label)


def _check_no_summaries(cells: Any, heading: str, is_first: bool) -> None:
    for cell, row in {cell: row for row, cell in enumerate(cells) if isinstance(cell, str)}.items():
        with located(f"row {row}"):
            check_no_summary(cell, heading, is_first)
