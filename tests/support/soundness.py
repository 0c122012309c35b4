"""Soundness by brute force: every world of every pattern, and a grid on its box. In plain floats."""

from dataclasses import replace
from itertools import product

import numpy as np

from support.extraction import suffices
from verify.exact.arrays import exact_array
from verify.experiments.families import sigmoid_network
from verify.networks.evaluate import float_outputs
from verify.networks.network import Layer, Network, Scaler
from verify.networks.operators import Head


def z_classes(network, tau):
    """For each pattern of input states, the output states on which all worlds that falsify nothing agree."""
    layers = [list(product((1, -1), repeat=width)) for width in network.shape[:-1]]
    forced = [
        {parents: _forced(network, depth, parents, tau) for parents in worlds}
        for depth, worlds in enumerate(layers)
    ]
    outcomes = forced[-1]
    for rules, children in zip(forced[-2::-1], layers[:0:-1]):
        outcomes = {parents: _shared(outcomes, children, states) for parents, states in rules.items()}
    patterns = product((1, -1, 0), repeat=network.shape[0])
    return {pattern: _shared(outcomes, layers[0], pattern) for pattern in patterns}


def cautious_class(network, tau, pattern):
    for depth in range(len(network.layers)):
        pattern = _forced(network, depth, pattern, tau)
    return pattern


def _forced(network, depth, parents, tau):
    return tuple(
        suffices(network, depth, neuron, True, parents, tau)
        - suffices(network, depth, neuron, False, parents, tau)
        for neuron in range(network.shape[depth + 1])
    )


def _shared(outcomes, worlds, states):
    fitting = [outcomes[world] for world in worlds if all(s * w >= 0 for s, w in zip(states, world))]
    return tuple(column[0] if len(set(column)) == 1 else 0 for column in zip(*fitting))


def shortfalls(network, tau, states, rows):
    """How far each output is from its state: positive if the network disagrees."""
    values = float_outputs(network, rows)
    rescale = {Head.LOG_SOFTMAX: np.exp, Head.TANH: lambda value: (value + 1) / 2}.get(
        network.head, np.asarray
    )
    return np.where(states, 0.5 - tau - np.array(states) * (rescale(values) - 0.5), -1)


def worst_on_grid(network, tau, classes, points=9):
    ends = {1: (1 - tau, 1), -1: (0, tau), 0: (tau, 1 - tau)}
    worst = -1
    for pattern, states in classes.items():
        if any(states):
            grid = np.stack(np.meshgrid(*(np.linspace(*ends[state], points) for state in pattern)), axis=-1)
            worst = max(worst, shortfalls(network, tau, states, grid.reshape(-1, len(pattern))).max())
    return worst


def contested_network(seed, shapes=((1, 2, 1), (2, 3, 2), (2, 4, 3), (3, 3, 2), (2, 2, 3, 2), (2, 3))):
    """Two neurons of one layer oppose each other and feed the same neuron, so System Z reasons by cases.

    They may overlap or leave a hole, so it is sound about half of the time.
    """
    rng = np.random.default_rng(seed)
    shape, layers = shapes[rng.integers(len(shapes))], []
    opposed = rng.integers(max(1, len(shape) - 2))
    for depth in range(len(shape) - 1):
        weights = rng.normal(0, 5, (shape[depth + 1], shape[depth]))
        if depth == opposed:
            weights[:2, 0] = rng.uniform(40, 90, 2) * (1, -1)
        if depth == opposed + 1:
            weights[0, :2] = rng.uniform(15, 30, 2) * rng.choice([-1, 1])
        bias = rng.normal(0, 2, len(weights)) - weights.sum(axis=1) / 2
        if depth == opposed:
            bias[:2] += rng.normal(-2, 5)
        if depth == opposed + 1:
            bias[0] += weights[0, :2].sum() * 0.3
        layers.append(Layer.of(weights, bias, "linear" if depth == len(shape) - 2 else "sigmoid"))
    return Network(tuple(layers), Head(rng.choice(["sigmoid", "softmax"][: shape[-1]])))


def planted(small, shape, seed):
    """A small network hidden among the shuffled neurons of an ordinary one, which also feed into it."""
    rng, host = np.random.default_rng(seed), sigmoid_network(shape, seed)
    layers, parents = [], rng.choice(host.shape[0], small.shape[0], replace=False)
    for layer, plant in zip(host.layers, small.layers):
        weights, bias = layer.float_weights.copy(), layer.float_bias.copy()
        neurons = rng.choice(len(bias), len(plant.bias), replace=False)
        weights[neurons] = rng.uniform(-1, 1, (len(neurons), weights.shape[1])) / weights.shape[1]
        weights[np.ix_(neurons, parents)], bias[neurons] = plant.float_weights, plant.float_bias
        layers.append(Layer.of(weights, bias, layer.activation))
        parents = neurons
    return Network(tuple(layers), Head.SIGMOID)


def with_scaler(network, factor, offset):
    return replace(network, scaler=Scaler(exact_array(factor), exact_array(offset)))
