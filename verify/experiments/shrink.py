"""Shrink a network on which a check fails: fewer neurons, and simpler numbers."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from verify.core import deadline
from verify.core.verdict import Verdict
from verify.errors import InputError, Undecided
from verify.exact import Box
from verify.experiments.families import on_grid
from verify.networks.network import Network

SECONDS = 5.0


def shrink(
    network: Network, verdict: Verdict, check: Callable[[Network], Verdict]
) -> tuple[Network, Verdict]:
    """A network that is still refuted, and from which no one neuron can go unless time ran out first."""
    with deadline.limit(SECONDS), deadline.listening(None):
        for candidates in (_rounded, _smaller, _rounded):
            while found := _first_refuted(candidates(network), check):
                network, verdict = found
    return network, verdict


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
    """Without a run of neurons, inputs or outputs of one level: long runs first, single ones last."""
    run = max(network.shape)
    while run := run // 2:
        for level, size in reversed(list(enumerate(network.shape))):
            for start in range(0, size if run < size else 0, run):
                with suppress(InputError):  # such as a softmax that is left with one logit
                    yield _keeping(network, level, [*range(start), *range(start + run, size)])


def _keeping(network: Network, level: int, kept: list[int]) -> Network:
    layers = list(network.folded.layers)
    if level > 0:
        layer = layers[level - 1]
        layers[level - 1] = replace(layer, weights=layer.weights[kept], bias=layer.bias[kept])
    if level < len(layers):
        layers[level] = replace(layers[level], weights=layers[level].weights[:, kept])
    ranges = network.ranges
    if ranges and level == 0:
        ranges = Box(ranges[index] for index in kept)
    return Network(tuple(layers), network.head, ranges=ranges, classes=network.classes)


def _rounded(network: Network) -> Iterator[Network]:
    """With one layer's numbers on a grid that they are not yet on, coarse grids first."""
    for steps in (1, 4, 16, 256):
        for index, layer in enumerate(network.layers):
            rounded = on_grid(layer, steps)
            if (rounded.weights != layer.weights).any() or (rounded.bias != layer.bias).any():
                yield replace(
                    network, layers=(*network.layers[:index], rounded, *network.layers[index + 1 :])
                )
