"""Show what a model is, and run it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from verify import deadline
from verify.api.loading import ModelSource, Names, RowSource, load, load_network, load_rows
from verify.encoders.layering import as_network
from verify.errors import InputError
from verify.exact import brief, number_text
from verify.formats import files
from verify.formats.models import Model, input_names, output_names
from verify.formats.network_json import network_text
from verify.formats.rows import Rows
from verify.formats.table import csv_text
from verify.fuzzy import evaluate as symbolic
from verify.fuzzy.fragments import describe
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.term import Term
from verify.networks.evaluate import apply_head, float_scores
from verify.networks.network import Activation, Floats, Layer, Network, exact_array, nearest_floats
from verify.networks.rounding import bound_text
from verify.text import aligned, counted
from verify.verdict import Json, Result

_SHOWN_ROWS, _SHOWN_NAMES = 20, 13
_ROWS_AT_ONCE = 2048
_EXACT_ROWS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Info(Result):
    """What was read."""

    model: Model

    def lines(self) -> list[str]:
        model = self.model
        headline, *facts = _network_lines(model) if isinstance(model, Network) else _symbolic_lines(model)
        facts.append(f"head: {model.head or 'none, so the outputs are bare scores'}")
        facts += [f"inputs: {_listed(input_names(model))}", f"outputs: {_listed(output_names(model))}"]
        facts += [f"note: {note}" for note in _notes(model)]
        return [headline, *(f"  {fact}" for fact in facts)]

    def to_json(self) -> Json:
        model = self.model
        return (_network_json(model) if isinstance(model, Network) else _symbolic_json(model)) | {
            "head": model.head,
            "inputs": list(input_names(model)),
            "outputs": list(output_names(model)),
            "notes": list(_notes(model)),
        }


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Result):
    """A model's outputs, after its head. NumPy takes the result itself as the array `outputs`."""

    outputs: Floats
    """One row for each row of inputs."""
    names: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.outputs, dtype=dtype, copy=copy)

    def lines(self) -> list[str]:
        shown = [
            [index, *(f"{value:.6g}" for value in row)]
            for index, row in enumerate(self.outputs[:_SHOWN_ROWS])
        ]
        lines = aligned([["row", *self.names], *shown])
        if len(self.outputs) > _SHOWN_ROWS:
            lines.append(
                f"… {counted(len(self.outputs), 'row')} in all; --json and -o FILE.csv have every one"
            )
        return lines + [f"note: {note}" for note in self.notes]

    def to_json(self) -> Json:
        return {"outputs": self.outputs.tolist(), "names": list(self.names), "notes": list(self.notes)}


@files.protecting_inputs()
def info(
    model: ModelSource,
    *,
    output: files.FileName | None = None,
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
    raw_units: bool = False,
) -> Info:
    """Describe a network's layers, scaler, head and names, or a formula's least fragment, degree and size.

    `output` is a `.json` file that gets the network exactly as it was read. The other options are `load`'s.
    """
    loaded = load(model, head=head, names=names, activation=activation, raw_units=raw_units)
    if output is not None:
        if Path(output).suffix.lower() != ".json":
            raise InputError(f"{output}: the name must end in .json")
        files.write(output, network_text(load_network(loaded)))
    return Info(loaded)


@files.protecting_inputs()
def evaluate(
    model: ModelSource,
    rows: RowSource,
    *,
    output: files.FileName | None = None,
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
    raw_units: bool = False,
) -> Evaluation:
    """Run a model on rows of inputs in its own units, in floats. `output` is a CSV file to write them to."""
    loaded = load(model, head=head, names=names, activation=activation, raw_units=raw_units)
    table = load_rows(rows, loaded)
    with np.errstate(all="ignore"):
        outputs = apply_head(loaded.head, _scores(loaded, table))
    for row, _ in np.argwhere(~np.isfinite(outputs))[:1]:
        raise InputError(f"{table.place(row)}: an output is beyond the range of floats")
    result = Evaluation(outputs, output_names(loaded), (*table.notes, *_notes(loaded)))
    if output is not None:
        files.write(output, csv_text([result.names, *outputs.tolist()]))
    return result


