"""Seeded random networks, which state their ranges. The same shape and seed always give the same network."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from verify import limits
from verify.errors import InputError, unknown_name
from verify.exact import HALF, Box, Interval, Rational
from verify.exact.arrays import Floats, exact_array
from verify.experiments.training import trained_layers
from verify.networks.network import Layer, Network
from verify.networks.operators import RELU, SIGMOID, Head, Kinked

Shape = tuple[int, ...]
Family = Callable[[Shape, int], Network]


def parse_shape(shape: str | Sequence[int]) -> Shape:
    """From `"4-8-2"` or `(4, 8, 2)`: the number of inputs, then each layer's width."""
    text = shape.strip() if isinstance(shape, str) else shape_text(shape)
    if not re.fullmatch(r"[1-9][0-9]{0,8}(-[1-9][0-9]{0,8})+", text):
        raise InputError(
            f"{text[:60]!r} is not a shape; write the inputs and each layer's width, as in 4-8-2"
        )
    sizes = tuple(map(int, text.split("-")))
    if weight_count(sizes) > limits.NETWORK_WEIGHTS:
        raise InputError(f"the shape {text[:60]} is past the limit of {limits.NETWORK_WEIGHTS:,} weights")
    return sizes


def shape_text(shape: Sequence[int]) -> str:
    return "-".join(map(str, shape))


def weight_count(shape: Shape) -> int:
    return sum(before * after for before, after in pairwise(shape))


def relu_network(shape: str | Sequence[int], seed: int) -> Network:
    """Gaussian float32 weights, ReLU layers and linear outputs. Each kink is near the centre of [0, 1]ⁿ."""
    rng, sizes = np.random.default_rng(seed), parse_shape(shape)
    centre, layers = np.full(sizes[0], 0.5), []
    for fan_in, width in pairwise(sizes):
        weights = rng.normal(0, (2 / fan_in) ** 0.5, (width, fan_in))
        at_centre = rng.normal(0, 0.25, width)
        layers.append((weights, at_centre - weights @ centre))
        centre = np.maximum(at_centre, 0)
    return _network(layers, hidden="relu", last="linear")


def relu_output_network(shape: str | Sequence[int], seed: int) -> Network:
    """A `relu_network` whose outputs pass through a ReLU too, as Heiman, Kuusisto and Turunen have it."""
    *hidden, last = (network := relu_network(shape, seed)).layers
    return replace(network, layers=(*hidden, last.but(activation=RELU)))


def trained_relu_network(shape: str | Sequence[int], seed: int) -> Network:
    """ReLU layers and logistic outputs, trained to tell seeded clusters in [0, 1]ⁿ apart."""
    return _network(trained_layers(parse_shape(shape), seed, RELU), "relu", "sigmoid")


def trained_sigmoid_network(shape: str | Sequence[int], seed: int) -> Network:
    """Logistic throughout, and trained like `trained_relu_network`."""
    return _network(trained_layers(parse_shape(shape), seed, SIGMOID), "sigmoid", "sigmoid")


def relu_classifier(shape: str | Sequence[int], seed: int) -> Network:
    """A `relu_network` that has classes: a lone output is a logit."""
    network = relu_network(shape, seed)
    return replace(network, head=Head.SIGMOID) if network.shape[-1] == 1 else network


def local_classifier(shape: str | Sequence[int], seed: int) -> Network:
    """A `relu_classifier` for [0.45, 0.55]ⁿ, a box small enough that one class often holds all over it."""
    network = relu_classifier(shape, seed)
    return replace(network, ranges=Box([Interval(Rational(9, 20), Rational(11, 20))] * network.shape[0]))


def sigmoid_network(shape: str | Sequence[int], seed: int) -> Network:
    """Logistic throughout, with a few strong weights per neuron, so that its rules decide something.

    Plain Gaussian weights give rules that never fire, and so only vacuous proofs.
    """
    return _network(_decisive_layers(np.random.default_rng(seed), parse_shape(shape)), "sigmoid", "sigmoid")


