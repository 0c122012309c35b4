"""Evidence is changed in memory, past the checksum, so that only the check itself can reject it."""

from dataclasses import replace

import numpy as np
import pytest

from support.bounds import KINKED, SMOOTH, at_most, hard_case
from verify.checks.properties.proof.tree import EXACT, LEAF, SparseMatrix
from verify.checks.properties.search import branch_and_bound as search
from verify.checks.properties.search.reachability import check_unreachable
from verify.core.evidence import load_evidence
from verify.errors import Rejected
from verify.exact import Box, Rational
from verify.networks.condition import Case

HARD = {
    "inputs": (10, 3, KINKED),
    "neurons": (9, 12, KINKED[:1]),
    "smooth inputs": (6, 2, SMOOTH),
    "smooth neurons": (4, 10, SMOOTH),
}


@pytest.fixture(scope="module", params=HARD)
def certificate(request):
    certificate = check_unreachable(*hard_case(*HARD[request.param])).certify()
    assert len(certificate.trees[0].steps) > 1
    return certificate


def with_steps(certificate, steps):
    return replace(certificate, trees=[certificate.trees[0]._replace(steps=steps)])


def with_bias_lowered(evidence, amount):
    *front, last = evidence.network.layers
    return replace(
        evidence, network=replace(evidence.network, layers=(*front, last.but(bias=last.bias - amount)))
    )


def test_replays_from_its_file(certificate, tmp_path):
    certificate.save(tmp_path / "proof.json")
    assert "holds" in load_evidence(tmp_path / "proof.json").check()


def test_rejects_a_changed_network_or_property(certificate):
    first, *rest = certificate.network.layers
    heavier = replace(certificate.network, layers=(first.but(weights=first.weights * 30), *rest))
    box, violation = certificate.cases[0]
    for changed in (
        with_bias_lowered(certificate, 1000),
        replace(certificate, network=heavier),
        replace(certificate, cases=[Case(box, replace(violation, bound=Rational(1000)))]),
        replace(certificate, cases=[Case(Box(box[1:]), violation)]),
        replace(certificate, trees=[]),
    ):
        with pytest.raises(Rejected):
            changed.check()


def test_rejects_a_changed_tree(certificate):
    root, *middle, last = certificate.trees[0].steps
    rows = last.owners < len(last.nodes) - 1
    widths = {"weights": 1, "multipliers": sum(certificate.network.shape)}
    one_leaf_fewer = last._replace(
        **{name: getattr(last, name)[:-1] for name in ("nodes", "variables", "cuts")},
        **{name: getattr(last, name)[rows] for name in ("owners", "conjunctions")},
        **{
            name: SparseMatrix.of(getattr(last, name).matrix(len(rows), width)[rows])
            for name, width in widths.items()
        },
    )
    negative = last._replace(weights=last.weights._replace(values=-last.weights.values))
    for steps in (
        [],
        [root, *middle],
        [root, *middle, one_leaf_fewer],
        [root, *middle, negative],
        [root._replace(variables=np.array([LEAF]))],
        [root._replace(variables=np.array([10**6])), *middle, last],
        [root._replace(cuts=np.array([np.nan])), *middle, last._replace(owners=last.owners + 99)],
    ):
        with pytest.raises(Rejected):
            with_steps(certificate, steps).check()


@pytest.mark.parametrize("value", [np.inf, -np.inf, 1e308, 0.0])
def test_no_multipliers_prove_a_false_property(value):
    network, box, _ = hard_case(3, 2)
    certificate = check_unreachable(network, box, at_most(-100)).certify()
    root = certificate.trees[0].steps[0]
    wild = SparseMatrix.of(np.full(sum(certificate.network.shape), value))
    for variable in (LEAF, EXACT):
        forged = with_steps(certificate, [root._replace(variables=np.array([variable]), multipliers=wild)])
        with pytest.raises(Rejected):
            with_bias_lowered(forged, 1000).check()


def test_a_search_on_two_cores_replays(monkeypatch):
    monkeypatch.setenv("NESY_VERIFY_CORES", "2")
    monkeypatch.setattr(search, "_SHORT_SEARCH", 0)
    monkeypatch.setattr(search, "_BATCH_ROWS", (1, 1))
    certificate = check_unreachable(*hard_case(12)).certify()
    assert max(len(step.nodes) for step in certificate.trees[0].steps) == 1
    certificate.check()


def test_brackets_replay_and_need_their_own_proofs(monkeypatch, tmp_path):
    monkeypatch.setattr(search, "_SHORT_SEARCH", 0)
    monkeypatch.setattr(search, "_PAUSES", [0])
    check_unreachable(*hard_case(9)).save(tmp_path / "proof.json")
    certificate = load_evidence(tmp_path / "proof.json")
    certificate.check()
    (tree,) = certificate.trees
    (bracket,) = tree.brackets
    for forged in (
        bracket._replace(low=bracket.high),
        bracket._replace(tree=bracket.tree._replace(steps=[])),
    ):
        with pytest.raises(Rejected):
            replace(certificate, trees=[tree._replace(brackets=[forged])]).check()


def test_a_witness_replays_only_as_it_is(tmp_path):
    network, box, _ = hard_case(3, 2)
    check_unreachable(network, box, at_most(1000)).save(tmp_path / "witness.json")
    witness = load_evidence(tmp_path / "witness.json")
    witness.check()
    for changed in (replace(witness, point=(Rational(2), Rational(0))), with_bias_lowered(witness, -5000)):
        with pytest.raises(Rejected):
            changed.check()


def test_an_acas_xu_proof_replays(cli, corpus, tmp_path):
    folder, proof = corpus / "networks" / "acasxu", tmp_path / "proof.json"
    files = folder / "onnx" / "ACASXU_run2a_1_1_batch_2000.onnx", folder / "vnnlib" / "prop_4.vnnlib"
    assert cli("check", *files, "--save", proof).status == 0
    assert cli("replay", proof).status == 0
