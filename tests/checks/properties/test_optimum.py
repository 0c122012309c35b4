"""The least value of an objective, against enumeration and Z3."""

import numpy as np
import pytest

from support.bounds import KINKED, random_network
from support.domains import every_input, network_on, random_domain
from verify.checks.properties.problem.objective import below
from verify.checks.properties.problem.rewriting import FALSE, TRUE
from verify.checks.properties.proof.checker import check_tree
from verify.checks.properties.search import branch_and_bound
from verify.checks.properties.search.branch_and_bound import solve_plainly
from verify.checks.properties.search.optimum import Minimum, minimise
from verify.errors import Rejected
from verify.exact import ONE, ZERO, Box, Rational
from verify.networks.condition import AllOf, AnyOf, Case, Comparison
from verify.networks.evaluate import exact_scores, float_scores
from verify.networks.network import Layer, Network

GAP = Rational(1, 1000)
FIRST, SECOND = (Comparison((), ((index, ONE),), ZERO) for index in range(2))


def replay(network, cases, objective, optimum):
    for case, tree in zip(cases, optimum.trees(), strict=True):
        check_tree(network, below(case, objective, optimum.bound), tree)


@pytest.mark.parametrize("seed", range(12))
def test_a_least_or_greatest_of_two_scores_agrees_with_enumeration(seed, monkeypatch):
    monkeypatch.setattr(branch_and_bound, "_FRESH_START", 0)
    rng = np.random.default_rng(seed)
    domain = random_domain(rng)
    network = network_on(rng, domain, outputs=3)
    scores = float_scores(network, every_input(domain)[1])
    limit = Rational(float(np.median(scores[:, 2]) + 1e-6))
    cases = [Case(domain, Comparison((), ((2, ONE),), limit))]
    objective, join = [(AnyOf((FIRST, SECOND)), np.min), (AllOf((FIRST, SECOND)), np.max)][seed % 2]
    least = join(scores[scores[:, 2] <= float(limit), :2], axis=1).min()
    optimum = minimise(network, cases, objective, GAP)
    assert not optimum.reason
    assert optimum.value - GAP <= optimum.bound <= least + 1e-12 <= optimum.value + 2e-12
    assert domain.holds(optimum.point)
    replay(network, cases, objective, optimum)


@pytest.mark.parametrize("engine", ["auto", "z3"])
@pytest.mark.parametrize("seed", range(3))
def test_z3_finds_nothing_below_the_bound_on_reals(seed, engine):
    network = random_network(np.random.default_rng(seed), (2, 4, 3, 1), KINKED)
    cases = [Case(Box.unit(2), TRUE)]
    optimum = minimise(network, cases, FIRST, GAP, engine=engine)
    assert optimum.value == exact_scores(network, optimum.point)[0] <= optimum.bound + GAP
    assert solve_plainly(network, below(cases[0], FIRST, optimum.bound)).point is None
    with pytest.raises(Rejected):
        replay(network, cases, FIRST, optimum._replace(bound=optimum.value + GAP))


def test_an_unfinished_search_has_both_ends_and_they_close_in():
    network = random_network(np.random.default_rng(0), (8, 40, 40, 1), KINKED)
    cases = [Case(Box([Box.unit(1)[0]._replace(low=-ONE)] * 8), TRUE)]
    minimum = Minimum(network, cases, FIRST, GAP)
    minimum.advance(0)
    first = minimum.optimum()
    for _ in range(2):
        minimum.advance(1000)
    later = minimum.optimum()
    assert not minimum.has_ended
    assert first.bound < later.bound < later.value <= first.value
    replay(network, cases, FIRST, later)


def test_no_input_is_proved_too():
    network = random_network(np.random.default_rng(0), (2, 3, 1), KINKED)
    cases = [Case(Box.unit(2), FALSE), Case(Box.unit(2), Comparison((), FIRST.scores, Rational(-999)))]
    optimum = minimise(network, cases, FIRST, GAP)
    assert (optimum.bound, optimum.point, optimum.reason) == (None, None, "")
    replay(network, cases, FIRST, optimum)


@pytest.mark.parametrize(("activation", "slope", "lean"), [("relu", 0, 1.2), ("leaky_relu", 2, -1.2)])
def test_linear_programs_close_in_on_a_minimum_inside_many_reals(activation, slope, lean):
    rng = np.random.default_rng(0)
    hidden = Layer.of(rng.normal(size=(16, 10)), rng.normal(size=16), activation, slope)
    network = Network((hidden, Layer.of(rng.normal(size=(1, 16)) + lean)))
    cases = [Case(Box([Box.unit(1)[0]._replace(low=-ONE)] * 10), TRUE)]
    minimum = Minimum(network, cases, FIRST, GAP / 10)
    minimum.advance(2000)
    assert minimum.is_closed
    replay(network, cases, FIRST, minimum.optimum())


def test_an_aim_that_rises_keeps_nothing_that_was_ruled_out_below_it():
    network, cases = Network((Layer.of([[1]]),)), [Case(Box.unit(1), TRUE)]

    def gap(found):
        return ONE if found > Rational(1, 2) else GAP

    minimum = Minimum(network, cases, FIRST, gap, starts=[(Rational(3, 4),)])
    minimum.advance(0)
    rival = Minimum(network, cases, FIRST, ONE, starts=[(Rational(1, 2),)])
    rival.advance(0)
    minimum.learn_from(rival)
    minimum.advance(100)
    assert minimum.is_closed
    assert -GAP <= minimum.optimum().bound <= 0
