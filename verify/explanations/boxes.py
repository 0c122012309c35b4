"""Find a box that is proved to have one class: attack first, and prove last."""

import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from verify.checks.properties.proof.witness import QuestionWitness
from verify.core import deadline
from verify.errors import Undecided
from verify.exact.arrays import Indices
from verify.explanations.carving import Carved, Carver
from verify.explanations.conditions import RuleCondition, Scorecard
from verify.explanations.margins import Margins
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
        margins: Margins,
        usual: float,
        random: np.random.Generator,
        *,
        slants: bool = False,
    ) -> None:
        """`usual` is a margin that the rows to be covered have."""
        self.prover, self.margins, self.levels = prover, margins, margins.levels
        self._usual, self._random, self._floor = usual, random, 0.0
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
        carver = Carver(self.margins, sample, self._random, self._floor, anchor, self._slants)
        carver.witnesses = self._witnesses
        box = start and self._box_of(start.conditions)
        bar, share, rise = bar + np.log(len(sample) / len(targets)), 0.6, _FIRST_RISE
        patience = min(_PATIENCE, 2 + len(self.levels.counts) ** 2 // 2)
        with suppress(Undecided), deadline.limit(3 * seconds):
            while best := carver.search(box, round(share / 0.6 * patience), share * seconds):
                best = carver.widened(best)
                if best.worth <= bar:
                    self._floor *= 0.9
                    break
                conditions, begun = (
                    (*filter(None, [best.card]), *self.levels.conditions(best.selection).values()),
                    time.monotonic(),
                )
                verdict = self.prover.ask(conditions, 0.5 * seconds)
                if verdict.proved:
                    self._floor = carver.floor * (0.75 if time.monotonic() - begun < 0.12 * seconds else 1)
                    return self.trimmed(self.prover.theorem(conditions, verdict), seconds / 4)
                deadline.check()
                if isinstance(verdict.counterexample, QuestionWitness):
                    witness = self.levels.locate(np.array([verdict.counterexample.point], dtype=np.float64))
                    self._witnesses = carver.witnesses = np.vstack([self._witnesses, witness])
                    self.margins.remember(witness[0])
                # A scorecard passes between the levels, so its counterexamples call for more room too.
                if best.card or not verdict.refuted:
                    least = carver.thorough(best).margins[0]
                    step = rise * max(self._usual - least, 0) / (3 if verdict.refuted else 1)
                    self._floor = carver.floor = min(least, max(carver.floor, 0.9 * self._usual)) + step
                    rise = min(2 * rise, 0.5)
                box, share = best, 0.08
            else:
                self._floor /= 2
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
