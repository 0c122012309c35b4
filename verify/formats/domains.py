"""The box that a verdict covers, from what a caller gives and what the models say."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from verify.core import files
from verify.core.text import counted
from verify.core.verdict import Coverage
from verify.domains.domain import Domain
from verify.domains.names import is_numbering
from verify.domains.rows import coverage_of
from verify.errors import InputError, located
from verify.exact import Box, Interval, Number, as_typed, box_hull
from verify.formats.loading import Columns, Reading, load_rows, named_rows
from verify.formats.models import Model, input_names
from verify.fuzzy.formula import Formula
from verify.fuzzy.model import SymbolicModel
from verify.networks.network import Network

if TYPE_CHECKING:
    from verify.domains.rows import Rows

BoxSource: TypeAlias = files.FileName | tuple[Number, Number] | Sequence[Sequence[Number]] | None
"""As for `--box`, or a pair (low, high) for all inputs, or a list with such a tuple for each."""

_WAYS = (
    "say which inputs to cover, by ranges (--box=0:1 for all inputs, or --box=0:10,2.5:4,… for each) "
    "or by a file of rows (--box rows.csv)"
)


class Covered(NamedTuple):
    domain: Domain
    coverage: Coverage | None
    """Of the rows that came with the names. Without `or_unit`, only if the box leaves some out."""


def resolve_domain(
    box: BoxSource, models: Sequence[Model], reading: Reading, *, or_unit: bool = False
) -> Covered:
    """`resolve_box`, with the rows that came with the names."""
    rows = named_rows(_best_named(models), reading)
    given = [] if rows is None else [rows]
    resolved = resolve_box(box, *models, rows=given, ignore=reading.get("ignore"), or_unit=or_unit)
    coverage = None if rows is None else coverage_of(resolved, rows)
    return Covered(resolved, coverage if coverage and (or_unit or coverage.covered < coverage.rows) else None)


def named_coverage(box: Box, model: Model, reading: Reading) -> Coverage | None:
    """How many of the rows that came with the names lie in the box."""
    rows = named_rows(model, reading)
    return None if rows is None else coverage_of(box, rows)


def resolve_box(
    box: BoxSource, *models: Model, rows: Sequence["Rows"] = (), ignore: Columns = None, or_unit: bool = False
) -> Domain:
    """The inputs to cover: the given box, else the models' own ranges, else what the rows call for.

    With `or_unit`, the papers' [0, 1] takes the place of the rows. The models' inputs must be in one order.
    """
    width, *others = dict.fromkeys(len(model.inputs) for model in models)
    if others:
        raise InputError(f"one model has {counted(width, 'input')}, and the other has {others[0]}")
    if box is None:
        resolved = _default_box(models, () if or_unit else rows, or_unit)
    else:
        resolved = _given_box(box, _best_named(models), ignore)
    for name, side in zip(input_names(models[0]), resolved):
        if side.width < 0:
            raise InputError(f"the range {side} is empty for the input {name!r}")
    for model in models:
        if isinstance(model, SymbolicModel):
            _check_within_ranges(resolved, model)
    return Domain.of(resolved, input_names(_best_named(models)))


def _default_box(models: Sequence[Model], rows: Sequence["Rows"], or_unit: bool) -> Box:
    """No model narrows what another is for, and formulas never decide for a network that has a domain."""
    networks = [model for model in models if isinstance(model, Network)]
    if stated := [network.ranges for network in networks if network.ranges]:
        return box_hull(stated)
    if networks and rows:
        return _around(rows)
    if stated := [model.box for model in models if isinstance(model, SymbolicModel)]:
        return box_hull(stated)
    if any(network.scaler for network in networks):
        raise InputError(f"the model scales its inputs itself, so it takes raw units; {_WAYS}")
    if not or_unit:
        raise InputError(f"the model states no ranges for its inputs, and no rows were given; {_WAYS}")
    return Box.unit(len(models[0].inputs))


def _around(rows: Sequence["Rows"]) -> Box:
    span = box_hull(each.span() for each in rows)
    if not any(side.width for side in span):
        raise InputError(f"a single row doesn't tell what other inputs there are; {_WAYS}")
    unit = Box.unit(len(span))
    return unit if box_hull([span, unit]) == unit else span


def _best_named(models: Sequence[Model]) -> Model:
    """The model by whose names a table's columns are found."""
    return next((model for model in models if not is_numbering(input_names(model), "x")), models[0])


def _check_within_ranges(box: Box, model: SymbolicModel[Any]) -> None:
    """A term means the same beyond its ranges, but a formula doesn't."""
    for each, side in zip(model.inputs, box):
        if isinstance(model.outputs[0].body, Formula) and not all(map(each.range.holds, side)):
            raise InputError(
                f"the box has {each.name!r} in {side}, beyond the formula's range {each.range}; "
                "translate on a wider box, or ask for less with --box"
            )


def _given_box(box: Any, model: Model, ignore: Columns) -> Box:
    width = len(model.inputs)
    if isinstance(box, os.PathLike) or hasattr(box, "columns") or (isinstance(box, str) and _is_path(box)):
        return load_rows(box, model, ignore).span()
    with located("box"):
        sides = [_side(pair) for pair in _pairs(box)]
        if len(sides) not in (1, width):
            raise InputError(
                f"{len(sides)} ranges for {counted(width, 'input')}; give one for all, or one each"
            )
        if len(sides) == 2 and _may_be_corners(box, *sides):
            raise InputError(
                "is this a range for each input, or the lows and the highs? "
                "Give a list of (low, high) tuples, such as list(zip(lows, highs))"
            )
    return Box(sides * (width // len(sides)))


def _may_be_corners(box: Any, first: Interval, second: Interval) -> bool:
    """Two pairs for two inputs can also be read as (lows, highs), if that is another box than a point."""
    if isinstance(box, str | Box) or (isinstance(box, list) and all(isinstance(each, tuple) for each in box)):
        return False
    is_a_box = first != second and first.low <= second.low and first.high <= second.high
    return is_a_box and first.high != second.low


def _is_path(text: str) -> bool:
    """A file's name has letters, and rarely a colon."""
    return text.lower().endswith((".csv", ".tsv", ".txt")) or (
        ":" not in text and any(map(str.isalpha, text))
    )


def _pairs(box: Any) -> list[Any]:
    if isinstance(box, str):
        return [each.split(":") for each in box.split(",")]
    if not hasattr(box, "__len__"):
        raise InputError("expected a pair (low, high), or a pair for each input")
    return list(box) if all(hasattr(each, "__len__") and not isinstance(each, str) for each in box) else [box]


def _side(pair: Any) -> Interval:
    if len(pair) != 2:
        raise InputError(f"a range has two ends, as in -1:1, but one here has {len(pair)}")
    return Interval(*map(as_typed, pair))
