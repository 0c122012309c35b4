"""Two models as equations, one per neuron or connective: all that a certificate may take for granted."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

from verify.checks.equivalence.problem import Equivalence
from verify.checks.equivalence.proof.obligations import input_symbol
from verify.core import deadline
from verify.core.graph import building, postorder
from verify.core.smtlib import all_of, linear, real, total, within
from verify.errors import Rejected
from verify.exact import ONE, Rational
from verify.formats.models import Model
from verify.fuzzy.connectives import Connective, Operation
from verify.fuzzy.evaluate import apply
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.weights import unweighted
from verify.networks.network import Network
from verify.networks.operators import LINEAR, Head

_CONNECTIVES: Mapping[Connective | Operation, Callable[..., str]] = {
    Connective.NOT: "(- 1.0 {})".format,
    Connective.PRODUCT: "(* {} {})".format,
    Connective.STRONG_AND: lambda *all_: f"(relu (- {total(all_)} {len(all_) - 1}.0))",
    Connective.STRONG_OR: lambda *all_: f"(cap {total(all_)})",
    Connective.MINUS: "(relu (- {} {}))".format,
    Connective.MIN: lambda *all_: reduce("(- {1} (relu (- {1} {0})))".format, all_),
    Connective.MAX: lambda *all_: reduce("(+ {1} (relu (- {0} {1})))".format, all_),
    Connective.IMPLIES: "(cap (+ (- 1.0 {}) {}))".format,
    Connective.PRODUCT_IMPLIES: "(residuum {} {})".format,
    Connective.DELTA: "(residuum (- 1.0 {}) 0.0)".format,
    Connective.GODEL_IMPLIES: "(cap (+ (residuum (relu (- {0} {1})) 0.0) {1}))".format,
    Connective.IFF: "(- 1.0 (relu (- {0} {1})) (relu (- {1} {0})))".format,
    Operation.SUM: lambda *all_: total(all_),
    Operation.PRODUCT: "(* {} {})".format,
    Operation.RELU: "(relu {})".format,
}


class Wire(NamedTuple):
    """A factor times a symbol, or without a symbol a number. Weights so need no equations of their own."""

    factor: Rational
    symbol: str = ""

    def times(self, weight: Rational) -> "Wire":
        return Wire(weight * self.factor, self.symbol if weight else "")

    def __str__(self) -> str:
        if not self.symbol:
            return real(self.factor)
        return self.symbol if self.factor == ONE else f"(* {real(self.factor)} {self.symbol})"


class Circuit:
    @building()
    def __init__(self, question: Equivalence, never_positive: Sequence[Network] = ()) -> None:
        if question.heads_differ and question.has_softmax:
            raise Rejected("no certificate compares softmax with another head")
        inputs = [input_symbol(index) for index in range(len(question.box))]
        self.facts = {x: within(x, side) for x, side in zip(inputs, question.box)}
        """For each input its range, and for every other symbol its equation."""
        self.wires: list[dict[Hashable, Wire]] = []
        """For each model in turn, the wire of each node, (layer, neuron) pair and index of a result."""
        left, right = (self._results(model, inputs, question.heads_differ) for model in question.models)
        left, right = (question.compared(results, "(- {} {})".format) for results in (left, right))
        self.goal = all_of(f"(= {a} {b})" for a, b in zip(left, right))
        self.signs = [
            f"(<= {self._results(each, inputs, with_head=False)[0]} 0.0)" for each in never_positive
        ]

    def _define(self, expression: str) -> str:
        symbol = f"{'lrn'[min(len(self.wires), 3) - 1]}{len(self.facts)}"
        self.facts[symbol] = f"(= {symbol} {expression})"
        return symbol

    def _results(self, model: Model, inputs: list[str], with_head: bool) -> list[str]:
        self.wires.append({})
        scores = self._network(model, inputs) if isinstance(model, Network) else self._symbolic(model, inputs)
        curve = Head(model.head).curve if with_head and model.head else None
        results = [self._define((curve or LINEAR).term(score)) for score in scores]
        self.wires[-1] |= {index: Wire(ONE, symbol) for index, symbol in enumerate(results)}
        return results

    def _network(self, network: Network, values: list[str]) -> list[str]:
        if scaler := network.scaler:
            scaled = zip(scaler.factor, values, scaler.offset)
            values = [self._define(linear([(factor, x)], offset)) for factor, x, offset in scaled]
        for depth, layer in enumerate(network.layers):
            deadline.check()
            totals = [linear(zip(row, values), bias) for row, bias in zip(layer.weights, layer.bias)]
            values = [self._define(operator.term(z)) for operator, z in zip(layer.operators, totals)]
            self.wires[-1] |= {(depth, index): Wire(ONE, symbol) for index, symbol in enumerate(values)}
        return values

    def _symbolic(self, model: SymbolicModel[Any], inputs: list[str]) -> list[str]:
        names = {
            each.name: self._define(linear([(1 / each.scale.width, x)], -each.scale.low / each.scale.width))
            for each, x in zip(model.inputs, inputs)
        }

        wires = self.wires[-1]
        for node in postorder([output.body for output in model.outputs], unweighted):
            if not node.args:
                is_name = isinstance(node.payload, str)
                wires[node] = Wire(ONE, names[node.payload]) if is_name else Wire(node.payload)
                continue
            operands = [
                wires[bare] if bare is whole else wires[bare].times(whole.args[0].payload)
                for whole, bare in zip(node.args, unweighted(node))
            ]
            wires[node] = self._gate(node.op, operands)
        return [linear([(y.scale.width, str(wires[y.body]))], y.scale.low) for y in model.outputs]

    def _gate(self, op: Connective | Operation, operands: list[Wire]) -> Wire:
        deadline.check()
        if not any(symbol for _, symbol in operands):
            return Wire(apply(op, [factor for factor, _ in operands]))
        if op in (Connective.PRODUCT, Operation.PRODUCT):
            a, b = operands
            if not (a.symbol and b.symbol):
                return a.times(b.factor) if a.symbol else b.times(a.factor)
        return Wire(ONE, self._define(_CONNECTIVES[op](*map(str, operands))))
