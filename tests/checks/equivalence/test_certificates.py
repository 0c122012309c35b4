import random
from dataclasses import replace

import numpy as np
import pytest

import verify
from support import ROOT, plain_encoding_of
from support import equivalence as made
from verify.checks.equivalence.proof.circuit import Circuit
from verify.checks.equivalence.proof.obligations import ObligationWriter, assertions_of
from verify.errors import Rejected
from verify.exact import Box
from verify.experiments.families import rearranged, relu_network, sigmoid_network
from verify.fuzzy.formula import atom
from verify.fuzzy.primitives import expand_model
from verify.networks.network import Layer, Network

ENCODINGS = ROOT / "encodings"
NETWORK = relu_network("2-3-2", 3)
x, y, z = map(atom, "xyz")


def twins(model, change):
    return verify.equiv(model, change(model))


PROOFS = {
    "translation": lambda: verify.translate(NETWORK, logic="lpi", box=(-1, 1), head="softmax"),
    "rebuild": lambda: twins(NETWORK, lambda network: made.with_identity_layer(network, 0)),
    "lemma": lambda: verify.equiv(made.model_of((x & y) & z), made.model_of(x & (y & z))),
    "cases": lambda: twins(made.model_of(made.random_formula(random.Random(4), 6)), expand_model),
    "product": lambda: verify.translate(made.model_of(made.random_term(random.Random(0), 2, 2))),
    "division": lambda: twins(made.model_of((x + y).product_implies(z)), expand_model),
    "sigmoid": lambda: twins(sigmoid_network("2-2-1", 0), lambda network: rearranged(network, 0)),
    "plain": lambda: verify.translate(relu_network("2-2-1", 0), engine="z3"),
}


@pytest.fixture(scope="module")
def certificate():
    return verify.translate(NETWORK).certify()


@pytest.mark.parametrize("name", PROOFS)
def test_z3_and_cvc5_accept_every_obligation(name):
    verdict = PROOFS[name]()
    assert verify.replay(verdict)
    assert {made.cvc5_answer(script) for script in verdict.certify().obligations} == {"unsat"}


def test_a_neuron_that_only_bounds_show_dead_brings_its_split_tree():
    network = relu_network("2-24-2-1", 0)
    weights = np.where(np.arange(24) % 2, 1, -1)
    verdict = twins(network, lambda each: made.with_neurons(each, 1, [weights], [-5], [[1]]))
    assert verdict.method == "normal form with branch and bound" and verify.replay(verdict)
    [sign] = verdict.certify().signs
    raised = made.with_layers(
        sign.network, {1: sign.network.layers[1].but(bias=sign.network.layers[1].bias + 9)}
    )
    with pytest.raises(Rejected):
        sign._replace(network=raised).check(verdict.box)


def test_a_changed_weight_or_box_is_rejected(certificate):
    wider = Box(side._replace(high=side.high + 1) for side in certificate.question.box)
    for change in ({"left": made.nudged(NETWORK, 1, 0, 0)}, {"right": NETWORK, "box": wider}):
        with pytest.raises(Rejected, match="assumes"):
            replace(certificate, question=replace(certificate.question, **change)).check()


def test_no_obligation_can_be_left_out(certificate):
    for index in range(len(certificate.obligations)):
        with pytest.raises(Rejected):
            replace(certificate, obligations=np.delete(certificate.obligations, index).tolist()).check()


def test_an_obligation_must_hold_and_hold_nothing_else(certificate):
    first, *others = certificate.obligations
    negation = assertions_of(first)[-1]
    forgeries = {
        "does not hold": ObligationWriter()([], negation[len("(not ") : -1]),
        "not a list": first.replace("(check-sat)", " (assert false)\n(check-sat)"),
        "unknown": ObligationWriter()([], "(foo x0)"),
        "assumes": ObligationWriter()(["false"], Circuit(certificate.question).goal),
    }
    for message, forged in forgeries.items():
        with pytest.raises(Rejected, match=message):
            replace(certificate, obligations=[forged, first, *others]).check()


@pytest.mark.parametrize(
    "definition", [{"x0": "2.0"}, {"u9": "(+ u9 1.0)"}, {"u9": "0.0 1.0"}, {"u9": "(x0) (x1)"}]
)
def test_a_definition_cannot_constrain_anything(certificate, definition):
    with pytest.raises(Rejected, match="not a new symbol"):
        replace(certificate, definitions=certificate.definitions | definition).check()


def test_the_published_instances_are_current():
    network = Network((Layer.of([["1/2", -1]], ["1/4"], "relu"),))
    formula = made.model_of(("1/2" * x + "1/4") - y, names="xy")
    obligations = verify.equiv(network, formula).certify().obligations
    instances = {
        "equivalence.smt2": plain_encoding_of("equiv", network, formula),
        "normal-form.smt2": obligations[-3],
    }
    for name, script in instances.items():
        assert (ENCODINGS / name).read_text(encoding="utf-8") == script
        assert made.cvc5_answer(script) == "unsat"
