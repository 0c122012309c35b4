"""The local search, the pruning rules and the worker processes."""

from functools import partial

import numpy as np
import pytest

import verify
from support import DATA, EXPORTS
from support.differential import soundness as differential
from support.soundness import contested_network, planted
from verify.checks.soundness.problem.claim import Classifier, SoundnessProblem
from verify.checks.soundness.proof.region import AMBIGUOUS_ROW, Occurrence, Region
from verify.checks.soundness.proof.steps import Monotone, Vertex, possible_premises
from verify.checks.soundness.search import branch_and_bound, everywhere
from verify.checks.soundness.search.annealing import Annealing
from verify.checks.soundness.search.splits import prune
from verify.extraction.sufficient import Extraction
from verify.networks.evaluate import float_scores

MISLEADING = verify.load(DATA / "soundness" / "ambiguous_input.json")


def whole(network, tau=0.3, goal=0):
    claim = SoundnessProblem.of(network, Extraction.of(network, tau), Classifier.Z)
    return Region.whole(Occurrence(claim.goals[goal], wrongly=True))


def test_annealing_finds_a_planted_violation():
    network = planted(MISLEADING, "30-12-1", seed=2)
    assert verify.replay(Annealing(whole(network).question).run(seed=1))


def test_an_input_that_is_called_monotone_is():
    called = 0
    for seed in range(60):
        rng, network = np.random.default_rng(seed), contested_network(seed)
        region, centre = whole(network), rng.random(network.shape[0])
        for place, value in enumerate(centre):
            region = region.with_range(place, value - rng.random() / 8, value + rng.random() / 8)
        failure, inputs = region.question.failure, len(centre)
        points = rng.uniform(region.low[:inputs], region.high[:inputs], (300, inputs))
        for place in np.flatnonzero(failure.monotone_inputs(region.low, region.high)):
            moved = (float_scores(network, points + step * np.eye(inputs)[place]) for step in (0, 1e-5))
            before, after = (
                np.logaddexp.reduce(each[:, 1:], axis=1) - each[:, 0]
                if failure.is_rival.any()
                else each[:, 0]
                for each in moved
            )
            assert (after - before).max() < 1e-13 or (after - before).min() > -1e-13
            called += 1
    assert called > 30


def test_the_monotone_rule_keeps_the_worst_counterexample():
    region = whole(MISLEADING)
    for low, high, stays in ((0, 1, True), (0.49, 0.51, True), (0.41, 0.45, False)):
        [part] = Monotone().parts(region.with_range(0, low, high))
        assert part.states[AMBIGUOUS_ROW, 0] == stays


def test_the_vertex_rule_allows_an_ambiguous_input_for_each_neuron():
    region = whole(planted(MISLEADING, "6-2-1", seed=0))
    [part] = Vertex().parts(region)
    for ambiguous in range(7):
        literals = np.concatenate([np.arange(6) >= ambiguous, np.zeros(6)])
        assert (part.demands.gains @ literals + part.demands.offsets >= 0) == (ambiguous <= 2)


def test_a_failed_premise_may_hold_in_a_more_helpful_world():
    low, high = np.array([False, True]), np.array([True, False])
    region = whole(MISLEADING).without_premise(low, 0)
    assert not possible_premises(region, low)[0] and possible_premises(region, high)[0]
    assert not possible_premises(region.with_state(0, AMBIGUOUS_ROW, False), high)[0]


def test_verdicts_by_both_rules_agree_with_every_world(monkeypatch):
    """The search seldom needs the rule of the vertex, so here it starts with it."""

    def eager(region, candidate, narrowed):
        return prune(region, candidate, narrowed=narrowed) if len(region.demands.offsets) else Vertex()

    monkeypatch.setattr(branch_and_bound, "prune", eager)
    monkeypatch.setattr(differential, "contested_network", partial(contested_network, shapes=[(3, 2, 1)]))
    verdicts = [differential.soundness(seed) for seed in range(40) if seed % 3]
    proofs = [proof for verdict in verdicts if verdict for proof in verdict.evidence().proofs]
    assert {type(step) for proof in proofs for step in proof.steps} >= {Monotone, Vertex}
    assert not all(verdicts)


@pytest.mark.parametrize(
    ("name", "status"),
    [("iris_sklearn_logistic_softmax_4-6-3", "proved"), ("iris_torch_sigmoid_4-4-3_dynamo", "refuted")],
)
def test_worker_processes_reach_the_same_verdict(monkeypatch, name, status):
    monkeypatch.setenv("NESY_VERIFY_CORES", "2")
    monkeypatch.setattr(everywhere, "ALONE", 0)
    verdict = verify.soundness(EXPORTS / f"{name}.onnx", tau=0.2)
    assert verdict.status == status and verify.replay(verdict)


def test_the_time_limit_ends_the_workers_search(monkeypatch):
    monkeypatch.setenv("NESY_VERIFY_CORES", "2")
    monkeypatch.setattr(everywhere, "ALONE", 0)
    verdict = verify.soundness(EXPORTS / "cancer_sklearn_logistic_binary_30-8-1.onnx", tau=0.1, timeout=1)
    assert verdict.unknown and "time limit" in verdict.reason
