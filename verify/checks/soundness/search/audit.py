"""The belief-base paper's Propositions 1 to 5 and Lemma 1, checked on one network and one base."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from verify.checks.reasoning.search.consistency import check_consistency
from verify.checks.soundness.proof.audit.certificate import AuditCertificate, bases_concerned
from verify.checks.soundness.proof.audit.obligations import FIRST_BITS, STATES_CONCERNED, has_premises
from verify.checks.soundness.proof.audit.premises import Audited
from verify.checks.soundness.search.faithfulness import find_disagreement
from verify.checks.soundness.search.premises import find_fault
from verify.core.verdict import Json, Savable, Status, Verdict
from verify.extraction.sufficient import Extraction
from verify.extraction.synaptic import DIRECTIONS, synaptic_base
from verify.networks.stages import has_softmax

PROPOSITIONS = {
    "proposition-1": "both synaptic bases are consistent",
    "proposition-2": "the activating premises hold of exactly the sufficient activators",
    "proposition-3": "the inactivating premises hold of exactly the sufficient inactivators",
    "proposition-4": "supersets of sufficient (in)activators are sufficient",
    "lemma-1": "no neuron's two premises hold together",
    "proposition-5": "the base of sufficient (in)activators is consistent",
}
FAITHFULNESS = {
    f"{direction}-faithful": f"System Z on the {direction} synaptic base classifies as the network does"
    for direction in DIRECTIONS
}
_SOFTMAX_NOTE = "a softmax class counts as forced by the margins between its score and its rivals'"


@dataclass(frozen=True, repr=False, eq=False)
class Audit(Verdict):
    held: tuple[str, ...] = ()
    """The claims that were proved."""
    empty: tuple[str, ...] = ()
    """Those of them that speak of conditionals which the base doesn't have."""
    failed: str = ""

    def findings(self) -> list[str]:
        if len(self.held) + bool(self.failed) == 1:
            return (
                ["vacuous: the base has none of the conditionals that this is about"] if self.vacuous else []
            )
        outcomes = {claim: "holds vacuously" if claim in self.empty else "holds" for claim in self.held}
        outcomes |= {self.failed: "FAILS"} if self.failed else {}
        return [f"{claim} {outcome}: {PROPOSITIONS[claim]}" for claim, outcome in outcomes.items()]

    def details(self) -> Json:
        claims = dict.fromkeys(self.held, "proved") | ({self.failed: "refuted"} if self.failed else {})
        return {"claims": claims, "vacuous": self.vacuous} if claims else {}


class _Outcome(NamedTuple):
    """Of one claim: a counterexample, or else what a certificate needs."""

    counterexample: Savable | None
    vacuous: bool
    bits: int = FIRST_BITS
    certifiers: Sequence[Callable[[], Any]] = ()


def check_propositions(audited: Audited, claims: Sequence[str]) -> Audit:
    """Stops at the first claim that fails."""
    solvers = dict.fromkeys(
        "Z3 real arithmetic" if claim in STATES_CONCERNED else "SAT solver" for claim in claims
    )
    on_softmax = has_softmax(audited.network) and not STATES_CONCERNED.keys().isdisjoint(claims)
    verdict = partial(Audit, method=" and ".join(solvers), notes=(_SOFTMAX_NOTE,) if on_softmax else ())
    proofs: dict[str, _Outcome] = {}
    for claim in claims:
        outcome = (_check_premises if claim in STATES_CONCERNED else _check_consistency)(audited, claim)
        if outcome.counterexample:
            return verdict(
                Status.REFUTED, held=tuple(proofs), failed=claim, counterexample=outcome.counterexample
            )
        proofs[claim] = outcome

    def certify() -> AuditCertificate:
        witnesses = tuple(certifier() for proof in proofs.values() for certifier in proof.certifiers)
        return AuditCertificate(
            audited, tuple(claims), max(proof.bits for proof in proofs.values()), witnesses
        )

    empty = tuple(claim for claim, proof in proofs.items() if proof.vacuous)
    vacuous = len(empty) == len(proofs)
    return verdict(Status.PROVED, held=tuple(proofs), empty=empty, vacuous=vacuous, certify=certify)


def check_faithfulness(extraction: Extraction, claim: str) -> Audit:
    witness = find_disagreement(extraction, synaptic_base(extraction, claim.removesuffix("-faithful")))
    return Audit(Status.REFUTED, "sampling and a SAT solver", failed=claim, counterexample=witness)


def _check_premises(audited: Audited, claim: str) -> _Outcome:
    fault, bits = find_fault(audited, claim)
    return _Outcome(fault, not any(has_premises(neuron, claim) for neuron in audited.neurons.values()), bits)


def _check_consistency(audited: Audited, claim: str) -> _Outcome:
    bases = bases_concerned(audited, claim)
    verdicts = [check_consistency(base) for base in bases]
    core = next((each.counterexample for each in verdicts if each.refuted), None)
    certifiers = [each.certify for each in verdicts if each.certify]
    return _Outcome(core, not any(base.conditionals for base in bases), certifiers=certifiers)
