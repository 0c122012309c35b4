"""The verdict on a classifier's soundness."""

from dataclasses import dataclass

from verify.checks.soundness.problem.claim import Decision
from verify.core.verdict import Json, Verdict

SHOWN_GOALS = 6


@dataclass(frozen=True, repr=False, eq=False)
class Soundness(Verdict):
    """Whether a classifier implies the network."""

    vacuous: bool | None = None
    """Whether the classifier decides no output on any input that is covered. None if that isn't known."""
    met: Decision | None = None
    """Something that it does decide."""
    settled: tuple[Decision, ...] = ()
    unsettled: tuple[Decision, ...] = ()
    """Of an unknown verdict: the output states for which the classifier is proved sound, and the others."""

    def findings(self) -> list[str]:
        if self.unsettled:
            more = (
                f" and {len(self.unsettled) - SHOWN_GOALS} more" if len(self.unsettled) > SHOWN_GOALS else ""
            )
            return [f"still open: {', '.join(map(str, self.unsettled[:SHOWN_GOALS]))}{more}"]
        if not self.proved:
            return []
        if self.vacuous is None:
            return ["perhaps vacuous: the search neither found nor ruled out an input on which it decides"]
        if self.vacuous:
            return ["vacuous: it decides no output on any of these inputs"]
        return [f"not vacuous: on some input it decides that {self.met}"]

    def details(self) -> Json:
        if not self.unsettled:
            return {"vacuous": self.vacuous}
        return {
            "vacuous": self.vacuous,
            "settled": [goal.to_json() for goal in self.settled],
            "unsettled": [goal.to_json() for goal in self.unsettled],
        }
