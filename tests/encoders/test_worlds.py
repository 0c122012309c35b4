import random
from itertools import product

import pytest

from support.differential import reasoner
from support.worlds import Enumeration, random_proposition
from verify.beliefs.base import BeliefBase
from verify.beliefs.evaluate import decided, holds
from verify.beliefs.proposition import Threshold, all_of, at_least, atom
from verify.encoders.beliefs.clauses import Clauses
from verify.encoders.beliefs.pseudo_boolean import find_world
from verify.encoders.beliefs.worlds import WorldSolver
from verify.exact import Interval, Rational, enclose_log
from verify.formats.cl import parse_proposition
from verify.solvers.sat import Sat
from verify.solvers.threshold_clauses import AtLeast, add_adders, add_diagram

ENGINES = pytest.mark.parametrize("solve", [lambda assertions: WorldSolver().solve(assertions), find_world])


def weighed(literals, weights, bound, odds=1):
    return at_least(literals, Threshold(tuple(map(Rational, weights)), Rational(bound), Rational(odds)))


@pytest.mark.parametrize("seed", range(15))
def test_the_evaluators_agree_with_enumeration(seed):
    rng, referee = random.Random(seed), Enumeration(BeliefBase(tuple("abcd"), ()))
    proposition = random_proposition(rng, "abcd", 3, thresholds=0.3)
    assert {world for world in referee.worlds if holds(proposition, world)} == referee.models(proposition)
    value = decided([proposition], {"a": True, "b": False, "c": True})[proposition]
    assert value is None or {value} == {holds(proposition, frozenset(world)) for world in ("ac", "acd")}


def test_three_values():
    formulas = [
        parse_proposition(text) for text in ("a;b", "a,b", "!a,b", "[2*a + b >= 2]", "[2*a + b >= 3]")
    ]
    assert list(map(decided(formulas, {"a": True}).get, formulas)) == [True, None, False, True, None]


@pytest.mark.parametrize("seed", range(15))
def test_encodings_have_exactly_the_constraints_solutions_and_never_collide(seed):
    rng, clauses = random.Random(seed), Clauses()
    sat, variables, encoded = Sat(clauses), [clauses.fresh() for _ in range(5)], []
    for encode in (add_diagram, add_adders, add_diagram, add_adders):
        weights = tuple(rng.randint(1, rng.choice([4, 2**12])) for _ in variables)
        literals = tuple(rng.choice([1, -1]) * variable for variable in variables)
        encoded.append(AtLeast(clauses.fresh(), literals, weights, rng.randint(-1, sum(weights) + 1)))
        encode(clauses, encoded[-1])
    for signs in product((1, -1), repeat=5):
        true = [sign * variable for sign, variable in zip(signs, variables)]
        for constraint in encoded:
            assert sat.satisfiable([constraint.guard, *true]) == constraint.reached(true)
            assert constraint.converse().reached(true) != constraint.reached(true)
            assert constraint.relaxed(3).reached(true) >= constraint.reached(true)
        assert sat.satisfiable([*true, *(each.guard for each in encoded if each.reached(true))])


@pytest.mark.parametrize("steps", [0, 300])
def test_wide_thresholds_with_and_without_local_search(monkeypatch, steps):
    monkeypatch.setattr("verify.encoders.beliefs.thresholds.STEPS", steps)
    for seed in range(10):
        reasoner.thresholds(seed)


@ENGINES
def test_a_margin_beyond_floating_point_decides(solve):
    atoms = [atom(f"x{index}") for index in range(8)]
    low, high = enclose_log(Interval(Rational(9), Rational(9)), 200)
    assert solve([weighed(atoms, [high / 8] * 8, 0, odds=9)])
    assert solve([weighed(atoms, [low / 8] * 8, 0, odds=9)]) is None


@ENGINES
def test_huge_weights_that_rounding_cannot_tell_apart(solve):
    atoms, weights = [atom(f"x{index}") for index in range(7)], [10**40 + 2**index for index in range(7)]

    def exactly(total):
        return [weighed(atoms, weights, total), ~weighed(atoms, weights, total + 1)]

    assert solve(exactly(2 * 10**40 + 0b1000100)) == {"x2", "x6"}
    assert solve(exactly(2 * 10**40 + 0b1010100)) is None


def test_hundreds_of_inputs_with_weights_of_both_signs():
    rng, solver = random.Random(0), WorldSolver()
    sums = [" ".join(f"{rng.gauss(0, 1):+.9f}*x{index}" for index in range(300)) for _ in range(4)]
    thresholds = [parse_proposition(f"[{terms} >= 25]") for terms in sums]
    solver.add(all_of(thresholds[1:]))
    assert holds(all_of(thresholds), solver.solve(thresholds[:1]))
    assert solver.solve([atom("y"), *(~atom(f"x{index}") for index in range(300))]) is None
    assert atom("y") not in solver.core()
