"""The public encoders, against the evaluators and the enumeration of all worlds."""

import itertools
import random
from dataclasses import replace

import pytest
import z3
from hypothesis import given, settings
from hypothesis import strategies as st
from pysat.formula import CNF
from pysat.solvers import Solver

import verify
from support import DATA
from support.worlds import random_base, random_conditional
from verify import InputError
from verify.beliefs.evaluate import truth_table
from verify.encoders import (
    acceptance_to_cnf,
    base_to_cnf,
    consistency_to_cnf,
    formula_to_z3,
    network_to_z3,
)
from verify.exact import Rational
from verify.fuzzy.evaluate import value
from verify.networks.evaluate import exact_scores
from verify.testing import relu_network, relu_output_network, sigmoid_network, strategies

BIRDS = "signature b, p, f conditionals birds { (f|b), (b|p), (!f|p) }"


def is_possible(*conditions):
    solver = z3.Solver()
    solver.add(*conditions)
    answer = solver.check()
    assert answer != z3.unknown
    return answer == z3.sat


def computes(encoding, point, results):
    """The constraints allow these results at the point, and no others."""
    fixed = [*encoding.constraints, *(x == z3.RealVal(str(each)) for x, each in zip(encoding.inputs, point))]
    right = z3.And([y == z3.RealVal(str(each)) for y, each in zip(encoding.outputs, results, strict=True)])
    return is_possible(*fixed, right) and not is_possible(*fixed, z3.Not(right))


@pytest.mark.parametrize("seed", range(8))
def test_a_network_agrees_with_its_evaluator(seed):
    network, rng = (relu_network, relu_output_network)[seed % 2]("3-4-3-2", seed), random.Random(seed)
    point = [Rational(rng.randint(-20, 20), 7) for _ in range(3)]
    scores = exact_scores(network, point)
    assert computes(network_to_z3(network), point, scores)
    assert not computes(network_to_z3(network), point, [scores[0] + Rational(1, 10**30), scores[1]])


@settings(max_examples=40, derandomize=True)
@given(strategies.formulas(products=True, jumps=True), st.lists(st.integers(0, 4), min_size=3, max_size=3))
def test_a_formula_agrees_with_its_evaluator(formula, quarters):
    valuation = {name: Rational(each, 4) for name, each in zip("pqr", quarters)}
    encoding = formula_to_z3(formula.text())
    assert computes(encoding, [valuation[str(x)] for x in encoding.inputs], [value(formula, valuation)])


def test_two_encodings_share_only_their_inputs():
    first, second = (network_to_z3(relu_network("2-3-1", seed), box=(0, 1)) for seed in (0, 1))
    assert list(map(str, first.inputs)) == ["x0", "x1"] and str(first.named["h1_2"]).startswith("h1_2!")
    assert is_possible(*first.constraints, *second.constraints, first.outputs[0] != second.outputs[0])
    assert not is_possible(*first.constraints, first.inputs[0] > 1)
    twin = formula_to_z3(verify.translate(relu_network("2-3-1", 0)).model)
    assert not is_possible(*first.constraints, *twin.constraints, first.outputs[0] != twin.outputs[0])


def test_inputs_may_be_terms_of_the_users():
    x = z3.Real("x")
    encoding = formula_to_z3("p (+) q", inputs=[x / 2, z3.RealVal("1/4")])
    assert not is_possible(*encoding.constraints, x == 1, encoding.outputs[0] != 0.75)
    assert is_possible(*formula_to_z3(verify.parse_term("relu(x)")).constraints, x == -5)


def test_a_typed_domain_and_any_name():
    network = replace(relu_network("3-2-1", 0), input_names=("n) (assert false", "red", "blue"))
    features = [
        {"name": "n) (assert false", "range": [0, 3], "integer": True},
        {"name": "colour", "categories": ["r", "b"], "inputs": ["red", "blue"]},
    ]
    encoding = network_to_z3(network, domain={"features": features})
    n, red, blue = encoding.inputs
    assert is_possible(*encoding.constraints, n == 2, red == 1)
    assert not is_possible(*encoding.constraints, z3.Or(n == 1.5, red == blue))


