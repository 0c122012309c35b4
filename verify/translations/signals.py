"""Networks and terms as *signals*: values that are never negative, so that a scaled truth value holds each.

A signal is an input less its least value, a product of two signals, or the ReLU of an affine combination of
signals. A value of either sign is a signal plus a number. None of this is shared with the checker.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from verify import limits
from verify.core import deadline
from verify.core.graph import postorder
from verify.errors import InputError
from verify.exact import ONE, ZERO, Box, Interval, Rational
from verify.fuzzy.connectives import Operation
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.term import Term, variable
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, RELU, Operator

_BOUND_BITS = 32
_LONG_SPAN_BITS = 2048
_SCALE_BITS = 4
_MOST_COPIED_PARTS = 32


@dataclass(eq=False)
class Quantity:
    """An input if it has no `factors` and no `argument`."""

    high: Rational
    """A bound on its value."""
    argument: "Affine | None" = None
    factors: "tuple[Quantity, ...]" = ()
    gain: Rational = ZERO
    """A bound on the sum of the argument's positive parts, and on that of its negative parts."""
    name: str = ""


class Affine(NamedTuple):
    parts: list[tuple[Rational, Quantity]]
    offset: Rational

    def times(self, factor: Rational) -> "Affine":
        return Affine([(factor * weight, signal) for weight, signal in self.parts], factor * self.offset)

    def reach(self) -> Interval:
        """Bounds on the sum of the parts."""
        low = high = ZERO
        for weight, signal in self.parts:
            if weight > ZERO:
                high += weight * signal.high
            else:
                low += weight * signal.high
        return Interval(low, high)


class Shifted(NamedTuple):
    """The value signal + base."""

    signal: Quantity
    base: Rational

    @property
    def affine(self) -> Affine:
        return Affine([(ONE, self.signal)], self.base)


@dataclass
class Signals:
    """Each signal comes after those that it reads. All outputs have one base."""

    inputs: list[Shifted]
    inner: list[Quantity] = field(default_factory=list)
    outputs: list[Shifted] = field(default_factory=list)

    @classmethod
    def of(cls, model: Network | SymbolicModel[Term], box: Box) -> "Signals":
        signals = cls([Shifted(Quantity(side.width), side.low) for side in box])
        scores = (
            _from_network(signals, model) if isinstance(model, Network) else _from_terms(signals, model, box)
        )
        base = min(map(_base, scores))
        signals.outputs = [signals.shifted(score, base=base) for score in scores]
        read = {output.signal for output in signals.outputs}
        for signal in filter(read.__contains__, reversed(signals.inner)):
            read.update(
                signal.factors, (source for _, source in signal.argument.parts) if signal.argument else ()
            )
        signals.inner = [signal for signal in signals.inner if signal in read]
        return signals

    def relu(self, argument: Affine, name: str = "") -> Quantity:
        deadline.check()
        (low, high), offset = argument.reach(), argument.offset
        gain = max(high + max(offset, ZERO), -low - min(offset, ZERO))
        bound = _round_up(max(high + offset, ZERO), _BOUND_BITS)
        self.inner.append(Quantity(bound, argument, gain=gain, name=name))
        return self.inner[-1]

    def shifted(self, value: Affine, name: str = "", base: Rational | None = None) -> Shifted:
        base = _base(value) if base is None else base
        return Shifted(self.relu(Affine(value.parts, value.offset - base), name), base)

    def single(self, value: Affine) -> Affine:
        """The same value with one part, so that it is cheap to use again."""
        return value if len(value.parts) < 2 else self.shifted(value).affine

    def product(self, left: Affine, right: Affine) -> Affine:
        left, right = self.single(left), self.single(right)
        [(v, a)], [(w, b)] = left.parts, right.parts
        self.inner.append(Quantity(_round_up(a.high * b.high, _BOUND_BITS), factors=(a, b)))
        parts = [(v * w, self.inner[-1]), (v * right.offset, a), (w * left.offset, b)]
        return Affine(parts[:1] + [part for part in parts[1:] if part[0]], left.offset * right.offset)


def _base(value: Affine) -> Rational:
    """A short number that the value is never below."""
    return -_round_up(-value.reach().low - value.offset, _SCALE_BITS)


def _round_up(value: Rational, bits: int) -> Rational:
    """To about this many binary digits, which keeps numbers short at any depth."""
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    if abs(exponent) > 3 * limits.NUMBER_DIGITS:
        raise InputError(f"the translation would have numbers of more than {limits.NUMBER_DIGITS:,} digits")
    step = Rational(2) ** (exponent - bits)
    return math.ceil(value / step) * step


