"""Layers whose neurons have different activations. Arrays have the neurons along their last axis."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from verify.exact import Interval, Rational
from verify.exact.arrays import Flags, Floats, Indices
from verify.exact.floats import Span
from verify.networks.operators.base import Operator
from verify.networks.operators.kinked import Kinked


def side_by_side(operators: Sequence[Operator]) -> Operator:
    """The activation of a layer, from that of each neuron."""
    places = {operator: place for place, operator in enumerate(dict.fromkeys(operators))}
    if len(places) == 1:
        return operators[0]
    kind = MixedKinks if all(isinstance(each, Kinked) for each in places) else MixedCurves
    return kind(tuple(places), np.array([places[each] for each in operators]))


class Mixed(Operator):
    """Neuron i has `kinds[choices[i]]`. Exact code asks each neuron's own operator, from `each`."""

    def __init__(self, kinds: tuple[Operator, ...], choices: Indices) -> None:
        self.kinds, self.choices = kinds, choices

    @cached_property
    def name(self) -> str:  # type: ignore[override]
        runs = groupby(self.choices.tolist())
        return " + ".join(f"{len(list(run))} {self.kinds[choice]}" for choice, run in runs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mixed) and self.name == other.name

    __hash__ = Operator.__hash__

    def each(self, count: int) -> tuple[Operator, ...]:
        return tuple(self.kinds[choice] for choice in self.choices.tolist())

    def take(self, neurons: Indices) -> Operator:
        return type(self)(self.kinds, self.choices[neurons])

    def enclose(self, argument: Interval, bits: int) -> Interval:
        """Holds every neuron's value."""
        lows, highs = zip(*(kind.enclose(argument, bits) for kind in self.kinds))
        return Interval(min(lows), max(highs))

    @property
    def steepest(self) -> Rational:
        return max(kind.steepest for kind in self.kinds)


class MixedKinks(Mixed, Kinked):
    """All are piecewise linear, so one formula with a leak for each neuron serves them."""

    @cached_property
    def float_leak(self) -> Any:
        return np.array([kind.float_leak for kind in self.kinds])[self.choices]  # type: ignore[attr-defined]

    @cached_property
    def bends(self) -> Any:
        return np.array([kind.leak != 1 for kind in self.kinds])[self.choices]

    @cached_property
    def _rectifies(self) -> Flags:
        return np.array([not kind.leak for kind in self.kinds])[self.choices]

    @cached_property
    def _floors(self) -> Any:
        """If there are only ReLUs and linear neurons, each value is a maximum, which is never rounded."""
        if any(kind.leak not in (0, 1) for kind in self.kinds):
            return None
        return np.where(self._rectifies, 0, -np.inf).astype(np.float32)

    def _rough_leak(self, points: Floats) -> Floats:
        return self.float_leak

    def value(self, points: Floats) -> Floats:
        return super().value(points) if self._floors is None else np.maximum(points, self._floors)

    def image(self, low: Floats, high: Floats) -> Span:
        return super().image(low, high) if self._floors is None else (self.value(low), self.value(high))

    def vanishes(self, high: Floats) -> Flags:
        return (high < 0) & self._rectifies


def _by_group(method: str) -> Callable[..., Any]:
    return lambda self, *arrays: self.by_group(lambda kind, *own: getattr(kind, method)(*own), *arrays)


class MixedCurves(Mixed):
    """Each group of neurons is left to its own operator."""

    @cached_property
    def _groups(self) -> list[tuple[Operator, Indices]]:
        return [(kind, np.flatnonzero(self.choices == choice)) for choice, kind in enumerate(self.kinds)]

    def by_group(self, function: Callable[..., Any], *arrays: Floats | float) -> Any:
        """Join what `function(operator, *arrays)` gives for each group: arrays, or tuples of them."""
        whole = np.broadcast_arrays(*arrays)
        return self._joined([function(kind, *(it[..., own] for it in whole)) for kind, own in self._groups])

    def _joined(self, parts: Sequence[Any]) -> Any:
        if isinstance(parts[0], tuple):
            return tuple(map(self._joined, zip(*parts)))
        joined = np.empty((*parts[0].shape[:-1], len(self.choices)), np.result_type(*parts))
        for part, (_, own) in zip(parts, self._groups):
            joined[..., own] = part
        return joined

    value, derivative = _by_group("value"), _by_group("derivative")
    least, slope_bounds, image = _by_group("least"), _by_group("slope_bounds"), _by_group("image")
    is_unstable, vanishes = _by_group("is_unstable"), _by_group("vanishes")
    chord, usual_slopes = _by_group("chord"), _by_group("usual_slopes")
    slope_ranges, contact, cut = _by_group("slope_ranges"), _by_group("contact"), _by_group("cut")
