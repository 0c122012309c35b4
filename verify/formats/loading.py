"""Whatever a caller gives for a model or rows, as the project's own types."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias, TypedDict, Unpack

from verify.core import files
from verify.core.settings import standard_arithmetic
from verify.domains.names import conflict, is_numbering, places_by_name, shares_names
from verify.errors import InputError, located, unknown_name
from verify.exact import Box
from verify.formats.models import Model, input_names, read_model
from verify.fuzzy.model import SymbolicModel
from verify.networks.network import Network
from verify.networks.operators import Head
from verify.networks.rounding import bound_text, score_drift

if TYPE_CHECKING:
    from verify.domains.rows import Rows

ModelSource: TypeAlias = object
"""A file's name, a loaded model, a fitted scikit-learn MLP or Pipeline, a PyTorch Sequential, or arrays."""
RowSource: TypeAlias = object
"""A CSV file's name, an array, a data frame or nested lists."""
Names: TypeAlias = files.FileName | Sequence[str] | None
"""The inputs' names, or a CSV file or a data frame whose header has them."""
Columns: TypeAlias = str | Sequence[str] | None
"""Names of columns, as a list or as "A,B"."""


class Reading(TypedDict, total=False):
    """What a model's file or a table may leave unsaid. `load` explains each."""

    head: str | None
    names: Names
    activation: str | None
    ignore: Columns


@standard_arithmetic()
def load(
    source: ModelSource,
    *,
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
    ignore: Columns = None,
    raw_units: bool = False,
) -> Model:
    """Read a model once, to use it in several calls.

    `head` is the final function of a model that ends in bare scores. `names` are a network's feature names.
    `activation` is that of the hidden layers, for weights that come without a graph.
    `ignore` names the columns of a table that are not features.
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
        if head in (Head.SOFTMAX, Head.LOG_SOFTMAX) and len(model.outputs) == 1:
            raise InputError("a softmax needs two logits, and over one is always 1; use --head sigmoid")
        model = replace(model, head=Head(head))
        if isinstance(model, Network) and model.classes == ():
            model = replace(model, classes=None)  # the user says that these are logits
    return _named(model, names, ignore) if names is not None and isinstance(model, Network) else model


def load_network(source: ModelSource, **reading: Unpack[Reading]) -> Network:
    model = load(source, **reading)
    if not isinstance(model, Network):
        raise InputError("this needs a network, not formulas or terms; `translate -o NAME.json` makes one")
    return model


def require_classes(model: Model) -> None:
    """Refuse to speak of the class of a model that has none."""
    if isinstance(model, Network) and model.classes == ():
        raise InputError("the model is a regressor, and has no class; compare its output with a number")
    if len(model.outputs) == 1 and model.head is None:
        raise InputError(
            "one output with no head is a number, and has no class; if it is a logit, say --head sigmoid"
        )
    if len(model.outputs) == 1 and model.head in (Head.SOFTMAX, Head.LOG_SOFTMAX):
        raise InputError("a softmax over one logit is constant, so the model has no classes to tell apart")


def load_rows(source: RowSource, model: Model, ignore: Columns = None) -> "Rows":
    from verify.domains.rows import Rows, rows_in_memory
    from verify.formats.csv_rows import parse_rows

    if isinstance(source, Rows):
        return source
    if not isinstance(source, str | os.PathLike):
        return rows_in_memory(source, input_names(model), ignore=_listed(ignore))
    text = files.read_text(source)
    with located(source):
        return parse_rows(text, input_names(model), ignore=_listed(ignore))


def named_rows(model: Model, reading: Reading) -> "Rows | None":
    """The rows under the header that gave the names, if there are any."""
    names = reading.get("names")
    if isinstance(names, str | os.PathLike):
        has_rows = "\n" in files.read_text(names).strip()
    else:
        has_rows = hasattr(names, "columns")
    return load_rows(names, model, reading.get("ignore")) if has_rows else None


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


def _listed(columns: Columns) -> list[str]:
    return [str(name).strip() for name in (columns.split(",") if isinstance(columns, str) else columns or ())]


def _named(network: Network, source: files.FileName | Sequence[str], ignore: Columns) -> Network:
    """Names that a network has already are replaced only by wholly new ones, and every result says so."""
    own, given = network.inputs, _read_names(source, network, ignore)
    named = replace(network, input_names=given)
    if is_numbering(own, "x") or places_by_name(own, given) == list(range(len(own))):
        return named
    if shares_names(own, given):
        raise conflict("input", own, given, "give the model's own names in its order, or wholly new ones")
    pairs = ", ".join(f"{old} as {new}" for old, new in zip(own[:5], given))
    note = f"the model's inputs are renamed in order: {pairs}{', …' * (len(own) > 5)}"
    return replace(named, notes=(*network.notes, note))


def _read_names(names: files.FileName | Sequence[str], network: Network, ignore: Columns) -> tuple[str, ...]:
    """A table's names come in the model's order."""
    if hasattr(names, "columns"):
        return load_rows(names, network, ignore).names or network.inputs
    if not isinstance(names, str | os.PathLike):
        return tuple(map(str, names))
    from verify.formats.csv_rows import parse_names

    text = files.read_text(names)
    with located(names):
        return parse_names(text, network.inputs, ignore=_listed(ignore))
