"""The System Z ranks of formulas and worlds."""

import math
from dataclasses import dataclass

from verify.beliefs.base import BeliefBase
from verify.beliefs.proposition import Proposition
from verify.checks.reasoning.search.ranking import Ranking, Witness
from verify.checks.reasoning.search.wording import shortened, weakness_notes, witness_json, witness_line
from verify.core.verdict import Json, Result


@dataclass(frozen=True, repr=False, eq=False)
class Ranks(Result):
    base: BeliefBase
    witnesses: list[tuple[str, Witness | None]]
    """Each formula or world as text, with a world of it that has its rank."""
    notes: tuple[str, ...]

    @property
    def ranks(self) -> list[float]:
        """Whole numbers, or `math.inf` for what is impossible."""
        return [witness.rank if witness else math.inf for _, witness in self.witnesses]

    def lines(self) -> list[str]:
        lines = [f"{shortened(text)}: {witness_line(self.base, witness)}" for text, witness in self.witnesses]
        return lines + [f"note: {note}" for note in self.notes]

    def to_json(self) -> Json:
        ranks = [{"of": text} | witness_json(self.base, witness) for text, witness in self.witnesses]
        return {"ranks": ranks, "notes": list(self.notes)}


def rank_all(base: BeliefBase, subjects: list[tuple[str, Proposition]]) -> Ranks:
    ranking = Ranking(base)
    witnesses = [(text, ranking.lowest(ranking.clauses.literal(subject))) for text, subject in subjects]
    return Ranks(base, witnesses, weakness_notes(ranking))
