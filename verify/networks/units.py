"""Compile a graph into a chain of layers, exactly.

Each value becomes an affine form over *units*: the inputs and the activated neurons. Equal units are made
once, and those that no output needs are dropped. A unit goes into the first layer that can compute it, and
what later layers need of earlier ones is carried beside it in linear neurons.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from verify.core import deadline
from verify.errors import InputError
from verify.exact import ONE, ZERO, Interval, Rational
from verify.exact.arrays import exact_array, scattered
from verify.networks.assembly import Scale, check_cells
from verify.networks.network import Layer, Network, Scaler
from verify.networks.operators import LINEAR, RELU, Head, Kinked, Operator, side_by_side
from verify.networks.values import Sparse, Values

Terms = dict[int, Rational]
"""An affine form: the factor of each unit, and the constant under `_CONSTANT`. Never changed once made."""
_CONSTANT = -1
_MOST_PRODUCTS = 400_000
"""Two linear maps are multiplied into one only if that takes fewer products than this."""


class _Unit(NamedTuple):
    operator: Operator
    terms: Terms
    depth: int
    rounding: Rational = ZERO


def compile_graph(inputs: Sequence[Values], output: Values, switches: Collection[int]) -> Network:
    last = output.step if isinstance(output.step, Head | Operator) else None
    compiler = _Compiler(inputs, switches)
    scores = compiler.forms(output.args[0] if last else output)
    layers = compiler.layers(scores, last if isinstance(last, Operator) else LINEAR)
    return Network(tuple(layers), last if isinstance(last, Head) else None, compiler.scaler())


def _combined(parts: Iterable[tuple[Rational, Terms]], constant: Rational = ZERO) -> Terms:
    total = {_CONSTANT: constant}
    for factor, terms in parts:
        for unit, weight in terms.items():
            product = factor if weight is ONE else factor * weight
            total[unit] = total[unit] + product if unit in total else product
    return {unit: weight for unit, weight in total.items() if weight}


def _signature(operator: Operator, terms: Terms) -> tuple[Any, ...]:
    """The same for a form and its negative, and seldom for others. Hashing every rational is far slower."""
    ends = (abs(terms[end(terms)]) for end in (min, max) if terms)
    return operator, len(terms), hash(frozenset(terms)), abs(sum(terms.values())), *ends


class _Compiler:
    def __init__(self, inputs: Sequence[Values], switches: Collection[int]) -> None:
        self.count, self.switches = sum(each.width for each in inputs), switches
        self.units = [_Unit(LINEAR, {}, 0)] * self.count
        self.known: dict[tuple[Any, ...], list[int]] = {}
        """The units, by their `_signature`."""
        places = iter(range(self.count))
        self.done: dict[Values, list[Terms]] = {
            each: [{next(places): ONE} for _ in range(each.width)] for each in inputs
        }
        self.leading = set(inputs)
        """The values that come before any layer or activation."""
        self.scalings: dict[int, tuple[Rational, Rational]] = {}

    def forms(self, output: Values) -> list[Terms]:
        for node in output.upstream():
            deadline.check()
            if node not in self.done:
                self.done[node] = self._step(node, [it for each in node.args for it in self.done[each]])
        return self.done[output]

    def _step(self, node: Values, given: list[Terms]) -> list[Terms]:
        step = node.step
        if isinstance(step, Operator):
            return list(map(self._activated, step.each(node.width), given))
        if isinstance(step, Layer) and not step.rounding:
            matrix = step.float_weights if step.floats_are_exact else step.weights
            return self._mapped(node.width, Sparse.of(matrix, step.bias), given)
        if not isinstance(step, Scale | Sparse):
            raise InputError("a value is used that is neither an input nor computed exactly from the inputs")
        if is_leading := self.leading.issuperset(node.args):
            self.leading.add(node)
        if isinstance(step, Sparse):
            return self._mapped(node.width, step, given)
        scaled = [
            _combined([(factor, x)], offset) for factor, x, offset in zip(step.factor, given, step.offset)
        ]
        if step.rounding:  # it gets a layer of its own, so that the error stays in one place
            self.leading.discard(node)
            return [self._rounded(*pair, step.rounding) for pair in zip(given, scaled)]
        for terms in scaled if is_leading else ():
            if len(numbers := [at for at in terms if at != _CONSTANT and at not in self.switches]) == 1:
                self.scalings[numbers[0]] = terms[numbers[0]], terms.get(_CONSTANT, ZERO)
        return scaled

    def _mapped(self, width: int, step: Sparse, given: list[Terms]) -> list[Terms]:
        products = np.array(list(map(len, given)), np.intp)[step.columns].sum()
        if products > max(_MOST_PRODUCTS, 4 * len(step.columns)):
            given = [self._unit(LINEAR, terms) for terms in given]
        parts: list[list[tuple[Rational, Terms]]] = [[] for _ in range(width)]
        weights = np.broadcast_to(exact_array(np.ravel(step.weights)), len(step.rows))
        for row, column, weight in zip(step.rows.tolist(), step.columns.tolist(), weights):
            parts[row].append((weight, given[column]))
        return list(map(_combined, parts, np.broadcast_to(exact_array(np.ravel(step.bias)), width)))

    def _activated(self, operator: Operator, terms: Terms) -> Terms:
        if operator == LINEAR:
            return terms
        if isinstance(operator, Kinked) and terms.keys() <= {_CONSTANT}:
            value = terms.get(_CONSTANT, ZERO)
            return _combined((), operator.enclose(Interval(value, value), 0).low)
        if operator == RELU:
            if all(weight > 0 and self._is_never_negative(unit) for unit, weight in terms.items()):
                return terms
            for twin in self.known.get(_signature(RELU, terms), ()):
                if all(self.units[twin].terms.get(unit) == -weight for unit, weight in terms.items()):
                    return _combined([(ONE, terms), (ONE, {twin: ONE})])  # relu(z) = z + relu(−z)
        return self._unit(operator, terms)

    def _is_never_negative(self, unit: int) -> bool:
        return unit == _CONSTANT or self.units[unit].operator == RELU

    def _unit(self, operator: Operator, terms: Terms) -> Terms:
        alike = self.known.setdefault(_signature(operator, terms), [])
        if twins := [unit for unit in alike if self.units[unit].terms == terms]:
            return {twins[0]: ONE}
        alike.append(len(self.units))
        return self._new(operator, terms)

    def _new(self, operator: Operator, terms: Terms, rounding: Rational = ZERO) -> Terms:
        self.units.append(_Unit(operator, terms, self._depth(terms) + 1, rounding))
        return {len(self.units) - 1: ONE}

    def _rounded(self, given: Terms, scaled: Terms, rounding: Rational) -> Terms:
        largest = max(map(abs, given.values()), default=ZERO)
        return self._new(LINEAR, dict.fromkeys(given, ZERO) | scaled, rounding * (largest + 1))

    def _depth(self, terms: Terms) -> int:
        return max((self.units[unit].depth for unit in terms if unit != _CONSTANT), default=0)

    def scaler(self) -> Scaler | None:
        if set(self.scalings.values()) <= {(ONE, ZERO)}:
            return None
        return Scaler(*exact_array([self.scalings.get(at, (ONE, ZERO)) for at in range(self.count)]).T)

    def _on_scaled_inputs(self, unit: _Unit) -> _Unit:
        terms, stretch = dict(unit.terms), ONE
        for at in self.scalings.keys() & terms.keys():
            factor, offset = self.scalings[at]
            terms[at] /= factor
            terms[_CONSTANT] = terms.get(_CONSTANT, ZERO) - terms[at] * offset
            stretch += (1 + abs(offset)) / abs(factor) if unit.rounding else 0
        return unit._replace(terms=terms, rounding=unit.rounding * stretch)

    def layers(self, scores: list[Terms], last: Operator) -> list[Layer]:
        depth = max(map(self._depth, scores)) + 1
        outputs = range(len(self.units), len(self.units) + len(scores))
        self.units += [_Unit(own, terms, depth) for own, terms in zip(last.each(len(scores)), scores)]
        needed = set(outputs)
        for at in reversed(range(len(self.units))):
            needed.update(self.units[at].terms if at in needed else ())
        waiting = {at: self._on_scaled_inputs(self.units[at]) for at in sorted(needed) if at >= self.count}
        layers, previous, size = list[Layer](), list(range(self.count)), 0
        while waiting:
            deadline.check()
            now = {at: waiting.pop(at) for at in list(waiting) if waiting[at].depth == len(layers) + 1}
            now |= self._carried(waiting, set(previous))
            check_cells(size := size + len(now) * len(previous))
            layers.append(_layer(list(now.values()), previous))
            previous = list(now)
        return layers

    def _carried(self, waiting: dict[int, _Unit], previous: set[int]) -> dict[int, _Unit]:
        """What later units need of the previous layer: its neurons, or sums of them if those are fewer."""
        shares = {
            at: frozenset((source, unit.terms[source]) for source in unit.terms.keys() & previous)
            for at, unit in waiting.items()
        }
        sources = sorted({source for share in shares.values() for source, _ in share})
        sums = dict.fromkeys(filter(None, shares.values()))
        if len(sources) <= len(sums) or any(unit.rounding for unit in waiting.values()):
            return {source: _Unit(LINEAR, {source: ONE}, 0) for source in sources}
        places = {share: len(self.units) + number for number, share in enumerate(sums)}
        self.units += [_Unit(LINEAR, dict(share), 0) for share in sums]
        for at, share in shares.items():
            if share:
                rest = {source: it for source, it in waiting[at].terms.items() if source not in previous}
                waiting[at] = waiting[at]._replace(terms=rest | {places[share]: ONE})
        return {at: self.units[at] for at in places.values()}


def _layer(units: list[_Unit], previous: list[int]) -> Layer:
    places = {unit: place for place, unit in enumerate(previous)}
    rows = [{places[at]: it for at, it in unit.terms.items() if at != _CONSTANT} for unit in units]
    weights = scattered(len(places), list(map(list, rows)), map(dict.values, rows))
    bias = exact_array([unit.terms.get(_CONSTANT, ZERO) for unit in units])
    activation = side_by_side([unit.operator for unit in units])
    return Layer(weights, bias, activation, max(unit.rounding for unit in units))
