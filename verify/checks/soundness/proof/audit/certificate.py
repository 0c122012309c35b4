"""The certificate of an audit."""

from dataclasses import dataclass
from typing import Annotated

from verify.beliefs.base import BeliefBase
from verify.checks.reasoning.proof.consistency import ToleranceWitnesses
from verify.checks.soundness.proof.audit.obligations import STATES_CONCERNED, has_premises, obligations
from verify.checks.soundness.proof.audit.premises import Audited, AuditEvidence
from verify.core.evidence import StoredObligations, require
from verify.core.stored import Key
from verify.extraction.sufficient import Extraction
from verify.extraction.synaptic import DIRECTIONS, synaptic_base
from verify.solvers.discharge import discharge

CONSISTENCY_CLAIMS = ("proposition-1", "proposition-5")
_MOST_BITS = 2**20


def bases_concerned(audited: Audited, claim: str) -> list[BeliefBase]:
    """The bases that a claim says are consistent."""
    if claim == "proposition-1":
        extraction = Extraction.of(audited.network, audited.tau)
        return [synaptic_base(extraction, direction) for direction in DIRECTIONS]
    return [audited.base] if claim == "proposition-5" else []


@dataclass(frozen=True, eq=False, repr=False)
class AuditCertificate(AuditEvidence):
    """Unsatisfiable SMT-LIB for the claims on premises, and witness worlds for those on consistency."""

    kind = "extraction.audit"

    claims: tuple[str, ...]
    bits: int
    """Of the enclosures of the logarithms."""
    witnesses: Annotated[tuple[ToleranceWitnesses, ...], Key("consistency")]
    stored: StoredObligations = None

    def check(self) -> str:
        known = {*STATES_CONCERNED, *CONSISTENCY_CLAIMS}
        require(self.claims and known.issuperset(self.claims), "the claims are not those of an audit")
        require(2 <= self.bits <= _MOST_BITS, "the precision is out of range")
        bases = [base.conditionals for claim in self.claims for base in bases_concerned(self.audited, claim)]
        witnessed = [each.base.conditionals for each in self.witnesses]
        require(witnessed == bases, "the witness worlds are not about the bases of this network")
        for each in self.witnesses:
            each.check()
        scripts = self.obligations()
        require(self.stored in (None, scripts), "the obligations are not those of this network and base")
        discharge(scripts)
        return f"the network and its base satisfy {', '.join(self.claims)}"

    def is_vacuous(self) -> bool:
        neurons = self.audited.neurons.values()
        return not any(each.base.conditionals for each in self.witnesses) and not any(
            has_premises(neuron, claim)
            for claim in self.claims
            if claim in STATES_CONCERNED
            for neuron in neurons
        )

    def obligations(self) -> list[str]:
        on_premises = [claim for claim in self.claims if claim in STATES_CONCERNED]
        return [obligation.script for obligation in obligations(self.audited, on_premises, self.bits)]
