"""Search for a box that holds many target rows, and in which no attack finds a margin below a floor.

Cuts are greedy, as in PRIM (Friedman and Fisher, 1999). A large neighbourhood search then undoes a few and
cuts again.
"""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from verify.exact import ZERO
from verify.exact.arrays import Flags, Floats, Indices
from verify.exact.floats import TINY
from verify.explanations.conditions import CategorySet, RuleCondition, Scorecard
from verify.explanations.levels import roundest_up_to
from verify.explanations.margins import ClassMargins, Worst
from verify.explanations.weights import at_least, rising, whole_points

CONDITION_COST = 0.07
"""The share of its rows that a rule should give up to save one condition."""
_NAME_COST = 0.005
"""The same for one name in a set of categories."""
WEIGHT_COST = 0.02
"""The same for one weight of a scorecard."""
_SLACK = 0.03
"""What further cuts may save in reading."""
MOST_WEIGHTS, _COARSENESS, _COMMON = 12, 10, 0.03
_POINTS, _FRESH = 12, 24
_THOROUGH_POINTS, _THOROUGH_FRESH = 48, 768


def reading_cost(conditions: Iterable[RuleCondition]) -> float:
    cost = 0.0
    for each in conditions:
        cost += CONDITION_COST
        if isinstance(each, CategorySet):
            cost += _NAME_COST * min(len(each.values), len(each.others))
        elif isinstance(each, Scorecard):
            cost += WEIGHT_COST * len(each.points)
    return cost


class Carved(NamedTuple):
    selection: Flags
    card: Scorecard | None
    """A slanted cut, beside those of the selection."""
    worst: Indices
    worth: float = -np.inf
    """The logarithm of the targets that it holds, less the cost of its conditions."""


