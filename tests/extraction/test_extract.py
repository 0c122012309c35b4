"""The extracted bases, as objects, files, text and pictures."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import verify
from support import DATA, EXPORTS
from verify import InputError, Layer, Network
from verify.beliefs.proposition import TOP
from verify.exact import Interval, Rational, enclose_log
from verify.exact.arrays import exact_array
from verify.extraction import softmax
from verify.formats.cl import read_base
from verify.networks.network import Scaler
from verify.networks.operators import Head

AMBIGUOUS = DATA / "soundness" / "ambiguous_input.json"
SIGMOID_EXPORTS = sorted(path for path in EXPORTS.glob("*.onnx") if "relu" not in path.name)
SIZES = {"ambiguous_input": 5, "undetermined_hidden": 5, "two_case_splits": 12, "two_paper_neurons": 4}


def conditionals(network, **options):
    return verify.extract(network, **{"tau": 0.3} | options).to_json()["conditionals"]


@pytest.mark.parametrize(("name", "size"), SIZES.items())
def test_the_small_networks_have_their_known_number_of_conditionals(cli, name, size):
    run = cli("extract", DATA / "soundness" / f"{name}.json", "--tau", "0.3", "--json")
    assert (run.status, len(run.json["conditionals"])) == (0, size)


def test_short_premises_are_written_as_plain_cl(tmp_path):
    result = verify.extract(AMBIGUOUS, tmp_path / "base.cl", tau=0.3)
    assert "(y0|h1_0;h1_1)" in (tmp_path / "base.cl").read_text()
    assert read_base(tmp_path / "base.cl") == result.written


def test_long_premises_are_written_as_thresholds_and_read_back(tmp_path):
    network = EXPORTS / "cancer_torch_sigmoid_logits_30-10-1_dynamo.onnx"
    result = verify.extract(network, tmp_path / "base.cl", tau=0.3, head="sigmoid")
    assert "threshold extension" in repr(result)
    assert read_base(tmp_path / "base.cl") == result.base


def test_synaptic_bases_follow_the_signs_and_skip_zero_weights():
    network = Network((Layer.of([[2, 0, -1]], [0], "sigmoid"),))
    assert conditionals(network, kind="forward") == ["(y0|x0)", "(!y0|x2)"]
    assert conditionals(network, kind="backward") == ["(x0|y0)", "(!x2|y0)"]


def test_nothing_is_sufficient_at_tau_zero():
    assert conditionals(AMBIGUOUS, tau=0) == []


def test_the_empty_set_can_be_sufficient():
    (conditional,) = verify.extract(Network((Layer.of([[1]], [5], "sigmoid"),)), tau=0.3).base.conditionals
    assert conditional.premise is TOP


def test_a_sum_within_1e_minus_60_of_the_logarithm_falls_on_the_right_side():
    odds = Rational(7, 3)
    for bias, expected in zip(enclose_log(Interval(odds, odds), 200), ([], ["(y0|x0)"])):
        assert conditionals(Network((Layer.of([[1]], [bias - Rational(7, 10)], "sigmoid"),))) == expected


def test_a_class_that_cannot_beat_all_rivals_at_once_gets_no_conditional():
    network = Network((Layer.of([[0], [20], [-20]], [0, -10, 10]),))
    assert not [each for each in conditionals(network, head="softmax") if each.startswith("(y0")]


def test_wide_softmax_classes_get_the_conditionals_that_the_sat_solver_alone_gives(monkeypatch):
    weights = np.random.default_rng(1).normal(0, 4, (9, 14))
    network = Network((Layer.of(weights, -weights.sum(axis=1) / 2),), Head.SOFTMAX)
    check, outcomes = softmax._sum_fails, []
    monkeypatch.setattr(softmax, "_sum_fails", lambda *given: outcomes.append(check(*given)) or outcomes[-1])
    with_sums = verify.extract(network, tau=0.25).base
    assert set(outcomes) == {True, False}
    monkeypatch.setattr(softmax, "_NARROW", 99)
    assert verify.extract(network, tau=0.25).base == with_sums


def test_a_linear_layer_is_multiplied_into_the_next():
    split = Network((Layer.of([[8], [-8]], [0, 1]), Layer.of([[2, -3]], [-21], "sigmoid")))
    assert conditionals(split) == conditionals(Network((Layer.of([[40]], [-24], "sigmoid"),))) != []


def test_rules_use_the_users_names_and_units():
    scaler = Scaler(exact_array(["1/10", "-3/7"]), exact_array([-2, 1]))
    layer = Layer.of([[20, 20]], [-26], "sigmoid")
    network = Network((layer,), None, scaler, ("petal length", "width"), ("setosa",))
    assert "setosa is active if petal length ≥ 27 and width ≤ 0.7" in repr(verify.extract(network, tau=0.3))
    # 7/3 * 0.2 = 0.4666… must be rounded down, to stay within the active part.
    assert "width ≤ 0.4666" in repr(verify.extract(network, tau=0.2))


def test_odd_names_stay_text_in_cl_and_svg(tmp_path):
    names = {"input_names": ('<a href="x">&|\n=1\x00',), "output_names": ("h1_0",)}
    network = replace(verify.load(AMBIGUOUS), **names)
    result = verify.extract(network, tmp_path / "base.cl", tau=0.3, svg=tmp_path / "flow.svg")
    assert read_base(tmp_path / "base.cl") == result.written
    assert len(set(result.base.signature)) == 4
    assert '<a href="x">&| =1 ' in ElementTree.parse(tmp_path / "flow.svg").getroot().itertext()


def test_the_drawing_is_solid_for_active_and_dashed_for_inactive(tmp_path):
    verify.extract(AMBIGUOUS, tau=0.3, svg=tmp_path / "flow.svg")
    dashed = {
        rule[0].text: ["stroke-dasharray" in line.attrib for line in rule if line.get("fill") == "none"]
        for rule in ElementTree.parse(tmp_path / "flow.svg").iterfind("{*}g")
    }
    assert dashed["h1_0 if x0 ≥ 0.7"] == [False, False]
    assert dashed["h1_1 if x0 ≤ 0.3"] == [True, False]
    assert dashed["not h1_1 if x0 ≥ 0.7"] == [False, True]


def test_a_large_base_prints_as_a_screenful():
    weights = np.random.default_rng(0).normal(0, 3, (40, 50))
    network = Network((Layer.of(weights, -weights.sum(axis=1) / 2, "sigmoid"),))
    lines = verify.extract(network, tau=0.3).lines()
    assert len(lines) < 40
    assert max(map(len, lines)) < 120


def test_rules_and_counts_are_shown_on_request(cli):
    arguments = ("extract", AMBIGUOUS, "--tau", "0.3", "--rules", "1", "--count")
    assert "y0 is active\n    if h1_0\n    … 2 minimal rules in all" in cli(*arguments).out
    assert cli(*arguments, "--json").json["rules"][0]["count"] == ["2", "2"]


def test_a_relu_network_is_told_which_commands_apply(cli):
    run = cli("extract", EXPORTS / "iris_keras_relu_softmax_4-8-6-3.onnx", "--tau", "0.3")
    assert run.status == 2
    assert all(words in run.err for words in ("no upper bound", "`translate`", "`check --rule`"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tau": 0.3}, "--head sigmoid"),
        ({"tau": 0.3, "head": "softmax"}, "always 1"),
        ({"tau": 0.5, "head": "sigmoid"}, "below 0.5"),
        ({"tau": -0.1, "head": "sigmoid"}, "at least 0"),
        ({"tau": "nan", "head": "sigmoid"}, "tau: "),
        ({"tau": 0.3, "kind": "forwards"}, "did you mean 'forward'"),
        ({"tau": 0.3, "kind": "forward", "rules": 2}, "--rules"),
        ({"tau": 0.3, "svg": "flow.png"}, "must end in .svg"),
        ({"tau": 0.3, "rules": -1}, "negative"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        verify.extract(Network((Layer.of([[1]]),)), **options)


def test_the_network_file_is_never_overwritten(tmp_path):
    path = tmp_path / "network.json"
    path.write_bytes(AMBIGUOUS.read_bytes())
    with pytest.raises(InputError, match="won't write over"):
        verify.extract(path, path, tau=0.3)


@pytest.mark.parametrize("tau", [0.1, 0.3])
@pytest.mark.parametrize("name", [path.name for path in SIGMOID_EXPORTS])
def test_every_sigmoid_export_has_rules(name, tau):
    result = verify.extract(EXPORTS / name, tau=tau, head="sigmoid" if "logits" in name else None)
    assert result.base.conditionals and result.lines()
