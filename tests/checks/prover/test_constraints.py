"""Fuzzy constraints on networks, against enumeration, dense grids and the plain encoding."""

import json
from dataclasses import replace

import numpy as np
import pytest

import verify
from support import DATA
from support.bounds import KINKED, SMOOTH, random_network
from support.domains import every_input, network_on, random_domain, random_premise
from verify.checks.prover.proof.constraint import OutputOrder
from verify.exact import Rational
from verify.experiments.catalogue import CLAIMS
from verify.formats.fuzzy_file import parse_fuzzy
from verify.formats.fuzzy_syntax import parse_formula
from verify.fuzzy.evaluate import float_values
from verify.networks.evaluate import float_outputs
from verify.networks.network import Layer, Network
from verify.networks.operators import Head

EXPORTS = DATA / "exports"
IRIS = {"model": EXPORTS / "iris_sklearn_logistic_multilabel_4-4-3.onnx", "box": "0:1"}
BINARY = ("*", "(*)", "(+)", "(-)", "&", "|", "->", "->", "=>", "->G", "<->")
HEADS = (Head.SIGMOID, Head.SOFTMAX)
GAP = Rational(1, 1000)


def random_formula(rng, names, depth):
    if not depth or rng.random() < 0.1:
        return rng.choice([*names, *names, "0.3", "0.8"])
    first, second = (random_formula(rng, names, depth - 1) for _ in range(2))
    forms = [f"({first} {each} {second})" for each in BINARY]
    return rng.choice([*forms, f"~{first}", f"({first})^2", f"Δ({first} -> {second})"])


def values_at(text, network, inputs):
    columns = dict(zip(network.inputs, inputs.T)) | dict(
        zip(network.outputs, float_outputs(network, inputs).T)
    )
    return np.broadcast_to(float_values([parse_formula(text)], columns)[0], len(inputs))


def require_agreement(text, values, *, is_all, **options):
    """`values` are the formula's, in floats, at some inputs that meet the premises, or at all of them."""
    found, decided = verify.degree(text, timeout=20, **options), verify.prove(text, timeout=20, **options)
    assert found.proved and not decided.unknown and found.enclosure.width <= GAP
    least = values.min(initial=1)
    assert found.enclosure.low <= least + 1e-9
    assert decided.refuted or (least > 1 - 1e-9 and found.enclosure.high == 1)
    if is_all:
        assert least - 1e-9 <= found.enclosure.high and found.vacuous == (not len(values))
    for verdict in (found, decided):
        assert verify.replay(verdict) and repr(verdict) and json.dumps(verdict.to_json())
    return decided


def tame(network, head):
    """Where outputs are nearly 0 or 1, floats are no judge of a jump."""
    *body, last = network.layers
    return replace(network, layers=(*body, last.but(weights=last.weights / 4)), head=head)


@pytest.mark.parametrize("seed", range(12))
def test_a_typed_domain_agrees_with_enumeration(seed):
    rng = np.random.default_rng(seed)
    domain = random_domain(rng)
    network = tame(network_on(rng, domain, outputs=3), HEADS[seed % 2])
    rows, inputs = every_input(domain)
    text = random_formula(rng, ["y0", "y1", "y2", '"c=p"', '"c=q"'], 3)
    given = [f"{random_formula(rng, ['y0', 'y1'], 1)} -> y2"][: seed % 3 == 0]
    where, meets = random_premise(rng, domain)
    allowed = np.array([meets(row) for row in rows])
    for premise in given:
        allowed &= values_at(premise, network, inputs) == 1
    values = values_at(text, network, inputs)[allowed]
    require_agreement(text, values, is_all=True, model=network, domain=domain, where=where, given=given)


@pytest.mark.parametrize("seed", [*range(6), 37, 41])
def test_a_real_domain_agrees_with_a_dense_grid(seed):
    rng = np.random.default_rng(seed)
    network = tame(random_network(rng, (2, 5, 3), KINKED + SMOOTH), HEADS[seed % 2])
    grid = np.stack(np.meshgrid(*[np.linspace(0, 1, 129)] * 2), axis=-1).reshape(-1, 2)
    text = random_formula(rng, ["y0", "y1", "y2", "x0"], 3)
    decided = require_agreement(text, values_at(text, network, grid), is_all=False, model=network, box="0:1")
    if decided.refuted:
        assert values_at(text, network, np.array([decided.counterexample.point], float)) < 1 + 1e-9


@pytest.mark.parametrize("text", ["y0 & y1 -> y2", "(y0 ->G y1) | (0.4 -> y2)", "Δ(y1 -> 0.9)", "y0 -> ~y1"])
def test_plain_z3_agrees(text):
    for seed in range(3):
        network = replace(random_network(np.random.default_rng(seed), (2, 4, 3), KINKED), head=Head.SIGMOID)
        ours, plain = (verify.prove(text, model=network, box="0:1", engine=each) for each in ("auto", "z3"))
        assert ours.status == plain.status and not ours.unknown


def taxonomy(activation):
    """Animal's logit is bird's plus a ReLU, so the two are equal on half of the box."""
    layers = (
        Layer.of([[1, -2], [3, 1], [-1, 1]], [0, -1, 0], activation),
        Layer.of([[1, 1, -1], [-1, 2, 1], [1, 0, -1]], [0, 0, 0], "relu"),
        Layer.of([[2, -1, 0], [2, -1, 3], [1, 1, -2]], [-1, -1, 0]),
    )
    return Network(layers, Head.SIGMOID, output_names=("bird", "animal", "cat"))


