"""Find a scorecard, with a few conditions beside it, that is proved to have one class.

On a box, CROWN bounds the margin by a linear function, which is a scorecard that needs no splitting. Hill
climbing picks the box and the features to keep, and the prover then lowers the threshold as far as it can.
"""

import math
import time
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from verify.checks.properties.proof.kinds import Kinds
from verify.checks.properties.proof.witness import QuestionWitness
from verify.checks.properties.search.ascent import Choice
from verify.checks.properties.search.dual import evaluate
from verify.checks.properties.search.propagation import propagate, unbounded
from verify.core import deadline
from verify.errors import Undecided
from verify.exact.arrays import Flags, Floats, Indices
from verify.explanations.carving import WEIGHT_COST, reading_cost
from verify.explanations.conditions import Points, RuleCondition, Scorecard
from verify.explanations.levels import roundest_up_to
from verify.explanations.margins import ClassMargins
from verify.explanations.proving import RuleProver, Theorem
from verify.explanations.weights import at_least, whole_points

_SAMPLE, _MOVES, _PATIENCE = 600, 96, 4
_MOST_WEIGHTS = 32


class _Layouts(NamedTuple):
    """A batch of boxes, each with the features of its scorecard."""

    selections: Flags
    scored: Flags


class ScorecardFinder:
    def __init__(self, prover: RuleProver, margins: ClassMargins, random: np.random.Generator) -> None:
        self.prover, self.margins, self.levels, self._random = prover, margins, margins.levels, random
        self._network, self._hope = margins.network, 0.5
        """The share of the bound's slack that splitting is expected to win back."""

    def find(self, targets: Floats, seconds: float, bar: float) -> Theorem | None:
        """A rule that is worth more than `bar` for these rows, in about that time."""
        self._rows = targets[self._random.permutation(len(targets))[:_SAMPLE]]
        self._located, self._centre = self.levels.locate(self._rows), self._rows.mean(axis=0)
        self._true = self.margins.of_rows(self._rows)
        self._blur = 0.2 * (self._true.std() + 0.2 * abs(self._true.mean())) + 1e-12
        with suppress(Undecided), deadline.limit(2 * seconds):
            layout = self._climb(time.monotonic() + 0.4 * seconds)
            (slopes,), (least,), (slack,) = self._bounds(layout)
            points = whole_points(self.levels, slopes, layout.selections[0], 5 * self._blur)
            if not 1 < len(points) <= _MOST_WEIGHTS:
                return None
            beside = tuple(self.levels.conditions(layout.selections[0]).values())
            inside = targets[self.levels.holding(layout.selections[0], self.levels.locate(targets))]
            bounds = np.sort(inside @ slopes + least)[::-1]
            needed = int(math.exp(bar + reading_cost([Scorecard(points, None, None), *beside])))
            if (hoped := int((bounds + self._hope * slack > 0).sum())) <= needed:
                return None
            found, count = widest(self.prover, points, beside, inside, hoped, needed, seconds)
            realised = -bounds[min(count, len(bounds) - 1)] / (slack + 1e-12)
            self._hope = max(0.0, float(np.clip(realised, self._hope - 0.2, 0.9)))
            return found and self.prover.trimmed(found, seconds / 8, lambda _: False)
        return None

    def _climb(self, end: float) -> _Layouts:
        """Try many moves of one feature each, and then the best of them together."""
        best = _Layouts(self.levels.whole[None], self.levels.can_score[None])
        (worth,), waited = self._worths(best), 0
        while waited < _PATIENCE and time.monotonic() < end:
            deadline.check()
            features, moves = self._moves(best)
            worths = self._worths(moves)
            better = np.argsort(-worths)[: (worths > worth + 1e-4).sum()]
            better = better[np.sort(np.unique(features[better], return_index=True)[1])][:12]
            waited = 0 if len(better) else waited + 1
            if len(better):
                together = _Layouts(*(part.repeat(len(better), axis=0) for part in best))
                for first, move in enumerate(better.tolist()):
                    for part, moved in zip(together, moves):
                        part[first:, features[move]] = moved[move, features[move]]
                worths = self._worths(together)
                best, worth = _Layouts(*(part[[worths.argmax()]] for part in together)), worths.max()
        return best

    def _moves(self, layout: _Layouts) -> tuple[Indices, _Layouts]:
        levels, random = self.levels, self._random
        features = random.integers(len(levels.counts), size=_MOVES)
        moves = _Layouts(*(part.repeat(_MOVES, axis=0) for part in layout))
        for feature, selection, scored in zip(features.tolist(), *moves):
            own, count, kind = selection[feature], levels.counts[feature], random.random()
            if self.levels.can_score[feature] and (kind < 0.1 or random.random() < 0.25):
                scored[feature] ^= True
            if 0.1 <= kind < 0.2:
                own[:count] = True
            elif kind >= 0.2 and levels.is_number[feature]:
                ends, side = np.flatnonzero(own)[[0, -1]], random.integers(2)
                ends[side] += random.choice([-1, 1]) * random.geometric(0.3)
                first, last = np.sort(ends.clip(min(levels.has_missing[feature], count - 1), count - 1))
                own[:], own[first : last + 1] = False, True
            elif kind >= 0.2:
                own[random.integers(count)] ^= True
            own &= levels.whole[feature]
            if not own.any():
                own |= levels.whole[feature]
        return features, moves

    def _worths(self, layouts: _Layouts) -> Floats:
        """The logarithm of a blurred count of the rows, less the cost of reading."""
        slopes, least, slack = self._bounds(layouts)
        excess = (slopes @ self._rows.T + (least + self._hope * slack)[:, None]) / self._blur
        inside = np.ones(excess.shape, bool)
        for feature in np.flatnonzero(self.levels.narrowed(layouts.selections).any(axis=0)).tolist():
            for side in range(2):
                inside &= layouts.selections[:, feature].take(self._located[:, side, feature], axis=1)
        # The tail is heavy, so that a layout which covers nothing yet still shows the way.
        count = (inside * (1 + excess / np.sqrt(1 + excess**2))).sum(axis=1)
        sizes = layouts.selections.sum(axis=2)
        terms = layouts.scored * np.where(self.levels.is_number, 1, sizes - 1)
        costs = WEIGHT_COST * (terms + 1.5 * self.levels.narrowed(layouts.selections))
        return np.log(count + 1e-300) - costs.sum(axis=1)

    def _bounds(self, layouts: _Layouts) -> tuple[Floats, Floats, Floats]:
        """A bound on the margin, as slopes on the scored features and an offset; and its usual slack."""
        network, goal, count = self._network, self.margins.goal, len(layouts.scored)
        low, high = self.levels.boxes(layouts.selections)
        network.kinds.tighten(low, high)
        relaxed = propagate(network, *unbounded(network.variables, low, high), substitute=False)
        alphas, values = np.zeros(relaxed.low.shape, np.float32), self._rows[:100]
        slopes = np.zeros(network.variables)
        for layer in network.layers:
            sums = values @ layer.weights.T + layer.bias
            slopes[layer.columns], values = (
                layer.operator.derivative(sums).mean(axis=0),
                layer.operator.value(sums),
            )
        for stage in relaxed.stages:
            (first, last), _ = stage.slope_ranges
            alphas[:, stage.columns] = ((slopes[stage.columns] - first) / (last - first + 1e-30)).clip(0, 1)
        # Of several rival classes, the nearest one shapes the scorecard.
        mix = np.where(
            np.arange(len(goal.bounds)) == (values @ goal.scores.T).mean(axis=0).argmin(), 0, -np.inf
        )
        dual = evaluate(relaxed, np.arange(count), goal, Choice(alphas, 0 * alphas, np.tile(mix, (count, 1))))
        slack = np.maximum(self._true.mean() - dual.slopes @ self._centre - dual.offsets, 0)
        scored = dual.slopes * layouts.scored[:, self.levels.feature_of]
        return scored, network.kinds.least(dual.slopes - scored, dual.offsets, low, high), slack


