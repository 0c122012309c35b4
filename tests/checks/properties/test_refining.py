"""The search may rely on no bound at the root that the checker can't derive."""

import numpy as np

from verify.checks.properties.problem.rewriting import TRUE
from verify.checks.properties.proof.checker import TreeChecker
from verify.checks.properties.proof.tree import SplitTree
from verify.checks.properties.search.dual import refine
from verify.checks.properties.search.subject import FloatNetwork
from verify.domains.domain import Domain, Feature
from verify.exact import UNIT
from verify.networks.condition import Case
from verify.networks.network import Layer, Network


def test_the_checker_reaches_the_refined_bounds_where_a_number_can_be_missing():
    domain = Domain([Feature("m", UNIT, missing=True)], ["m", "m=missing"])
    network = Network((Layer.of([[2, 2]], [-1], "relu"), Layer.of([[1]])))
    low, high = np.array([[0, 0, -np.inf, -np.inf]]), np.array([[1, 1, np.inf, np.inf]])
    relaxed, lemmas = refine(FloatNetwork(network, domain), low.copy(), high.copy())
    checker = TreeChecker(network, Case(domain, TRUE), SplitTree(False, lemmas, []))
    checker.bound_neurons(low, high, at_root=True)
    assert (low >= relaxed.low - 1e-9).all()
    assert (high <= relaxed.high + 1e-9).all()
