"""Whatever a caller gives for a model or rows, as the project's own types."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack

import numpy as np

from verify.core import files
from verify.core.settings import standard_arithmetic
from verify.core.text import counted
from verify.domains.columns import Schema, has_names, shared_names
from verify.domains.domain import Domain, Feature
from verify.domains.names import conflict, places_by_name, shares_names
from verify.errors import InputError, located, unknown_name
from verify.exact import Box
from verify.formats.bare_formulas import bare_model, is_bare
from verify.formats.models import Model, input_names, read_model
from verify.formats.pairing import is_nameless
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
DomainSource: TypeAlias = object
"""A domain file's name, its content as a dictionary, a `Domain`, or a table that spans one."""
Names: TypeAlias = files.FileName | Sequence[str] | None
"""The inputs' names, or a CSV file or a data frame whose header has them."""
Columns: TypeAlias = str | Sequence[str] | None
"""Names of columns, as a list or as "A,B"."""


class Reading(TypedDict, total=False):
    """What a model's file or a table may leave unsaid. `load` explains each."""

    head: str | None
    data: RowSource
    domain: DomainSource
    names: Names
    activation: str | None
    ignore: Columns


@standard_arithmetic()
def load(
    source: ModelSource,
    *,
    head: str | None = None,
    data: RowSource = None,
    domain: DomainSource = None,
    names: Names = None,
    activation: str | None = None,
    ignore: Columns = None,
    raw_units: bool = False,
) -> Model:
    """Read a model once, to use it in several calls.

    `head` is the final function of a model that ends in bare scores. `names` are a network's feature names.
    A table, `data`, or a `domain` gives the names too; a check also takes from them which inputs to cover.
    `activation` is that of the hidden layers, for weights that come without a graph.
    `ignore` names the columns of a table that are not features.
    `raw_units` makes the normalisation in a `.nnet` file's header part of the network.
    """
    model: Model
    if isinstance(source, Network | SymbolicModel):
        model = source
    elif is_bare(source):
        model = bare_model(source)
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
    if not isinstance(model, Network):
        return model
    if names is not None:
        model = _named(model, _read_names(names, model, ignore))
    if domain is not None and not is_table(domain):
        return _named_by_domain(model, domain, data, ignore)
    table = data if domain is None else domain
    return model if table is None or names is not None else _named_by_table(model, table, ignore)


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


def own_features(model: Model) -> tuple[Feature, ...]:
    """The table's columns, if the model encodes them itself."""
    return model.features or ()


def is_table(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source).lower().endswith((".csv", ".tsv"))
    return hasattr(source, "columns")


def load_rows(source: RowSource, model: Model, ignore: Columns = None, domain: Box | None = None) -> "Rows":
    """Encoded as the model's inputs: by its own features, or else by those of the `domain`."""
    from verify.domains.rows import Rows, rows_in_memory
    from verify.formats.csv_rows import parse_rows

    if isinstance(source, Rows):
        return source
    schema = _schema(model, domain)
    if not isinstance(source, str | os.PathLike):
        return rows_in_memory(source, schema, ignore=listed_columns(ignore))
    text = files.read_text(source)
    with located(source):
        return parse_rows(text, schema, ignore=listed_columns(ignore))


def named_rows(model: Model, reading: Reading, domain: Box | None = None) -> "Rows | None":
    """The rows of `data`, or else those under the header that gave the names, if there are any."""
    if (source := reading.get("data")) is None:
        source = reading.get("names")
        if isinstance(source, str | os.PathLike):
            has_rows = "\n" in files.read_text(source).strip()
        else:
            has_rows = hasattr(source, "columns")
        if not has_rows:
            return None
    return load_rows(source, model, reading.get("ignore"), domain)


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


def listed_columns(columns: Columns) -> list[str]:
    """The names in "A,B" or in a sequence."""
    return [str(name).strip() for name in (columns.split(",") if isinstance(columns, str) else columns or ())]


