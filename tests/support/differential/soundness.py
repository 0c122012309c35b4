"""Soundness verdicts against every world and a grid of inputs, and the gap's encoding against Z3."""

from dataclasses import replace

import numpy as np
import z3

import verify
from support import plain_encoding_of
from support.extraction import small_network
from support.soundness import (
    cautious_class,
    contested_network,
    shortfalls,
    with_scaler,
    worst_on_grid,
    z_classes,
)
from verify.domains.domain import Feature
from verify.exact import Rational, as_typed

TOLERANCES = (0.05, 0.1, 0.2, 0.3, 0.45)


def instance(seed):
    return (contested_network if seed % 3 else small_network)(seed), TOLERANCES[seed % 5]


def _pattern(point, tau):
    return tuple(int(value >= 1 - as_typed(tau)) - int(value <= as_typed(tau)) for value in point)


def soundness(seed):
    network, tau = instance(seed)
    classes, verdict = z_classes(network, tau), verify.soundness(network, tau=tau)
    assert verdict.vacuous == (not any(map(any, classes.values())))
    if verdict:
        assert worst_on_grid(network, tau, classes) <= 0
        assert verify.replay(verdict)
    else:
        point, goal = verdict.counterexample.point, verdict.counterexample.goal
        states = classes[_pattern(point, tau)]
        assert states[goal.output] == goal.state
        assert shortfalls(network, tau, states, np.array([point], dtype=float))[0, goal.output] > 0
    return verdict


def soundness_on_rows(seed):
    network, tau = instance(seed)
    rows = np.random.default_rng(seed).choice([0, 1, 0.48, 0.5, 0.52], (4, network.shape[0]))
    classes = z_classes(network, tau)
    decided = [classes[_pattern(row, tau)] for row in rows.tolist()]
    verdict = verify.soundness(network, tau=tau, rows=rows)
    assert verdict.vacuous == (not any(map(any, decided)))
    assert verdict.proved == (shortfalls(network, tau, decided, rows).max() <= 0)
    assert verify.replay(verdict)
    return verdict


def soundness_on_tables(seed):
    """An integer with a few values beside a category, of which one may have no input: every row is tried."""
    rng, tau = np.random.default_rng(seed), TOLERANCES[seed % 5]
    network = contested_network(seed, ((3, 3, 2), (3, 2, 1), (3, 2, 3, 2)))
    top, categories = int(rng.integers(1, 9)), "abc"[: 2 + seed % 2]
    inputs = ("c=a", "c=b", None)[: len(categories)]
    features = Feature("n", integer=True), Feature("c", categories=tuple(categories), inputs=inputs)
    table = replace(with_scaler(network, [f"1/{top}", 1, 1], [0, 0, 0]), features=features)
    rows = [(Rational(n, top), c == "a", c == "b") for n in range(top + 1) for c in categories]
    classes = z_classes(network, tau)
    decided = [classes[_pattern(row, tau)] for row in rows]
    misled = shortfalls(network, tau, decided, np.array(rows, dtype=float)).max(axis=1) > 0
    verdict = verify.soundness(table, tau=tau)
    assert verdict.proved != misled.any() and verdict.vacuous == (not any(map(any, decided)))
    if verdict.refuted:
        n, *flags = verdict.counterexample.point
        assert misled[rows.index((n / top, *flags))]
    assert verify.replay(verdict)
    return verdict


def soundness_gap(seed):
    network, tau = instance(seed)
    classes = z_classes(network, tau)
    has_gap = any(states != cautious_class(network, tau, pattern) for pattern, states in classes.items())
    solver = z3.Solver()
    solver.from_string(plain_encoding_of("soundness", network, tau=tau))
    assert solver.check() == (z3.sat if has_gap else z3.unsat)
    return has_gap


CASES = {
    "soundness": soundness,
    "soundness-rows": soundness_on_rows,
    "soundness-gap": soundness_gap,
    "soundness-tables": soundness_on_tables,
}