@pytest.mark.parametrize(
    ("text", "head", "activation"),
    [
        ("bird -> animal", Head.SIGMOID, "relu"),
        ("bird -> animal", Head.SOFTMAX, "tanh"),
        ("(bird * cat => animal * cat) & (bird^2 ->G animal^2) & (0.001 -> animal)", Head.SIGMOID, "tanh"),
        ("(~bird (+) bird * cat) | (bird (+) x0 -> animal (+) x0)", Head.SIGMOID, "relu"),
        ("(bird (*) (bird -> cat)) <-> (bird & cat)", Head.SIGMOID, "tanh"),
        ("(bird (+) animal (+) cat) & ~(bird (*) cat)", Head.SOFTMAX, "relu"),
        ("~Δ(bird * cat) & ((bird * cat => 0) => 0)", Head.SIGMOID, "relu"),
    ],
)
def test_what_holds_with_equality_is_proved(text, head, activation):
    options = {"model": replace(taxonomy(activation), head=head), "box": "0:1", "timeout": 20}
    proved = verify.prove(text, **options)
    assert proved and verify.replay(proved, model=options["model"])


def test_a_degree_of_one_is_exact_and_a_tie_refutes():
    options = {"model": taxonomy("relu"), "box": "0:1"}
    assert verify.degree("bird -> animal", **options).to_json()["degree"] == ["1", "1"]
    assert verify.prove("animal -> bird", **options).counterexample.value < 1
    assert verify.replay(verify.prove("~Δ(animal -> bird)", **options).counterexample)
    assert verify.satisfy("animal <-> bird", **options) and not verify.satisfy("cat", **options)


def test_a_quotient_of_tiny_outputs_is_enclosed():
    network = Network((Layer.of([[1], [2]], [-60, -61]),), Head.SIGMOID)
    low, high = verify.degree("y0 => y1", model=network, box="0:1", timeout=20).enclosure
    assert low <= np.exp(-1) <= high <= low + GAP
    assert verify.prove("y0 -> y1", model=network, box="0:1").refuted


def test_a_planted_fault_in_a_certificate_is_caught():
    network = taxonomy("tanh")
    proof = verify.prove("bird (+) x0 * cat -> animal (+) x0 * cat", model=network, box="0:1").evidence()
    found = verify.degree("cat -> bird", model=network, box="0:1").evidence()
    everything = range(len(found.problem.question.nodes))
    for forged in (
        replace(proof, orders=[(OutputOrder(1, 0), [])], settled=[]),
        replace(found, settled=everything, bound=Rational(1), trees=[]),
        replace(found, bound=found.reached + GAP),
        replace(found, bound=None),
        replace(found, reached=found.bound),
    ):
        assert verify.replay(forged).refuted
    assert verify.replay(found, model=taxonomy("relu")).refuted


def test_categories_and_classes_go_by_their_names():
    domain = {"features": [{"name": "k", "categories": ["a", "b", "c"], "inputs": [None, "k=b", "k=c"]}]}
    network = Network((Layer.of([[2, -2]]),), Head.SIGMOID, input_names=("k=b", "k=c"), classes=("no", "yes"))
    options = {"model": network, "domain": domain}
    assert verify.prove("k=a -> (yes <-> no)", **options) and verify.prove("k=a | k=b | k=c", **options)
    assert verify.prove("k=c->no", **options).counterexample.summary()["input"] == ["c"]
    assert verify.degree("no", where="yes <= 0.5", **options).enclosure.high == Rational(1, 2)
    assert verify.prove("no", given="k=a & k=b", **options).vacuous


def test_a_fuzzy_file_with_a_head_means_its_outputs():
    model = parse_fuzzy((DATA / "faults" / "sigmoid_head.fuzzy").read_text())
    found = verify.degree("y0", model=model)
    assert found.enclosure.holds(Rational(1 / (1 + np.exp(2)))) and verify.replay(found, model=model)
    assert verify.degree("y0", model=model, rescaled=True).degree == Rational(2, 5)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("y0 -> x0", IRIS | {"box": "0:2"}, "x0 is no truth value"),
        ("y0", {"model": EXPORTS / "iris_torch_relu_logits_4-8-3_legacy.onnx", "box": "0:1"}, "--head"),
        ("y7", IRIS, "y7"),
        ("y0", IRIS | {"where": "z > 1"}, "z"),
        ("y0", IRIS | {"rescaled": True}, "--rescaled"),
        ("p", {"box": "0:1"}, "--model"),
        (["absent.keras", "y0"], {}, "absent.keras"),
        (["absent.onnx.gz", "y0"], {}, "absent.onnx.gz"),
    ],
)
def test_bad_input_is_refused(text, options, cause):
    with pytest.raises(verify.InputError, match=cause):
        verify.prove(text, **options)


def test_a_claim_takes_any_formula():
    claim = CLAIMS["constraint"]
    network = claim.family("2-3-2", 0)
    assert claim.decide(network, formula=claim.value("formula", "y0 * y1 -> y0"))
    assert claim.decide(network).refuted and CLAIMS["constraint-degree"].decide(network)


def test_the_command_line_saves_what_replays(cli, tmp_path):
    model, saved = ("--model", IRIS["model"]), tmp_path / "saved.json"
    run = cli("degree", "~y0 (+) y0 * ~y2", *model, "--box", "0:1", "--json", "--save", saved)
    low, high = map(float, json.loads(run.out)["degree"])
    assert run.status == 0 and 0 < high - low <= 0.001 and cli("replay", saved, *model).status == 0
    assert cli("prove", "y0 * y1 -> y2", *model, "--box", "0:1", "--save", saved).status == 1
    assert (
        cli("replay", saved, *model, "--row", tmp_path / "row.csv", "--plot", tmp_path / "it.png").status == 0
    )
