"""The box that a verdict covers, from what a caller gives and what the models say."""

import os
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

from verify.api.loading import load_rows
from verify.errors import InputError, located
from verify.exact import Box, Interval, Number, as_typed
from verify.formats import files
from verify.formats.models import Model, input_names, output_names
from verify.fuzzy.formula import Formula
from verify.fuzzy.model import SymbolicModel
from verify.networks.network import Network
from verify.text import counted

BoxSource: TypeAlias = files.FileName | tuple[Number, Number] | Sequence[Sequence[Number]] | None
"""As for `--box`, or a pair (low, high) for all inputs, or a pair for each."""


def resolve_box(box: BoxSource, *models: Model) -> Box:
    """The inputs to cover: the given box, else what the files' own ranges have in common, else [0, 1]."""
    width, *others = dict.fromkeys(len(model.inputs) for model in models)
    if others:
        raise InputError(f"one model has {counted(width, 'input')}, and the other has {others[0]}")
    for pair in pairwise(models):
        _check_pairing(*pair)
    symbolic = [model for model in models if isinstance(model, SymbolicModel)]
    if box is not None:
        resolved = _given_box(box, models)
    elif symbolic:
        ranges = zip(*(model.box for model in symbolic))
        resolved = Box(
            Interval(max(low for low, _ in each), min(high for _, high in each)) for each in ranges
        )
    elif any(isinstance(model, Network) and model.scaler for model in models):
        raise InputError(
            "the model scales its inputs itself, so it takes raw units; say which to cover, with a file of "
            "rows (--box rows.csv), one range for all inputs (--box=0:100) or one each (--box=0:10,2.5:4,…)"
        )
    else:
        resolved = Box.unit(width)
    for name, side in zip(input_names(models[0]), resolved):
        if side.width < 0:
            cause = "the models' ranges don't meet" if box is None else f"the range {side} is empty"
            raise InputError(f"{cause} for the input {name!r}")
    for model in symbolic:
        _check_within_ranges(resolved, model)
    return resolved


def _check_pairing(first: Model, second: Model) -> None:
    """Two models are paired by position, which can't be meant if they put one name in different places."""
    for what, names, prefix in (("input", input_names, "x"), ("output", output_names, "y")):
        places = {name: place for place, name in enumerate(names(second))}
        for place, name in enumerate(names(first)):
            other = places.get(name, place)
            if other != place and name not in (f"{prefix}{place}", f"{prefix}{other}"):
                raise InputError(
                    f"{name!r} is {what} {place + 1} of the first model, but {what} {other + 1} "
                    f"of the second; {what}s are paired by position, so reorder or rename them"
                )


def _check_within_ranges(box: Box, model: SymbolicModel[Any]) -> None:
    """A term means the same beyond its ranges, but a formula doesn't."""
    for each, side in zip(model.inputs, box):
        if isinstance(model.outputs[0].body, Formula) and not all(map(each.range.holds, side)):
            raise InputError(f"the box has {each.name!r} in {side}, beyond the formula's range {each.range}")


def _given_box(box: Any, models: Sequence[Model]) -> Box:
    width = len(models[0].inputs)
    if isinstance(box, os.PathLike) or hasattr(box, "columns") or (isinstance(box, str) and _is_path(box)):
        named = (model for model in models if not isinstance(model, Network) or model.input_names)
        return load_rows(box, next(named, models[0])).span()
    with located("box"):
        sides = [_side(pair) for pair in _pairs(box)]
        if len(sides) not in (1, width):
            raise InputError(
                f"{len(sides)} ranges for {counted(width, 'input')}; give one for all, or one each"
            )
    return Box(sides * (width // len(sides)))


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
