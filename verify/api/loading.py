"""Whatever a caller gives for a model, rows or a box, as the project's own types."""

import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

from verify.errors import InputError, located, unknown_name
from verify.exact import Box, Interval, Number, as_typed
from verify.formats import files
from verify.formats.models import Model as Model
from verify.formats.models import input_names, output_names, read_model
from verify.fuzzy.formula import Formula
from verify.fuzzy.model import SymbolicModel
from verify.networks.network import Head, Network
from verify.networks.rounding import bound_text, score_drift
from verify.text import counted

if TYPE_CHECKING:
    from verify.formats.rows import Rows

ModelSource: TypeAlias = object
"""A file's name, a loaded model, a fitted scikit-learn MLP or Pipeline, a PyTorch Sequential, or arrays."""
RowSource: TypeAlias = object
"""A CSV file's name, an array, a data frame or nested lists."""
BoxSource: TypeAlias = files.FileName | tuple[Number, Number] | Sequence[Sequence[Number]] | None
"""As for `--box`, or a pair (low, high) for all inputs, or a pair for each."""
Names: TypeAlias = files.FileName | Sequence[str] | None
"""The inputs' names, or a CSV file whose header has them."""


def load(
    source: ModelSource,
    *,
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
    raw_units: bool = False,
) -> Model:
    """Read a model once, to use it in several calls.

    `head` is the final function of a model that ends in bare scores. `names` are a network's feature names.
    `activation` is that of the hidden layers, for weights that come without a graph.
    `raw_units` makes the normalisation in a `.nnet` file's header part of the network.
    """
    model: Model
    if isinstance(source, Network | SymbolicModel):
        model = source
    elif isinstance(source, str | os.PathLike):
        model = read_model(source, activation, raw_units)
    else:
        from verify.formats.frameworks import network_in_memory

        model = network_in_memory(source, activation)
    if head is not None and head != model.head:
        if head not in tuple(Head):
            raise unknown_name("head", head, map(str, Head))
        if model.head:
            raise InputError(f"the model already ends in {model.head}; --head is for one that ends in logits")
        model = replace(model, head=Head(head))
    if names is not None and isinstance(model, Network):
        model = replace(model, input_names=_read_names(names, model))
    return model


def load_network(
    source: ModelSource, *, head: str | None = None, names: Names = None, activation: str | None = None
) -> Network:
    model = load(source, head=head, names=names, activation=activation)
    if not isinstance(model, Network):
        raise InputError("this needs a network, not formulas or terms; `translate -o NAME.json` makes one")
    return model


def load_rows(source: RowSource, model: Model) -> "Rows":
    from verify.formats.rows import Rows, rows_in_memory
    from verify.formats.rows.csv_file import parse_rows

    if isinstance(source, Rows):
        return source
    if not isinstance(source, str | os.PathLike):
        return rows_in_memory(source, input_names(model))
    text = files.read_text(source)
    with located(source):
        return parse_rows(text, input_names(model))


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


def rounding_notes(box: Box, *models: Model) -> tuple[str, ...]:
    """What every verdict on these models has to say about how they were read."""
    notes: list[str] = []
    for model in models:
        if isinstance(model, Network):
            notes += model.notes
            if drift := score_drift(model, box):
                notes.append(
                    "this is about the network as read, with BatchNorm's square roots rounded; on this box, "
                    f"its scores are within {bound_text(drift)} of the unrounded network's"
                )
    return tuple(dict.fromkeys(notes))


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


def _read_names(names: files.FileName | Sequence[str], network: Network) -> tuple[str, ...]:
    if not isinstance(names, str | os.PathLike):
        return tuple(map(str, names))
    from verify.formats.rows.csv_file import parse_names

    text = files.read_text(names)
    with located(names):
        return parse_names(text, network.inputs)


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
