"""Z3 proves each rule of the normal form, and that the code's results obey them."""

import gc
import pickle
import random
import weakref

import pytest

import verify
from support import equivalence as made
from verify.checks.equivalence.proof.obligations import ObligationWriter
from verify.fuzzy.connectives import Connective
from verify.fuzzy.formula import Formula, atom
from verify.solvers.smt import solve

RULES = {
    "idle": ("(<= 0.0 a0)", "(= (relu a0) a0)"),
    "dead": ("(<= a0 0.0)", "(= (relu a0) 0.0)"),
    "scale": ("(< 0.0 c0)", "(= (relu (* c0 a0)) (* c0 (relu a0)))"),
    "sign": ("(< c0 0.0)", "(= (relu (* c0 a0)) (- (* c0 a0) (* c0 (relu a0))))"),
    "rising cases": (
        "(< 0.0 c0)",
        "(= (+ b0 (* c0 (relu a0))) (ite (< b0 (+ b0 (* c0 a0))) (+ b0 (* c0 a0)) b0))",
    ),
    "falling cases": (
        "(< c0 0.0)",
        "(= (+ b0 (* c0 (relu a0))) (ite (< b0 (+ b0 (* c0 a0))) b0 (+ b0 (* c0 a0))))",
    ),
    "cap": ("true", "(= (cap a0) (- 1.0 (relu (- 1.0 a0))))"),
    "minimum": ("true", "(= (ite (< a0 b0) a0 b0) (- a0 (relu (- a0 b0))))"),
    "maximum": ("true", "(= (ite (< a0 b0) b0 a0) (+ b0 (relu (- a0 b0))))"),
    "distance": ("true", "(= (ite (< a0 0.0) (- a0) a0) (+ (relu a0) (relu (- a0))))"),
    "leak": ("true", "(= (ite (< a0 0.0) (* c0 a0) a0) (- (relu a0) (* c0 (relu (- a0)))))"),
    "product": ("true", "(= (* a0 b0) (+ (* (- a0 c0) (- b0 d0)) (* d0 a0) (* c0 b0) (- (* c0 d0))))"),
    "residuum": ("(<= 0.0 b0)", "(= (residuum a0 b0) (ite (<= a0 b0) 1.0 (/ b0 a0)))"),
    "division": ("(< 0.0 c0)", "(= (residuum c0 b0) (cap (/ (relu b0) c0)))"),
    "odd": ("true", "(= (squash (- a0)) (- (squash a0)))"),
}


@pytest.mark.parametrize("name", RULES)
def test_each_rule_is_valid_and_needs_its_premise(name):
    premise, claim = RULES[name]
    assert solve(ObligationWriter()([premise], claim)) is None
    assert premise == "true" or solve(ObligationWriter()([], claim)) is not None


@pytest.mark.parametrize("op", [*made.PIECEWISE_LINEAR, Connective.PRODUCT], ids=lambda op: op.name)
def test_plain_z3_confirms_the_lowering_of_each_connective(op):
    arity = 1 if op is Connective.NOT else 3 if op.value in ("(*)", "(+)", "&", "|") else 2
    model = made.model_of(Formula(op, tuple(map(atom, "xyz"))[:arity]))
    assert verify.translate(model, to="term", engine="z3").method == "plain Z3"


@pytest.mark.parametrize("seed", range(10))
def test_plain_z3_confirms_the_normal_form_of_random_formulas(seed):
    assert verify.translate(
        made.model_of(made.random_formula(random.Random(seed), 7)), to="term", engine="z3"
    )


def test_deep_graphs_pickle_and_unused_nodes_die():
    formula = atom("short-lived")
    for _ in range(3000):
        formula = ~formula
    assert pickle.loads(pickle.dumps(formula)) is formula
    alive = weakref.ref(atom("short-lived"))
    del formula
    assert alive() is None and gc.isenabled()
