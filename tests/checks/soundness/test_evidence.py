import json
from copy import deepcopy
from functools import cache

import numpy as np
import pytest

import verify
from support import DATA, EXPORTS
from support.soundness import contested_network
from verify.checks.soundness.proof.region import Occurrence, Region
from verify.checks.soundness.proof.steps import NoGap, check_proof
from verify.core.evidence import digest
from verify.errors import Rejected

IRIS = EXPORTS / "iris_torch_sigmoid_4-4-3_dynamo.onnx"
MISLEADING = DATA / "soundness" / "ambiguous_input.json"


@cache
def saved(kind):
    verdict = {
        "proof": lambda: verify.soundness(EXPORTS / "iris_sklearn_logistic_multilabel_4-4-3.onnx", tau=0.1),
        "cautious": lambda: verify.soundness(IRIS, tau=0.2, classifier="cautious"),
        "rows": lambda: verify.soundness(IRIS, tau=0.2, rows=EXPORTS / "iris.csv"),
        "witness": lambda: verify.soundness(DATA / "soundness" / "two_case_splits.json", tau=0.3),
    }[kind]()
    return json.loads(verdict.evidence().file_text())


@pytest.fixture
def stands(tmp_path):
    """Whether saved evidence replays after an edit, with its checksum made to fit."""

    def replay(kind, edit):
        document = deepcopy(saved(kind))
        edit(document["content"])
        document["sha256"] = digest(document["content"])
        (tmp_path / "evidence.json").write_text(json.dumps(document))
        return bool(verify.replay(tmp_path / "evidence.json"))

    return replay


def first(content, name):
    """The first step of this kind that has something to edit, and its proof's steps."""
    steps = (proof["steps"] for proof in content["proofs"])
    return next((each, step) for each in steps for step in each if step[0] == name and step[-1])


def nudge_weight(content):
    row = content["network"]["layers"][0]["weights"][0]
    row[0] = str(verify.exact.rational(row[0]) + verify.exact.rational("1e-9"))


def drop_leaf(content):
    steps, leaf = first(content, "bound")
    steps.remove(leaf)


def negate_leaf(content):
    _, leaf = first(content, "bound")
    leaf[3] = [-each for each in leaf[3]]


def blank_world(content):
    defaults = first(content, "world")[1][1]
    defaults[0] = "?" * len(defaults[0])


def claim_no_gap(content):
    for proof in content["proofs"]:
        proof["steps"] = [["no gap"]]


def split_many_inputs_at_once(content):
    empty = ["bound", 0, [], []]
    content["proofs"][0]["steps"] = [["state", [0, 1, 2], 0, True], empty, empty]


def claim_never_met(content):
    for proof in content["proofs"]:
        proof["wrongly"] = False


@pytest.mark.parametrize("kind", ["proof", "cautious", "rows", "witness"])
def test_evidence_replays_until_a_weight_changes(stands, kind):
    assert stands(kind, lambda content: None)
    assert not stands(kind, nudge_weight)


@pytest.mark.parametrize(
    "edit",
    [
        drop_leaf,
        negate_leaf,
        blank_world,
        claim_no_gap,
        claim_never_met,
        split_many_inputs_at_once,
        lambda content: first(content, "world")[1][2].pop(),
        lambda content: content["proofs"].pop(),
        lambda content: content.update(tau="0.2"),
    ],
)
def test_a_damaged_proof_is_rejected(stands, edit):
    assert not stands("proof", edit)


@pytest.mark.parametrize(
    "edit",
    [
        lambda content: content["worlds"][0].clear(),
        lambda content: content["rows"].append(["0.19", "0.45", "1", "0.19"]),
    ],
)
def test_a_damaged_proof_for_rows_is_rejected(stands, edit):
    assert not stands("rows", edit)


@pytest.mark.parametrize(
    "change",
    [
        {"input": ["0.5", "1"]},
        {"input": ["0.5", "-3"]},
        {"splits": [None]},
        {"splits": [[0, 0], None, None]},
        {"splits": [[0, 0], [0, 1], None, None]},
        {"splits": []},
        {"splits": [[1, True], None, None]},
        {"decided": "inactive"},
        {"classifier": "cautious"},
    ],
)
def test_a_damaged_counterexample_is_rejected(stands, change):
    assert not stands("witness", lambda content: content.update(change))


def test_no_gap_is_no_proof_that_a_goal_is_never_met():
    goal = verify.soundness(MISLEADING, tau=0.3).counterexample.goal.claim.goals[1]
    check_proof(Region.whole(Occurrence(goal, wrongly=True)), [NoGap()])
    with pytest.raises(Rejected):
        check_proof(Region.whole(Occurrence(goal, wrongly=False)), [NoGap()])


@pytest.mark.parametrize("seed", range(12))
def test_any_multipliers_bound_every_input(seed):
    """A wrong bound on a curve would prove false claims."""
    rng, network = np.random.default_rng(seed), contested_network(seed)
    goals = verify.soundness(network, tau=0.2, classifier="cautious").evidence().claim.goals
    region = Region.whole(Occurrence(goals[rng.integers(len(goals))], wrongly=True))
    failure = region.question.failure
    highest = max(
        failure.margin @ failure.values(row) + failure.offset for row in rng.random((50, failure.inputs))
    )
    for scale in (0, 0.01, 1):
        assert region.bound(1, np.zeros(0), rng.normal(0, scale, len(failure.bias))) >= highest
    for _ in range(40):
        low, high = np.sort(rng.normal(0, 5, (2, len(failure.bias))), axis=0)
        on_sum, on_value = rng.normal(0, [[0.2], [2]], (2, len(low)))
        sums = np.linspace(low, high, 2001)
        sampled = (on_sum * sums + on_value * failure.curves(sums)).max(axis=0)
        excess = failure.peaks(on_sum, on_value, low, high) - sampled
        assert ((excess > -1e-12) & (excess < 0.05)).all()
