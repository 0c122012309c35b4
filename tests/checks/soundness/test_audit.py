"""The paper's propositions on given networks, the faults that they catch, and their evidence."""

import json
from dataclasses import replace

import pytest

import verify
from support import DATA, EXPORTS, ROOT, plain_encoding_of
from support.differential.extraction import CASES
from support.equivalence import cvc5_answer
from support.extraction import small_network
from verify import InputError, Layer, Network
from verify.beliefs.base import Conditional
from verify.beliefs.proposition import BOTTOM, TOP, at_least, atom
from verify.core.evidence import digest
from verify.errors import Rejected
from verify.exact import Interval, Rational, enclose_log

IRIS = EXPORTS / "iris_torch_sigmoid_4-4-3_dynamo.onnx"
NEURON = Network((Layer.of([[6, -5, 4]], [-2], "sigmoid"),))
BASE = verify.extract(NEURON, tau=0.3).base
ACTIVATING, INACTIVATING = BASE.conditionals


def shifted(conditional, by):
    threshold = conditional.premise.payload
    return replace(
        conditional,
        premise=at_least(conditional.premise.args, threshold._replace(bound=threshold.bound + by)),
    )


def flipped(conditional):
    first, *rest = conditional.premise.args
    return replace(conditional, premise=at_least([~first, *rest], conditional.premise.payload))


def edited(verdict, path, edit):
    """Replay the saved evidence after an edit, with the checksum made to fit."""
    verdict.save(path)
    assert verify.replay(path)
    document = json.loads(path.read_text())
    edit(document["content"])
    path.write_text(json.dumps(document | {"sha256": digest(document["content"])}))
    return verify.replay(path)


@pytest.mark.parametrize("seed", range(5))
def test_all_propositions_hold_on_every_kind_of_network(seed):
    verdict = verify.audit(small_network(seed), tau=0.2)
    assert verdict.proved and not verdict.vacuous and len(verdict.held) == 6


@pytest.mark.parametrize("seed", range(0, 25, 4))
def test_the_audit_agrees_with_enumeration(seed):
    CASES["audit"](seed)


@pytest.mark.parametrize(
    ("conditionals", "claim", "fault"),
    [
        ([shifted(ACTIVATING, -3), INACTIVATING], "proposition-2", "insufficient"),
        ([shifted(ACTIVATING, 3), INACTIVATING], "proposition-2", "missing"),
        ([ACTIVATING, shifted(INACTIVATING, -3)], "proposition-3", "insufficient"),
        ([ACTIVATING], "proposition-3", "missing"),
        ([flipped(ACTIVATING), INACTIVATING], "proposition-4", "insufficient"),
        ([replace(ACTIVATING, premise=~INACTIVATING.premise)], "proposition-4", "insufficient"),
        ([ACTIVATING, replace(INACTIVATING, premise=TOP)], "lemma-1", "clash"),
        ([ACTIVATING, replace(INACTIVATING, premise=BOTTOM)], "proposition-5", None),
    ],
)
def test_planted_faults_are_refuted_with_evidence_that_replays(conditionals, claim, fault, tmp_path):
    faulty = replace(BASE, conditionals=tuple(conditionals))
    verdict = verify.audit(NEURON, tau=0.3, claim=claim, beliefs=faulty)
    assert verdict.refuted and verify.audit(NEURON, tau=0.3, beliefs=faulty).refuted
    assert verdict.counterexample.summary().get("fault") == fault
    verdict.save(tmp_path / "fault.json")
    assert verify.replay(tmp_path / "fault.json")


def test_a_counterexample_is_rejected_for_the_correct_base(tmp_path):
    verdict = verify.audit(NEURON, tau=0.3, beliefs=replace(BASE, conditionals=(ACTIVATING,)))
    correct = verify.extract(NEURON, tau=0.3).text()
    assert edited(verdict, tmp_path / "fault.json", lambda content: content.update(base=correct)).refuted


def test_a_fault_narrower_than_the_first_enclosure_is_found():
    odds = Rational(7, 3)
    short, enough = (
        Network((Layer.of([[1]], [end - Rational(7, 10)], "sigmoid"),))
        for end in enclose_log(Interval(odds, odds), 200)
    )
    assert verify.audit(short, tau=0.3) and verify.audit(enough, tau=0.3)
    assert verify.audit(short, tau=0.3, beliefs=verify.extract(enough, tau=0.3).base).refuted
    assert verify.audit(enough, tau=0.3, beliefs=verify.extract(short, tau=0.3).base).refuted


