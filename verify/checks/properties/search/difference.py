"""A question as a subject of the search: networks bounded against each other, with their heads."""

from collections.abc import Sequence

import numpy as np

from verify.checks.properties.problem.question import Question
from verify.checks.properties.proof.affine.enclosure import Enclosure
from verify.checks.properties.search.subject import FloatNetwork
from verify.exact import Interval, Rational
from verify.exact.arrays import Floats
from verify.networks.condition import Condition

_WORTHWHILE_GAIN = 4


class QuestionSubject:
    def __init__(self, question: Question, condition: Condition) -> None:
        self._question, self._enclosure = question, Enclosure(question, condition)
        self._sources = {key: FloatNetwork(source) for key, source in question.sources.items()}

    def scores(self, rows: Floats) -> Floats:
        return self._question.estimate(rows)

    def enclose(self, point: Sequence[Rational], bits: int) -> list[Interval]:
        return self._question.enclose(point, bits)

    def gradient(self, rows: Floats, weights: Floats) -> Floats:
        total = np.zeros_like(rows)
        for key, source in self._sources.items():
            wiring = list(self._question.wiring[key[0]])
            own = np.zeros((len(rows), source.exact.shape[-1]))
            for signal, column in zip(self._question.signals, weights.T):
                if signal[:2] == key:
                    own[:, signal.position] += column
            if head := source.exact.head:
                own = head.gradient(source.scores(rows[:, wiring]), own)
            np.add.at(total.T, wiring, source.gradient(rows[:, wiring], own).T)
        return total

    def bound(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        least, slopes, influence = self._enclosure.bound(low, high)
        # The slopes alone decide where to split once nothing is loose any more.
        merits = np.nan_to_num(influence[:, None] + abs(slopes))
        hints = np.copysign(merits, slopes) / np.where(high > low, high - low, np.inf)[:, None]
        return least, hints


def pairing_pays(question: Question) -> bool:
    """Whether the networks are so alike that bounding their difference beats the tighter bounds on each."""
    if len(question.networks) == 1 or not question.cases:
        return False
    box, condition = question.cases[0]
    low, high = np.array(box, dtype=np.float64).T[:, None]
    enclosures = [Enclosure(question, condition, paired=each) for each in (True, False)]
    paired, apart = (-each.bound(low, high).least.min(initial=0) for each in enclosures)
    return bool(_WORTHWHILE_GAIN * paired < apart)
