"""A user's own claims, families, options and columns."""

import csv
import shutil
import sys
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import verify
from support import DATA
from verify import Status, Verdict
from verify.domains.domain import Domain, Feature
from verify.exact import UNIT, Interval, Rational
from verify.experiments.families import FAMILIES
from verify.experiments.shrink import network_file, shrink
from verify.experiments.sweeps.jobs import Job
from verify.experiments.sweeps.shares import panels
from verify.experiments.sweeps.store import Record
from verify.experiments.training import clusters
from verify.formats.subjects import fingerprint
from verify.networks.evaluate import float_scores
from verify.testing import Claim, assert_claim, assert_translator, ledger, relu_network

MINE = """
import verify
from limit import LIMIT
from verify.testing import Claim, relu_network

def small(network, margin):
    return verify.check(network, rule=f"(y0 <= {LIMIT + margin} | Top)")

def cells(network, verdict, margin):
    return {"note": f"=layers\\n{len(network.layers)}", "twice": 2 * margin}

mine = Claim("small", small, options={"margin": [0.0]}, columns=cells)
wrong = Claim("wrong", lambda network: True)

def shifted(shape, seed):
    return relu_network(shape, seed + 100)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    sys.modules.pop("limit", None)
    Path("mine.py").write_text(MINE)
    Path("limit.py").write_text("LIMIT = 0")


def quietly(assertion, *arguments, **options):
    """Keeps the verdicts out of the closing table, and the files in the test's folder."""
    context = copy_context()
    context.run(ledger.running.set, ledger.RunningTest([], folder=Path(), network_format="onnx"))
    context.run(assertion, *arguments, **options)


def results():
    with Path("out/results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_claim_and_a_family_from_a_file_join_an_earlier_releases_results(cli):
    Path("out").mkdir()
    shutil.copy(DATA / "stored" / "results.csv", "out")
    before = results()
    command = "sweep mine.py:mine --family mine.py:shifted --shapes 3-4-1 --seeds 1 --set margin=-50,50"
    command = [
        *command.split(),
        "--networks",
        "onnx",
        "--plot",
        "twice",
        "--workers",
        "1",
        "-o",
        "out",
        "--json",
    ]
    assert cli(*command).status == 1
    *old, refuted, proved = results()
    assert [{key: row[key] for key in before[0]} for row in old] == before
    assert [refuted[key] for key in ("family", "margin", "twice", "note")] == [
        "shifted",
        "-50.0",
        "-100.0",
        "'=layers 2",
    ]
    assert (refuted["verdict"], proved["verdict"]) == ("refuted", "proved")
    assert refuted["network"].endswith(".onnx") and verify.load(f"out/{refuted['network']}").shape == (
        1,
        1,
        1,
    )
    assert verify.replay(f"out/{refuted['counterexample']}", model=f"out/{refuted['network']}")

    assert cli(*command).json["resumed"] == 2
    assert verify.sweep("equivalence", "out", shapes="2-2-1", seeds=2).resumed == 2
    Path("limit.py").write_text("LIMIT = 1000")
    del sys.modules["limit"]  # as in a new process
    changed = cli(*command)
    assert (changed.status, changed.json["resumed"]) == (0, 0)


def test_closures_run_on_a_dask_cluster():
    distributed, bound = pytest.importorskip("distributed"), 1000
    claim = Claim("bounded", lambda network: verify.check(network, rule=f"(y0 <= {bound} | Top)"))
    options = {"shapes": "2-2-1", "seeds": 2, "family": lambda shape, seed: relu_network(shape, seed + 1)}
    local = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_port": 0, "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=1, **local) as cluster:
        assert verify.sweep(claim, "out", scheduler=cluster.scheduler_address, **options).exit_status == 0
    assert verify.sweep(claim, "out", **options).resumed == 2


def test_any_command_is_a_claim(cli):
    rules = ["--set", "rule=(y0 <= 99 | x0 <= 1, x1 <= 1)", "--set", "rule=(y0 >= 99 | Top)"]
    cli("sweep", "check", "--shapes", "2-2-2", "--seeds", "1", *rules, "--workers", "1", "-o", "out")
    assert [row["verdict"] for row in results()] == ["proved", "refuted"]
    quietly(
        assert_claim,
        Claim("forward", partial(verify.consistent, tau=0.2, kind="forward")),
        "2-2-1",
        1,
        family="sigmoid",
    )


def test_sizes_and_the_share_that_is_decided_are_recorded():
    Path("models").mkdir()
    shutil.copy(DATA / "soundness" / "ambiguous_input.json", "models")
    Path("rows.csv").write_text("id,x\n1,0\n2,0.5\n3,0.6\n4,1\n")
    options = {"data": "rows.csv", "ignore": "id", "options": {"classifier": "z,cautious"}, "workers": 1}
    verify.sweep("soundness", "out", models="models", **options)
    verify.sweep("equivalence", "out", shapes="2-2-2-1", seeds=1)
    z, cautious, formula = results()
    assert (z["decided"], cautious["decided"]) == ("1.0", "0.5")
    assert int(z["size"]) == len(verify.extract("models/ambiguous_input.json", tau=0.3).base.conditionals)
    assert 0 < int(formula["size"]) < int(formula["symbols"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mine.py", "say which"),
        ("mine.py:mien", "did you mean 'mine'"),
        ("absent.py:mine", "can't read"),
        ("broken.py:mine", "line 2: ZeroDivisionError"),
        ("mine.py:small", "is no Claim"),
        ("mine.py:mine --family mine.py:LIMIT", "a family is a function"),
        ("mine.py:mine --family trained", "unknown family"),
        ("mine.py:mine --set margin=wide", "not a number"),
        ("mine.py:mine --set margin", "NAME=VALUE"),
        ("mine.py:mine --set other=1", "no such option"),
        ("query", "missing a required argument"),
        ("equivalence --plot colour", "unknown value to plot"),
        ("equivalence --data mine.py", "go with --models"),
    ],
)
def test_bad_experiments_are_refused_before_anything_is_written(cli, arguments, message):
    Path("broken.py").write_text("\n1 / 0")
    run = cli("sweep", *arguments.split(), "--shapes", "2-2", "-o", "out")
    assert run.status == 2 and message in run.err
    assert not Path("out").exists()