def widest(
    prover: RuleProver,
    points: tuple[Points, ...],
    beside: tuple[RuleCondition, ...],
    rows: Floats,
    hoped: int,
    needed: int,
    seconds: float,
) -> tuple[Theorem | None, int]:
    """The lowest threshold that is proved for more rows than `needed`, and its rows. It bisects."""
    totals = np.sort(rows[:, [each.place for each in points]] @ [float(each.weight) for each in points])[::-1]
    best, count, proved, failed, end = None, hoped, needed, len(totals) + 1, time.monotonic() + seconds
    while proved < count < failed and deadline.remaining():
        if best and (failed <= 1.01 * proved + 1 or time.monotonic() > end):
            break
        reached, spare = totals[count - 1], totals[count + (failed - count) // 4 :]
        below = spare[spare < reached].max(initial=totals[-1] - 0.01 * (np.ptp(totals) or abs(reached)))
        threshold = roundest_up_to(reached, below)
        conditions = (at_least(points, threshold, Kinds(prover.domain)), *beside)
        if (verdict := prover.ask(conditions, seconds / 4)).proved:
            best, proved = (
                prover.theorem(conditions, verdict),
                max(count, int((totals >= float(threshold)).sum())),
            )
        elif isinstance(witness := verdict.counterexample, QuestionWitness):
            total = float(sum(each.weight * witness.point[each.place] for each in points))
            failed = min(failed - 1, int((totals > total).sum()) + 1)
        else:
            failed = count
        count = (proved + failed + 1) // 2
    return best, proved