def test_what_has_no_encoding_is_bad_input():
    for encode in (
        lambda: network_to_z3(sigmoid_network("2-2-1", 0)),
        lambda: network_to_z3(relu_network("2-1", 0), inputs=[z3.Real("x")]),
        lambda: formula_to_z3(relu_network("2-1", 0)),
        lambda: base_to_cnf(relu_network("2-1", 0)),
        lambda: acceptance_to_cnf(BIRDS, "(f|b), (b|p)"),
        lambda: acceptance_to_cnf(BIRDS, "(g|b)"),
    ):
        with pytest.raises(InputError):
            encode()


def worlds_of(encoding, worlds, signature):
    with Solver(bootstrap_with=CNF(from_string=encoding.dimacs()).clauses) as solver:
        literals = [
            [encoding.pool.id(name) * (1 if name in each else -1) for name in signature] for each in worlds
        ]
        return [each for each, assumed in zip(worlds, literals) if solver.solve(assumed)]


def is_satisfiable(clauses):
    with Solver(bootstrap_with=clauses) as solver:
        return solver.solve()


@pytest.mark.parametrize("seed", range(40))
def test_clauses_agree_with_enumeration(seed):
    rng, atoms = random.Random(seed), 8 if seed % 4 == 0 else 4
    base = random_base(rng, atoms, 4, thresholds=0.3, consistent=seed % 3 == 0)
    worlds = [
        frozenset(itertools.compress(base.signature, bits))
        for bits in itertools.product((0, 1), repeat=atoms)
    ]

    def where(proposition):
        return {each for each in worlds if truth_table([proposition], [each])[proposition]}

    sides = {each: (where(each.verified), where(each.falsified)) for each in base.conditionals}
    rest, within = list(sides), []  # the worlds of rank at most 0, 1, ...
    while True:
        within.append(set(worlds).difference(*(sides[each][1] for each in rest)))
        if rest == (rest := [each for each in rest if sides[each][0].isdisjoint(within[-1])]):
            break
    assert set(worlds_of(base_to_cnf(base), worlds, base.signature)) == within[0]
    assert is_satisfiable(consistency_to_cnf(base).clauses) == (not rest)
    for query in (random_conditional(rng, base.signature, 0.2) for _ in range(3 * bool(within[-1]))):
        verifying, falsifying = where(query.verified), where(query.falsified)
        against = falsifying & next((each for each in within if each & verifying), within[-1])
        assert set(worlds_of(acceptance_to_cnf(base, query), worlds, base.signature)) == against
        assert bool(verify.query(base, query)) == (not against)


def test_the_pool_gives_new_objects_new_variables():
    encoding = base_to_cnf(verify.extract(DATA / "soundness" / "ambiguous_input.json", tau=0.3).base)
    assert encoding.pool.id("mine") > max(abs(literal) for clause in encoding.clauses for literal in clause)


@pytest.mark.parametrize(
    ("question", "expected"),
    [(["consistent"], True), (["query", "(!f|p)"], False), (["query", "(f|p)"], True)],
)
def test_encode_writes_dimacs(cli, tmp_path, question, expected):
    assert cli("encode", question[0], BIRDS, *question[1:], "-o", tmp_path / "q.cnf").status == 0
    written = CNF(from_file=str(tmp_path / "q.cnf"))
    assert is_satisfiable(written.clauses) == expected
    assert f"p cnf {written.nv} {len(written.clauses)}\n" in (tmp_path / "q.cnf").read_text()
    assert any(comment.split()[2] == "p" for comment in written.comments[1:])


def test_a_question_without_clauses_writes_nothing(cli, tmp_path):
    assert cli("encode", "query", BIRDS, "(f|p)", "--system", "w", "-o", tmp_path / "q.cnf").status == 2
    assert not (tmp_path / "q.cnf").exists()


def test_consistency_where_only_the_order_of_the_layers_decides():
    """Each conditional can be verified, so an inconsistent base has a cycle of them."""
    answers = set()
    for rng in map(random.Random, range(60)):
        drawn = ([rng.choice(["", "!"]) + name for name in rng.sample("abc", 2)] for _ in range(5))
        base = f"signature a, b, c conditionals k {{ {', '.join(f'({b}|{a})' for b, a in drawn)} }}"
        answers.add(answer := is_satisfiable(consistency_to_cnf(base).clauses))
        assert answer == bool(verify.consistent(base))
    assert answers == {True, False}
