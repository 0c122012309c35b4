"""Find a box that is proved to have one class: attack first, and prove last."""

import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from verify.checks.properties.proof.witness import QuestionWitness
from verify.core import deadline
from verify.errors import Undecided
from verify.exact.arrays import Flags, Floats, Indices
from verify.explanations.carving import Carved, Carver
from verify.explanations.conditions import RuleCondition
from verify.explanations.margins import Margins
from verify.explanations.proving import RuleProver, Theorem
from verify.networks.condition import holds
from verify.networks.evaluate import enclose_scores

_SAMPLE = 3000
_PATIENCE = 80
"""Tries in a row that may gain nothing. Fewer features need fewer."""
_FIRST_RISE = 0.06
"""Of the floor, as a share of the usual margin."""


class BoxFinder:
    """A rule at the very edge of what is true is hard to prove. So boxes keep their margin above a floor,
    which rises when the prover runs out of time, and sinks when it has time to spare.
    """

    def __init__(
        self, prover: RuleProver, margins: Margins, usual: float, random: np.random.Generator
    ) -> None:
        """`usual` is a margin that the rows to be covered have."""
        self.prover, self.margins, self.levels = prover, margins, margins.levels
        self._usual, self._random, self._floor = usual, random, 0.0
        self._witnesses: list[Indices] = []

    def find(
        self,
        targets: Indices,
        seconds: float,
        *,
        start: Theorem | None = None,
        anchor: Indices | None = None,
        bar: float = -np.inf,
    ) -> Theorem | None:
        """A rule that is worth more than `bar` for these located rows, in about that time."""
        sample = targets[self._random.permutation(len(targets))[:_SAMPLE]]
        carver = Carver(self.margins, sample, self._random, self._floor, anchor, self._witnesses)
        selection = start and self.levels.selection(start.conditions)
        bar, share, rise = bar + np.log(len(sample) / len(targets)), 0.4, _FIRST_RISE
        patience = min(_PATIENCE, 2 + len(self.levels.counts) ** 2 // 2)
        with suppress(Undecided), deadline.limit(3 * seconds):
            while best := self._search(carver, selection, share * seconds, round(2.5 * share * patience)):
                if best.worth <= bar:
                    self._floor *= 0.9
                    break
                conditions, begun = tuple(self.levels.conditions(best.selection).values()), time.monotonic()
                verdict = self.prover.ask(conditions, 0.5 * seconds)
                if verdict.proved:
                    self._floor = carver.floor * (0.75 if time.monotonic() - begun < 0.12 * seconds else 1)
                    return self.trimmed(self.prover.theorem(conditions, verdict), seconds / 4)
                deadline.check()
                if isinstance(verdict.counterexample, QuestionWitness):
                    self._learn(np.array([verdict.counterexample.point], dtype=np.float64))
                    carver.floor += 0.005 * self._usual
                else:
                    least = carver.thorough(best.selection, best.worst).margins[0]
                    carver.floor, rise = least + rise * max(self._usual - least, 0), min(2 * rise, 0.5)
                    self._floor = carver.floor
                selection, share = best.selection, 0.08
            else:
                self._floor /= 2
        return None

    def trimmed(self, theorem: Theorem, seconds: float) -> Theorem:
        return self.prover.trimmed(theorem, seconds, self._is_false)

    def _search(self, carver: Carver, start: Flags | None, seconds: float, patience: int) -> Carved | None:
        best = carver.search(start, patience, seconds)
        return best and carver.widened(best)

    def _learn(self, witness: Floats) -> None:
        (located,) = self.levels.locate(witness)
        self._witnesses.append(located)
        self.margins.remember(located)

    def _is_false(self, conditions: Sequence[RuleCondition]) -> bool:
        """Whether a counterexample is found at once."""
        known = self.margins.remembered[:0]
        worst = self.margins.worst(self.levels.selection(conditions), known, 24, 256, self._random)
        if worst.margins[0] >= 0:
            return False
        point = self.levels.point(worst.points[0])
        return bool(holds(self.margins.violation, point, enclose_scores(self.prover.network, point)))
