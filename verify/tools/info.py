"""Show what a model is."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from verify.core import files
from verify.core.command import MODEL, command, option
from verify.core.text import counted
from verify.core.verdict import Coverage, Json, Result
from verify.domains.domain import Domain, Feature
from verify.domains.inference import possible_groups
from verify.domains.rows import coverage_of
from verify.errors import InputError
from verify.exact import brief, number_text
from verify.exact.arrays import nearest_floats
from verify.formats.domain_file import domain_file_text
from verify.formats.domains import resolve_domain
from verify.formats.loading import ModelSource, Reading, load, load_network, own_features
from verify.formats.models import Model, input_names, output_names, reading_notes
from verify.formats.network_json import network_text
from verify.fuzzy.fragments import describe
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.sizes import sizes
from verify.fuzzy.term import Term
from verify.networks.network import Layer, Network
from verify.networks.rounding import bound_text

_SHOWN_NAMES = 13


@dataclass(frozen=True, repr=False, eq=False)
class Info(Result):
    """What was read."""

    model: Model
    domain: Domain | None = None
    """That of `data` or `domain`."""
    coverage: Coverage | None = None
    groups: Sequence[Feature] = ()
    """Flags that may be one categorical feature."""

    def lines(self) -> list[str]:
        model = self.model
        headline, *facts = _network_lines(model) if isinstance(model, Network) else _symbolic_lines(model)
        facts.append(f"head: {model.head or 'none, so the outputs are bare scores'}")
        features = self.domain.texts() if self.domain else list(map(_feature_line, own_features(model)))
        facts += (
            ["domain:" if self.domain else "features:"]
            if features
            else [f"inputs: {_listed(input_names(model))}"]
        )
        facts += [f"  {line}" for line in features]
        facts += [str(self.coverage)] if self.coverage else []
        facts += [
            f"at most one of {_listed(group.inputs)} is set in each row; --domain can declare that: "
            + json.dumps(_suggestion(group), ensure_ascii=False)
            for group in self.groups
        ]
        facts.append(f"outputs: {_listed(output_names(model))}")
        facts += [f"note: {note}" for note in reading_notes(model)]
        return [headline, *(f"  {fact}" for fact in facts)]

    def to_json(self) -> Json:
        model = self.model
        return (_network_json(model) if isinstance(model, Network) else _symbolic_json(model)) | {
            "head": model.head,
            "inputs": list(input_names(model)),
            "outputs": list(output_names(model)),
            "notes": list(reading_notes(model)),
            **({"features": [each.name for each in own]} if (own := own_features(model)) else {}),
            **({"domain": self.domain.described()} if self.domain else {}),
            **(self.coverage._asdict() if self.coverage else {}),
            **({"possible_groups": list(map(_suggestion, self.groups))} if self.groups else {}),
        }


@command(
    "show what was read from a model's file",
    (
        *MODEL,
        option("-o --output", "FILE.json", "save the network exactly as it was read"),
        option("--save-domain", "FILE.json", "save the domain of --data, to edit and give to --domain"),
    ),
    group="model",
    example="model.onnx",
)
def info(
    model: ModelSource,
    *,
    output: files.FileName | None = None,
    save_domain: files.FileName | None = None,
    raw_units: bool = False,
    **reading: Unpack[Reading],
) -> Info:
    """Describe a network's layers, scaler, head and names, or a formula's least fragment, degree and size.

    `output` is a `.json` file that gets the network exactly as it was read. With `data` or `domain`, the
    result has the `domain` too, and `save_domain` is a file for it. The other options are `load`'s.
    """
    loaded = load(model, raw_units=raw_units, **reading)
    result = Info(loaded)
    if any(each is not None for each in (reading.get("data"), reading.get("domain"), save_domain)):
        covered = resolve_domain(None, [loaded], reading)
        domain, rows = covered.domain, covered.rows
        result = (
            Info(loaded, domain)
            if rows is None
            else Info(loaded, domain, coverage_of(domain, rows), possible_groups(rows, domain))
        )
    texts = [] if output is None else [(output, network_text(load_network(loaded)))]
    if save_domain is not None and result.domain:
        texts.append((save_domain, domain_file_text(result.domain, bool(own_features(loaded)))))
    for name, _ in texts:
        if Path(name).suffix.lower() != ".json":
            raise InputError(f"{name}: the name must end in .json")
        files.check_writable(name)
    for name, text in texts:
        files.write(name, text)
    return result


def _feature_line(feature: Feature) -> str:
    if feature.categories:
        return f"{feature.name}: one of {_listed(feature.categories)}"
    return (
        f"{feature.name}: {'an integer' if feature.integer else 'a number'}{', or missing' * feature.missing}"
    )


def _suggestion(group: Feature) -> Json:
    return {"name": group.name, "categories": ["(none)", *group.categories], "inputs": [None, *group.inputs]}


def _listed(given: Sequence[str | None]) -> str:
    names = list(map(str, given))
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
        f"nodes: {sizes([output.body for output in model.outputs])}",
        *shown,
        f"box: {model.box}",
    ]


def _symbolic_json(model: SymbolicModel[Any]) -> Json:
    description = describe(model)
    nodes, symbols = sizes([output.body for output in model.outputs])
    return {
        "kind": "term" if isinstance(model.outputs[0].body, Term) else "formula",
        "logic": model.logic,
        "fragment": description.fragment,
        "degree": description.degree,
        "size": description.size,
        "nodes": nodes,
        "symbols": str(symbols),
        "box": model.box.to_json(),
    }