def test_a_command_with_a_tolerance_needs_no_box_and_a_crash_says_where():
    shutil.copytree(DATA / "soundness", "models")
    Path("mine.py").write_text(MINE + "bare = Claim('bare', verify.soundness, columns=lambda *_: 1 / 0)")
    done = verify.sweep(
        "mine.py:bare", "out", models="models", tau=0.3, options={"classifier": "cautious"}, workers=1
    )
    assert done.exit_status == 4
    assert all(
        "ZeroDivisionError" in each.reason and "mine.py, line 17" in each.reason for each in done.records
    )


def test_a_check_must_give_a_verdict():
    with pytest.raises(verify.InputError, match="must return a verdict"):
        quietly(assert_claim, Claim("wrong", lambda network: True))


def test_the_shares_are_counted_by_each_value():
    records = [
        Record(Job("c", f"2-{width}-1", str(seed), tau=tau), verdict, 0, "finished")
        for seed, (width, tau, verdict) in enumerate(
            [
                (10, "0.1", Status.REFUTED),
                (10, "0.1", Status.PROVED),
                (4, "0.1", Status.PROVED),
                (4, "0.2", Status.UNKNOWN),
            ]
        )
    ]
    ((low, high),) = panels(records, ["width", "tau"])
    assert list(low.bars.items()) == [("4", {"proved": 1}), ("10", {"refuted": 1, "proved": 1})]
    assert (high.title, high.bars) == ("τ = 0.2", {"4": {"unknown": 1}, "10": {}})
    assert [each.axis for each in panels(records, [])[0]] == ["width", "tau"]


@pytest.mark.parametrize("name", ["trained-relu", "trained-sigmoid"])
def test_trained_networks_are_seeded_and_have_learnt(name):
    network, again, other = (FAMILIES[name]((4, 8, 3), seed) for seed in (0, 0, 1))
    assert fingerprint(network) == fingerprint(again) != fingerprint(other)
    rows, targets = clusters(np.random.default_rng(0), 4, 3)
    assert (float_scores(network, rows).argmax(axis=1) == targets.argmax(axis=1)).mean() > 0.7


def test_a_translator_that_forgets_the_last_relu_fails_on_that_family_alone():
    def forgetful(network):
        return replace(network, layers=(*network.layers[:-1], network.layers[-1].but(activation=linear)))

    linear = relu_network("1-1", 0).layers[0].activation
    quietly(assert_translator, forgetful, "2-3-2", 3)
    with pytest.raises(AssertionError, match=r"network: .*\.onnx"):
        quietly(assert_translator, forgetful, "2-3-2", 3, family="relu-output")
    assert verify.load(next(Path("networks").iterdir())).layers[-1].activation == "relu"


@pytest.mark.parametrize("encodes_itself", [False, True])
def test_a_one_hot_group_shrinks_as_a_feature(encodes_itself):
    features = (
        Feature("dose", UNIT),
        Feature("colour", categories=("red", "green", "blue")),
        Feature("age", Interval(Rational(1), Rational(9)), integer=True, missing=True),
    )
    names = tuple(name for each in features for name in each.input_names)
    network = replace(relu_network("6-3-1", 0), input_names=names, ranges=Domain(features, names))
    network = replace(network, features=features) if encodes_itself else network

    def fails_with_green(candidate):
        return Verdict(Status.REFUTED if "colour=green" in candidate.inputs else Status.PROVED, "made up")

    small, _ = shrink(network, fails_with_green(network), fails_with_green)
    assert (small.shape, small.inputs, small.ranges.features) == ((3, 1, 1), names[1:4], features[1:2])
    assert small.features == (features[1:2] if encodes_itself else None)


def test_a_network_that_onnx_would_round_is_saved_as_json():
    assert network_file(verify.Network([verify.Layer.of([["1/3"]])]), "onnx")[0] == ".json"


def test_models_are_swept_on_their_typed_domain():
    Path("models").mkdir()
    verify.info(verify.Network([verify.Layer.of([[1, 1]])]), output="models/sum.json")
    Path("rows.csv").write_text("id,colour_red,colour_blue\n1,1,0\n2,0,1\n")
    options = {"data": "rows.csv", "ignore": "id", "options": {"rule": "(y0 <= 1 | Top)"}}
    assert verify.sweep("check", "out", models="models", **options).exit_status == 0
    assert verify.sweep("check", "out", models="models", box="0:1", **options).exit_status == 1
