"""Looking for a violation by PGD (Madry et al., 2018). A find counts once it is confirmed exactly."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.proof.kinds import Kinds
from verify.checks.properties.search.subject import Function
from verify.core import deadline
from verify.domains.witness import Point
from verify.exact import float_above, float_below
from verify.exact.arrays import Floats, Indices
from verify.networks.condition import Case, holds

_NEAR_MISS = 1e-9
"""Floats may err this much about a point, so it is worth an exact look."""
_STEPS = 30
_TYPED_STEPS = 8


class Found(Exception):
    """Ends the search, with an input at which the violation certainly holds."""

    def __init__(self, point: Point, method: str) -> None:
        self.point, self.method = point, method


class Attack:
    """Rows are inputs, and each has a target: the conjunction that it should satisfy. Raises `Found`."""

    def __init__(self, function: Function, case: Case) -> None:
        self._function, self._case = function, case
        self.low = np.array([[float_below(side.low) for side in case.box]])
        self.high = np.array([[float_above(side.high) for side in case.box]])
        self.kinds = Kinds(case.box)
        self.goal = Goal.of(case.condition, len(case.box), function.scores(self.low).shape[1])
        self._worth_confirming = _NEAR_MISS
        self._promising = self.low[:0], np.arange(0)

    @property
    def is_misled(self) -> bool:
        """Whether a point clearly meets the goal, but fails a part of the condition that it leaves out."""
        return self._worth_confirming < -_NEAR_MISS and not self.goal.is_whole

    def glance(self) -> None:
        """A few steps from the middle of the box, which cost less than bounding it once."""
        self._pursue(*self._from_middle(), 3, 0.5)

    def inspect(self, rows: Floats, targets: Indices) -> Floats:
        """By how much the rows miss their targets. The next sweep starts from the closest, too."""
        misses, _ = self._misses(rows, targets)
        self._consider(rows, misses)
        closest = np.argsort(misses)[:16]
        self._promising = rows[closest], targets[closest]
        return misses

    def sweep(self, starts: int) -> None:
        """Descend from random points, many on faces of the box; with few inputs, from the best of many."""
        (rows, targets, stride), (more_rows, more_targets) = self._scattered(starts), self._promising
        self._pursue(np.vstack([rows, more_rows]), np.hstack([targets, more_targets]), _STEPS, stride)

    def draw(self, count: int) -> Floats:
        """Random inputs of the domain, many on faces of the box."""
        shares = self._random.uniform(-0.25, 1.25, (count, self.low.size)).clip(0, 1)
        return self._typed(self.low + shares * (self.high - self.low))

    def _scattered(self, starts: int) -> tuple[Floats, Indices, float]:
        """Rows, their targets, and a stride."""
        draws, stride = (16, 0.05) if self.low.size <= 16 else (1, 0.25)
        rows = self.draw(starts * draws)
        targets = self._random.choice(len(self.goal.members), starts)
        best = self._misses(rows, targets.repeat(draws))[0].reshape(starts, draws).argmin(axis=1)
        return rows[np.arange(starts) * draws + best], targets, stride

    def least_misses(self) -> Floats:
        """How close a descent from the middle of the box comes to each conjunction."""
        return np.min([misses for misses, _ in self._descend(*self._from_middle(), _STEPS, 0.5)], axis=0)

    def deepen(self, point: Point, starts: int = 0) -> Point:
        """A point at which floats see a violation by a wider margin: near this one, or from random starts.

        It is not confirmed.
        """
        if not len(self.goal.members):
            return point
        rows = np.array([point], dtype=np.float64)
        descents = [(rows, self.goal.misses(rows, self._function.scores(rows)).argmin(axis=1), 0.02)]
        descents += [self._scattered(starts)] if starts else []
        visits = (
            (misses.min(), visited[misses.argmin()])
            for rows, targets, stride in descents
            for misses, visited in self._descend(rows, targets, _STEPS, stride)
        )
        return self._case.box.nearest(min(visits, key=lambda visit: visit[0])[1].tolist())

    def confirm(self, row: Floats) -> None:
        point = self._case.box.nearest(row.tolist())
        if holds(self._case.condition, point, self._function.enclose(point, 96)):
            raise Found(point, "gradient search")

    @cached_property
    def _random(self) -> "np.random.Generator":
        return np.random.default_rng(0)

    def _from_middle(self) -> tuple[Floats, Indices]:
        targets = np.arange(len(self.goal.members))
        return self._typed((self.low + self.high) / 2).repeat(len(targets), axis=0), targets

    def _pursue(self, rows: Floats, targets: Indices, steps: int, stride: float) -> None:
        for misses, visited in self._descend(rows, targets, steps, stride):
            self._consider(visited, misses)

    def _descend(
        self, rows: Floats, targets: Indices, steps: int, stride: float
    ) -> Iterator[tuple[Floats, Floats]]:
        """The misses and rows on the way. Strides shrink, from the given share of the box."""
        if self.kinds.is_typed:
            yield from self._descend_by_features(rows, targets, steps)
            return
        heading = np.zeros_like(rows)
        for step in range(steps):
            deadline.check()
            misses, worst = self._misses(rows, targets)
            yield misses, rows
            slopes = self._function.gradient(rows, self.goal.scores[worst]) + self.goal.inputs[worst]
            heading = 0.5 * heading + np.sign(slopes)
            moved = rows - stride * 0.01 ** (step / steps) * (self.high - self.low) * heading
            rows = np.fmin(np.fmax(moved, self.low), self.high)
        yield self._misses(rows, targets)[0], rows

    def _typed(self, rows: Floats) -> Floats:
        """Inputs of the domain near these, where a one-hot input's size is its category's chance."""
        if not self.kinds.is_typed:
            return rows
        low, high = (np.broadcast_to(end, rows.shape) for end in (self.low, self.high))
        chosen = self.kinds.corner(self._random.uniform(0, 1, rows.shape) - rows, low, high)
        typed = np.where(self.kinds.group_of < 0, np.where(self.kinds.whole, np.rint(rows), rows), chosen)
        for column, flag, least, most in self.kinds.optionals:
            typed[:, column] = np.where(typed[:, flag] > 0, 0, typed[:, column].clip(least, most))
        return typed

    def _descend_by_features(
        self, rows: Floats, targets: Indices, steps: int
    ) -> Iterator[tuple[Floats, Floats]]:
        """Frank-Wolfe on features: move the most promising few towards the gradient's corner."""
        kinds, (misses, worst) = self.kinds, self._misses(rows, targets)
        features = np.where(kinds.group_of < 0, np.arange(rows.shape[1]), -1 - kinds.group_of)
        for column, flag, _, _ in kinds.optionals:
            features[flag] = column
        _, features = np.unique(features, return_inverse=True)
        members, counts = np.eye(features.max() + 1)[features], [1, 2, 4, 8, len(features)]
        yield misses, rows
        for _ in range(min(steps, _TYPED_STEPS)):
            deadline.check()
            slopes = self._function.gradient(rows, self.goal.scores[worst]) + self.goal.inputs[worst]
            low, high = (np.broadcast_to(end, rows.shape) for end in (self.low, self.high))
            moves = kinds.corner(slopes, low, high) - rows
            promise = ((slopes * moves) @ members) * self._random.uniform(
                0.2, 1, (len(rows), members.shape[1])
            )
            ranks = promise.argsort(axis=1).argsort(axis=1)[:, features]
            is_number = (kinds.group_of < 0) & (members.sum(axis=0)[features] == 1)
            some_way = moves * is_number * self._random.uniform(0, 1, rows.shape) ** 2
            some_way = np.where(kinds.whole, np.rint(some_way), some_way)
            tried = rows + np.array(
                [0 * moves, some_way, some_way * (ranks < 2), *(moves * (ranks < count) for count in counts)]
            )
            found, comparisons = self._misses(tried.reshape(-1, rows.shape[1]), np.tile(targets, len(tried)))
            best = found.reshape(len(tried), -1).argmin(axis=0) * len(rows) + np.arange(len(rows))
            rows, misses, worst = tried.reshape(-1, rows.shape[1])[best], found[best], comparisons[best]
            yield misses, rows

    def _misses(self, rows: Floats, targets: Indices) -> tuple[Floats, Indices]:
        """The greatest excess in each target, and its comparison."""
        excesses = self.goal.excesses(rows, self._function.scores(rows))
        excesses[~self.goal.members[targets]] = -np.inf
        return excesses.max(axis=1), excesses.argmax(axis=1)

    def _consider(self, rows: Floats, misses: Floats) -> None:
        if misses[best := misses.argmin()] < self._worth_confirming:
            self.confirm(rows[best])
            self._worth_confirming = misses[best]