def _schema(model: Model, domain: Box | None = None) -> Schema:
    inputs = input_names(model)
    if own := own_features(model):
        if not isinstance(model, Network):
            return Schema(inputs, own)
        is_used = dict(zip(inputs, np.count_nonzero(model.layers[0].float_weights, axis=0)))
        dropped = [each.name for each in own if each.is_real and not is_used.get(each.name, True)]
        return Schema(inputs, own, True, model.ignores_unknown, dropped=dropped)
    return (
        Schema(inputs, domain.features)
        if isinstance(domain, Domain) and domain.is_typed and domain.names == inputs
        else Schema.of(inputs)
    )


def _column_names(network: Network) -> list[str]:
    return [each.name for each in _schema(network).features]


def _named(network: Network, given: Sequence[str]) -> Network:
    """Names that a network has already are replaced only by wholly new ones, and every result says so."""
    own, named = _column_names(network), _renamed(network, given)
    if is_nameless(network) or all(has_names([new], [old]) for old, new in zip(own, given)):
        return named
    if shares_names(own, given):
        raise conflict("input", own, given, "give the model's own names in its order, or wholly new ones")
    pairs = ", ".join(f"{old} as {new}" for old, new in zip(own[:5], given))
    note = f"the model's inputs are renamed in order: {pairs}{', …' * (len(own) > 5)}"
    return replace(named, notes=(*network.notes, note))


def _renamed(network: Network, given: Sequence[str]) -> Network:
    if not network.features:
        return replace(network, input_names=tuple(given))
    if len(given) != len(network.features):
        raise InputError(f"{len(given)} names for {len(network.features)} features")
    features, inputs = [], dict[str | None, str | None]()
    for old, name in zip(network.features, given):
        usual = replace(old, name=name, inputs=())
        new = usual.held_by(
            tuple(before and after for before, after in zip(old.input_names, usual.input_names))
        )
        features.append(old if name == old.name else new)
        inputs |= dict(zip(old.input_names, features[-1].input_names))
    return replace(
        network,
        features=tuple(features),
        ignores_unknown=tuple(
            new.name for old, new in zip(network.features, features) if old.name in network.ignores_unknown
        ),
        input_names=tuple(str(inputs[name]) for name in network.inputs),
    )


def _named_by_table(network: Network, table: RowSource, ignore: Columns) -> Network:
    """A table without a header leaves the names as they are."""
    has_header = isinstance(table, str | os.PathLike) or hasattr(table, "columns")
    return _named(network, _read_names(table, network, ignore, required=False)) if has_header else network


def _named_by_domain(network: Network, domain: DomainSource, data: RowSource, ignore: Columns) -> Network:
    from verify.formats.domain_file import read_declared

    declared, own = read_declared(domain), _column_names(network)
    given = [each.name for each in declared.features] if network.features else list(declared.inputs)
    if shared_names(own, given):
        # It is fitted by name, and the table tells how the user spells those.
        return network if data is None or not network.features else _named_by_table(network, data, ignore)
    if len(given) != len(own):
        raise InputError(f"the domain has {counted(len(given), 'input')}, but the model has {len(own)}")
    if data is not None and is_nameless(network):
        headed = own
        with suppress(InputError):  # its columns may be the domain's features
            headed = _column_names(_named_by_table(network, data, ignore))
        if (places := places_by_name(given, headed)) and places != sorted(places):
            raise InputError(
                "the domain and the table have the inputs in different orders, and the model doesn't name "
                "them; give the model's order with --names"
            )
    return _named(network, given)


def _read_names(names: Any, network: Network, ignore: Columns, required: bool = True) -> Sequence[str]:
    """A table's names come in the model's order."""
    from verify.domains.rows import rows_in_memory
    from verify.formats.csv_rows import parse_names

    if hasattr(names, "columns"):
        schema = _schema(network)._replace(renaming=True)
        return rows_in_memory(names, schema, ignore=listed_columns(ignore)).names or _column_names(network)
    if not isinstance(names, str | os.PathLike):
        return tuple(map(str, names))
    text = files.read_text(names)
    with located(names):
        return parse_names(text, _schema(network), ignore=listed_columns(ignore), required=required)
