"""Real arithmetic that is satisfiable exactly if a condition holds at some input of a network."""

from collections.abc import Sequence

from verify import deadline
from verify.encoders.arithmetic import encode_network
from verify.encoders.smtlib import Script, all_of, any_of, linear, real, within
from verify.exact import ONE, ZERO, Interval, Rational
from verify.networks.condition import Case, Comparison, Condition, fold
from verify.networks.network import Activation, Floats, Network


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
    """The part of a case within bounds on the inputs and on each neuron, of which only the signs are used."""
    script = Script()
    bounds = zip(low.tolist(), high.tolist())
    values = inputs = [
        script.bounded(Interval(Rational(max(side.low, first)), Rational(min(side.high, last))))
        for side, (first, last) in zip(case.box, bounds)
    ]
    for layer in network.folded.layers:
        deadline.check()
        leak = {Activation.LINEAR: ONE, Activation.RELU: ZERO}.get(layer.activation, layer.slope)
        sums = [
            script.define(linear(zip(row, values), bias), "z") for row, bias in zip(layer.weights, layer.bias)
        ]
        values = [_activate(script, total, leak, *ends) for total, ends in zip(sums, bounds)]
    return script.asking(encode_condition(script, case.condition, inputs, values))


def _activate(script: Script, total: str, leak: Rational, low: float, high: float) -> str:
    if leak == ONE:
        return total
    below = linear([(leak, total)])
    if low < 0 < high:
        return script.define(f"(ite (<= {total} 0.0) {below} {total})", "h")
    script.require(f"({'>=' if low >= 0 else '<='} {total} 0.0)")
    return total if low >= 0 else script.define(below, "h")