def case_split_network(shape: str | Sequence[int], seed: int) -> Network:
    """A `sigmoid_network` on which System Z is misled by a case split, for every τ from 0.01 to 0.4.

    One neuron fires when some input is high and another when it is low. Either activates an output, so
    System Z always accepts that output, although neither neuron fires when the input is near ½.
    """
    rng, sizes = np.random.default_rng(seed), parse_shape(shape)
    if len(sizes) < 3 or sizes[1] < 2:
        raise InputError(f"a case split needs a first hidden layer of 2 or more, unlike {shape_text(sizes)}")
    layers = _decisive_layers(rng, sizes)
    weights, bias = layers[0]
    split, steepness = rng.integers(sizes[0]), rng.uniform(180, 220)
    causes = rng.choice(sizes[1], 2, replace=False)
    weights[causes] = rng.uniform(-1, 1, (2, sizes[0])) / sizes[0]
    weights[causes, split] = steepness, -steepness
    bias[causes] = -0.55 * steepness, 0.45 * steepness
    for weights, bias in layers[1:]:
        effect, strength = rng.integers(len(bias)), rng.uniform(28, 36)
        weights[effect] = rng.uniform(-1, 1, weights.shape[1]) / weights.shape[1]
        weights[effect, causes], bias[effect] = strength, -0.3 * strength
        causes = np.array([effect])
    return _network(layers, "sigmoid", "sigmoid")


FAMILIES: dict[str, Family] = {
    "relu": relu_network,
    "relu-output": relu_output_network,
    "sigmoid": sigmoid_network,
    "case-split": case_split_network,
    "trained-relu": trained_relu_network,
    "trained-sigmoid": trained_sigmoid_network,
}


def find_family(family: str | Family) -> Family:
    if isinstance(family, str) and family not in FAMILIES:
        raise unknown_name("family", family, FAMILIES)
    return FAMILIES[family] if isinstance(family, str) else family


def rearranged(network: Network, seed: int) -> Network:
    """The same function, with each hidden ReLU layer's neurons permuted and rescaled."""
    rng, layers = np.random.default_rng(seed), list(network.layers)
    for index in range(len(layers) - 1):
        layer, following = layers[index : index + 2]
        order = rng.permutation(len(layer.bias))
        factors = exact_array(rng.integers(1, 9, len(order))) / exact_array(rng.integers(1, 9, len(order)))
        if not isinstance(layer.activation, Kinked):
            factors /= factors
        weights, bias = layer.weights[order] * factors[:, None], layer.bias[order] * factors
        layers[index] = replace(layer, weights=weights, bias=bias)
        layers[index + 1] = replace(following, weights=following.weights[:, order] / factors)
    return replace(network, layers=tuple(layers))


def with_needle(network: Network, side: Interval) -> Network:
    """The ReLU network plus a spike along its first input, a billionth of `side` wide."""
    first, *rest = network.folded.layers
    if not rest or any(layer.activation != RELU for layer in (first, *rest[:-1])):
        raise InputError("a needle needs hidden ReLU layers")
    kinks = side.low + side.width * (Rational(1, 3) + exact_array([-1, 0, 1]) / (2 * 10**9))
    ramps = np.eye(1, first.shape[1], dtype=int).repeat(3, axis=0)
    layers = [Layer.of(np.vstack([first.weights, ramps]), [*first.bias, *-kinks], first.activation)]
    spike = [1, -2, 1]
    for layer in rest:
        weights, bias = [[*row, *[0] * len(spike)] for row in layer.weights], list(layer.bias)
        if layer is rest[-1]:
            weights[0][-len(spike) :] = spike
        else:
            weights, bias, spike = [*weights, [0] * layer.shape[1] + spike], [*bias, 0], [1]
        layers.append(Layer.of(weights, bias, layer.activation))
    return replace(network.folded, layers=tuple(layers))


def on_grid(layer: Layer, steps: int) -> Layer:
    """With each number rounded to a multiple of 1/steps."""
    weights, bias = (values * steps + HALF for values in (layer.weights, layer.bias))
    return replace(layer, weights=(weights - weights % 1) / steps, bias=(bias - bias % 1) / steps)


def _decisive_layers(rng: np.random.Generator, shape: Shape) -> list[tuple[Floats, Floats]]:
    layers = []
    for fan_in, width in pairwise(shape):
        # Each neuron's weights fall off geometrically, in an order of its own.
        falling = np.tile(np.maximum(0.3 ** np.arange(fan_in), 0.1 / fan_in), (width, 1))
        weights = rng.permuted(falling, axis=1) * rng.uniform(15, 30, (width, fan_in))
        weights *= rng.choice([-1, 1], weights.shape)
        layers.append((weights, rng.normal(0, 2, width) - weights.sum(axis=1) / 2))
    return layers


def _network(layers: list[tuple[Floats, Floats]], hidden: str, last: str) -> Network:
    activations = [hidden] * (len(layers) - 1) + [last]
    return Network(
        tuple(
            Layer.of(weights.astype(np.float32), bias.astype(np.float32), activation)
            for (weights, bias), activation in zip(layers, activations)
        ),
        ranges=Box.unit(layers[0][0].shape[1]),
    )