def _from_network(signals: Signals, network: Network) -> list[Affine]:
    if not network.is_piecewise_linear:
        raise InputError(
            "no formula equals a network with curved hidden layers; `extract` takes those of sigmoid or tanh"
        )
    values = signals.inputs
    *hidden, last = network.folded.layers
    for depth, layer in enumerate(hidden, start=1):
        neurons = enumerate(zip(layer.operators, _totals(layer, values)))
        values = [_activate(signals, *neuron, f"h{depth}_{index}") for index, neuron in neurons]
    totals = _totals(last, values)
    if last.activation == LINEAR:
        return totals
    return [_activate(signals, *neuron, "").affine for neuron in zip(last.operators, totals)]


def _totals(layer: Layer, parents: list[Shifted]) -> list[Affine]:
    sources = [parent.signal for parent in parents]
    bases = [(index, parent.base) for index, parent in enumerate(parents) if parent.base]
    return [
        Affine([part for part in zip(row, sources) if part[0]], sum((row[i] * b for i, b in bases), bias))
        for row, bias in zip(layer.weights.tolist(), layer.bias)
    ]


def _activate(signals: Signals, operator: Operator, total: Affine, name: str) -> Shifted:
    if operator == RELU:
        return Shifted(signals.relu(total, name), ZERO)
    if operator != LINEAR:
        total = Affine([(ONE, signals.relu(total)), (-operator.leak, signals.relu(total.times(-ONE)))], ZERO)
    return signals.shifted(total, name)


def _from_terms(signals: Signals, model: SymbolicModel[Term], box: Box) -> list[Affine]:
    roots = [output.body for output in model.outputs]
    nodes = list(postorder(roots))
    uses = Counter([*roots, *(argument for node in nodes for argument in node.args)])
    variables = {each.name: value.affine for each, value in zip(model.inputs, signals.inputs)}
    names = {body: name for name, body in model.definitions.items()}
    values: dict[Term, Affine] = {}
    spans = {variable(each.name): side for each, side in zip(model.inputs, box)}
    for node in nodes:
        arguments = [values[each] if uses[each] > 1 else values.pop(each) for each in node.args]
        if node.op is Operation.VARIABLE:
            if node.payload not in variables:
                raise InputError(f"{node.payload!r} is not an input of the model")
            value = variables[node.payload]
        else:
            spans[node] = _span(node, [spans[each] for each in node.args])
            low, high = spans[node.args[0]] if node.op is Operation.RELU else (-ONE, ONE)
            if low < ZERO < high:
                value = _apply(signals, node, arguments, names.get(node, ""))
            else:  # a ReLU that never switches; even times zero, its argument keeps the degree
                value = arguments[0] if high > ZERO else signals.single(arguments[0]).times(ZERO)
        values[node] = signals.single(value) if uses[node] > 1 else value
    return [values[root] for root in roots]


def _span(node: Term, arguments: list[Interval]) -> Interval:
    """By interval arithmetic, which knows more of a product's sign than its signals do."""
    if node.op is Operation.NUMBER:
        return Interval(node.payload, node.payload)
    if node.op is Operation.PRODUCT:
        ends = [x * y for x in arguments[0] for y in arguments[1]]
    else:
        ends = [sum(each) if node.op is Operation.SUM else max(ZERO, *each) for each in zip(*arguments)]
    low, high = min(ends), max(ends)
    if low.denominator.bit_length() + high.denominator.bit_length() < _LONG_SPAN_BITS or low == high:
        return Interval(low, high)
    return Interval(-_round_up(-low, _BOUND_BITS), _round_up(high, _BOUND_BITS))


def _apply(signals: Signals, node: Term, arguments: list[Affine], name: str) -> Affine:
    if node.op is Operation.NUMBER:
        return Affine([], node.payload)
    if node.op is Operation.SUM:
        return _sum(arguments)
    if node.op is Operation.RELU:
        return Affine([(ONE, signals.relu(arguments[0], name))], ZERO)
    left, right = arguments
    if left.parts and right.parts:
        return signals.product(left, right)
    value, factor = (left, right.offset) if left.parts else (right, left.offset)
    return (signals.single(value) if len(value.parts) > _MOST_COPIED_PARTS else value).times(factor)


def _sum(summands: list[Affine]) -> Affine:
    """A list of several parts has one use, so the longest is extended in place and a chain stays linear."""
    parts = max((summand.parts for summand in summands), key=len)
    longest = parts if len(parts) > 1 else []
    longest += [part for summand in summands if summand.parts is not longest for part in summand.parts]
    return Affine(longest, sum(summand.offset for summand in summands))
