"""The domain that a verdict covers, from what a caller gives and what the models say."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from verify.core import files
from verify.core.text import counted
from verify.core.verdict import Coverage
from verify.domains.domain import Domain, Feature
from verify.domains.inference import inferred, spanned
from verify.domains.rows import coverage_of
from verify.errors import InputError, located
from verify.exact import Box, Interval, Number, as_typed, box_hull
from verify.formats.domain_file import read_declared
from verify.formats.loading import Columns, Reading, is_table, load_rows, named_rows, own_features
from verify.formats.models import Model, input_names
from verify.formats.pairing import is_nameless
from verify.fuzzy.formula import Formula
from verify.fuzzy.model import SymbolicModel
from verify.networks.network import Network

if TYPE_CHECKING:
    from verify.domains.rows import Rows

BoxSource: TypeAlias = files.FileName | tuple[Number, Number] | Sequence[Sequence[Number]] | None
"""As for `--box`, or a pair (low, high) for all inputs, or a list with such a tuple for each."""
Narrowing: TypeAlias = Callable[[Domain], Box] | None
"""Gives the part of a domain that is to be covered."""

_WAYS = (
    "say which inputs to cover, by your table (--data rows.csv, or --box rows.csv for its ranges alone) "
    "or by ranges (--box=0:1 for all inputs, or --box=0:10,2.5:4,… for each)"
)


class _Counted(NamedTuple):
    domain: Domain
    coverage: Coverage | None
    """Of the rows of `data`, or of `names`. Without `or_unit`, only if some are left out."""


class Covered(_Counted):
    """It unpacks as a domain and its coverage."""

    rows: "Rows | None" = None
    """Those of `data`."""


def resolve_domain(
    box: BoxSource,
    models: Sequence[Model],
    reading: Reading,
    *,
    or_unit: bool = False,
    narrow: Narrowing = None,
) -> Covered:
    """The inputs to cover: those of `box` or `domain`, else what `data` spans, else as `resolve_box` says."""
    model, has_data = _best_named(models), reading.get("data") is not None
    if box is not None and reading.get("domain") is not None:
        raise InputError("give either --box or --domain; --where narrows a domain")
    stated = stated_domain(model, reading)
    rows = named_rows(model, reading, stated)
    if box is None and stated is None and has_data and rows is not None:
        stated = _inferred(rows, model)
    given = [] if rows is None else [rows]
    domain = resolve_box(
        stated or box, *models, rows=given, ignore=reading.get("ignore"), or_unit=or_unit, narrow=narrow
    )
    coverage = None if rows is None else coverage_of(domain, rows)
    covered = Covered(
        domain, coverage if coverage and (or_unit or coverage.covered < coverage.rows) else None
    )
    covered.rows = rows if has_data else None
    return covered


def stated_domain(model: Model, reading: Reading) -> Domain | None:
    """That of `domain`, if there is one."""
    if (source := reading.get("domain")) is None:
        return None
    if is_table(source):
        return _inferred(load_rows(source, model, reading.get("ignore")), model)
    if isinstance(source, Domain) and source.names == input_names(model) and _respects(source, model):
        return source
    declared = read_declared(source)
    with located(source if isinstance(source, str | os.PathLike) else "domain"):
        return declared.fit(input_names(model), own_features(model))


def _respects(domain: Domain, model: Model) -> bool:
    """Whether the domain knows which of the model's inputs belong together."""
    places = {name: place for place, name in enumerate(input_names(model))}
    groups = {
        frozenset(own) - {None} for each, own in zip(domain.features, domain.places) if not each.is_real
    }
    return all(
        frozenset(places[name] for name in each.input_names if name) in groups
        for each in own_features(model)
        if not each.is_real
    )


def _inferred(rows: "Rows", model: Model) -> Domain:
    _around([rows])
    return inferred(rows, input_names(model), own_features(model))


def named_coverage(box: Box, model: Model, reading: Reading) -> Coverage | None:
    """How many of the rows that came with the names lie in the box."""
    rows = named_rows(model, reading, stated_domain(model, reading))
    return None if rows is None else coverage_of(box, rows)


def resolve_box(
    box: BoxSource,
    *models: Model,
    rows: Sequence["Rows"] = (),
    ignore: Columns = None,
    or_unit: bool = False,
    narrow: Narrowing = None,
) -> Domain:
    """The inputs to cover: the given box, else the models' own ranges, else what the rows call for.

    With `or_unit`, the papers' [0, 1] takes the place of the rows. The models' inputs must be in one order.
    """
    width, *others = dict.fromkeys(len(model.inputs) for model in models)
    if others:
        raise InputError(f"one model has {counted(width, 'input')}, and the other has {others[0]}")
    named = _best_named(models)
    if box is None:
        resolved = _default_box(models, () if or_unit else rows, or_unit)
    elif isinstance(box, Domain) and box.is_typed and box.names == input_names(named):
        resolved = box
    else:
        resolved = _given_box(box, named, ignore)
    for name, side in zip(input_names(models[0]), resolved):
        if side.width < 0:
            raise InputError(f"the range {side} is empty for the input {name!r}")
    # Formulas have a value between their kinds too, so a caller's own box of reals stays one.
    is_plain = type(box) is Box and isinstance(named, SymbolicModel)
    domain = Domain.of(resolved, input_names(named)) if is_plain else _typed(resolved, named)
    if domain.is_empty:
        raise InputError("the box holds no input that the model takes")
    if narrow:
        domain = Domain.of(narrow(domain), domain.names)
    for model in models:
        if isinstance(model, SymbolicModel):
            _check_within_ranges(domain, model)
    return domain


