"""From the normal form to a layered ReLU network that is equal on the box."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from verify import limits
from verify.core import deadline
from verify.core.graph import building
from verify.domains.domain import Feature
from verify.encoders.normal_form.forms import CONSTANT, Form, bounds, combine, flatten, substitute, without
from verify.encoders.normal_form.lowering import Lowering, Model
from verify.encoders.normal_form.units import NormalForm, UnitKind
from verify.errors import InputError
from verify.exact import ONE, ZERO, Box, Interval, Rational
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, RELU, Head, Operator

_Row = Form
"""A coefficient for the constant and for each neuron of one layer, which are numbered from 1."""


def as_network(model: Model, box: Box) -> Network:
    """A network that equals a formula or term model of degree at most 1 on the box."""
    if isinstance(model, Network):
        return model
    graph, names = NormalForm(box), tuple(each.name for each in model.inputs)
    network = layered(graph, [flatten(value) for value in Lowering(graph, model).results])
    return replace(
        network,
        head=Head(model.head) if model.head else None,
        input_names=names,
        output_names=tuple(each.name for each in model.outputs),
        features=model.features if _are_columns(model.features or (), names) else None,
    )


def _are_columns(features: Sequence[Feature], inputs: tuple[str, ...]) -> bool:
    """Whether a network can have these features as its own: in order, and none a group of dummies."""
    held = tuple(name for each in features if each.is_column for name in each.input_names if name)
    return held == inputs


@building()
def layered(graph: NormalForm, results: Sequence[Form]) -> Network:
    """The network whose scores are these forms. A value that later layers need is carried to them."""
    if not graph.box:
        raise InputError("a network needs at least one input")
    units = graph.cone({CONSTANT}.union(*results))
    levels, last_reads = _schedule(graph, units, results)
    born = defaultdict(list)
    for unit in units:
        born[levels[unit]].append(unit)
    rows: dict[int, _Row] = {
        unit: {unit: ONE} for unit in born[0] if graph.units[unit].kind is UnitKind.GIVEN
    }
    layers, width, size = [], len(graph.box), 0
    for level in range(len(born)):
        for unit in born[level]:
            if graph.units[unit].kind is UnitKind.SUM:
                rows[unit] = _row(graph.units[unit].arguments[0], rows)
        if level + 1 == len(born):
            break
        carried = [unit for unit in rows if unit != CONSTANT and last_reads.get(unit, 0) > level]
        neurons, rows = _next_layer(graph, born[level + 1], carried, rows)
        if (size := size + width * len(neurons)) > limits.NETWORK_WEIGHTS:
            raise InputError(f"the network would have more than {limits.NETWORK_WEIGHTS:,} weights")
        layers.append(_layer(neurons, width, RELU))
        width = len(neurons)
    return Network((*layers, _layer([_row(form, rows) for form in results], width, LINEAR)))


def _schedule(
    graph: NormalForm, units: list[int], results: Sequence[Form]
) -> tuple[dict[int, int], dict[int, int]]:
    """For each unit, the first layer that it can be read from, and the last that it is read from."""
    levels: dict[int, int] = {}
    last_reads: dict[int, int] = {}
    for unit in units:
        kind, parents = graph.units[unit].kind, graph.units[unit].parents
        if kind not in (UnitKind.GIVEN, UnitKind.SUM, UnitKind.RELU):
            raise InputError("only a model of degree at most 1 is a ReLU network, and this one is not")
        read = max((levels[parent] for parent in parents), default=0)
        levels[unit] = read + (kind is UnitKind.RELU)
        for parent in parents:
            last_reads[parent] = max(read, last_reads.get(parent, 0))
    return levels, last_reads | dict.fromkeys(set().union(*results), max(levels.values()))


def _next_layer(
    graph: NormalForm, born: list[int], carried: list[int], rows: dict[int, _Row]
) -> tuple[list[_Row], dict[int, _Row]]:
    """The new layer's neurons as rows over the old one, and the units as rows over the new one."""
    neurons: list[_Row] = []

    def neuron(row: _Row, sign: Rational = ONE) -> _Row:
        size = _magnitude(row)
        neurons.append(combine((sign / size, row)))
        return {len(neurons): sign * size}

    following = {CONSTANT: {CONSTANT: ONE}}
    for unit in born:
        if graph.units[unit].kind is UnitKind.RELU:
            following[unit] = neuron(_row(graph.units[unit].arguments[0], rows))
    for unit in carried:
        low, high = _evident_bounds(graph, unit)
        signs = [sign for sign, needed in ((ONE, high > 0), (-ONE, low < 0)) if needed]
        following[unit] = combine(*((ONE, neuron(rows[unit], sign)) for sign in signs))
    return neurons, following


def _evident_bounds(graph: NormalForm, unit: int) -> Interval:
    """By intervals alone, so that the network itself shows that a carrier loses nothing."""
    kind, arguments, known, _ = graph.units[unit]
    if kind is not UnitKind.SUM:
        return known
    return bounds(substitute(arguments[0], {parent: graph.value(parent) for parent in arguments[0]}))


def _row(form: Form, rows: dict[int, _Row]) -> _Row:
    deadline.check()
    return combine(*((factor, rows[unit]) for unit, factor in form.items()))


def _magnitude(row: _Row) -> Rational:
    """A power of two near the largest weight. Dividing by it undoes a formula's scale, and keeps floats."""
    largest = max(map(abs, without(row, CONSTANT).values()), default=ONE)
    return Rational(2) ** (largest.numerator.bit_length() - largest.denominator.bit_length())


def _layer(neurons: list[_Row], width: int, activation: Operator) -> Layer:
    matrix = np.full((len(neurons), 1 + width), ZERO, dtype=object)
    for target, row in zip(matrix, neurons):
        target[list(row)] = list(row.values())
    return Layer(matrix[:, 1:], matrix[:, CONSTANT], activation)
