"""Run a normal form: on many inputs in floats, or exactly on one. This only proposes; it decides nothing."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

import gmpy2
import numpy as np

from verify.core import deadline
from verify.domains.domain import Domain
from verify.encoders.normal_form.forms import CONSTANT, Form
from verify.encoders.normal_form.units import NormalForm, UnitKind
from verify.exact import ONE, ZERO, Box, Interval, Rational, enclose_tanh
from verify.exact.algebraic import Algebraic, Real
from verify.exact.arrays import Floats

_BLOCK = 256
_NOISE = 2.0**-46
"""A sum this much smaller than its summands is taken for zero."""
_TANH_BITS = 1024


def _float_residuum(a: Floats, b: Floats) -> Floats:
    b = np.maximum(b, 0)
    return np.where(a <= b * (1 + _NOISE), 1, b / a)


def _exact_tanh(z: Real) -> Rational:
    return enclose_tanh(z.enclosure() if isinstance(z, Algebraic) else Interval(z, z), _TANH_BITS).low


_FLOAT: Mapping[UnitKind, Callable[..., Floats]] = {
    UnitKind.SUM: lambda z: z,
    UnitKind.RELU: lambda z: np.maximum(z, 0),
    UnitKind.TANH: np.tanh,
    UnitKind.PRODUCT: np.multiply,
    UnitKind.RESIDUUM: _float_residuum,
}
_EXACT: Mapping[UnitKind, Callable[..., Real]] = {
    UnitKind.SUM: lambda z: z,
    UnitKind.RELU: lambda z: max(z, ZERO),
    UnitKind.TANH: _exact_tanh,
    UnitKind.PRODUCT: lambda a, b: a * b,
    UnitKind.RESIDUUM: lambda a, b: ONE if a <= b else b / a,
}


class ExactRun:
    """The values at one input, computed on demand. They are exact, except that tanh is rounded."""

    def __init__(self, graph: NormalForm, point: Sequence[Real]) -> None:
        self._graph = graph
        self._values: dict[int, Real] = dict(enumerate([ONE, *point]))

    def __call__(self, form: Form) -> Real:
        units, values = self._graph.units, self._values
        for unit in self._graph.cone(form, lambda each: () if each in values else units[each].parents):
            if unit not in values:
                deadline.check()
                values[unit] = _EXACT[units[unit].kind](*map(self._sum, units[unit].arguments))
        return self._sum(form)

    def _sum(self, form: Form) -> Real:
        return sum((self._values[unit] * factor for unit, factor in form.items()), ZERO)


class _Matrix(NamedTuple):
    columns: list[int]
    weights: Floats

    @classmethod
    def of(cls, forms: Sequence[Form], places: Mapping[int, int]) -> "_Matrix":
        deadline.check()
        columns = {unit: column for column, unit in enumerate(set().union(*forms))}
        weights = np.zeros((len(forms), len(columns)))
        for row, form in zip(weights, forms):
            row[[columns[unit] for unit in form]] = floats(form.values())
        return cls([places[unit] for unit in columns], weights)

    def __call__(self, values: Floats) -> Floats:
        read = values[self.columns]
        sums = self.weights @ read
        return np.where(abs(sums) > _NOISE * (abs(self.weights) @ abs(read)), sums, 0)


class Simulation:
    """Maps inputs, one per row, to the forms' values, with one row per form."""

    def __init__(self, graph: NormalForm, forms: Sequence[Form]) -> None:
        def rank(unit: int) -> tuple[int, int]:
            return graph.units[unit].depth, graph.units[unit].kind.value

        given = range(CONSTANT, len(graph.box) + 1)
        inner = sorted(set(graph.cone(set().union(*forms))).difference(given), key=rank)
        places = {unit: place for place, unit in enumerate([*given, *inner])}
        self._size = len(places)
        self._steps: list[tuple[slice, UnitKind, list[_Matrix]]] = []
        for _, peers in groupby(inner, key=rank):
            for block in _blocks(list(peers)):
                arguments = zip(*(graph.units[unit].arguments for unit in block))
                matrices = [_Matrix.of(each, places) for each in arguments]
                rows = slice(places[block[0]], places[block[-1]] + 1)
                self._steps.append((rows, graph.units[block[0]].kind, matrices))
        self._readouts = [_Matrix.of(block, places) for block in _blocks(forms)]

    @np.errstate(all="ignore")
    def __call__(self, points: Floats) -> Floats:
        values = np.ones((self._size, len(points)))
        values[1 : 1 + points.shape[1]] = points.T
        for rows, kind, matrices in self._steps:
            deadline.check()
            values[rows] = _FLOAT[kind](*(matrix(values) for matrix in matrices))
        return np.nan_to_num(np.vstack([matrix(values) for matrix in self._readouts]), posinf=0, neginf=0)


def floats(values: Iterable[Real]) -> list[float]:
    """The nearest floats, or the largest ones."""
    listed = list(values)
    try:
        return list(map(float, listed))
    except OverflowError:
        return [float(np.nan_to_num(float(gmpy2.mpfr(value)))) for value in listed]


def exact_point(point: Floats, box: Box) -> tuple[Rational, ...]:
    return box.nearest(np.nan_to_num(point).tolist())


def snapped(points: Floats, box: Box) -> Floats:
    """For each point of a domain's hull, one of the domain nearby."""
    points = points.copy()
    for feature, own in zip(box.features, box.places) if isinstance(box, Domain) else ():
        places = [place for place in own if place is not None]
        if feature.categories:
            scores = points[:, places] + [float(box[place].high) for place in places]
            is_set = (scores.max(axis=1) > 1.5) | (None not in own)
            points[:, places] = (scores.argmax(axis=1)[:, None] == np.arange(len(places))) & is_set[:, None]
        elif feature.range and not feature.is_real:
            low, high = floats(feature.range)
            values = np.clip(points[:, places[0]], low, high)
            points[:, places[1:]] = flags = points[:, places[1:]] > 0.5
            points[:, places[0]] = (values.round() if feature.integer else values) * ~flags.any(axis=1)
    return points


def _blocks(items: Sequence[Any]) -> list[Sequence[Any]]:
    return [items[start : start + _BLOCK] for start in range(0, len(items), _BLOCK)]
