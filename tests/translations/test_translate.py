import random
from dataclasses import replace

import numpy as np
import pytest

import verify
from support import EXPORTS
from support import equivalence as made
from verify.encoders.normal_form import lowering
from verify.exact import Interval, Rational
from verify.experiments.families import relu_network, sigmoid_network
from verify.fuzzy.connectives import Connective
from verify.fuzzy.evaluate import value
from verify.fuzzy.formula import atom
from verify.fuzzy.fragments import describe
from verify.fuzzy.term import relu, variable
from verify.networks.network import Layer, Network
from verify.translations import targets
from verify.translations.constants import constant_formula

RELU_EXPORTS = sorted(EXPORTS.glob("*relu*.onnx"))
FRAGMENTS = dict(zip(made.LOGICS, ["RPL(⊙)≤1", "RPL", "LΠ½(→P⁻)≤1", "LΠ½(⊙⁻,→P⁻)"]))
SIGNED = Interval(Rational(-2), Rational(1))
x, y = atom("x"), atom("y")


def assert_same_values(left, right, box):
    for point in made.random_points(box, 2):
        assert made.scores(left, point) == made.scores(right, point)


@pytest.mark.parametrize("path", RELU_EXPORTS, ids=lambda path: path.stem)
def test_every_relu_export_translates(path):
    network = verify.load(path)
    verdict = verify.translate(network, box=EXPORTS / "wine_raw.csv" if network.scaler else None)
    assert verdict.proved and verdict.method == "normal form"
    assert verdict.model.head == network.head
    assert any("BatchNorm" in note for note in verdict.notes) == path.stem.endswith("30-16-8-1_legacy")


@pytest.mark.parametrize("logic", made.LOGICS)
def test_round_trip_through_files_lands_in_the_promised_fragment(logic, tmp_path, cli):
    source, there, back = (
        EXPORTS / "iris_keras_relu_softmax_4-8-6-3.onnx",
        tmp_path / "a.fuzzy",
        tmp_path / "b.onnx",
    )
    assert cli("translate", source, "-o", there, "--logic", logic, "--box=-1:2").status == 0
    assert describe(verify.load(there)).fragment == FRAGMENTS[logic]
    assert len({output.scale for output in verify.load(there).outputs}) == 1
    assert cli("translate", there, "-o", back, "--json").json["exact"]
    assert verify.load(back).shape == (4, 8, 6, 3)
    assert_same_values(verify.load(source), verify.load(back), verify.load(there).box)


@pytest.mark.parametrize("logic", made.LOGICS)
@pytest.mark.parametrize("slope", ["1/100", "-3/2", "0", "7/3"])
def test_any_slope_a_linear_layer_and_a_final_relu(logic, slope):
    hidden = Layer.of([["1/3", -2], [1, "5/7"]], [1, -1], "leaky_relu", slope)
    network = Network((hidden, Layer.of([[1, -1], [2, 3]], [0, "-0.1"]), Layer.of([[1, -2]], [1], "relu")))
    verdict = verify.translate(network, logic=logic, box=[(-2, 1), ("1/3", 2)])
    assert_same_values(network, verdict.model, verdict.box)


@pytest.mark.parametrize("engine", ["normal-form", "z3"])
@pytest.mark.parametrize("seed", range(3))
def test_small_networks_under_both_engines(engine, seed):
    verdict = verify.translate(relu_network("2-2-2", seed), engine=engine)
    assert verdict.proved and verdict.method == {"normal-form": "normal form", "z3": "plain Z3"}[engine]


@pytest.mark.parametrize("logic", ["rpl-product", "lpi"])
@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_terms_keep_their_degree_and_come_back(logic, degree):
    for seed in range(2):
        term = made.model_of(made.random_term(random.Random(seed), degree), side=SIGNED)
        formulas = verify.translate(term, logic=logic).model
        assert describe(formulas).degree == degree and logic in describe(formulas).logics
        back = verify.translate(formulas, to="term").model
        assert describe(back).degree <= degree
        assert_same_values(term, back, term.box)


