"""Small networks and properties, with referees that share nothing with the product."""

import json
from fractions import Fraction
from itertools import pairwise

import numpy as np
import z3

import verify
from verify import Layer, Network
from verify.core.evidence import digest

IDENTITY = Network((Layer.of([[1], [-1]], activation="relu"), Layer.of([[1, -1]])))


def small_network(rng, shape, activation="relu", head=None):
    """Weights are quarters, so that ties and equalities happen."""
    layers = [
        Layer.of(
            rng.integers(-8, 9, (width, fan_in)) / 4,
            rng.integers(-4, 5, width) / 4,
            "linear" if number == len(shape) - 1 else activation,
            "1/8" if activation == "leaky_relu" and number < len(shape) - 1 else 0,
        )
        for number, (fan_in, width) in enumerate(pairwise(shape), start=1)
    ]
    return verify.load(Network(tuple(layers)), head=head)


def perturbed(rng, network, size):
    layers = (
        layer.but(weights=layer.float_weights * (1 + size * rng.normal(size=layer.shape)))
        for layer in network.layers
    )
    return Network(tuple(layers), network.head)


def flat_query(inputs, outputs, assertions, box=("0", "1")):
    lines = [f"(declare-const X_{index} Real)" for index in range(inputs)]
    lines += [f"(declare-const Y_{index} Real)" for index in range(outputs)]
    for index in range(inputs if box else 0):
        lines += [f"(assert (>= X_{index} {box[0]}))", f"(assert (<= X_{index} {box[1]}))"]
    return "\n".join([*lines, assertions])


def random_assertion(rng, inputs, outputs, depth):
    """Text that is both VNN-LIB and SMT-LIB."""
    if depth and rng.random() < 0.8:
        word = rng.choice(["and", "and", "or", "or", "not", "=>"])
        count = {"not": 1, "=>": 2}.get(word) or rng.integers(2, 4)
        return f"({word} {' '.join(random_assertion(rng, inputs, outputs, depth - 1) for _ in range(count))})"
    x, y, other = f"X_{rng.integers(inputs)}", f"Y_{rng.integers(outputs)}", f"Y_{rng.integers(outputs)}"
    number = f"(/ {rng.integers(0, 9)} 4)"
    sides = [f"{x} (/ {number} 2)", f"{y} {number}", f"{y} {other}", f"(- (* 2 {y}) {x} 1) (- {number})"]
    return f"({rng.choice(['<=', '<', '>=', '>'])} {rng.choice(sides)})"


def z3_scores(network, inputs):
    values = inputs
    for layer in network.layers:
        values = [
            z3.Sum([z3.RealVal(str(weight)) * value for weight, value in zip(row, values)])
            + z3.RealVal(str(bias))
            for row, bias in zip(layer.weights, layer.bias)
        ]
        if layer.activation != "linear":
            values = [
                z3.If(value > 0, value, z3.RealVal(str(layer.activation.leak)) * value) for value in values
            ]
    return values


def z3_inputs(box):
    inputs = z3.RealVector("x", len(box))
    ends = [(x >= z3.RealVal(str(low)), x <= z3.RealVal(str(high))) for x, (low, high) in zip(inputs, box)]
    return inputs, z3.And([end for pair in ends for end in pair])


def z3_class(scores, index):
    return z3.And(
        [
            own > score if rival < index else own >= score
            for own in [scores[index]]
            for rival, score in enumerate(scores)
        ]
    )


def satisfiable(*assertions):
    solver = z3.SimpleSolver()
    solver.add(*assertions)
    answer = solver.check()
    assert answer != z3.unknown
    return answer == z3.sat


def z3_finds_violation(network, text):
    """Z3 reads the query itself."""
    inputs = [z3.Real(f"X_{index}") for index in range(network.shape[0])]
    outputs = [z3.Real(f"Y_{index}") == score for index, score in enumerate(z3_scores(network, inputs))]
    return satisfiable(*z3.parse_smt2_string(text), *outputs)


def plain_outputs(network, rows):
    """In floats, after the head."""
    functions = {
        "linear": lambda values: values,
        "relu": lambda values: np.maximum(values, 0),
        "leaky_relu": lambda values: np.maximum(values, values / 8),
        "sigmoid": lambda values: 1 / (1 + np.exp(-values)),
        "tanh": np.tanh,
        "softmax": lambda values: np.exp(values) / np.exp(values).sum(axis=1, keepdims=True),
        "log_softmax": lambda values: values - np.log(np.exp(values).sum(axis=1, keepdims=True)),
    }
    for layer in network.layers:
        rows = functions[layer.activation](rows @ layer.float_weights.T + layer.float_bias)
    return functions[network.head or "linear"](rows)


def grid(inputs, ticks):
    return np.stack(np.meshgrid(*[np.linspace(0, 1, ticks)] * inputs), axis=-1).reshape(-1, inputs)


def witness_row(verdict):
    return np.array([[float(Fraction(value)) for value in verdict.to_json()["counterexample"]["input"]]])


def tampered(verdict, path, change):
    """Save the evidence, edit it, and forge the checksum."""
    verdict.save(path)
    document = json.loads(path.read_text())
    change(document["content"])
    path.write_text(json.dumps(document | {"sha256": digest(document["content"])}))
    return path
