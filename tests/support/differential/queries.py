"""Properties, rules, approximate equivalence and explanations, against plain Z3 and dense grids."""

import numpy as np
import z3

import verify
from support.queries import (
    flat_query,
    grid,
    perturbed,
    plain_outputs,
    random_assertion,
    satisfiable,
    small_network,
    witness_row,
    z3_class,
    z3_finds_violation,
    z3_inputs,
    z3_scores,
)
from verify.checks.properties.search.closeness import check_close, check_same_class
from verify.exact import Box, as_typed

HEADS = [None, "sigmoid", "tanh", "softmax", "log_softmax"]
ACTIVATIONS = ["relu", "leaky_relu", "sigmoid", "tanh"]


def agree(verdict, violated):
    assert verdict.status == ("refuted" if violated else "proved"), verdict
    assert verify.replay(verdict).proved


def vnnlib(seed):
    rng = np.random.default_rng(seed)
    network = small_network(rng, (2, 3, 2), rng.choice(["relu", "leaky_relu"]))
    text = flat_query(2, 2, "".join(f"(assert {random_assertion(rng, 2, 2, 2)})" for _ in range(2)))
    agree(verify.check(network, text), z3_finds_violation(network, text))


def rule(seed):
    rng = np.random.default_rng(seed)
    network = small_network(rng, (2, 3, 3), head="softmax")
    (first, second), (low, high) = rng.integers(3, size=2), rng.integers(9, size=2) / 8
    inputs, inside = z3_inputs(Box.unit(2))
    scores = z3_scores(network, inputs)
    premise = z3.Or(z3.And(inputs[0] > low, inputs[1] <= high), inputs[0] - inputs[1] >= 0.75)
    broken = z3.And(z3.Not(z3_class(scores, first)), z3_class(scores, second))
    text = f"(y{first}; !y{second} | x0 > {low}, !(x1 > {high}); x0 - x1 >= 3/4)"
    agree(verify.check(network, rule=text, box=(0, 1)), satisfiable(inside, premise, broken))


def threshold_after_head(seed):
    """A bound a little above or below the greatest output on a fine grid."""
    rng = np.random.default_rng(seed)
    network = small_network(rng, (1, 3, rng.integers(2, 4)), rng.choice(ACTIVATIONS), HEADS[seed % 5])
    weight, violated = rng.choice([0, 0, -1, 0.5]), rng.random() < 0.5
    outputs = plain_outputs(network, grid(1, 4001))
    bound = (outputs[:, 0] + weight * outputs[:, 1]).max() + (-0.01 if violated else 0.01)
    verdict = verify.check(network, rule=f"(y0 + {weight} * y1 <= {bound:.6f} | Top)", box=(0, 1))
    agree(verdict, violated)
    if violated:
        ((first, second, *_),) = plain_outputs(network, witness_row(verdict))
        assert first + weight * second > bound - 1e-6


def epsilon_piecewise(seed):
    rng = np.random.default_rng(seed)
    first = small_network(rng, (2, 3, 2))
    shape = [(2, 2), (2, 2, 2, 2)][seed // 2 % 2]
    second = perturbed(rng, first, 0.03) if seed % 2 else small_network(rng, shape, "leaky_relu")
    rows = grid(2, 5)
    sampled = abs(plain_outputs(first, rows) - plain_outputs(second, rows)).max()
    epsilon = as_typed(f"{sampled * rng.uniform(0.8, 1.3):.4f}")
    inputs, inside = z3_inputs(Box.unit(2))
    gaps = [one - other for one, other in zip(z3_scores(first, inputs), z3_scores(second, inputs))]
    apart = z3.Or([sign * gap > z3.RealVal(str(epsilon)) for gap in gaps for sign in (1, -1)])
    agree(check_close(first, second, Box.unit(2), epsilon), satisfiable(inside, apart))


def epsilon_smooth(seed):
    rng = np.random.default_rng(seed)
    head = HEADS[seed % 5]
    first = small_network(rng, (1, 3, 3, 3), rng.choice(ACTIVATIONS), head)
    other = small_network(rng, (1, 2, 3), rng.choice(ACTIVATIONS), head)
    second = perturbed(rng, first, 10.0 ** -rng.integers(1, 5)) if rng.random() < 0.7 else other
    rows, violated = grid(1, 4001), rng.random() < 0.5
    sampled = abs(plain_outputs(first, rows) - plain_outputs(second, rows)).max()
    violated &= sampled > 1e-9
    epsilon = sampled * 0.9 if violated else sampled * 1.1 + 1e-9
    agree(check_close(first, second, Box.unit(1), as_typed(float(epsilon))), violated)


def same_class(seed):
    rng = np.random.default_rng(seed)
    first = small_network(rng, (2, 3, 3))
    second, box = perturbed(rng, first, 0.01), Box.from_json([["0", str(rng.integers(1, 5) / 4)]] * 2)
    inputs, inside = z3_inputs(box)
    scores = [z3_scores(network, inputs) for network in (first, second)]
    differ = z3.Or([z3_class(scores[0], index) != z3_class(scores[1], index) for index in range(3)])
    agree(check_same_class(first, second, box), satisfiable(inside, differ))


def explanation(seed):
    rng = np.random.default_rng(seed)
    network, rows = small_network(rng, (3, 3, 2)), rng.integers(9, size=(20, 3)) / 8
    found = verify.explain(network, rows, row=0)
    inputs, inside = z3_inputs(Box.unit(3))
    changes = z3.Not(z3_class(z3_scores(network, inputs), plain_outputs(network, rows[:1]).argmax()))
    ranges = {int(name[1:]): (low or 0, 1 if high is None else high) for name, low, high in found.conditions}
    met = [
        z3.And(inputs[index] >= z3.RealVal(str(low)), inputs[index] <= z3.RealVal(str(high)))
        for index, (low, high) in ranges.items()
    ]
    agree(found, satisfiable(inside, changes, *met))
    assert found.minimal
    assert all(
        satisfiable(inside, changes, *met[:left_out], *met[left_out + 1 :]) for left_out in range(len(met))
    )
    assert (
        found.covered
        == sum(
            all(low <= row[index] <= high for index, (low, high) in ranges.items()) for row in rows.tolist()
        )
        > 0
    )


CASES = {
    "VNN-LIB queries": vnnlib,
    "rules": rule,
    "thresholds after a head": threshold_after_head,
    "epsilon, piecewise linear": epsilon_piecewise,
    "epsilon, smooth": epsilon_smooth,
    "same class": same_class,
    "explanations": explanation,
}
