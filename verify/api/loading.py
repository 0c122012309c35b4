"""Whatever a caller gives for a model or rows, as the project's own types."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from verify.errors import InputError, located, unknown_name
from verify.exact import Box
from verify.formats import files
from verify.formats.models import Model, input_names, read_model
from verify.fuzzy.model import SymbolicModel
from verify.networks.network import Head, Network
from verify.networks.rounding import bound_text, score_drift

if TYPE_CHECKING:
    from verify.formats.rows import Rows

ModelSource: TypeAlias = object
"""A file's name, a loaded model, a fitted scikit-learn MLP or Pipeline, a PyTorch Sequential, or arrays."""
RowSource: TypeAlias = object
"""A CSV file's name, an array, a data frame or nested lists."""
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


def _read_names(names: files.FileName | Sequence[str], network: Network) -> tuple[str, ...]:
    if not isinstance(names, str | os.PathLike):
        return tuple(map(str, names))
    from verify.formats.rows.csv_file import parse_names

    text = files.read_text(names)
    with located(names):
        return parse_names(text, network.inputs)
