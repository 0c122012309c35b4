from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import verify
from support import DATA, EXPORTS, ROOT, plain_encoding_of
from support.differential import soundness as differential
from support.soundness import planted, with_scaler
from verify.checks.soundness.problem.claim import Classifier, SoundnessProblem
from verify.checks.soundness.search.check import check_soundness
from verify.core import deadline
from verify.errors import OutOfTime
from verify.exact import Interval, Rational, enclose_log
from verify.experiments.families import case_split_network
from verify.extraction.sufficient import Extraction
from verify.networks.evaluate import float_outputs
from verify.networks.operators import SIGMOID

IRIS = EXPORTS / "iris_torch_sigmoid_4-4-3_dynamo.onnx"
UNSOUND = ["ambiguous_input", "undetermined_hidden", "two_case_splits"]


def case(name):
    return DATA / "soundness" / f"{name}.json"


def opposed(bias, weight=10, hole=(-24, 16)):
    return verify.Network(
        (
            verify.Layer.of([[40], [-40]], hole, "sigmoid"),
            verify.Layer.of([[weight, weight]], [bias], "sigmoid"),
        )
    )


@pytest.mark.parametrize(
    ("name", "point", "split"),
    [
        (UNSOUND[0], ["0.5"], ["x0"]),
        (UNSOUND[1], ["1"], ["h1_0"]),
        (UNSOUND[2], ["0.5", "0.5"], ["x0", "x1"]),
    ],
)
def test_small_counterexamples(cli, name, point, split):
    run = cli("soundness", case(name), "--tau", "0.3", "--json")
    found = run.json["counterexample"]
    assert (run.status, run.json["verdict"], run.json["vacuous"]) == (1, "refuted", False)
    assert (found["input"], found["output"], found["decided"]) == (point, 0, "active")
    assert found["cases"][0]["assumed"] == split
    assert found["network_output"] < 0.01


def test_a_refutation_shows_the_reasoning(cli):
    text = cli("soundness", case("ambiguous_input"), "--tau", "0.3").out
    shown = [
        "x0 = 0.5",
        "x0 ambiguous",
        "if x0: (h1_0|x0), (y0|h1_0)",
        "if !x0: (h1_1|!x0), (y0|h1_1)",
        "0.009563",
    ]
    assert all(part in text for part in shown)


@pytest.mark.parametrize(("name", "vacuous"), [("cases_but_sound", False), ("two_paper_neurons", True)])
def test_small_proofs_say_whether_they_are_vacuous(cli, name, vacuous):
    run = cli("soundness", case(name), "--tau", "0.3", "--json")
    assert (run.status, run.json["vacuous"]) == (0, vacuous)


@pytest.mark.parametrize("name", [*UNSOUND, "cases_but_sound", "two_paper_neurons"])
def test_the_cautious_classifier_is_sound(name):
    verdict = verify.soundness(case(name), tau=0.3, classifier="cautious")
    assert verdict.proved and verify.replay(verdict)
    assert verdict.vacuous == (name in ("undetermined_hidden", "two_paper_neurons"))


@pytest.mark.parametrize("tau", [0.1, 0.2])
def test_the_trained_counterexample_reproduces_in_float32(tau):
    witness = verify.soundness(IRIS, tau=tau).counterexample
    row = np.array([witness.point], dtype=float)
    assert (witness.goal.output, witness.goal.state) == (2, -1)
    assert (row.astype(np.float32) == row).all()
    assert float_outputs(verify.load(IRIS), row)[0, 2] > tau + 0.05
    assert verify.classify(IRIS, row, tau=tau).z[0, 2] == -1
    assert witness.failure(np.vstack([row, np.zeros(4)]))[1].clip(0).astype(bool).tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "tau"),
    [
        (IRIS.stem, 0.3),
        ("iris_sklearn_logistic_softmax_4-6-3", 0.3),
        ("iris_torch_sigmoid_float64_4-6-4-3_dynamo", 0.1),
        ("wine_torch_sigmoid_l1_13-8-3_legacy", 0.1),
        ("wine_torch_tanh_13-6-3_legacy", 0.3),
    ],
)
def test_trained_networks_that_are_sound(name, tau):
    verdict = verify.soundness(EXPORTS / f"{name}.onnx", tau=tau)
    assert verdict.proved and verdict.vacuous is False and verify.replay(verdict)


@pytest.mark.parametrize(("name", "shape"), list(zip(UNSOUND, ["30-12-2", "30-10-6-2", "30-12-6-2"])))
def test_a_counterexample_planted_among_thirty_inputs(name, shape):
    verdict = verify.soundness(planted(verify.load(case(name)), shape, seed=1), tau=0.3)
    assert verdict.refuted and verify.replay(verdict)


def test_verdicts_agree_with_every_world_and_a_grid():
    verdicts = list(map(differential.soundness, range(45)))
    assert {(each.proved, each.vacuous) for each in verdicts} == {(True, True), (True, False), (False, False)}


def test_verdicts_on_rows_agree_with_every_world():
    assert {differential.soundness_on_rows(seed).proved for seed in range(30)} == {True, False}


def test_the_encoded_gap_agrees_with_every_world():
    assert set(map(differential.soundness_gap, range(10))) == {True, False}


def test_the_encoded_example_is_current():
    assert (ROOT / "encodings" / "soundness-gap.smt2").read_text() == plain_encoding_of(
        "soundness", opposed(-5), tau=0.3
    )


