"""Find a box that is proved to have one class: attack first, and prove last."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from verify.checks.properties.proof.witness import QuestionWitness
from verify.core import deadline
from verify.errors import Undecided
from verify.exact.arrays import Indices
from verify.explanations.carving import Carved, Carver
from verify.explanations.conditions import RuleCondition, Scorecard
from verify.explanations.margins import ClassMargins
from verify.explanations.proving import RuleProver, Theorem
from verify.explanations.weights import rising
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
        self,
        prover: RuleProver,
        margins: ClassMargins,
        usual: float,
        random: np.random.Generator,
        *,
        slants: bool = False,
    ) -> None:
        """`usual` is a margin that the rows to be covered have."""
        self.prover, self.margins, self.levels = prover, margins, margins.levels
        self._usual, self._random, self._floors = usual, random, np.zeros(2)
        self._slants, self._witnesses = slants, np.zeros((0, 2, len(self.levels.counts)), np.intp)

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
        carver = Carver(self.margins, sample, self._random, self._floors.copy(), anchor, self._slants)
        carver.witnesses = self._witnesses
        box = start and self._box_of(start.conditions)
        bar, share, rise = bar + np.log(len(sample) / len(targets)), 1.0, _FIRST_RISE
        patience = min(_PATIENCE, 2 + len(self.levels.counts) ** 2 // 2)
        with suppress(Undecided), deadline.limit(3 * seconds):
            while best := carver.search(box, round(share * patience), 0.6 * share * seconds):
                best, kind = carver.widened(best), int(bool(best.card))
                if best.worth <= bar:
                    break
                conditions = (*filter(None, [best.card]), *self.levels.conditions(best.selection).values())
                if (verdict := self.prover.ask(conditions, 0.5 * seconds)).proved:
                    self._floors[kind] *= 0.7 if verdict.seconds < 0.15 * seconds else 1
                    return self.trimmed(self.prover.theorem(conditions, verdict), seconds / 4)
                deadline.check()
                if isinstance(verdict.counterexample, QuestionWitness):
                    witness = self.levels.locate(np.array([verdict.counterexample.point], dtype=np.float64))
                    self._witnesses = carver.witnesses = np.vstack([self._witnesses, witness])
                    self.margins.remember(witness[0])
                # A scorecard passes between the levels, so its counterexamples call for more room too.
                if best.card or not verdict.refuted:
                    least, scale = carver.thorough(best).margins[0], 1 / 3 if verdict.refuted else 1
                    carver.floors[kind] = least + scale * rise * max(self._usual - least, 0)
                    self._floors[kind] += scale * _FIRST_RISE * max(self._usual - self._floors[kind], 0) / 2
                    rise = min(2 * rise, 0.5)
                for floors in (carver.floors, self._floors):
                    floors[1] = floors.max()
                box, share = best, 0.2
            self._floors *= 0.8
        return None

    def trimmed(self, theorem: Theorem, seconds: float) -> Theorem:
        return self.prover.trimmed(theorem, seconds, self._is_false)

    def _box_of(self, conditions: Sequence[RuleCondition]) -> Carved:
        card = next((each for each in conditions if isinstance(each, Scorecard)), None)
        return Carved(self.levels.selection(conditions), card, self.margins.remembered[:0])

    def _is_false(self, conditions: Sequence[RuleCondition]) -> bool:
        """Whether a counterexample is found at once."""
        selection, card, known, _ = self._box_of(conditions)
        margins, network = self.margins, self.prover.network
        if card:
            margins = margins.excusing(
                *rising(card, len(self.levels.domain)), 3 * margins.slopes(margins.remembered[-24:])
            )
        worst = margins.worst(selection, known, 24, 256, self._random)
        for point in map(self.levels.point, worst.points[worst.margins < 0]):
            if not card or card.allows(point):
                return bool(holds(margins.violation, point, enclose_scores(network, point)))
        return False
