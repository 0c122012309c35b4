"""Shrink a network on which a check fails: fewer neurons, and simpler numbers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from verify.core import deadline
from verify.core.verdict import Verdict
from verify.domains.domain import Domain, Feature
from verify.errors import InputError, Undecided
from verify.exact import Box
from verify.experiments.families import on_grid
from verify.formats.network_json import network_text
from verify.formats.subjects import fingerprint
from verify.networks.network import Network, Scaler

SECONDS = 5.0
FORMATS = ("json", "onnx")


def shrink(
    network: Network, verdict: Verdict, check: Callable[[Network], Verdict]
) -> tuple[Network, Verdict]:
    """A network that is still refuted, and from which no one neuron can go unless time ran out first."""
    with deadline.limit(SECONDS), deadline.listening(None):
        for candidates in (_rounded, _smaller, _rounded):
            while found := _first_refuted(candidates(network), check):
                network, verdict = found
    return network, verdict


def network_file(network: Network, wanted: str) -> tuple[str, bytes]:
    """A file's ending and content. It is JSON unless ONNX is wanted, and holds the very same network."""
    if wanted == "onnx":
        from verify.formats.onnx.reader import parse_onnx
        from verify.formats.onnx.writer import onnx_bytes

        with suppress(InputError, Undecided):
            read = parse_onnx(content := onnx_bytes(network), Path())
            if fingerprint(read) == fingerprint(network) and read.features == network.features:
                return ".onnx", content
    return ".json", network_text(network).encode()


def _first_refuted(
    candidates: Iterator[Network], check: Callable[[Network], Verdict]
) -> tuple[Network, Verdict] | None:
    for candidate in candidates:
        if not deadline.remaining():
            break
        with suppress(InputError, Undecided):
            if (verdict := check(candidate)).refuted:
                return candidate, verdict
    return None


def _smaller(network: Network) -> Iterator[Network]:
    """Without a run of features, neurons or outputs of one level: long runs first, single ones last."""
    features = _features(network)
    run = max(network.shape)
    while run := run // 2:
        for level, size in reversed(list(enumerate((len(features), *network.shape[1:])))):
            for start in range(0, size if run < size else 0, run):
                kept = [*range(start), *range(start + run, size)]
                with suppress(InputError):  # such as a softmax that is left with one logit
                    if level:
                        yield _keeping_neurons(network, level, kept)
                    else:
                        yield _keeping_inputs(network, sorted(i for each in kept for i in features[each]))


def _features(network: Network) -> list[list[int]]:
    """The inputs that stay or go together, such as a one-hot group."""
    typed = network.ranges.features if isinstance(network.ranges, Domain) else network.features or ()
    places = {name: place for place, name in enumerate(network.inputs)}
    groups = [[places[name] for name in each.input_names if name in places] for each in typed]
    loose = set(places.values()).difference(*groups)
    return [*groups, *([place] for place in sorted(loose))]


def _keeping_inputs(network: Network, kept: list[int]) -> Network:
    (first, *rest), scaler, ranges = network.layers, network.scaler, network.ranges
    names = tuple(network.inputs[index] for index in kept)

    def remaining(features: Iterable[Feature]) -> tuple[Feature, ...]:
        return tuple(each for each in features if not set(names).isdisjoint(each.input_names))

    features = network.features and remaining(network.features)
    sides = ranges and Box(ranges[index] for index in kept)
    if isinstance(ranges, Domain) and ranges.is_typed:
        sides = Domain(remaining(ranges.features), names, sides or ())
    return replace(
        network,
        layers=(first.but(weights=first.weights[:, kept]), *rest),
        scaler=scaler and Scaler(scaler.factor[kept], scaler.offset[kept]),
        input_names=names if network.input_names or (isinstance(sides, Domain) and not features) else None,
        ranges=sides,
        features=features,
        ignores_unknown=tuple(each.name for each in features or () if each.name in network.ignores_unknown),
    )


def _keeping_neurons(network: Network, level: int, kept: list[int]) -> Network:
    layers, names = list(network.layers), network.output_names
    layer = layers[level - 1]
    activation = layer.activation.take(np.array(kept))
    layers[level - 1] = layer.but(weights=layer.weights[kept], bias=layer.bias[kept], activation=activation)
    if level < len(layers):
        layers[level] = layers[level].but(weights=layers[level].weights[:, kept])
    elif names:
        names = tuple(names[index] for index in kept)
    return replace(network, layers=tuple(layers), output_names=names)


def _rounded(network: Network) -> Iterator[Network]:
    """With one layer's numbers on a grid that they are not yet on, coarse grids first."""
    for steps in (1, 4, 16, 256):
        for index, layer in enumerate(network.layers):
            rounded = on_grid(layer, steps)
            if (rounded.weights != layer.weights).any() or (rounded.bias != layer.bias).any():
                yield replace(
                    network, layers=(*network.layers[:index], rounded, *network.layers[index + 1 :])
                )
