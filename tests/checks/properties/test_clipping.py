"""Narrowing the first layer by a node's own bound, in the search and in the checker."""

import numpy as np
import pytest
from scipy.optimize import linprog

from support.bounds import at_most
from verify.checks.properties.proof.checker import TreeChecker, check_tree
from verify.checks.properties.proof.clipping import clipping_multipliers
from verify.checks.properties.search import branch_and_bound
from verify.checks.properties.search.attack import Attack
from verify.errors import Rejected
from verify.exact import Box, Rational
from verify.networks.condition import Case
from verify.networks.network import Layer, Network

INPUTS = 12


def network_and_samples(seed):
    random = np.random.default_rng(seed)
    weights, last = random.normal(size=(40, INPUTS)), random.normal(size=(1, 40))
    bias = random.normal(size=40) * 3 - weights.sum(axis=1) / 2
    points = random.beta(0.05, 0.05, size=(50_000, INPUTS))
    sums = points @ weights.T + bias
    network = Network((Layer.of(weights, bias, "relu"), Layer.of(last)))
    return network, np.hstack([points, sums]), np.maximum(sums, 0) @ last[0]


@pytest.mark.parametrize("seed", range(10))
def test_the_multipliers_reach_the_optimum_of_the_linear_program(seed):
    random = np.random.default_rng(seed)
    gains, slopes = random.normal(size=(2, 1, 6))
    slopes[0, 0], widths, slack = 0, random.random((1, 6)), random.random(1)
    offset = -slack[0] - np.minimum(slopes * widths, 0).sum()
    with np.errstate(all="ignore"):
        prices = clipping_multipliers(gains, slopes, widths, slack)
    for sign, [price] in zip((1, -1), prices, strict=True):
        best = linprog(sign * gains[0], slopes, [-offset], bounds=[(0, each) for each in widths[0]]).fun
        ours = np.minimum((sign * gains + price * slopes) * widths, 0).sum() + price * offset
        assert ours == pytest.approx(best)


@pytest.mark.parametrize("seed", range(6))
def test_no_violation_is_clipped_away(seed, monkeypatch):
    network, values, scores = network_and_samples(seed)
    level = np.quantile(scores, 0.002)
    case, violations = Case(Box.unit(INPUTS), at_most(Rational(level))), values[scores < level]
    monkeypatch.setattr(Attack, "confirm", lambda *_: None)
    search = branch_and_bound._Round(network, None, case)
    with np.errstate(all="ignore"):
        assert search.run(60) is None
        checker = TreeChecker(network, case, search.record.outcome(search._method, ()).tree)
        with pytest.raises(Rejected, match="has no proof"):
            checker.run()
    nodes, width = search._frontier.pop(10**6), values.shape[1]
    for low, high in (
        (nodes.low, nodes.high),
        np.swapaxes([it[:2] for it in checker.waiting.values()], 0, 1),
    ):
        inside = (low[:, None, :width] - 1e-9 <= violations) & (violations <= high[:, None, :width] + 1e-9)
        assert inside.all(axis=2).any(axis=0).all()


def test_a_proof_that_needs_clipping_replays_only_with_it():
    network, _, scores = network_and_samples(1)
    case = Case(Box.unit(INPUTS), at_most(Rational(scores.min() - 1)))
    tree = branch_and_bound.search(network, case.box, case.condition).tree
    check_tree(network, case, tree)
    with pytest.raises(Rejected):
        check_tree(network, case, tree._replace(clips_neurons=False))
