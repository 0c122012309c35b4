from types import SimpleNamespace

import pytest

import verify
from support import EXPORTS
from support.queries import tampered
from verify import InputError, Layer, Network
from verify.core import deadline

IRIS, ROWS = EXPORTS / "iris_keras_relu_softmax_4-8-6-3.onnx", EXPORTS / "iris.csv"
FIRST_FEATURE = Network((Layer.of([[4, "1/10", 0]], [-2], "sigmoid"),), output_names=("yes",))


def test_only_the_telling_feature_is_kept_and_it_is_widened():
    rows = [[0.875, 0.5, 0.5], [0.625, 0, 1], [0.25, 1, 1]]
    found = verify.explain(FIRST_FEATURE, rows, row=0)
    ((feature, low, high),) = found.conditions
    assert (feature, high, found.label, found.minimal, found.covered) == ("x0", None, "yes", True, 2)
    assert 0.5 < low < 0.55
    assert verify.explain(FIRST_FEATURE, rows, row=2).label == "!yes"
    assert verify.explain(FIRST_FEATURE, rows, row=0, box=[(0.6, 1), (0, 1), (0, 1)]).rule == "(yes | Top)"


@pytest.mark.parametrize("network", [IRIS, EXPORTS / "iris_torch_sigmoid_4-4-3_dynamo.onnx"])
def test_the_rule_holds_and_no_shorter_one_does(network, cli):
    found = cli("explain", network, ROWS, "--row", 1, "--json").json
    assert verify.check(network, rule=found["rule"], names=ROWS).proved
    label, conditions = found["rule"][1:-1].split(" | ")
    parts = conditions.split(", ")
    assert len(parts) == len(found["conditions"])
    for left_out in parts:
        shorter = ", ".join(["Top", *(part for part in parts if part != left_out)])
        assert verify.check(network, rule=f"({label} | {shorter})", names=ROWS).refuted


@pytest.mark.parametrize("allowed", [0, 1])
def test_it_stays_sound_when_time_runs_out(allowed, monkeypatch):
    reports = []
    monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: 100 * (len(reports) > allowed)))
    with deadline.listening(lambda *report: reports.append(report)):
        found = verify.explain(IRIS, ROWS, row=1, timeout=10)
    assert found.unknown
    assert not found.minimal
    assert "the time limit ran out" in found.reason
    assert found.to_json()["rule"] == found.rule
    assert "may not be minimal" in str(found)
    assert verify.check(IRIS, rule=found.rule, names=ROWS).proved
    assert verify.replay(found).proved


@pytest.mark.parametrize(
    ("row", "message"), [(-1, "count from 0"), (2, "count from 0"), (1, "outside the box")]
)
def test_bad_rows(row, message):
    with pytest.raises(InputError, match=message):
        verify.explain(FIRST_FEATURE, [[0, 0, 0], [2, 0, 0]], row=row, box=(0, 1))


@pytest.mark.parametrize("change", [{"classes": [False]}, {"box": [["0", "1"]] * 3}])
def test_a_certificate_for_another_class_or_region_is_rejected(change, tmp_path):
    found = verify.explain(FIRST_FEATURE, [[0.875, 0.5, 0.5]], row=0, box=(0, 1))
    assert "the class is always yes" in verify.replay(found).reason
    path = tampered(found, tmp_path / "saved.json", lambda saved: saved["question"].update(change))
    assert verify.replay(path).refuted


def test_the_rule_holds_where_a_feature_is_named_like_the_class():
    network = Network((Layer.of([[4, 0]], [-2], "sigmoid"),), input_names=("y0", "other"))
    found = verify.explain(network, [[0.875, 0.5]], row=0, box=(0, 1))
    assert found.rule.startswith("(y0 | x0 >= ")
    assert verify.check(network, rule=found.rule, box=(0, 1)).proved
