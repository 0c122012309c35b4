"""Simulated annealing over inputs with one ambiguous value, for violations that a tree would meet late."""

import numpy as np

from verify.checks.soundness.problem.premises import literals_of
from verify.checks.soundness.proof.region import AMBIGUOUS_ROW, Occurrence
from verify.checks.soundness.proof.witness import SoundnessWitness
from verify.checks.soundness.search.cases import Met, decide
from verify.checks.soundness.search.counterexample import witness_near
from verify.checks.soundness.search.splits import state_stakes
from verify.core import deadline
from verify.exact.arrays import Flags, Floats, Indices
from verify.extraction.margins import ACTIVE, INACTIVE, UNDECIDED

CHAINS, MOVES_PER_INPUT = 96, 50
HOT, COLD = 0.04, 0.002
"""The temperatures, as shares of a large weight of the first layer."""
SPARE = 0.48
"""What a surplus in one margin is worth against a lack in the other. Near ½, a chain trades them freely."""
CULL_EVERY = 100
_SHIFTS = np.array([-1, -0.3, 0, 0.2, 0.5, 1, 4])
_CHAIN = np.arange(CHAINS)
_OTHER_END, _OTHER_STATE = 1, 2


class Annealing:
    """A chain has each input at an end of its active or inactive range, but for one that is ambiguous.

    It has two margins: by how much the rules decide both cases of that input, and by how much the network
    fails. Both are in the units of the first layer's sums, where nothing saturates.
    """

    def __init__(self, question: Occurrence) -> None:
        self._goal, self._failure, tau = question.goal, question.failure, float(question.goal.claim.tau)
        self._ends, self._middle = np.array([0, tau, 1 - tau, 1]), ((0.5 + tau) / 2, (1.5 - tau) / 2)
        self._scale = np.sqrt((self._goal.layers[0].by_literal ** 2).max(axis=1).mean())
        pulls = self._failure.margin.copy()
        for stage in reversed(self._failure.stages[1:]):
            pulls[stage.parents] = pulls[stage.units] @ stage.weights
        self._shifts = self._scale * _SHIFTS[:, None, None] * np.sign(pulls[self._failure.stages[0].units])

    @staticmethod
    def suits(question: Occurrence) -> bool:
        claim = question.goal.claim
        return claim.splits_cases and len(claim.premises) > 1 and bool(claim.reading.inputs.allowed.all())

    def run(self, seed: int) -> SoundnessWitness | None:
        rng, inputs = np.random.default_rng(seed), self._failure.inputs
        stakes = state_stakes(self._goal)[AMBIGUOUS_ROW] ** 2 + 1e-100
        loose, level = rng.choice(inputs, CHAINS, p=stakes / stakes.sum()), np.full(CHAINS, 0.5)
        ends, scores = rng.integers(4, size=(CHAINS, inputs)), np.full(CHAINS, -np.inf)
        for done, heat in enumerate(
            self._scale * np.geomspace(HOT, COLD, MOVES_PER_INPUT * min(inputs, 40)), start=1
        ):
            deadline.check()
            moved, move = ends.copy(), rng.random(CHAINS)
            first = np.where(move < 0.7, _OTHER_STATE, _OTHER_END * (move < 0.88))
            for flip in (first, _OTHER_STATE * (move < 0.55), _OTHER_STATE * (move < 0.2)):
                moved[_CHAIN, rng.integers(inputs, size=CHAINS)] ^= flip
            shifted = (level + ((move > 0.88) | (move < 0.1)) * rng.normal(0, 0.1, CHAINS)).clip(
                *self._middle
            )
            point = self._ends[moved]
            point[_CHAIN, loose] = shifted
            least, most = np.sort([self._rules_margin(moved > 1, loose), self._failure_margin(point)], axis=0)
            if least[best := least.argmax()] > 0:
                return self._confirmed(point[best], loose[best])
            tried = least + SPARE * np.minimum(most - least, self._scale)
            kept = tried - scores > heat * np.log(rng.random(CHAINS))
            for own, new in ((ends, moved), (level, shifted), (scores, tried)):
                own[kept] = new[kept]
            if done % CULL_EVERY == 0:
                order = np.argsort(scores)
                for own in (ends, loose, level, scores):
                    own[order[: CHAINS // 8]] = own[order[-CHAINS // 8 :]]
        return None

    def _rules_margin(self, actives: Flags, loose: Indices) -> Floats:
        """The greatest surplus such that, in both cases, the premises with as much lead to the goal."""
        cases, (first, *later) = np.stack([actives, actives]), self._goal.layers
        cases[:, _CHAIN, loose] = [[False], [True]]
        surplus = (
            np.concatenate([cases, ~cases], axis=2).reshape(2 * CHAINS, -1) @ first.by_literal - first.needed
        )
        ranked, rows = np.sort(surplus, axis=1), np.arange(len(surplus))
        enough = np.zeros(len(surplus), dtype=np.intp)
        for bit in reversed(range(len(first).bit_length())):
            tried = np.minimum(enough + 2**bit, len(first) - 1)
            held = surplus >= ranked[rows, tried, None]
            for layer in later:
                held = held @ layer.by_literal >= layer.needed
            enough = np.where(self._goal.met_by(held), tried, enough)
        return ranked[rows, enough].reshape(2, CHAINS).min(axis=0)

    def _failure_margin(self, points: Floats) -> Floats:
        """How far all the first layer's sums could move the goal's way with the network still failing."""
        moved = self._failure.values(np.broadcast_to(points, (len(_SHIFTS), *points.shape)), self._shifts)
        lack = np.minimum.accumulate(-self._failure.shortfall(moved))
        shares = lack[:-1] / (lack[:-1] - lack[1:] + 1e-100)
        return -self._scale * (_SHIFTS[0] + np.diff(_SHIFTS) @ shares.clip(0, 1))

    def _confirmed(self, point: Floats, loose: int) -> SoundnessWitness | None:
        states = np.where(point > 0.5, ACTIVE, INACTIVE).astype(np.int8)
        states[loose] = UNDECIDED
        is_met = isinstance(decide(self._goal, pattern := literals_of(states)), Met)
        return witness_near(self._goal, pattern, point) if is_met else None
