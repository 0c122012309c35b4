"""Estimate a class's least margin on a selection, by coordinate descent over the levels. No proof."""

from copy import copy
from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.classes import in_classes
from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.search.labels import ClassLabel
from verify.checks.properties.search.subject import FloatNetwork
from verify.core import deadline
from verify.exact.arrays import Flags, Floats, Indices
from verify.explanations.levels import Levels
from verify.networks.condition import comparisons, negate

_BLOCK = 2**17
_REMEMBERED = 4096
_BONUS = 2.0
_TIE = 1e-6
"""A tie that the class loses counts as this much of a loss."""


class Worst(NamedTuple):
    """Some inputs of a selection, which no change of one feature makes worse."""

    points: Indices
    """By input and feature, the level."""
    margins: Floats
    nearby: Floats
    """By input, feature and level: the margin if that feature alone moves there. Infinite if it can't."""


class ClassMargins:
    """It remembers the worst inputs, since a search for wide boxes finds any one attack's blind spots."""

    def __init__(self, network: FloatNetwork, levels: Levels, label: ClassLabel) -> None:
        self.violation = violation = negate(in_classes(network.exact, label.outputs))
        self.network, self.levels = network, levels
        self.goal = Goal.of(violation, network.inputs, len(label.outputs))
        first, self._features = network.layers[0], np.arange(len(levels.counts))
        parts = first.weights.T[levels.inputs] * levels.amounts[:, :, None]
        self._parts = (parts - parts[:, :1]).astype(np.float32)
        """By feature and level, what it adds to each neuron of the first layer."""
        self._bias = (first.bias + parts[:, 0].sum(axis=0)).astype(np.float32)
        self._later = [
            (each.weights.T.astype(np.float32), each.bias.astype(np.float32), each.operator)
            for each in network.layers[1:]
        ]
        self._sides = self.goal.scores.T.astype(np.float32)
        self._ties = np.array([_TIE * (not part.strict) for part in comparisons(violation)], np.float32)
        self.remembered = np.zeros((0, len(levels.counts)), np.intp)

    def of_rows(self, rows: Floats) -> Floats:
        return (self.network.scores(rows) @ self.goal.scores.T).min(axis=1)

    def slopes(self, points: Indices) -> Floats:
        """The margin's mean gradient."""
        rows = self.levels.rows(points)
        nearest = (self.network.scores(rows) @ self.goal.scores.T).argmin(axis=1)
        return self.network.gradient(rows, self.goal.scores[nearest]).mean(axis=0)

    def excusing(self, weights: Floats, threshold: float, slopes: Floats) -> "ClassMargins":
        """The margin plus a bonus for falling short of a scorecard, which grows faster than these slopes."""
        scored, excused = (
            (weights != 0) * np.ptp(self.levels.boxes(self.levels.whole[None]), axis=0)[0],
            copy(self),
        )
        factor = _BONUS * (np.abs(slopes) @ scored) / (np.abs(weights) @ scored)
        parts = -factor * weights[self.levels.inputs] * self.levels.amounts
        excused._parts = np.dstack([self._parts, (parts - parts[:, :1]).astype(np.float32)])
        excused._bias = np.append(self._bias, np.float32(factor * threshold + parts[:, 0].sum()))
        return excused

    def alone(self, point: Indices) -> Floats:
        """For each feature, the least margin if it alone moves from these levels."""
        sums, parts = self._sums(point[None]), self._parts - self._parts[self._features, point][:, None]
        return np.array(
            [self._at(sums + own[allowed]).min() for own, allowed in zip(parts, self.levels.whole)]
        )

    def remember(self, points: Indices) -> None:
        self.remembered = np.vstack([self.remembered[-_REMEMBERED:], points])

    def worst(
        self, selection: Flags, known: Indices, count: int, fresh: int, random: np.random.Generator
    ) -> Worst:
        """Descend from the known inputs, and from the best of `fresh` remembered and random ones."""
        drawn, pool = self._drawn(selection, fresh, random), self.remembered
        recalled = pool[random.integers(len(pool), size=fresh)] if len(pool) > fresh else pool
        starts = self._moved_into(selection, np.vstack([known, recalled, drawn]), random)
        ranks = self._at(self._sums(starts))
        ranks[: min(len(known), count * 3 // 4)] = -np.inf
        ranks[len(starts) - count // 8 :] = -np.inf
        starts = starts[np.argsort(ranks, kind="stable")]
        found = self._descend(selection, starts[_distinct(starts)[:count]])
        order = np.argsort(found.margins, kind="stable")
        order = order[_distinct(found.points[order])]
        return Worst._make(part[order] for part in found)

    def _drawn(self, selection: Flags, count: int, random: np.random.Generator) -> Indices:
        """Most numbers are at one of their ends."""
        shares = random.random((count, len(selection)))
        shares = np.where(self.levels.is_number, (3 * shares - 1).clip(0, 0.999), shares)
        allowed = np.argsort(~selection, axis=1, kind="stable")
        return allowed[self._features, (shares * selection.sum(axis=1)).astype(np.intp)]

    def _moved_into(self, selection: Flags, points: Indices, random: np.random.Generator) -> Indices:
        first, last = selection.argmax(axis=1), selection.shape[1] - 1 - selection[:, ::-1].argmax(axis=1)
        points = np.where(self.levels.is_number, points.clip(first, last), points)
        return np.where(
            selection[self._features, points], points, self._drawn(selection, len(points), random)
        )

    def _sums(self, points: Indices) -> Floats:
        sums = np.tile(self._bias, (len(points), 1))
        step = max(1, _BLOCK // sums.size)
        for start in range(0, len(self._features), step):
            some = slice(start, start + step)
            sums += self._parts[self._features[some, None], points.T[some]].sum(axis=0)
        return sums

    def _at(self, sums: Floats) -> Floats:
        first = self.network.layers[0]
        values, bonus = first.operator.value(sums[:, : len(first.bias)]), sums[:, len(first.bias) :]
        for weights, bias, operator in self._later:
            values = operator.value(values @ weights + bias)
        margins = (values @ self._sides - self._ties).min(axis=1)
        return margins + np.maximum(bonus[:, 0], 0) if bonus.size else margins

    def _descend(self, selection: Flags, points: Indices) -> Worst:
        """Each step moves the most promising feature to its best level, or several if that is better."""
        features, positions = np.nonzero(selection)
        parts, margins = self._parts[features, positions], np.zeros(len(points))
        nearby, moving = np.full((len(points), *selection.shape), np.inf), np.arange(len(points))
        sizes = np.array([1, 2, 4, max(8, len(selection) // 4), len(selection)])[:, None, None]
        block = max(1, _BLOCK // parts.size)
        for _ in range(12):
            for start in range(0, len(moving), block):
                deadline.check()
                some = moving[start : start + block]
                own = self._parts[self._features, points[some]]
                sums = ((own.sum(axis=1) + self._bias)[:, None] - own).take(features, axis=1)
                sums += parts
                found = self._at(sums.reshape(-1, sums.shape[-1]))
                nearby[some[:, None], features, positions] = found.reshape(len(some), -1)
            margins[moving] = nearby[moving, 0, points[moving, 0]]
            gains = margins[moving, None] - nearby[moving].min(axis=2)
            is_moving = gains.max(axis=1) > 1e-4 * np.abs(margins[moving]) + 1e-6
            if not len(moving := moving[is_moving]):
                break
            ranks = np.argsort(np.argsort(-gains[is_moving], axis=1), axis=1)
            tried = np.where(ranks < sizes, nearby[moving].argmin(axis=2), points[moving])
            found = self._at(self._sums(tried.reshape(-1, len(selection)))).reshape(len(tried), -1)
            points[moving], margins[moving] = (
                tried[found.argmin(axis=0), np.arange(len(moving))],
                found.min(0),
            )
        return Worst(points, margins, nearby)


def _distinct(points: Indices) -> Indices:
    """The place of the first of each kind."""
    return np.array(sorted({row.tobytes(): place for place, row in reversed([*enumerate(points)])}.values()))
