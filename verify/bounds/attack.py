"""Looking for a violation by projected gradient descent. What it finds counts once it is confirmed exactly."""

from functools import cached_property

import numpy as np

from verify import deadline
from verify.networks.goal import Goal
from verify.bounds.propagation import Indices
from verify.bounds.relaxation import Span
from verify.bounds.subject import Function
from verify.exact import Rational
from verify.networks.condition import Case, holds
from verify.networks.network import Floats

Point = tuple[Rational, ...]

_NEAR_MISS = 1e-9
"""Floats may err this much about a point, so it is worth an exact look."""


class Found(Exception):
    """Ends the search, with an input at which the violation certainly holds."""

    def __init__(self, point: Point) -> None:
        self.point = point


class Attack:
    def __init__(self, function: Function, case: Case, goal: Goal, box: Span) -> None:
        self._function, self._case, self._goal, self._box = function, case, goal, box
        self._worth_confirming = _NEAR_MISS

    def misses(self, rows: Floats, targets: Indices) -> Floats:
        """How far each row is from satisfying its conjunction. Raises `Found`."""
        return self._worst(rows, targets)[0]

    def descend(self, rows: Floats, targets: Indices, steps: int, first_stride: float) -> None:
        """Move each row towards its conjunction, with strides that shrink from a share of the box."""
        low, high = self._box
        heading = np.zeros_like(rows)
        for step in range(steps):
            deadline.check()
            worst = self._worst(rows, targets)[1]
            slopes = self._function.gradient(rows, self._goal.scores[worst]) + self._goal.inputs[worst]
            heading = 0.5 * heading + np.sign(slopes)
            stride = first_stride * 0.01 ** (step / steps) * (high - low)
            rows = np.clip(rows - stride * heading, low, high)
        self._worst(rows, targets)

    def glance(self) -> None:
        """A few steps from the middle of the box, which cost less than bounding it once."""
        targets = np.arange(min(len(self._goal.members), 256))
        low, high = self._box
        self.descend(((low + high) / 2).repeat(len(targets), axis=0), targets, 3, 0.5)

    def sweep(self, targets: Indices, starts: int, steps: int) -> None:
        """Descend from the best of many random points, of which many lie on faces of the box."""
        low, high = self._box
        draws = 16 if low.size <= 16 else 1
        shares = self._random.uniform(-0.25, 1.25, (starts * draws, low.size)).clip(0, 1)
        rows, targets = low + shares * (high - low), self._random.choice(targets, starts)
        best = self.misses(rows, targets.repeat(draws)).reshape(starts, draws).argmin(axis=1)
        self.descend(rows[np.arange(starts) * draws + best], targets, steps, 0.05 if draws > 1 else 0.25)

    def confirm(self, row: Floats) -> None:
        """Raise `Found` if the violation holds at the nearest point of the exact box."""
        box, violation = self._case
        point = tuple(min(max(Rational(value), low), high) for value, (low, high) in zip(row.tolist(), box))
        if holds(violation, point, self._function.enclose(point, 96)):
            raise Found(point)

    @cached_property
    def _random(self) -> "np.random.Generator":
        return np.random.default_rng(0)

    def _worst(self, rows: Floats, targets: Indices) -> tuple[Floats, Indices]:
        excesses = self._goal.excesses(rows, self._function.scores(rows))
        excesses[~self._goal.members[targets]] = -np.inf
        misses = excesses.max(axis=1)
        if misses[best := misses.argmin()] < self._worth_confirming:
            self.confirm(rows[best])
            self._worth_confirming = misses[best]
        return misses, excesses.argmax(axis=1)
