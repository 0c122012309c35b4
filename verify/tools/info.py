"""Show what a model is."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from verify.core import files
from verify.core.command import MODEL, command, option
from verify.core.text import counted
from verify.core.verdict import Json, Result
from verify.errors import InputError
from verify.exact import brief, number_text
from verify.exact.arrays import nearest_floats
from verify.formats.loading import ModelSource, Reading, load, load_network
from verify.formats.models import Model, input_names, output_names, reading_notes
from verify.formats.network_json import network_text
from verify.fuzzy.fragments import describe
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.term import Term
from verify.networks.network import Layer, Network
from verify.networks.rounding import bound_text

_SHOWN_NAMES = 13


@dataclass(frozen=True, repr=False, eq=False)
class Info(Result):
    """What was read."""

    model: Model

    def lines(self) -> list[str]:
        model = self.model
        headline, *facts = _network_lines(model) if isinstance(model, Network) else _symbolic_lines(model)
        facts.append(f"head: {model.head or 'none, so the outputs are bare scores'}")
        facts += [f"inputs: {_listed(input_names(model))}", f"outputs: {_listed(output_names(model))}"]
        facts += [f"note: {note}" for note in reading_notes(model)]
        return [headline, *(f"  {fact}" for fact in facts)]

    def to_json(self) -> Json:
        model = self.model
        return (_network_json(model) if isinstance(model, Network) else _symbolic_json(model)) | {
            "head": model.head,
            "inputs": list(input_names(model)),
            "outputs": list(output_names(model)),
            "notes": list(reading_notes(model)),
        }


@command(
    "show what was read from a model's file",
    (*MODEL, option("-o --output", "FILE.json", "save the network exactly as it was read")),
    group="model",
    example="model.onnx",
)
def info(
    model: ModelSource,
    *,
    output: files.FileName | None = None,
    raw_units: bool = False,
    **reading: Unpack[Reading],
) -> Info:
    """Describe a network's layers, scaler, head and names, or a formula's least fragment, degree and size.

    `output` is a `.json` file that gets the network exactly as it was read. The other options are `load`'s.
    """
    loaded = load(model, raw_units=raw_units, **reading)
    if output is not None:
        if Path(output).suffix.lower() != ".json":
            raise InputError(f"{output}: the name must end in .json")
        files.write(output, network_text(load_network(loaded)))
    return Info(loaded)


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
    if network.ranges:
        lines.append(f"ranges: {network.ranges}")
    if network.classes is not None:
        lines.append(f"classes: {', '.join(network.classes) or 'none, as it is a regressor'}")
    return lines + [
        f"layer {number}: {_layer_line(layer)}" for number, layer in enumerate(network.layers, start=1)
    ]


def _layer_line(layer: Layer) -> str:
    parts = [f"{layer.shape[1]} → {layer.shape[0]}", layer.activation.name]
    if layer.activation.parameter is not None:
        parts.append(f"{layer.activation.parameter_name} {brief(layer.activation.parameter)}")
    if layer.rounding:
        parts.append(f"BatchNorm multiplied in, to within {bound_text(layer.rounding)}")
    return ", ".join(parts)


def _network_json(network: Network) -> Json:
    layers = [
        {"inputs": layer.shape[1], "neurons": layer.shape[0], "activation": layer.activation.name}
        | {
            key: number_text(value)
            for key, value in (
                (layer.activation.parameter_name, layer.activation.parameter),
                ("rounding", layer.rounding),
            )
            if value
        }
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
        "ranges": network.ranges and network.ranges.to_json(),
        "classes": None if network.classes is None else list(network.classes),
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
