"""Replay saved evidence."""

from verify.errors import Rejected
from verify.evidence.base import Evidence, load_evidence
from verify.formats.files import FileName
from verify.verdict import Status, Verdict


def replay(evidence: FileName | Evidence, *, timeout: float | None = None) -> Verdict:
    """Re-check a counterexample or certificate. Proved means that it stands, refuted that it doesn't."""

    def recheck() -> Verdict:
        try:
            loaded = evidence if isinstance(evidence, Evidence) else load_evidence(evidence)
            return Verdict(Status.PROVED, f"replay of {loaded.kind}", reason=loaded.check())
        except Rejected as fault:
            return Verdict(Status.REFUTED, "replay", reason=str(fault))
        except (KeyError, IndexError, TypeError, AttributeError) as fault:
            return Verdict(Status.REFUTED, "replay", reason=f"the evidence is malformed: {fault!r}")

    return Verdict.decide(recheck, timeout, claim="the evidence stands")
