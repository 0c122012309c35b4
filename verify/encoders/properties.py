"""Real arithmetic that is satisfiable exactly if a condition holds at some input of a network."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from verify import deadline
from verify.encoders.arithmetic import encode_network
from verify.encoders.smtlib import Script, all_of, any_of, linear, real, within
from verify.exact import ONE, ZERO, Interval, Rational
from verify.networks.condition import Case, Comparison, Condition, comparisons, fold
from verify.networks.network import Activation, Exact, Floats, Layer, Network


def encode_condition(
    script: Script, condition: Condition, inputs: Sequence[str], scores: Sequence[str]
) -> str:
    """Each and/or gets a symbol, so that neither depth nor sharing shows in the text."""

    def compare(part: Comparison) -> str:
        terms = [(factor, inputs[index]) for index, factor in part.inputs]
        terms += [(factor, scores[index]) for index, factor in part.scores]
        return f"({'<' if part.strict else '<='} {linear(terms)} {real(part.bound)})"

    def named(formula: str) -> str:
        return script.define(formula, "c", "Bool")

    return fold(condition, compare, lambda parts: named(all_of(parts)), lambda parts: named(any_of(parts)))


def encode_cases(network: Network, cases: Sequence[Case]) -> str:
    """The plain encoding. The inputs are x0, x1 and so on."""
    script = Script("sat: the property is violated at the input x0, x1, ...\nunsat: the property holds")
    inputs = [script.declare("x") for _ in network.inputs]
    scores = encode_network(script, network, inputs)
    options = [
        all_of([*map(within, inputs, box), encode_condition(script, condition, inputs, scores)])
        for box, condition in cases
    ]
    return script.asking(any_of(options))


def encode_node(network: Network, case: Case, low: Floats, high: Floats) -> str:
    """The part of a case within bounds on the inputs and on each neuron, of which only the signs are used.

    Each undecided kink also gets its convex hull over exact interval bounds. That is redundant, but lets the
    solver see ties, such as a sum of non-negative terms that must be zero, without trying every phase.
    """
    script = Script()
    given = zip(low.tolist(), high.tolist())
    sides = [
        Interval(Rational(max(side.low, first)), Rational(min(side.high, last)))
        for side, (first, last) in zip(case.box, given)
    ]
    values = inputs = list(map(script.bounded, sides))
    for layer, helps in zip(network.folded.layers, _helpful_directions(network, case.condition)):
        leak = _leak(layer)
        neurons = []
        for row, bias, directions, signs in zip(layer.weights, layer.bias, helps.T, given):
            deadline.check()
            total = (
                script.define(linear(zip(row, values), bias), "z")
                if np.count_nonzero(row) > 1
                else linear(zip(row, values), bias)
            )
            span = _signed(script, total, _span(row, bias, sides), *signs)
            neurons.append(_activate(script, total, leak, span, *directions))
        values, sides = map(list, zip(*neurons))
    return script.asking(encode_condition(script, case.condition, inputs, values))


def _leak(layer: Layer) -> Rational:
    return {Activation.LINEAR: ONE, Activation.RELU: ZERO}.get(layer.activation, layer.slope)


def _helpful_directions(network: Network, condition: Condition) -> list[NDArray[np.bool_]]:
    """For each layer, two rows: the neurons whose fall, and those whose rise, can make the condition true."""
    helps = np.zeros((2, network.shape[-1]), dtype=bool)
    for part in comparisons(condition):
        for index, factor in part.scores:
            helps[int(factor < 0), index] = True
    directions = []
    for layer in reversed(network.folded.layers):
        directions.append(helps)
        if _leak(layer) < 0:
            helps = helps | helps[::-1]
        helps = helps @ (layer.weights > 0) | helps[::-1] @ (layer.weights < 0)
    return directions[::-1]


def _span(row: Exact, bias: Rational, sides: list[Interval]) -> Interval:
    terms = [sorted((weight * low, weight * high)) for weight, (low, high) in zip(row, sides) if weight]
    return Interval(sum((low for low, _ in terms), bias), sum((high for _, high in terms), bias))


def _signed(script: Script, total: str, span: Interval, low: float, high: float) -> Interval:
    if low >= 0:
        script.require(f"(>= {total} 0.0)")
        return Interval(max(span.low, ZERO), span.high)
    if high <= 0:
        script.require(f"(<= {total} 0.0)")
        return Interval(span.low, min(span.high, ZERO))
    return span


def _activate(
    script: Script, total: str, leak: Rational, span: Interval, fall_helps: bool, rise_helps: bool
) -> tuple[str, Interval]:
    (low, high), below = span, linear([(leak, total)])
    if low >= 0 or leak == ONE:
        return total, span
    if high <= 0:
        return script.define(below, "h"), Interval(*sorted((leak * low, leak * high)))
    value, outside = script.declare("h"), ">=" if leak < ONE else "<="
    chord = (high - leak * low) / (high - low)
    inside = "<=" if leak < ONE else ">="
    script.require(f"(and ({outside} {value} {total}) ({outside} {value} {below}))")
    if rise_helps if leak < ONE else fall_helps:
        script.require(f"(or ({inside} {value} {total}) ({inside} {value} {below}))")
        line = linear([(chord, total)], high - chord * high)
        script.require(f"({outside} {line} {value})")
        ends = f"(<= {total} {real(low)}) (>= {total} {real(high)})"
        script.require(f"(or {ends} (not ({inside} {line} {value})))")
    return value, Interval(min(leak * low, ZERO), max(leak * low, high))
