"""Networks, formulas and terms into the normal form. A truncation that bounds show to be idle is dropped."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from itertools import chain, compress
from operator import mul
from typing import Any, NamedTuple

from verify.core import deadline
from verify.core.graph import building, postorder
from verify.encoders.normal_form.forms import UNITY, Value, add, subtract, times
from verify.encoders.normal_form.units import Log, NormalForm
from verify.errors import InputError
from verify.exact import ONE, ZERO, Rational
from verify.fuzzy.connectives import Connective, Operation
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.weights import unweighted
from verify.networks.network import Network
from verify.networks.operators import LINEAR, RELU, Head, Operator, SCurve

Model = Network | SymbolicModel[Any]

_TRUE: Value = (ONE, UNITY)


class Cut(NamedTuple):
    """A place in a model whose value is a multiple of one unit plus a number."""

    place: Hashable
    """A node, a (layer, neuron) pair, or the index of a result."""
    value: Value
    log: Log


class Lowering:
    """One model in a normal form. The results are its scores, or `with_head` its sigmoid or tanh outputs."""

    @building()
    def __init__(self, graph: NormalForm, model: Model, with_head: bool = False) -> None:
        self.cuts: list[Cut] = []
        self._graph = graph
        inputs = [graph.value(index) for index, _ in enumerate(graph.box, start=1)]
        graph.take_log()
        scores = self._network(model, inputs) if isinstance(model, Network) else self._symbolic(model, inputs)
        curve = Head(model.head).curve if with_head and model.head else None
        self.results = [
            self._cut(index, self._activate(curve or LINEAR, score)) for index, score in enumerate(scores)
        ]

    def _cut(self, place: Hashable, value: Value) -> Value:
        value = self._graph.share(value)
        self.cuts.append(Cut(place, value, self._graph.take_log()))
        return value

    def _network(self, network: Network, values: list[Value]) -> list[Value]:
        if scaler := network.scaler:
            scaled = zip(scaler.factor, values, scaler.offset)
            values = [add([times(factor, x), (offset, UNITY)]) for factor, x, offset in scaled]
        for depth, (layer, readers) in enumerate(zip(network.layers, (*network.shape[2:], 1))):
            factors, sums = zip(*values)
            is_scaled, values = set(factors) != {ONE}, []
            neurons = zip(layer.weights.tolist(), layer.bias, layer.operators)
            for index, (row, bias, operator) in enumerate(neurons):
                deadline.check()
                weights = map(mul, row, factors) if is_scaled else row
                parts = compress(zip(weights, sums), row)
                value = self._activate(operator, add([*parts, (bias, UNITY)]))
                is_cut = readers > 1 or self._graph.fetched
                values.append(self._cut((depth, index), value) if is_cut else value)
        return values

    def _activate(self, operator: Operator, total: Value) -> Value:
        graph = self._graph
        if isinstance(operator, SCurve):
            scale = Rational(operator.scale)
            return add([(1 - scale, UNITY), times(scale, graph.tanh(times(scale, total)))])
        if operator == LINEAR:
            return total
        leak, rising = operator.leak, graph.relu(total)
        return rising if operator == RELU else subtract(rising, times(leak, graph.relu(times(-ONE, total))))

    def _symbolic(self, model: SymbolicModel[Any], inputs: list[Value]) -> list[Value]:
        roots = [output.body for output in model.outputs]
        named = {}
        for each, x in zip(model.inputs, inputs):
            shifted = subtract(x, (each.scale.low, UNITY)) if each.scale.low else x
            named[each.name] = times(1 / each.scale.width, shifted)
        values = self._nodes(roots, named)
        return [add([times(y.scale.width, values[y.body]), (y.scale.low, UNITY)]) for y in model.outputs]

    def _nodes(self, roots: list[Any], named: Mapping[str, Value]) -> dict[Any, Value]:
        graph = self._graph
        operands: dict[Any, list[Any]] = {}
        nodes = list(postorder(roots, lambda node: operands.setdefault(node, unweighted(node))))
        uses = Counter(chain(roots, *operands.values()))
        values: dict[Any, Value] = {}
        for node in nodes:
            if not node.args:
                is_name = isinstance(node.payload, str)
                values[node] = _named(named, node.payload) if is_name else (node.payload, UNITY)
                continue
            deadline.check()
            bare = operands[node]
            arguments = [
                (factor if operand is argument else factor * argument.args[0].payload, part)
                for argument, operand, (factor, part) in zip(node.args, bare, map(values.__getitem__, bare))
            ]
            value = _RULES[node.op](graph, *arguments)
            is_cut = uses[node] > 1 or graph.fetched
            values[node] = self._cut(node, value) if is_cut else value
        return values


def _named(named: Mapping[str, Value], name: str) -> Value:
    if name not in named:
        raise InputError(f"{name!r} is not an input of the model")
    return named[name]


def _minimum(graph: NormalForm, least: Value, *others: Value) -> Value:
    for other in others:
        least = graph.share(least)
        least = subtract(least, graph.relu(subtract(least, other)))
    return least


def _maximum(graph: NormalForm, most: Value, *others: Value) -> Value:
    for other in map(graph.share, others):
        most = graph.share(add([other, graph.relu(subtract(most, other))]))
    return most


def _godel_implies(graph: NormalForm, a: Value, b: Value) -> Value:
    b = graph.share(b)
    return graph.capped(add([graph.residuum(graph.relu(subtract(a, b)), (ZERO, UNITY)), b]))


def _iff(graph: NormalForm, a: Value, b: Value) -> Value:
    a, b = graph.share(a), graph.share(b)
    return subtract(_TRUE, add([graph.relu(subtract(a, b)), graph.relu(subtract(b, a))]))


_RULES: Mapping[Connective | Operation, Callable[..., Value]] = {
    Connective.NOT: lambda _, a: subtract(_TRUE, a),
    Connective.PRODUCT: NormalForm.product,
    Connective.STRONG_AND: lambda graph, *values: graph.relu(add([*values, (ONE - len(values), UNITY)])),
    Connective.STRONG_OR: lambda graph, *values: graph.capped(add(list(values))),
    Connective.MINUS: lambda graph, a, b: graph.relu(subtract(a, b)),
    Connective.MIN: _minimum,
    Connective.MAX: _maximum,
    Connective.IMPLIES: lambda graph, a, b: graph.capped(add([_TRUE, (-a[0], a[1]), b])),
    Connective.PRODUCT_IMPLIES: NormalForm.residuum,
    Connective.DELTA: lambda graph, a: graph.residuum(subtract(_TRUE, a), (ZERO, UNITY)),
    Connective.GODEL_IMPLIES: _godel_implies,
    Connective.IFF: _iff,
    Operation.SUM: lambda _, *values: add(list(values)),
    Operation.PRODUCT: NormalForm.product,
    Operation.RELU: NormalForm.relu,
}
