"""The Z-partition of a belief base. Conditionals go by their positions in the base."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from verify.beliefs.evaluate import World
from verify.core import deadline

Tolerance = Callable[[list[int]], dict[int, World]]
"""Finds all the conditionals that a set of them tolerates, each with a world that shows it."""


class Partition(NamedTuple):
    layers: list[list[int]]
    """The most general first."""
    infinite: list[int]
    """Those that never become tolerated. The base is consistent exactly if there are none."""
    witnesses: Mapping[int, World]
    """For each conditional in a layer, a world that verifies it and falsifies only earlier layers."""


def partition(conditionals: Iterable[int], tolerated: Tolerance) -> Partition:
    """Remove the tolerated conditionals again and again."""
    rest, layers = sorted(conditionals), []
    witnesses: dict[int, World] = {}
    while rest and (layer := tolerated(rest)):
        layers.append(sorted(layer))
        witnesses |= layer
        rest = [index for index in rest if index not in layer]
        deadline.check()
    return Partition(layers, rest, witnesses)
