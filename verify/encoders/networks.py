"""The plain encoding of a network in real arithmetic: one equation per neuron, and nothing simplified."""

from collections.abc import Sequence

from verify.core import deadline
from verify.core.smtlib import Script, linear
from verify.errors import Undecided
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, Operator


def encode_network(script: Script, network: Network, inputs: Sequence[str]) -> list[str]:
    """Define every neuron from the symbols of the raw inputs, and return the symbols of the scores."""
    if not network.is_piecewise_linear:
        raise Undecided("real arithmetic has no sigmoid, tanh or other curve, so Z3 can't take this network")
    values = list(inputs)
    if scaler := network.scaler:
        scaled = zip(scaler.factor, values, scaler.offset)
        values = [script.define(linear([(factor, x)], offset), "s") for factor, x, offset in scaled]
    for depth, layer in enumerate(network.layers, start=1):
        values = [
            _neuron(script, layer, (depth, index), own, values) for index, own in enumerate(layer.operators)
        ]
    return values


def _neuron(
    script: Script, layer: Layer, place: tuple[int, int], operator: Operator, parents: list[str]
) -> str:
    deadline.check()
    depth, index = place
    total = script.define(
        linear(zip(layer.weights[index], parents), layer.bias[index]), "z", label=f"z{depth}_{index}"
    )
    if operator == LINEAR:
        return total
    below = linear([(operator.leak, total)])
    return script.define(f"(ite (<= {total} 0.0) {below} {total})", "h", label=f"h{depth}_{index}")
