"""Write a question on scores as one network and its cases, with several networks side by side."""

from collections.abc import Sequence

import numpy as np

from verify.checks.properties.problem.question import Question, score_stage
from verify.checks.properties.problem.rewriting import substitute
from verify.exact import ZERO
from verify.exact.arrays import Exact, exact_array
from verify.networks.condition import Case, Comparison
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, RELU, side_by_side


def join(question: Question) -> tuple[Network, list[Case]] | None:
    """None if the question speaks of more than scores, or if its networks' activations can't share layers."""
    networks = question.networks
    if any(signal.stage != score_stage(networks[signal.network]) for signal in question.signals):
        return None
    count = len(question.input_names)
    if question.wiring == (tuple(range(count)),):
        network = networks[0]
    elif stacks := _aligned([each.folded for each in networks]):
        network = _side_by_side(stacks, question.wiring, count)
    else:
        return None
    widths = [each.shape[-1] for each in networks]
    places = [sum(widths[: signal.network]) + signal.position for signal in question.signals]

    def renumber(part: Comparison) -> Comparison:
        scores = tuple(sorted((places[index], factor) for index, factor in part.scores))
        return Comparison(part.inputs, scores, part.bound, part.strict)

    return network, [Case(box, substitute(condition, renumber)) for box, condition in question.cases]


def _aligned(networks: Sequence[Network]) -> list[Sequence[Layer]] | None:
    """The same functions by stacks of layers that agree in their activations."""
    if len({tuple(layer.activation for layer in each.layers) for each in networks}) == 1:
        return [each.layers for each in networks]
    if not all(each.is_piecewise_linear for each in networks):
        return None
    stacks = [_ending_linearly(each) for each in networks]
    return [_with_relus(stack, max(map(len, stacks))) for stack in stacks]


def _identity(width: int) -> Layer:
    return Layer.of(np.eye(width))


def _ending_linearly(network: Network) -> list[Layer]:
    linear = network.layers[-1].activation == LINEAR
    return [*network.layers, *([] if linear else [_identity(network.shape[-1])])]


def _with_relus(layers: list[Layer], depth: int) -> list[Layer]:
    """A slope s below zero is relu(t) − s · relu(−t), which for s = 1 carries values through extra layers."""
    padded = layers + [_identity(len(layers[-1].bias))] * (depth - len(layers))
    result, slopes = [], exact_array([ZERO] * layers[0].shape[1])
    for number, layer in enumerate(padded, start=1):
        weights = np.hstack([layer.weights, -slopes[slopes != 0] * layer.weights[:, slopes != 0]])
        if number == depth:
            result.append(Layer(weights, layer.bias))
            break
        slopes = exact_array([operator.leak for operator in layer.operators])
        bias = np.concatenate([layer.bias, -layer.bias[slopes != 0]])
        result.append(Layer(np.vstack([weights, -weights[slopes != 0]]), bias, RELU))
    return result


def _side_by_side(stacks: list[Sequence[Layer]], wiring: Sequence[Sequence[int]], count: int) -> Network:
    layers = []
    for group in zip(*stacks):
        weights = np.vstack([_spread(layer.weights, own, count) for layer, own in zip(group, wiring)])
        bias = exact_array(np.concatenate([layer.bias for layer in group]))
        layers.append(Layer(weights, bias, side_by_side([own for each in group for own in each.operators])))
        ends = np.cumsum([len(layer.bias) for layer in group])
        wiring, count = [range(end - len(layer.bias), end) for layer, end in zip(group, ends)], len(bias)
    return Network(tuple(layers))


def _spread(weights: Exact, columns: Sequence[int], count: int) -> Exact:
    """The weights on `count` values, of which they take these. A value may be taken twice."""
    spread = np.full((len(weights), count), ZERO, dtype=object)
    np.add.at(spread.T, list(columns), weights.T)
    return spread
