"""A translation says what it covers, and one that is only close has a certificate of the whole way."""

from dataclasses import replace

import pytest

import verify
from support import DATA
from support import equivalence as made
from verify.checks.properties.problem.statements import SameClass
from verify.exact import Box, Interval, Rational
from verify.experiments.families import relu_network
from verify.formats.models import model_to_json, output_names
from verify.fuzzy.formula import atom
from verify.networks.network import Layer, Network
from verify.networks.operators import Head
from verify.translations import commands as translation
from verify.translations.proof import Link, Rounding, TranslationChain

FAULTS = DATA / "faults"
THIRDS = made.model_of((atom("x") * "1/3" + atom("y") * "1/7") - "1/10", names="xy")
LEAKY = Network((Layer.of([["1/3", -2]], [1], "leaky_relu", "1/10"), Layer.of([[1]])))
UNIT, WIDE = Box.unit(2), Box([Interval(Rational(0), Rational(2))] * 2)


def lifted(network, by=1):
    *others, last = network.layers
    return replace(network, layers=(*others, last.but(bias=last.bias + by)))


@pytest.mark.parametrize(
    ("source", "name", "simplify", "links"),
    [
        (relu_network("2-3-1", 0), "a.fuzzy", "0.05", "close equal"),
        (THIRDS, "a.onnx", None, "equal rounding equal"),
        (LEAKY, "a.onnx", None, "equal rounding equal"),
        (Network((Layer.of([["1/3", 1]]),)), "a.onnx", None, "rounding equal"),
        (THIRDS, "a.onnx", "0.001", "equal close rounding equal"),
    ],
)
def test_the_certificate_leads_from_the_model_to_the_written_file(tmp_path, source, name, simplify, links):
    verdict = verify.translate(source, tmp_path / name, simplify=simplify)
    verdict.save(tmp_path / "proof.json")
    assert verify.replay(tmp_path / "proof.json")
    chain = verdict.evidence()
    assert [kind for link in chain.links for kind, proof in vars(link).items() if proof] == links.split()
    ends = source, verify.load(tmp_path / name)
    assert list(map(model_to_json, chain.subjects())) == list(map(model_to_json, ends))
    assert chain.error == Rational(simplify or 0) + verdict.error_bound > 0


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    return verify.translate(THIRDS, tmp_path_factory.mktemp("chain") / "a.onnx", simplify="0.001").evidence()


def with_link(chain, place, link):
    return replace(chain, links=[*chain.links[:place], link, *chain.links[place + 1 :]])


def rounded_to(chain, change):
    """The chain ends in a changed network."""
    rounding = chain.links[2].rounding
    forged = Link(rounding=replace(rounding, rounded=change(rounding.rounded)))
    return replace(chain, links=[*chain.links[:2], forged])


def equal_to_another(chain):
    proof = chain.links[3].equal
    question = replace(proof.question, right=lifted(proof.question.right))
    return with_link(chain, 3, Link(equal=replace(proof, question=question)))


def close_by(chain, change):
    proof = chain.links[1].close
    return replace(chain, links=[Link(close=replace(proof, statement=change(proof.statement)))])


def far_apart(statement):
    return replace(statement, networks=(statement.networks[0], lifted(statement.networks[1])))


def linear(network):
    return replace(network, layers=tuple(Layer(each.weights, each.bias) for each in network.layers))


FORGERIES = {
    "a smaller error": (lambda chain: replace(chain, error=Rational(1, 1000)), "exceed"),
    "a wider box": (lambda chain: replace(chain, box=WIDE), "another box"),
    "no link": (lambda chain: replace(chain, links=[]), "no link"),
    "a missing link": (lambda chain: replace(chain, links=chain.links[::3]), "doesn't start from"),
    "an empty link": (lambda chain: with_link(chain, 1, Link()), "not one proof"),
    "a double link": (
        lambda chain: with_link(chain, 2, replace(chain.links[2], equal=chain.links[3].equal)),
        "not one proof",
    ),
    "far rounding": (lambda chain: rounded_to(chain, lifted), "exceed"),
    "a new head": (lambda chain: rounded_to(chain, lambda each: replace(each, head=Head.TANH)), "head"),
    "new activations": (lambda chain: rounded_to(chain, linear), "changes a neuron"),
    "a false equality": (equal_to_another, ""),
    "a false closeness": (lambda chain: close_by(chain, far_apart), ""),
    "another statement": (
        lambda chain: close_by(chain, lambda each: SameClass(each.networks, each.box)),
        "not one proof",
    ),
}


@pytest.mark.parametrize(("forge", "reason"), FORGERIES.values(), ids=FORGERIES)
def test_a_forged_chain_does_not_stand(honest, tmp_path, forge, reason):
    forge(honest).save(tmp_path / "forged.json")
    verdict = verify.replay(tmp_path / "forged.json")
    assert verdict.refuted and reason in verdict.reason


def test_rounding_is_bounded_after_a_log_softmax():
    exact = Network((Layer.of([[0, 0], [0, 0]], [0, 20]),), head=Head.LOG_SOFTMAX)
    moved = replace(exact, layers=(Layer.of([[0, 0], [0, 0]], [-1, 21]),))
    origin = Box([Interval(Rational(0), Rational(0))] * 2)
    before, after = (verify.evaluate(each, [[0, 0]]).outputs for each in (exact, moved))
    chain = TranslationChain.of(origin, [Link(rounding=Rounding(exact, moved, origin))])
    assert 1.9 < abs(before - after).max() <= chain.error


def test_simplifying_formulas_does_not_trust_their_rewriting(monkeypatch):
    monkeypatch.setattr(translation, "as_network", lambda *given, f=translation.as_network: lifted(f(*given)))
    assert verify.translate(THIRDS, simplify="0.01").exit_status == 4


def test_the_verdict_says_how_many_rows_the_box_covers(cli, tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\n0.5,0.5\n2,0.5\n0,-1\n")
    asked = "translate", FAULTS / "difference.json", "--names", tmp_path / "rows.csv", "-o"
    assert "covers 1 of 3 rows" in cli(*asked, tmp_path / "a.fuzzy").out
    found = cli(*asked, tmp_path / "b.fuzzy", "--json").json
    assert (found["covered"], found["rows"], found["box"]) == (1, 3, UNIT.to_json())


def test_a_translated_network_keeps_its_box_and_its_classes(tmp_path):
    source = replace(LEAKY, head=Head.SIGMOID, classes=("benign", "malignant"))
    assert verify.translate(source, tmp_path / "a.json", box=(0, 2), simplify="0.01")
    written = verify.load(tmp_path / "a.json")
    assert (written.ranges, written.classes) == (WIDE, source.classes)
    assert verify.translate(verify.translate(written).model, to="network").model.ranges == WIDE


@pytest.mark.parametrize("name", ["a.fuzzy", "a.term", "a.onnx"])
def test_the_one_output_of_a_binary_classifier_is_named_for_its_class(tmp_path, name):
    verdict = verify.translate(replace(LEAKY, head=Head.SIGMOID, classes=("no", "yes")), tmp_path / name)
    assert output_names(verify.load(tmp_path / name)) == ("yes",)
    assert not verdict.notes and verify.replay(verdict)


def test_a_renamed_output_is_pointed_out(tmp_path):
    assert "y1 is called y1'" in verify.translate(FAULTS / "feature_y1.json", tmp_path / "a.fuzzy").notes[0]
