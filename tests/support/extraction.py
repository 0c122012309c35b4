"""The paper's own method, as a reference: try every set of parents, and every world. In plain floats."""

import math
from itertools import combinations, product

import numpy as np
from scipy.optimize import linprog

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import all_of, any_of, atom
from verify.networks.network import Layer, Network
from verify.networks.operators import Head


def logistic(value):
    return (1 + math.tanh(value / 2)) / 2


def minimal_by_enumeration(weights, bias, tau, active):
    """A logistic neuron's minimal sufficient (in)activators, each a set of (parent, is active)."""
    sign = 1 if active else -1
    floor = sign * bias + sum(min(0, sign * weight) for weight in weights)
    gains = [(1 - tau) * abs(weight) for weight in weights]
    found = []
    for size in range(len(weights) + 1):
        for parents in combinations(range(len(weights)), size):
            chosen = [gains[parent] for parent in parents]
            worst = floor + sum(chosen)
            if logistic(worst) >= 1 - tau and not (chosen and logistic(worst - min(chosen)) >= 1 - tau):
                found.append(frozenset((parent, sign * weights[parent] > 0) for parent in parents))
    return found


def suffices(network, depth, neuron, active, states, tau, rivals_take_turns=False):
    """Definitions 6 and 7 on the original network: try each corner that the states leave.

    A softmax class is inactive if one rival always beats it or, with `rivals_take_turns`, always some rival.
    """
    low = -1 if depth and network.layers[depth - 1].activation == "tanh" else 0
    ends = {1: (1 - tau, 1), -1: (0, tau), 0: (0, 1)}
    corners = low + (1 - low) * np.array(list(product(*(ends[state] for state in states))))
    layer = network.layers[depth]
    scores = corners @ layer.float_weights.T + layer.float_bias
    function = network.head if layer is network.layers[-1] else layer.activation
    if function in (Head.SOFTMAX, Head.LOG_SOFTMAX):
        leads = scores[:, [neuron]] - np.delete(scores, neuron, axis=1)
        if active:
            return bool(leads.min() >= math.log(leads.shape[1] * (1 - tau) / tau))
        best = _best_mixture(leads) if rivals_take_turns else leads.max(axis=0).min()
        return bool(best <= math.log(tau / (1 - tau)))
    values = (1 + np.tanh(scores[:, neuron] / (1 if function == "tanh" else 2))) / 2
    return bool(values.min() >= 1 - tau if active else values.max() <= tau)


def _best_mixture(leads):
    """The greatest lead over all rivals at once, at any convex combination of the corners."""
    corners, rivals = leads.shape
    below = np.hstack([-leads.T, np.ones((rivals, 1))])
    bounds = [(0, 1)] * corners + [(None, None)]
    return -linprog([0] * corners + [-1], below, [0] * rivals, [[1] * corners + [0]], [1], bounds).fun


def minimal_states(network, depth, neuron, active, tau):
    """The minimal sufficient sets of any kind of neuron, each as one state per parent."""
    patterns = product((1, -1, 0), repeat=network.shape[depth])
    enough = {states for states in patterns if suffices(network, depth, neuron, active, states, tau)}
    return {
        states
        for states in enough
        if not any((*states[:i], 0, *states[i + 1 :]) in enough for i, state in enumerate(states) if state)
    }


def conjunction(names, states):
    return all_of(atom(name) if state > 0 else ~atom(name) for name, state in zip(names, states) if state)


def paper_base(network, tau, atoms):
    """Definition 9, with each premise a disjunction."""
    conditionals = [
        Conditional(conjunction([name], [sign]), any_of(conjunction(atoms[depth], each) for each in sets))
        for depth, names in enumerate(atoms[1:])
        for (neuron, name), sign in product(enumerate(names), (1, -1))
        if (sets := sorted(minimal_states(network, depth, neuron, sign > 0, tau)))
    ]
    return BeliefBase(tuple(name for names in atoms for name in names), tuple(conditionals))


def small_network(seed, shapes=((2, 3, 2), (3, 3, 3), (2, 3, 2, 2), (1, 3, 2, 1))):
    """Steep and centred, so that rules fire; with every kind of layer and head."""
    rng = np.random.default_rng(seed)
    shape, layers, centre = shapes[rng.integers(len(shapes))], [], 0.5
    for depth in range(1, len(shape)):
        weights = rng.normal(0, 9, (shape[depth], shape[depth - 1])) * (rng.random(shape[depth - 1]) < 0.9)
        function = "linear" if depth == len(shape) - 1 else str(rng.choice(["sigmoid", "sigmoid", "tanh"]))
        layers.append(
            Layer.of(weights, rng.normal(0, 4, shape[depth]) - centre * weights.sum(axis=1), function)
        )
        centre = 0 if function == "tanh" else 0.5
    heads = ["sigmoid", "tanh", "sigmoid", "softmax", "log_softmax"]
    return Network(tuple(layers), Head(rng.choice(heads if shape[-1] > 1 else heads[:3])))


def all_patterns(inputs):
    """A row for each way in which the inputs can be active, inactive or ambiguous."""
    return np.array(list(product((1.0, 0.0, 0.5), repeat=inputs)))