@pytest.mark.parametrize(
    ("excess", "statuses"), [("-1e-12", {"refuted"}), ("1e-15", {"unknown"}), ("1e-5", {"proved"})]
)
def test_no_tolerance_decides(excess, statuses):
    """The score is least at ½, where it is the threshold plus `excess`."""
    threshold = enclose_log(Interval(*[Rational(7, 3)] * 2), 128).low
    least = 20 * SIGMOID.enclose(Interval(*[Rational(-4)] * 2), 128).low
    assert verify.soundness(opposed(threshold - least + Fraction(excess)), tau=0.3).status in statuses


def test_without_a_gap_the_structure_is_the_proof():
    rng = np.random.default_rng(0)
    layers = [
        verify.Layer.of(rng.uniform(0, 3, shape), [-20] * shape[0], "sigmoid")
        for shape in [(30, 40), (3, 30)]
    ]
    verdict = verify.soundness(verify.Network(tuple(layers)), tau=0.1)
    assert verdict.proved and verdict.vacuous is False and verdict.method.startswith("no gap")


def test_nothing_is_decided_at_tau_zero():
    for rows in (None, [[0.5], [1]]):
        verdict = verify.soundness(opposed(-5), tau=0, rows=rows)
        assert verdict.proved and verdict.vacuous and verify.replay(verdict)


def test_a_counterexample_is_in_the_users_units():
    verdict = verify.soundness(with_scaler(opposed(-5), ["-1/8"], [3]), tau=0.3, names=["depth"])
    assert verdict.counterexample.point == (20,)
    assert "depth = 20" in repr(verdict) and "[16, 24]" in repr(verdict) and verify.replay(verdict)


def test_bare_logits_need_a_head():
    logits = replace(opposed(-5), head=None)
    with pytest.raises(verify.InputError, match="--head"):
        verify.soundness(logits, tau=0.3)
    assert verify.soundness(logits, tau=0.3, head="sigmoid").refuted


def test_rows_restrict_the_claim(cli, tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("x0\n0\n0.7\n1.5\n")
    run = cli("soundness", case("ambiguous_input"), "--tau", "0.3", "--rows", rows)
    assert (
        run.status == 0 and "not vacuous" in run.out and "outside [0, 1] after any scaling: 1 row" in run.out
    )
    rows.write_text("x0\n0\n0.52\n")
    run = cli("soundness", case("ambiguous_input"), "--tau", "0.3", "--rows", rows)
    assert run.status == 1 and "x0 = 0.52" in run.out and "line 3" in run.out


def test_an_unknown_says_what_is_settled(monkeypatch):
    monkeypatch.setenv("NESY_VERIFY_CORES", "1")  # or two states may be settled at once

    def stop_early(settled, share):
        if settled.startswith("2 of"):
            raise OutOfTime

    with deadline.listening(stop_early):
        verdict = verify.soundness(EXPORTS / "wine_keras_sigmoid_13-6-3.onnx", tau=0.1)
    assert verdict.unknown and "2 of 6 output states proved sound" in verdict.reason
    assert (len(verdict.to_json()["settled"]), len(verdict.unsettled)) == (2, 4)


def test_the_time_limit_ends_a_hard_search():
    verdict = verify.soundness(EXPORTS / "digits_torch_sigmoid_64-32-16-10_legacy.onnx", tau=0.1, timeout=0.3)
    assert verdict.unknown and "time limit" in verdict.reason


def test_huge_weights_are_unknown_rather_than_wrong():
    assert "too large" in verify.soundness(opposed(-5e300, weight=1e301), tau=0.3).reason


def faulty(network, tau, layer, lift):
    """An extractor whose activating premises in one layer ask for too little."""
    extraction = Extraction.of(network, tau)
    margins = [list(pair) for pair in extraction.margins]
    margins[layer][0] = replace(margins[layer][0], floor=margins[layer][0].floor + Rational(lift))
    vars(extraction)["margins"] = margins
    return extraction


@pytest.mark.parametrize("classifier", Classifier)
@pytest.mark.parametrize(("layer", "lift"), [(0, 30), (1, 6)])
def test_a_faulty_extractor_is_caught(classifier, layer, lift):
    network = opposed(-5)
    verdict = check_soundness(SoundnessProblem.of(network, faulty(network, 0.3, layer, lift), classifier))
    assert verdict.refuted and "don't follow from the" in verify.replay(verdict).reason


def test_an_extractor_with_the_wrong_tolerance_is_caught():
    network = case_split_network("3-4-2", 0)
    extraction = Extraction.of(network, 0.45)
    vars(extraction)["margins"] = Extraction.of(network, 0.2).margins
    assert check_soundness(SoundnessProblem.of(network, extraction, Classifier.CAUTIOUS)).refuted


def test_a_harmless_fault_is_proved_so_by_search():
    network = opposed(-5, hole=(-16, 24))
    verdict = check_soundness(SoundnessProblem.of(network, faulty(network, 0.3, 1, 6), Classifier.CAUTIOUS))
    assert verdict.proved and verdict.method.startswith("branch and bound") and not verdict.has_evidence


def test_an_unknown_classifier():
    with pytest.raises(verify.InputError, match="did you mean 'cautious'"):
        verify.soundness(IRIS, tau=0.1, classifier="catious")