def test_a_written_base_is_audited_from_its_file(cli, tmp_path):
    cli("extract", IRIS, "--tau", "0.3", "-o", tmp_path / "base.cl")
    for tau, status in (("0.3", 0), ("0.1", 1)):
        assert cli("audit", IRIS, "--tau", tau, "--beliefs", tmp_path / "base.cl").status == status


def test_a_proof_about_an_empty_base_says_that_it_is_vacuous():
    verdict = verify.audit(NEURON, tau=0, claim="proposition-2")
    assert verdict.proved and verdict.vacuous and "vacuous" in repr(verdict)


@pytest.mark.parametrize(
    "edit",
    [
        lambda content: content["network"]["layers"][0].update(weights=[[6, -5, 3]]),
        lambda content: content["obligations"].pop(),
        lambda content: content["consistency"].pop(),
        lambda content: content.update(tau="0.2"),
        lambda content: content.update(claims=[], obligations=[], consistency=[]),
    ],
)
def test_an_edited_certificate_is_rejected(edit, tmp_path):
    assert edited(verify.audit(NEURON, tau=0.3), tmp_path / "audit.json", edit).refuted


def test_a_certificate_of_a_false_claim_is_rejected_by_the_solver():
    certificate = verify.audit(NEURON, tau=0.3, claim="proposition-3").certify()
    audited = replace(certificate.audited, base=replace(BASE, conditionals=(ACTIVATING,)))
    with pytest.raises(Rejected, match="does not hold"):
        replace(certificate, audited=audited).check()


def test_cvc5_accepts_the_obligations_and_the_plain_encoding():
    for script in verify.audit(NEURON, tau=0.3).certify().to_json()["obligations"]:
        assert cvc5_answer(script) == "unsat"
    assert cvc5_answer(plain_encoding_of("audit", NEURON, tau=0.3)) == "unsat"
    assert cvc5_answer(plain_encoding_of("audit", NEURON, tau=0.1, beliefs=BASE)) == "sat"


def test_the_instance_in_encodings_is_current():
    network = Network((Layer.of([[4, -3]], [0], "sigmoid"),))
    script = plain_encoding_of("audit", network, tau=0.3, claim="proposition-2")
    assert (ROOT / "encodings" / "premises.smt2").read_text() == script


@pytest.mark.parametrize("claim", ["forward-faithful", "backward-faithful"])
def test_the_synaptic_bases_disagree_with_a_trained_network(claim, tmp_path):
    verdict = verify.audit(IRIS, tau=0.3, claim=claim)
    witness = verdict.to_json()["counterexample"]
    row = verify.classify(IRIS, [witness["input"]], tau=0.3).to_json()["rows"][0]
    assert (
        verdict.refuted
        and row["network"][witness["output"]] == witness["network_state"] != witness["z_state"]
    )
    assert edited(verdict, tmp_path / "input.json", lambda content: content.update(input=["0.5"] * 4)).refuted


def test_the_forward_base_can_say_the_opposite_of_the_network():
    verdict = verify.audit(Network((Layer.of([[1]], [-9], "sigmoid"),)), tau=0.3, claim="forward-faithful")
    assert verdict.counterexample.summary() == {
        "input": ["1"],
        "output": 0,
        "z_state": "active",
        "network_state": "inactive",
    }


def test_finding_no_disagreement_proves_nothing():
    assert verify.audit(
        Network((Layer.of([[0]], [0], "sigmoid"),)), tau=0.3, claim="forward-faithful"
    ).unknown


def test_running_out_of_time_is_unknown():
    assert verify.audit(DATA / "soundness" / "two_case_splits.json", tau=0.3, timeout=1e-9).unknown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"claim": "proposition2"}, "did you mean 'proposition-2'"),
        ({"claim": "proposition-1", "beliefs": BASE}, "synaptic"),
        ({"beliefs": replace(BASE, signature=("y0",))}, "layer by layer"),
        ({"beliefs": replace(BASE, conditionals=(Conditional(atom("x0"), atom("y0")),))}, "layer before"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        verify.audit(NEURON, tau=0.3, **options)
