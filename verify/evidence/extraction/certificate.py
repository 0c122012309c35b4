"""The certificate of an audit."""

from dataclasses import dataclass
from typing import Self

from verify.beliefs.base import BeliefBase
from verify.evidence.base import Evidence
from verify.evidence.beliefs import ToleranceWitnesses
from verify.evidence.beliefs.worlds import require
from verify.evidence.discharge import discharge
from verify.evidence.extraction.obligations import STATES_CONCERNED, obligations
from verify.evidence.extraction.premises import Audited
from verify.extraction.sufficient import Extraction
from verify.extraction.synaptic import DIRECTIONS, synaptic_base
from verify.verdict import Json

CONSISTENCY_CLAIMS = ("proposition-1", "proposition-5")
_MOST_BITS = 2**20


def bases_concerned(audited: Audited, claim: str) -> list[BeliefBase]:
    """The bases that a claim says are consistent."""
    if claim == "proposition-1":
        extraction = Extraction.of(audited.network, audited.tau)
        return [synaptic_base(extraction, direction) for direction in DIRECTIONS]
    return [audited.base] if claim == "proposition-5" else []


@dataclass(frozen=True, eq=False, repr=False)
class AuditCertificate(Evidence):
    """Unsatisfiable SMT-LIB for the claims on premises, and witness worlds for those on consistency."""

    kind = "extraction.audit"

    audited: Audited
    claims: tuple[str, ...]
    bits: int
    """Of the enclosures of the logarithms."""
    witnesses: tuple[ToleranceWitnesses, ...]
    stored: list[str] | None = None

    def check(self) -> str:
        known = {*STATES_CONCERNED, *CONSISTENCY_CLAIMS}
        require(self.claims and known.issuperset(self.claims), "the claims are not those of an audit")
        require(type(self.bits) is int and 2 <= self.bits <= _MOST_BITS, "the precision is out of range")
        bases = [base.conditionals for claim in self.claims for base in bases_concerned(self.audited, claim)]
        witnessed = [each.base.conditionals for each in self.witnesses]
        require(witnessed == bases, "the witness worlds are not about the bases of this network")
        for each in self.witnesses:
            each.check()
        scripts = self._scripts()
        require(self.stored in (None, scripts), "the obligations are not those of this network and base")
        discharge(scripts)
        return f"the network and its base satisfy {', '.join(self.claims)}"

    def to_json(self) -> Json:
        return self.audited.to_json() | {
            "claims": self.claims,
            "bits": self.bits,
            "obligations": self._scripts(),
            "consistency": [each.to_json() for each in self.witnesses],
        }

    @classmethod
    def from_json(cls, content: Json) -> Self:
        audited, claims = Audited.from_json(content), tuple(content["claims"])
        witnesses = tuple(map(ToleranceWitnesses.from_json, content["consistency"]))
        return cls(audited, claims, content["bits"], witnesses, list(content["obligations"]))

    def _scripts(self) -> list[str]:
        on_premises = [claim for claim in self.claims if claim in STATES_CONCERNED]
        return [obligation.script for obligation in obligations(self.audited, on_premises, self.bits)]
