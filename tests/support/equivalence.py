"""Models that are equal in unobvious ways, or different in unobvious places, and referees for both."""

import random
from dataclasses import replace

import numpy as np

from verify.exact import UNIT, ZERO, Rational
from verify.exact.arrays import exact_array
from verify.fuzzy.connectives import Connective
from verify.fuzzy.evaluate import exact_scores as symbolic_scores
from verify.fuzzy.formula import Formula, atom, constant
from verify.fuzzy.model import Input, Output, SymbolicModel
from verify.fuzzy.term import number, relu, variable
from verify.networks.evaluate import exact_scores as network_scores
from verify.networks.network import Layer, Network

BILLIONTH = Rational(1, 10**9)
LOGICS = ("rpl-product", "rpl", "lpi", "lpi-constants")


def scores(model, point):
    return list((network_scores if isinstance(model, Network) else symbolic_scores)(model, point))


def random_points(box, count, seed=0):
    rng = random.Random(seed)
    return [[side.low + side.width * Rational(rng.randint(0, 97), 97) for side in box] for _ in range(count)]


def with_layers(network, changes):
    return replace(network, layers=tuple(changes.get(i, layer) for i, layer in enumerate(network.layers)))


def nudged(network, depth, row, column, by=BILLIONTH):
    weights = network.layers[depth].weights.copy()
    weights[row, column] += by
    return with_layers(network, {depth: network.layers[depth].but(weights=weights)})


def with_neurons(network, depth, weights, bias, outgoing):
    """More neurons in one hidden layer. `outgoing` has a row for each neuron of the next."""
    layer, following = network.layers[depth : depth + 2]
    wider = layer.but(
        weights=np.vstack([layer.weights, exact_array(weights)]),
        bias=np.append(layer.bias, exact_array(bias)),
    )
    reading = following.but(weights=np.hstack([following.weights, exact_array(outgoing)]))
    return with_layers(network, {depth: wider, depth + 1: reading})


def duplicated(network, depth):
    """Every neuron of a layer twice, with shares 3 and −2 of its effect."""
    layer, following = network.layers[depth : depth + 2]
    tripled = with_layers(network, {depth + 1: following.but(weights=3 * following.weights)})
    return with_neurons(tripled, depth, layer.weights, layer.bias, -2 * following.weights)


def with_identity_layer(network, depth):
    """A layer that hands on each value t as ReLU(t) − ReLU(−t), before the activation of layer `depth`."""
    layer = network.layers[depth]
    both = Layer.of(np.vstack([layer.weights, -layer.weights]), np.append(layer.bias, -layer.bias), "relu")
    identity = np.eye(len(layer.bias))
    joining = Layer.of(np.hstack([identity, -identity]), None, layer.activation)
    return replace(network, layers=(*network.layers[:depth], both, joining, *network.layers[depth + 1 :]))


def with_ridge(network, depth, direction, at, reader=0):
    """One neuron also reads a tent of height 1, where direction · (layer input) is within 1e-9 above `at`."""
    outgoing = np.full((len(network.layers[depth + 1].bias), 3), ZERO, dtype=object)
    outgoing[reader] = [2 / BILLIONTH, -4 / BILLIONTH, 2 / BILLIONTH]
    return with_neurons(
        network, depth, [direction] * 3, [-at - BILLIONTH * k / 2 for k in range(3)], outgoing
    )


def with_peak(network, centre):
    """The first score also has a peak within 1e-9 of `centre`, which gives the first few inputs."""
    axes = np.eye(network.shape[0])[: len(centre)]
    unread = np.zeros((network.shape[2], 2 * len(centre)))
    wide = with_neurons(network, 0, np.vstack([axes, -axes]), [-c for c in centre] + list(centre), unread)
    distance = [0] * network.shape[1] + [-1] * (2 * len(centre))
    return with_neurons(wide, 1, [distance], [BILLIONTH], np.eye(network.shape[3], 1))


def model_of(*bodies, names="xyz", side=UNIT):
    inputs = tuple(Input(name, side) for name in names)
    return SymbolicModel(inputs, tuple(Output(f"out{index}", body) for index, body in enumerate(bodies)))


def random_term(rng, degree, size=3):
    """Over x, y and z, of exactly this degree."""
    weight = number(Rational(rng.choice([-7, -3, -2, -1, 1, 2, 5]), rng.randint(1, 4)))
    if degree == 0:
        return weight
    if degree > 1 and (size <= 0 or rng.random() < 0.5):
        left = rng.randint(1, degree - 1)
        return random_term(rng, left, size - 1) * random_term(rng, degree - left, size - 1)
    if size <= 0:
        return weight * variable(rng.choice("xyz"))
    total = random_term(rng, degree, size - 1) + random_term(rng, rng.randint(0, degree), size - 1)
    return relu(total) if rng.random() < 0.6 else weight * total


PIECEWISE_LINEAR = [Connective(symbol) for symbol in ("~", "(*)", "(+)", "(-)", "&", "|", "->", "<->")]


def random_formula(rng, size, connectives=PIECEWISE_LINEAR):
    """Over x, y and z, with shared parts."""
    made = [*map(atom, "xyz"), constant(Rational(rng.randint(0, 6), 6))]
    for _ in range(size):
        op = rng.choice(connectives)
        operands = [made[-1], rng.choice(made)][: 1 if op is Connective.NOT else 2]
        rng.shuffle(operands)
        made.append(Formula(op, tuple(operands)))
    return made[-1]


def cvc5_answer(script):
    import cvc5

    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("tlimit-per", "20000")
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, script, "obligation")
    answers = []
    while not (command := parser.nextCommand()).isNull():
        answers.append(command.invoke(solver, parser.getSymbolManager()))
    return "".join(answers).strip()
