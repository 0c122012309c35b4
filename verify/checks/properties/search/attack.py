"""Looking for a violation by PGD (Madry et al., 2018). A find counts once it is confirmed exactly."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.search.subject import Function
from verify.core import deadline
from verify.exact import Rational, float_above, float_below
from verify.exact.arrays import Floats, Indices
from verify.networks.condition import Case, holds

Point = tuple[Rational, ...]

_NEAR_MISS = 1e-9
"""Floats may err this much about a point, so it is worth an exact look."""
_STEPS = 30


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
        draws, stride = (16, 0.05) if self.low.size <= 16 else (1, 0.25)
        shares = self._random.uniform(-0.25, 1.25, (starts * draws, self.low.size)).clip(0, 1)
        rows = self.low + shares * (self.high - self.low)
        targets = self._random.choice(len(self.goal.members), starts)
        best = self._misses(rows, targets.repeat(draws))[0].reshape(starts, draws).argmin(axis=1)
        rows, (more_rows, more_targets) = rows[np.arange(starts) * draws + best], self._promising
        self._pursue(np.vstack([rows, more_rows]), np.hstack([targets, more_targets]), _STEPS, stride)

    def least_misses(self) -> Floats:
        """How close a descent from the middle of the box comes to each conjunction."""
        return np.min([misses for misses, _ in self._descend(*self._from_middle(), _STEPS, 0.5)], axis=0)

    def deepen(self, point: Point) -> Point:
        """A point near a violation at which floats see it by a wider margin. It is not confirmed."""
        rows = np.array([point], dtype=np.float64)
        targets = self.goal.misses(rows, self._function.scores(rows)).argmin(axis=1)
        _, deepest = min(self._descend(rows, targets, _STEPS, 0.02), key=lambda visit: visit[0][0])
        return self._case.box.nearest(deepest[0].tolist())

    def confirm(self, row: Floats) -> None:
        point = self._case.box.nearest(row.tolist())
        if holds(self._case.condition, point, self._function.enclose(point, 96)):
            raise Found(point, "gradient search")

    @cached_property
    def _random(self) -> "np.random.Generator":
        return np.random.default_rng(0)

    def _from_middle(self) -> tuple[Floats, Indices]:
        targets = np.arange(len(self.goal.members))
        return ((self.low + self.high) / 2).repeat(len(targets), axis=0), targets

    def _pursue(self, rows: Floats, targets: Indices, steps: int, stride: float) -> None:
        for misses, visited in self._descend(rows, targets, steps, stride):
            self._consider(visited, misses)

    def _descend(
        self, rows: Floats, targets: Indices, steps: int, stride: float
    ) -> Iterator[tuple[Floats, Floats]]:
        """The misses and rows on the way. Strides shrink, from the given share of the box."""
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

    def _misses(self, rows: Floats, targets: Indices) -> tuple[Floats, Indices]:
        """The greatest excess in each target, and its comparison."""
        excesses = self.goal.excesses(rows, self._function.scores(rows))
        excesses[~self.goal.members[targets]] = -np.inf
        return excesses.max(axis=1), excesses.argmax(axis=1)

    def _consider(self, rows: Floats, misses: Floats) -> None:
        if misses[best := misses.argmin()] < self._worth_confirming:
            self.confirm(rows[best])
            self._worth_confirming = misses[best]