@dataclass
class Carver:
    margins: ClassMargins
    targets: Indices
    """Located rows."""
    random: np.random.Generator
    floors: Floats = field(default_factory=lambda: np.zeros(2))
    """The least margin of a plain box, and of one with a scorecard, which is harder to prove."""
    anchor: Indices | None = None
    """A located row that every box must hold."""
    slants: bool = False
    """Whether a box may have a scorecard."""

    def __post_init__(self) -> None:
        self.levels = levels = self.margins.levels
        self._features, self._width = np.arange(len(levels.counts)), levels.whole.shape[1]
        self.nothing, self.witnesses = self.targets[:0, 0], self.targets[:0]
        """The latter are located inputs of another class, which may lie between the levels."""

    def search(self, start: Carved | None, patience: int, seconds: float) -> Carved | None:
        """The best box by the time that so many tries in a row gain nothing, or that the time is spent."""
        begun, waited, everything = time.monotonic(), 0, Carved(self.levels.whole, None, self.nothing)
        best, restarts = self.carve(start or everything, self.anchor, None), 0 if start else patience // 3
        while waited < patience and (spent := (time.monotonic() - begun) / seconds) < 1:
            if best is None or (restarts > 0 and spent < 0.2):
                keep = self._some_target(self.targets) if self.anchor is None else self.anchor
                found, restarts = self.carve(everything, keep, best), restarts - 1
            elif not (best.card or self.levels.narrowed(best.selection).any()):
                break
            elif self.slants and self.random.random() < 0.4:
                found = self._slant(best)
            else:
                found = self._vary(best)
            best, waited = found or best, 0 if found else waited + 1
        return best

    def widened(self, best: Carved) -> Carved:
        """Give back, feature by feature, the levels that the floor doesn't need."""
        for feature in np.flatnonzero(self.levels.narrowed(best.selection)).tolist():
            freed = best._replace(selection=self.levels.freed(best.selection, [feature]))
            best = (
                self.carve(freed, self.anchor, best._replace(worth=best.worth - 1e-9), only=feature) or best
            )
        return best

    def carve(
        self, start: Carved, keep: Indices | None, rival: Carved | None, only: int = -1
    ) -> Carved | None:
        """Cut until the floor holds. None if that can't be done, or not so as to beat the rival."""
        (selection, card, known, _), margins = start, self._margins(start)
        held, witnesses = self._inside(start, self.targets), self._inside(start, self.witnesses)
        overhead, floor = reading_cost([card] if card else []), self.floors[int(bool(card))]
        bar = rival.worth + overhead if rival else -np.inf
        tastes = self.random.lognormal(0, 0.3 * (rival is not None), len(selection))
        tastes *= (self._features == only) | (only < 0)
        while len(held) and self._worth(selection, len(held)) + _SLACK > bar:
            worst = margins.worst(selection, known, _POINTS, _FRESH, self.random)
            witnesses = witnesses[self.levels.holding(selection, witnesses)]
            if worst.margins[0] >= floor and not len(witnesses):
                if (worth := self._worth(selection, len(held))) <= bar:
                    break
                worst = self.thorough(Carved(selection, card, worst.points))
                if worst.margins[0] >= floor:
                    return Carved(selection, card, worst.points, worth - overhead)
            if (cut := self._cut(selection, floor, worst, witnesses, held, keep, tastes)) is None:
                break
            feature, allowed = cut
            selection, known = selection.copy(), worst.points
            selection[feature] = allowed
            held = held[allowed[held[:, :, feature]].all(axis=1)]
        return None

    def thorough(self, box: Carved) -> Worst:
        worst = self._margins(box).worst(
            box.selection, box.worst, _THOROUGH_POINTS, _THOROUGH_FRESH, self.random
        )
        self.margins.remember(worst.points[:3])
        return worst

    def _margins(self, box: Carved) -> ClassMargins:
        if not box.card:
            return self.margins
        points = box.worst[:_POINTS] if len(box.worst) else self._inside(box, self.targets)[:_FRESH, 0]
        return self.margins.excusing(*rising(box.card, len(self.levels.domain)), self.margins.slopes(points))

    def _inside(self, box: Carved, located: Indices) -> Indices:
        located = located[self.levels.holding(box.selection, located)]
        if box.card:
            weights, threshold = rising(box.card, len(self.levels.domain))
            return located[self.levels.totals(weights, located) >= threshold]
        return located

    def _vary(self, best: Carved) -> Carved | None:
        """Free a few features, or reach out for a target nearby, and cut again."""
        misses = (~best.selection[self._features, self.targets].all(axis=1)).sum(axis=1)
        if self.random.random() < 0.5 and misses.any():
            near = self._some_target(self.targets[misses == misses[misses > 0].min()])
            keep = near if self.anchor is None else np.vstack([near, self.anchor])
            return self.carve(
                best._replace(selection=self.levels.including(best.selection, near)), keep, best
            )
        narrowed = self.random.permutation(np.flatnonzero(self.levels.narrowed(best.selection)))
        freed = self.levels.freed(best.selection, narrowed[: self.random.integers(1, 4)])
        return self.carve(best._replace(selection=freed), self.anchor, best)

    def _slant(self, best: Carved) -> Carved | None:
        """Trade the conditions on a few features for a scorecard that holds more targets, and cut again."""
        levels, random = self.levels, self.random
        slopes, chances = self.margins.slopes(best.worst[:_POINTS]), random.random(len(best.selection))
        scored = levels.narrowed(best.selection) & (chances < np.where(levels.is_number, 0.7, 0.1))
        freed = scored.copy()
        if best.card:
            weights, _ = rising(best.card, len(slopes))
            had = np.isin(self._features, levels.feature_of[weights != 0])
            scored, freed = had ^ (chances < 0.8 / len(had)), random.random(len(had)) < 0.3
            if random.random() < 0.6:
                size = np.exp(np.median(np.log(np.abs(slopes / weights)[weights != 0] + TINY)))
                slopes = np.where(had[levels.feature_of], size * weights, slopes)
            freed = scored & (freed | ~had)
        wider = levels.freed(best.selection, np.flatnonzero(freed & levels.can_score))
        near = self.targets[levels.holding(wider, self.targets)]
        for feature in np.flatnonzero(freed & ~levels.is_number).tolist():
            is_common = np.bincount(near[:, 0, feature], minlength=self._width) > _COMMON * len(near)
            wider[feature] = best.selection[feature] | is_common
        near = near[levels.holding(wider, near)]
        slopes *= (scored & levels.can_score)[levels.feature_of] * random.lognormal(0, 0.15, len(slopes))
        count = int(len(self._inside(best, self.targets)) * random.uniform(1, 1.15 if best.card else 1.5))
        points = whole_points(levels, slopes, wider, _COARSENESS * levels.totals(slopes, near).std() + TINY)
        if not 1 < len(points) <= MOST_WEIGHTS:
            return None
        totals = np.sort(levels.totals(rising(Scorecard(points, ZERO, None), len(slopes))[0], near))[::-1]
        reached = totals[min(count, int(0.98 * len(totals)))]
        card = at_least(
            points, roundest_up_to(reached, reached - 0.05 * totals.std()), self.margins.network.kinds
        )
        return self.carve(Carved(wider, card, best.worst), None, best)

    def _some_target(self, among: Indices) -> Indices:
        return among[self.random.integers(len(among))]

    def _worth(self, selection: Flags, rows: int) -> float:
        return math.log(rows) - float(self._costs(selection.sum(axis=1)[:, None]).sum())

    def _costs(self, sizes: Indices) -> Floats:
        """Of reading each feature's condition, if it allows this many levels."""
        names = ~self.levels.is_number[:, None] * np.minimum(sizes, self.levels.counts[:, None] - sizes)
        return (CONDITION_COST + _NAME_COST * names) * (sizes < self.levels.whole.sum(axis=1, keepdims=True))

    def _cut(
        self,
        selection: Flags,
        floor: float,
        worst: Worst,
        witnesses: Indices,
        held: Indices,
        keep: Indices | None,
        tastes: Floats,
    ) -> tuple[int, Flags] | None:
        """The feature, and the levels to leave it, that lift the worst margins most for the rows lost.

        A cut drops the first few levels in one of two orders: a number's from below or from above, and
        categories by their margins or by their rows.
        """
        features, positions = self._features[:, None], np.arange(self._width)
        cells = (held + (np.arange(2)[:, None] * len(selection) + self._features) * self._width).ravel()
        rows = np.bincount(cells, minlength=2 * selection.size).reshape(2, *selection.shape)
        deficit = max(floor - worst.margins[0], 0)
        shortfalls = np.maximum(floor + 0.05 * deficit - worst.nearby, 0) ** 2
        blame = shortfalls.sum(axis=0)
        keys = np.where(
            self.levels.is_number[:, None],
            np.array([positions, -positions])[:, None],
            [-blame, -(blame + 0.01 * blame.max()) / (rows[0] + 0.1)],
        )
        kept = np.zeros(selection.shape, bool)
        if keep is not None:
            kept[self._features, keep] = True
        keys[:, kept & ~self.levels.is_number[:, None]] = np.inf
        # A range drops the missing numbers first, unless they are to be all that is left.
        is_missing = self.levels.has_missing & selection[:, 0]
        stays = is_missing & (kept[:, 0] | (2 * rows[0, :, 0] > len(held)) & ~kept.any(axis=1))
        keys[:, is_missing, 0] = np.where(stays[is_missing], np.inf, -self._width)
        keys[:, ~selection] = -np.inf
        before, sides = selection.sum(axis=1)[:, None], np.arange(2)[:, None, None]
        order = np.argsort(keys, axis=2, kind="stable")[:, :, -before.max() :]
        sizes = np.arange(before.max())[::-1]
        lost = rows[sides, features, order].cumsum(axis=2)
        valid = (sizes < before) & (sizes > 0) & (lost < len(held)) & ~kept[features, order].cumsum(2, bool)
        valid &= ~stays[:, None] | (sizes == 1)
        if deficit:
            left = np.maximum.accumulate(shortfalls[:, features, order[:, :, ::-1]], axis=3).sum(axis=0)
            left = np.sqrt(left[:, :, ::-1])
            gains = left[:, :, :1] - np.roll(left, -1, axis=2) + 1e-4 * deficit / (1 + sizes)
        else:
            gains = (order == witnesses[0][:, :, None]).cumsum(axis=2) * (1 + 1e-3 * sizes)
        reading = np.maximum(self._costs(sizes) - self._costs(before), 0)
        prices = reading + 0.002 - np.log1p(-np.where(valid, lost, 0) / len(held))
        merits = np.where(valid, gains * tastes[:, None] / prices, 0)
        side, feature, last = np.unravel_index(merits.argmax(), merits.shape)
        if not merits[side, feature, last] > 0:
            return None
        return int(feature), np.isin(positions, order[side, feature, last + 1 :])
