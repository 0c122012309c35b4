from dataclasses import replace

import numpy as np
import pytest

import verify
from support import EXPORTS
from support import equivalence as made
from verify.exact import Rational
from verify.exact.algebraic import Algebraic
from verify.experiments.families import rearranged, relu_network, sigmoid_network
from verify.fuzzy.formula import atom, constant
from verify.fuzzy.primitives import expand_model
from verify.fuzzy.term import variable
from verify.networks.network import Layer, Network
from verify.networks.operators import Head

NETWORK = relu_network("12-20-10-3", 1)
x, y, z = map(atom, "xyz")

TWINS = {
    "rearranged": lambda network: rearranged(network, 0),
    "duplicated": lambda network: made.duplicated(network, 0),
    "dead neuron": lambda network: made.with_neurons(network, 0, [[1] * 12], [-12], np.ones((10, 1))),
    "carried": lambda network: made.with_identity_layer(network, 1),
    "other scales": lambda network: verify.translate(network, box=(-3, 7), logic="rpl").model,
    "expanded": lambda network: expand_model(verify.translate(network).model),
}
HIDDEN_DIFFERENCES = {
    "first layer": lambda network: made.nudged(network, 0, 3, 5),
    "below float resolution": lambda network: made.nudged(network, 1, 3, 5, by=made.BILLIONTH**5),
    "slanted ridge": lambda network: made.with_ridge(network, 0, [1, -2, 3] * 4, Rational(29, 7)),
    "deep ridge": lambda network: made.with_ridge(network, 1, network.layers[1].weights[3], Rational(1, 30)),
    "peak": lambda network: made.with_peak(network, [Rational(1, 3), Rational(2, 7), Rational(5, 9)]),
    "corner": lambda network: made.with_neurons(
        network, 0, [[1] * 12], [made.BILLIONTH - 12], np.ones((10, 1))
    ),
}


@pytest.mark.parametrize("name", TWINS)
def test_rearrangements_need_no_solver(name):
    twin = TWINS[name](NETWORK)
    for pair in ((NETWORK, twin), (twin, NETWORK)):
        verdict = verify.equiv(*pair, box=(0, 1))
        assert verdict.proved and verdict.method == "normal form"


@pytest.mark.parametrize("name", HIDDEN_DIFFERENCES)
def test_tiny_and_narrow_differences_are_found_and_replay(name):
    other = HIDDEN_DIFFERENCES[name](NETWORK)
    verdict = verify.equiv(NETWORK, other)
    point = verdict.counterexample.point
    assert verdict.refuted and verdict.box.holds(point) and verify.replay(verdict)
    assert made.scores(NETWORK, point) != made.scores(other, point)


def test_a_changed_export_is_refuted_against_its_formula_file(tmp_path, cli):
    network = verify.load(EXPORTS / "wine_torch_relu_nobias_13-8-3_legacy.onnx")
    formulas, changed, saved = tmp_path / "a.fuzzy", tmp_path / "b.json", tmp_path / "c.json"
    verify.translate(network, formulas)
    verify.translate(made.nudged(network, 1, 0, 1), changed)
    run = cli("equiv", changed, formulas, "--json", "--save", saved)
    point = list(map(Rational, run.json["counterexample"]["input"]))
    assert run.status == 1 and cli("replay", saved).status == 0
    assert made.scores(verify.load(changed), point) != made.scores(network, point)


@pytest.mark.parametrize("point", [(2, 0, 0), (0, 0, 0)], ids=["outside the box", "no difference"])
def test_a_false_counterexample_is_rejected(point):
    verdict = verify.equiv(made.model_of(x), made.model_of(y))
    forged = replace(verdict.counterexample, point=tuple(map(Rational, point)))
    assert verify.replay(replace(verdict, counterexample=forged)).refuted


def test_z3_proves_cut_points_that_no_rule_merges():
    u, v, w = map(variable, "xyz")
    assert verify.equiv(
        made.model_of(((x | y) | z) - y * z), made.model_of((x | (y | z)) - z * y)
    ).method == ("normal form with Z3")
    assert verify.equiv(made.model_of((u + v) * (u - v) * w), made.model_of(u * (u * w) - (w * v) * v))


@pytest.mark.parametrize("engine", ["normal-form", "z3"])
def test_an_irrational_witness_is_exact(engine, tmp_path):
    spike = (~(x * x).iff("1/2")).product_implies(0)
    verdict = verify.equiv(made.model_of(spike, names="x"), Network((Layer.of([[0]]),)), engine=engine)
    [root] = verdict.counterexample.point
    assert isinstance(root, Algebraic) and root * root == Rational(1, 2) and "root" in str(verdict)
    verdict.save(tmp_path / "a.json")
    assert verify.replay(tmp_path / "a.json")


def test_softmax_ignores_a_shift_of_all_scores():
    shifted = made.with_layers(NETWORK, {2: NETWORK.layers[2].but(bias=NETWORK.layers[2].bias + 1)})
    assert verify.equiv(NETWORK, shifted, head="softmax")
    assert not verify.equiv(NETWORK, shifted, head="sigmoid")
    assert not verify.equiv(NETWORK, made.nudged(shifted, 2, 0, 0, by=1), head="softmax")


def test_different_heads_compare_outputs():
    assert "outputs are compared" in str(verify.equiv(NETWORK, replace(NETWORK, head=Head.SOFTMAX)))
    logistic = Network((Layer.of([[2]], [1], "sigmoid"),))
    by_tanh = Network((Layer.of([[-1]], [-0.5], "tanh"), Layer.of([[-0.5]], [0.5])))
    assert verify.replay(verify.equiv(logistic, by_tanh, box=(0, 1)))


def test_smooth_networks_are_decided_by_structure_or_a_witness():
    network = sigmoid_network("3-4-2", 0)
    assert verify.equiv(network, rearranged(network, 0))
    assert not verify.equiv(network, made.nudged(network, 0, 0, 0))
    assert verify.equiv(network, network, engine="z3").unknown


def test_a_point_is_a_box_too():
    assert verify.equiv(
        made.model_of(x), made.model_of(constant("1/3")), box=[("1/3", "1/3"), (0, 1), (0, 1)]
    )


def test_tolerances_take_formulas_and_equal_models():
    near = made.model_of(x * "0.99")
    assert verify.equiv(made.model_of(x), near, epsilon="0.02")
    assert not verify.equiv(made.model_of(x), near, epsilon="0.001")
    assert verify.equiv(NETWORK, rearranged(NETWORK, 0), same_class=True).method == "normal form"


def test_running_out_of_time_is_unknown():
    verdict = verify.equiv(NETWORK, rearranged(NETWORK, 0), engine="z3", timeout=0.2)
    assert verdict.unknown and verdict.box and "time limit" in verdict.reason


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ("12-2-2", {}, "3 outputs"),
        ("11-2-3", {}, "12 inputs"),
        ("12-2-3", {"epsilon": -1}, "negative"),
        ("12-2-3", {"epsilon": 1, "same_class": True}, "not both"),
        ("12-2-3", {"engine": "z4"}, "unknown engine"),
    ],
)
def test_bad_questions_are_refused(shape, options, message):
    with pytest.raises(verify.InputError, match=message):
        verify.equiv(NETWORK, relu_network(shape, 0), **options)
