import random
import re

import pytest

import verify
from verify.checks.equivalence.proof.calculation import Calculator
from verify.checks.equivalence.proof.obligations import ObligationWriter, assertions_of
from verify.checks.equivalence.proof.terms import Sort, parse_term
from verify.errors import Rejected
from verify.experiments.families import rearranged, relu_network, sigmoid_network
from verify.solvers.smt import solve

NUMBERS = ("0.0", "1.0", "2.0", "(- 1.0)", "(/ 1.0 2.0)", "(- (/ 1.0 2.0))", "0.5", "(/ 1.0 0.0)")
SYMBOLS = ("x0", "x1", "u0")
UNIT = "(<= 0.0 x0 1.0)"


def agrees_with_z3(premises, claim):
    settled = Calculator().settles(premises, claim)
    script = re.sub(r"QF_\w+", "ALL", ObligationWriter()(premises, claim))  # which may divide by zero
    assert not settled or solve(script) is None, (premises, claim)
    return settled


def term(rng, depth):
    if not depth or rng.random() < 0.3:
        return rng.choice(rng.choice([NUMBERS, SYMBOLS, SYMBOLS]))
    shape = rng.choice(["relu _", "relu _", "cap _", "squash _", "- _", "- _ _", "+ _ _", "+ _ _ _", "* n _"])
    return (
        f"({re.sub('[_n]', lambda m: term(rng, depth - 1) if m[0] == '_' else rng.choice(NUMBERS), shape)})"
    )


def statement(rng, subject):
    if rng.random() < 0.5:
        return f"(= {subject} {term(rng, 2)})"
    return f"(<= {rng.choice(NUMBERS)} {subject} {rng.choice(NUMBERS)})"


def random_obligation(rng):
    subjects = [*SYMBOLS, "(* (- 2.0) u0)", "(+ x1 1.0)"]
    premises = [statement(rng, each) for each in rng.choices(subjects, k=rng.randrange(5))]
    if len(premises) > 1 and rng.random() < 0.5:
        premises[:2] = [f"(and {premises[0]} {premises[1]})"]
    return premises, statement(rng, term(rng, 2))


def test_what_is_settled_of_random_obligations_holds():
    rng = random.Random(0)
    assert sum(agrees_with_z3(*random_obligation(rng)) for _ in range(3000)) > 100


@pytest.mark.parametrize(
    ("premises", "claim", "holds"),
    [
        ([], "(= (+ 2.0 x0) (* 2.0 x0))", False),
        ([], "(= (+ x0 x0 1.0 2.0) (+ (* 2.0 x0) 3.0))", True),
        ([], "(= (relu (* 2.0 x0)) (+ (* 2.0 x0) (* 2.0 (relu (- x0)))))", True),
        ([], "(= (relu (+ x0 1.0)) (relu (+ x0 2.0)))", False),
        ([], "(= (squash (- x0)) (- (squash x0)))", True),
        ([], "(= (squash (* 2.0 x0)) (* 2.0 (squash x0)))", False),
        ([], "(= (/ 0.0 0.0) 0.0)", False),
        ([], "(= (cap x0) x0)", False),
        ([UNIT], "(= (cap x0) x0)", True),
        ([UNIT], "(<= 0.0 (relu (- x0 0.5)) 0.5)", True),
        ([UNIT], "(<= 0.0 (relu (- x0 0.5)) 0.4)", False),
        (["(<= 0.0 (* (- 2.0) x0) 1.0)"], "(<= (- 0.5) x0 0.0)", True),
        (["(= x0 x1)", "(= x1 (* 2.0 x0))"], "(= x0 1.0)", False),
    ],
)
def test_cases_at_the_edge_of_each_rule(premises, claim, holds):
    assert agrees_with_z3(premises, claim) == holds


@pytest.mark.parametrize("family", [relu_network, sigmoid_network])
def test_a_twin_needs_no_solver_and_a_spoilt_obligation_is_not_settled(family):
    network, rng = family("3-4-4-2", 1), random.Random(0)
    twin = verify.equiv(network, rearranged(network, 0))
    assert "0 needed Z3" in verify.replay(twin).reason
    spoilt = []
    for script in twin.certify().obligations:
        *premises, negation = assertions_of(script)
        claim = negation[len("(not ") : -1]
        spoilt.append(agrees_with_z3(rng.sample(premises, len(premises) - 1), claim))
        spoilt.append(agrees_with_z3(premises, re.sub(r"\(/ (\d+)", r"(/ 1\1", claim, count=1)))
        spoilt.append(agrees_with_z3([each.replace("(* (/ ", "(* (/ 1", 1) for each in premises], claim))
    assert spoilt.count(False) > len(spoilt) / 3


@pytest.mark.parametrize("text", ["(+ x0)", "(+ x0 1.0x1)", "(+ x0 01.0)", "(- 1.0", "(+ x0 (* 1.0 true))"])
def test_a_sum_is_one_word_only_if_it_is_well_formed(text):
    with pytest.raises(Rejected):
        parse_term(text, Sort.REAL)