@pytest.mark.parametrize("seed", range(6))
def test_formulas_of_degree_one_become_networks(seed):
    formula = made.model_of(made.random_formula(random.Random(seed), 12))
    assert_same_values(formula, verify.translate(formula, to="network").model, formula.box)


@pytest.mark.parametrize("logic", made.LOGICS)
def test_size_is_linear_in_weights_and_bits_even_with_subnormal_weights(logic):
    network = made.nudged(relu_network("3-3-3-3-3-3-1", 0), 1, 0, 0, by=Rational(1, 2**149))
    assert describe(verify.translate(network, logic=logic).model).size < 48 * 150


@pytest.mark.parametrize("number", ["0", "1", "1/2", "3/8", "1/3", "355/1130", f"1/{10**40 + 1}"])
def test_constants_are_short_formulas_without_atoms(number):
    formula = constant_formula(number)
    assert value(formula, {}) == Rational(number) and "lpi-constants" in describe(formula).logics
    assert describe(formula).size <= Rational(number).denominator.bit_length() + 5


def test_onnx_rounding_is_bounded_and_not_called_equivalent(tmp_path):
    formula = made.model_of((x * "1/3" + y * "1/7") - "1/10", names="xy")
    verdict = verify.translate(formula, tmp_path / "a.onnx")
    assert verdict.proved and "equivalent" not in verdict.claim and 0 < verdict.error_bound < 1e-14
    [exact], [rounded] = (made.scores(each, [Rational(1)] * 2) for each in (formula, verdict.model))
    assert 0 < abs(exact - rounded) <= verdict.error_bound
    assert verify.translate(formula, tmp_path / "a.json").to_json()["exact"]


def test_depth_overflows_nothing():
    term = variable("x")
    for step in range(1100):
        term = relu(1 - term) if step % 2 else term - variable("y")
    assert verify.translate(made.model_of(term, names="xy"))


def test_simplification_reports_its_distance():
    verdict = verify.translate(relu_network("2-3-1", 0), simplify="0.05")
    assert verdict.proved and verdict.simplification.proved and "within 0.05" in verdict.claim


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (sigmoid_network("2-2-1", 0), {}, "sigmoid or tanh"),
        (made.model_of(x * y), {"logic": "rpl"}, "degree 1"),
        (made.model_of(x * y), {"to": "network"}, "degree at most 1"),
        (made.model_of(x.product_implies(y)), {"to": "term"}, "divides"),
        (made.model_of((variable("x") + 2) ** 2**28), {}, "digits"),
        (made.model_of(x), {"logic": "rlp"}, "did you mean 'rpl'"),
        (made.model_of(x), {"output": "a.txt"}, "must end in"),
    ],
)
def test_what_cannot_be_translated_is_refused(model, options, message):
    with pytest.raises(verify.InputError, match=message):
        verify.translate(model, **options)


def test_a_translator_that_truncates_weights_is_caught_and_writes_nothing(monkeypatch, tmp_path):
    def truncating(network, box, logic, honest=targets.to_formulas):
        layers = tuple(layer.but(weights=np.round(layer.float_weights, 6)) for layer in network.layers)
        return honest(replace(network, layers=layers), box, logic)

    monkeypatch.setattr(targets, "to_formulas", truncating)
    verdict = verify.translate(relu_network("3-4-2", 0), tmp_path / "a.fuzzy")
    assert verdict.refuted and verdict.exit_status == 4 and verdict.model is None
    assert verify.replay(verdict) and not list(tmp_path.iterdir())


def test_a_fault_that_the_way_back_shares_with_the_checker_is_caught(monkeypatch):
    monkeypatch.setitem(lowering._RULES, Connective.MAX, lowering._RULES[Connective.MIN])
    assert verify.translate(made.model_of(x | y), to="term").refuted


def test_no_file_is_written_after_a_time_out_or_over_the_input(tmp_path, cli):
    path = tmp_path / "a.json"
    assert verify.translate(relu_network("6-12-12-2", 0), path, timeout=1e-9).unknown and not path.exists()
    assert verify.translate(relu_network("2-2-1", 0), path)
    assert "won't write over an input" in cli("translate", path, "-o", path).err