def _typed(box: Box, model: Model) -> Domain:
    """A model's own categories, integers and missing values hold in any box."""
    inputs, own = input_names(model), own_features(model)
    if not own or (isinstance(box, Domain) and _respects(box, model)):
        return Domain.of(box, inputs)
    sides: dict[str | None, Interval] = dict(zip(inputs, box))
    return Domain(
        _ranged(own, [sides[each.input_names[0]] for each in own if not each.categories]), inputs, box
    )


def _ranged(features: Sequence[Feature], sides: Sequence[Interval]) -> list[Feature]:
    """With a side for each number."""
    remaining = iter(sides)
    return [each if each.categories else replace(each, range=next(remaining)) for each in features]


def _spanned(rows: Sequence["Rows"], model: Model) -> Box:
    inputs, own = input_names(model), own_features(model)
    if not own:
        return box_hull(each.span() for each in rows)
    sides = box_hull(
        Box(filter(None, (each.range for each in spanned(table, inputs, own)))) for table in rows
    )
    return Domain(_ranged(own, sides), inputs)


def _default_box(models: Sequence[Model], rows: Sequence["Rows"], or_unit: bool) -> Box:
    """No model narrows what another is for, and formulas never decide for a network that has a domain."""
    networks = [model for model in models if isinstance(model, Network)]
    if stated := [network.ranges for network in networks if network.ranges]:
        # A network may state a typed domain, as those of a sweep do.
        is_one = len({(each, getattr(each, "features", None)) for each in stated}) == 1
        return stated[0] if is_one else box_hull(stated)
    model = _best_named(models)
    own = own_features(model)
    if own and isinstance(model, Network) and all(each.range or each.categories for each in own):
        return Domain(own, model.inputs)
    if networks and rows:
        around = _around(rows)
        return _spanned(rows, model) if own else around
    if stated := [model.box for model in models if isinstance(model, SymbolicModel)]:
        return stated[0] if _are_alike(stated) else box_hull(stated)
    if own or any(network.scaler for network in networks):
        raise InputError(f"the model scales its inputs itself, so it takes raw units; {_WAYS}")
    if not or_unit:
        raise InputError(f"the model states no ranges for its inputs, and no rows were given; {_WAYS}")
    return Box.unit(len(models[0].inputs))


def _are_alike(boxes: Sequence[Box]) -> bool:
    return all(each.summary() == boxes[0].summary() for each in boxes)


def _around(rows: Sequence["Rows"]) -> Box:
    span = box_hull(each.span() for each in rows)
    if not any(side.width for side in span):
        raise InputError(f"a single row doesn't tell what other inputs there are; {_WAYS}")
    unit = Box.unit(len(span))
    return unit if box_hull([span, unit]) == unit else span


def _best_named(models: Sequence[Model]) -> Model:
    """The model by whose names a table's columns are found."""
    return max(models, key=lambda model: (bool(own_features(model)), not is_nameless(model)))


def _check_within_ranges(box: Box, model: SymbolicModel[Any]) -> None:
    """A term means the same beyond its ranges, but a formula doesn't."""
    for each, side in zip(model.inputs, box):
        if isinstance(model.outputs[0].body, Formula) and not all(map(each.range.holds, side)):
            raise InputError(
                f"the box has {each.name!r} in {side}, beyond the formula's range {each.range}; "
                "translate on a wider box, or ask for less with --box"
            )


def _given_box(box: Any, model: Model, ignore: Columns) -> Box:
    own = own_features(model)
    if isinstance(box, Box) and len(box) == len(model.inputs):
        return Box(box)
    width = sum(not each.categories for each in own) if own else len(model.inputs)
    if isinstance(box, os.PathLike) or hasattr(box, "columns") or (isinstance(box, str) and _is_path(box)):
        return _spanned([load_rows(box, model, ignore)], model)
    with located("box"):
        sides = [_side(pair) for pair in _pairs(box)]
        if len(sides) not in (1, width):
            wanted = counted(width, "numeric feature" if own else "input")
            raise InputError(f"{len(sides)} ranges for {wanted}; give one for all, or one each")
        if len(sides) == 2 and _may_be_corners(box, *sides):
            raise InputError(
                "is this a range for each input, or the lows and the highs? "
                "Give a list of (low, high) tuples, such as list(zip(lows, highs))"
            )
    sides *= width // len(sides)
    return Domain(_ranged(own, sides), input_names(model)) if own else Box(sides)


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
