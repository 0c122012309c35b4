"""The three classifiers on rows, and the report over a range of tau."""

from dataclasses import replace

import numpy as np
import pytest

import verify
from support import DATA, EXPORTS
from support.differential.extraction import CASES
from verify import Layer, Network
from verify.checks.soundness.search import system_z
from verify.errors import OutOfTime
from verify.exact import Interval, Rational, enclose_log
from verify.exact.arrays import exact_array
from verify.experiments.families import case_split_network, sigmoid_network
from verify.networks.network import Scaler

AMBIGUOUS = DATA / "soundness" / "ambiguous_input.json"
IRIS = EXPORTS / "iris_torch_sigmoid_4-4-3_dynamo.onnx"
COPY = Network((Layer.of([[40]], [-20], "sigmoid"),))


@pytest.mark.parametrize("seed", range(50))
def test_all_three_classifiers_agree_with_brute_force(seed):
    CASES["classify"](seed)


@pytest.mark.parametrize("seed", range(3))
def test_case_splits_and_the_solver_alone_give_the_same_classes(seed, monkeypatch):
    network, rows = case_split_network("8-6-4-3", seed), np.random.default_rng(seed).random((40, 8))
    result = verify.classify(network, rows, tau=0.2)
    assert (result.z != result.cautious).any()
    monkeypatch.setattr(system_z, "_CASES_PER_QUESTION", 0)
    assert (verify.classify(network, rows, tau=0.2).z == result.z).all()


def test_system_z_is_misled_by_a_case_split(cli, tmp_path):
    (tmp_path / "rows.csv").write_text("x\n0.5\n1\n")
    arguments = ("classify", AMBIGUOUS, tmp_path / "rows.csv", "--tau", "0.3")
    misled, clear = cli(*arguments, "--json").json["rows"]
    assert misled == {"network": ["inactive"], "z": ["active"], "cautious": ["undecided"], "outside": False}
    assert clear["network"] == clear["z"] == clear["cautious"] == ["active"]
    assert "System Z decides what the network doesn't at line 2" in cli(*arguments).out


def test_the_trained_iris_network_is_declassified_where_it_is_active():
    result = verify.classify(IRIS, [[0.19, 0.45, 1, 0.19]], tau=0.2)
    assert (result.network[0, 2], result.z[0, 2], result.cautious[0, 2]) == (1, -1, 0)


def test_input_states_are_exact_at_their_ends(tmp_path):
    cells = [
        "0.3",
        "0.300000000000000000001",
        "0.699999999999999999999",
        "0.7",
        "1",
        "1.00000000000000000001",
    ]
    (tmp_path / "rows.csv").write_text("\n".join(["x", *cells, "-1e-400"]))
    result = verify.classify(COPY, tmp_path / "rows.csv", tau=0.3)
    assert result.cautious[:, 0].tolist() == [-1, 0, 0, 1, 1, 1, -1]
    assert result.outside.tolist() == [False] * 5 + [True] * 2


def test_rows_are_scaled_first_and_strays_are_reported():
    network = replace(COPY, scaler=Scaler(exact_array(["-1/10"]), exact_array([3])))  # 30 to 0, and 20 to 1
    result = verify.classify(network, [[23], [24], [27], [31], [19]], tau=0.3)
    assert result.cautious[:, 0].tolist() == [1, 0, -1, -1, 1]
    assert result.network[:, 0].tolist() == [1, 1, -1, -1, 1]
    assert "outside the guarantee, as they don't scale into [0, 1]: row 3, row 4" in repr(result)
    assert "under 1e-6" not in repr(result)
    assert "under 1e-6" in repr(verify.classify(network, [[30.000001]], tau=0.3))


def test_states_too_close_for_floats_are_decided_exactly():
    odds = Rational(7, 3)
    for bias, state in zip(enclose_log(Interval(odds, odds), 200), (0, 1)):
        network = Network((Layer.of([[1, 1]], [bias - Rational(7, 10)], "sigmoid"),))
        result = verify.classify(network, [["0.7", "0"]], tau=0.3)
        assert (result.network.item(), result.cautious.item(), result.z.item()) == (state,) * 3


def test_cancellation_and_huge_weights_do_not_fool_the_floats():
    for large in (Rational(10) ** 20, Rational(10) ** 400):
        network = Network((Layer.of([[large, 5 - large]], [0], "sigmoid"),))
        assert verify.classify(network, [[1, 1]], tau=0.3).network.item() == 1


def test_a_softmax_output_of_exactly_tau_is_inactive():
    network = Network((Layer.of([[1]], [0], "sigmoid"), Layer.of([[3]] * 4)))
    assert verify.classify(network, [[0.5]], tau=0.25, head="softmax").network.tolist() == [[-1] * 4]


def test_nothing_is_decided_at_tau_zero():
    result = verify.classify(COPY, [[0], [1]], tau=0)
    assert not (result.network.any() or result.z.any() or result.cautious.any())


def test_the_cautious_classifier_is_sound_on_many_rows():
    rows = np.random.default_rng(0).random((5000, 12))
    result = verify.classify(sigmoid_network("12-8-3", 0), rows, tau=0.3)
    decided = result.cautious != 0
    assert decided.any()
    assert (result.network[decided] == result.cautious[decided]).all()


def test_running_out_of_time_is_never_taken_for_undecided(monkeypatch):
    def give_up(*_):
        raise OutOfTime("the time limit ran out")

    monkeypatch.setattr(system_z._Questions, "ask_solver", give_up)
    result = verify.classify(AMBIGUOUS, [[0.5]], tau=0.3)
    assert (result.exit_status, result.to_json()["verdict"]) == (3, "unknown")
    assert result.to_json()["rows"][0]["z"] == ["unknown"]


def test_the_smallest_tau_that_decides_most_is_suggested():
    report = verify.tolerances(COPY, [[0.05], [0.15], [0.5]], taus="0.3,0.1,0.2,0.01")
    assert [each["cautious"] for each in report.to_json()["tolerances"]] == [2, 1, 2, 0]
    assert report.suggested == Rational(1, 5)


def test_the_report_is_frank_when_the_rules_decide_little(cli):
    assert verify.tolerances(COPY, [[0.5]]).suggested is None
    assert "decides little" in cli("tolerances", IRIS, EXPORTS / "iris.csv").out
