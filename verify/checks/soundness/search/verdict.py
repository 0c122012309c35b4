"""The verdict on a classifier's soundness."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from verify.checks.soundness.problem.claim import Decision
from verify.core.text import counted
from verify.core.verdict import Json, Verdict
from verify.extraction.kinds import BaseKind

SHOWN_GOALS = 6


class Repair(NamedTuple):
    """The three-valued base, as the way out of a refutation."""

    rows: int = 0
    decided: Mapping[BaseKind, int] | None = None
    """Of the given rows, on how many System Z decides an output from each base."""

    def lines(self) -> list[str]:
        lines = ["the three-valued base is sound on every network: --kind three-valued"]
        if self.decided:
            paper, sound = self.decided.values()
            total = counted(self.rows, "row")
            lines.append(
                f"System Z decides {paper:,} of {total} on the paper's base, and {sound:,} on that one"
            )
        return lines

    def to_json(self) -> Json:
        decided = {"decided_rows": {str(kind): n for kind, n in self.decided.items()}} if self.decided else {}
        return {"sound_kind": str(BaseKind.THREE_VALUED), **decided}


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
    repair: Repair | None = None

    def findings(self) -> list[str]:
        if self.unsettled:
            more = (
                f" and {len(self.unsettled) - SHOWN_GOALS} more" if len(self.unsettled) > SHOWN_GOALS else ""
            )
            return [f"still open: {', '.join(map(str, self.unsettled[:SHOWN_GOALS]))}{more}"]
        if not self.proved:
            return self.repair.lines() if self.repair else []
        if self.vacuous is None:
            return ["perhaps vacuous: the search neither found nor ruled out an input on which it decides"]
        if self.vacuous:
            return ["vacuous: it decides no output on any of these inputs"]
        return [f"not vacuous: on some input it decides that {self.met}"]

    def details(self) -> Json:
        if not self.unsettled:
            return {"vacuous": self.vacuous} | (self.repair.to_json() if self.repair else {})
        return {
            "vacuous": self.vacuous,
            "settled": [goal.to_json() for goal in self.settled],
            "unsettled": [goal.to_json() for goal in self.unsettled],
        }