def _scores(model: Model, rows: Rows) -> Floats:
    if isinstance(model, SymbolicModel):
        _check_ranges(model, rows)
        # In floats, a formula's wide scales can cancel every digit. Its network has no such scales.
        if len(rows) > _EXACT_ROWS:
            with suppress(InputError):  # not every formula has a network
                return _scores(as_network(model, model.box), rows)
        return _exact_scores(model, rows)
    chunks = np.split(rows.floats, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    return np.concatenate([float_scores(model, chunk) for chunk in chunks])


def _check_ranges(model: SymbolicModel[Any], rows: Rows) -> None:
    lows, highs = zip(*model.box)
    for row, column in np.argwhere((rows.compare(lows) < 0) | (rows.compare(highs) > 0))[:1]:
        given, each = brief(rows.exact(row)[column]), model.inputs[column]
        raise InputError(f"{rows.place(row)}: {each.name} = {given} is outside its range {each.range}")


def _exact_scores(model: SymbolicModel[Any], rows: Rows) -> Floats:
    scores = []
    for index in range(len(rows)):
        deadline.report(f"{index:,} of {len(rows):,} rows evaluated exactly", index / len(rows))
        scores.append(symbolic.exact_scores(model, rows.exact(index)))
    return nearest_floats(exact_array(scores))


def _notes(model: Model) -> tuple[str, ...]:
    return model.notes if isinstance(model, Network) else ()


def _listed(names: tuple[str, ...]) -> str:
    if len(names) <= _SHOWN_NAMES:
        return ", ".join(names)
    return f"{', '.join(names[:5])}, …, {names[-1]} ({len(names)} in all)"


def _parameters(network: Network) -> int:
    return sum(neurons * (inputs + 1) for neurons, inputs in (layer.shape for layer in network.layers))


def _network_lines(network: Network) -> list[str]:
    lines = [f"network {'-'.join(map(str, network.shape))}, with {_parameters(network):,} weights and biases"]
    if network.scaler:
        factor, offset = nearest_floats(network.scaler.factor), nearest_floats(network.scaler.offset)
        shown = [f"{a:.4g}·{name} {b:+.4g}" for name, a, b in zip(network.inputs[:3], factor, offset)]
        lines.append(f"scaler, from raw units: {', '.join(shown)}{', …' * (len(factor) > 3)}")
    return lines + [
        f"layer {number}: {_layer_line(layer)}" for number, layer in enumerate(network.layers, start=1)
    ]


def _layer_line(layer: Layer) -> str:
    parts = [f"{layer.shape[1]} → {layer.shape[0]}", str(layer.activation)]
    if layer.activation is Activation.LEAKY_RELU:
        parts.append(f"slope {brief(layer.slope)}")
    if layer.rounding:
        parts.append(f"BatchNorm multiplied in, to within {bound_text(layer.rounding)}")
    return ", ".join(parts)


def _network_json(network: Network) -> Json:
    layers = [
        {"inputs": layer.shape[1], "neurons": layer.shape[0], "activation": layer.activation}
        | {key: number_text(value) for key in ("slope", "rounding") if (value := getattr(layer, key))}
        for layer in network.layers
    ]
    scaler = network.scaler and {
        key: list(map(number_text, each)) for key, each in vars(network.scaler).items()
    }
    return {
        "kind": "network",
        "shape": list(network.shape),
        "parameters": _parameters(network),
        "scaler": scaler,
        "layers": layers,
    }


def _symbolic_lines(model: SymbolicModel[Any]) -> list[str]:
    facts = _symbolic_json(model)
    shown = [f"{key}: {facts[key]}" for key in ("logic", "fragment", "degree") if facts[key] is not None]
    return [
        f"{counted(len(model.outputs), facts['kind'])} of size {facts['size']:,}",
        *shown,
        f"box: {model.box}",
    ]


def _symbolic_json(model: SymbolicModel[Any]) -> Json:
    description = describe(model)
    return {
        "kind": "term" if isinstance(model.outputs[0].body, Term) else "formula",
        "logic": model.logic,
        "fragment": description.fragment,
        "degree": description.degree,
        "size": description.size,
        "box": model.box.to_json(),
    }
