"""Replay saved evidence, and take a counterexample home as a row or a plot."""

from verify.errors import InputError, Rejected
from verify.evidence.base import Evidence, load_evidence
from verify.formats.files import FileName, protecting_inputs
from verify.verdict import Status, Verdict


@protecting_inputs()
def replay(
    evidence: FileName | Verdict,
    *,
    row: FileName | None = None,
    plot: FileName | None = None,
    timeout: float | None = None,
) -> Verdict:
    """Re-check a saved file's or a verdict's evidence. Proved means that it stands, refuted that it doesn't.

    For a counterexample that is an input, `row` names a CSV file to write it to, and `plot` a picture.
    """

    def recheck() -> Verdict:
        try:
            loaded = _evidence_of(evidence) if isinstance(evidence, Verdict) else load_evidence(evidence)
            shown = loaded.check()
        except Rejected as fault:
            return Verdict(Status.REFUTED, "replay", reason=str(fault))
        except (LookupError, TypeError, AttributeError, ArithmeticError, ValueError) as fault:
            if isinstance(fault, InputError):
                raise
            return Verdict(Status.REFUTED, "replay", reason=f"the evidence is malformed: {fault!r}")
        if row or plot:
            from verify.evidence.takeaways import write_takeaways

            write_takeaways(loaded, row, plot)
        return Verdict(Status.PROVED, f"replay of {loaded.kind}", reason=shown)

    return Verdict.decide(recheck, timeout, claim="the evidence stands")


def _evidence_of(verdict: Verdict) -> Evidence:
    evidence = verdict.evidence()
    assert isinstance(evidence, Evidence)
    return type(evidence).from_json(evidence.to_json())  # as a file would hold it
