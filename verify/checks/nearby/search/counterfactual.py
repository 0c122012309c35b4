"""The nearest input of another class: local search brings a find closer, and bounds rule out the rest.

Each search asks for an input nearer than some distance. That confines it to a small box, so restarts pay.
"""

import math

import numpy as np

from verify.checks.nearby.problem import Recourse
from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.search.branch_and_bound import Outcome, search
from verify.checks.properties.search.subject import FloatNetwork
from verify.core import deadline
from verify.domains.witness import Point
from verify.exact import ONE, ZERO, Rational, simplest_between
from verify.exact.arrays import Flags, Floats

_FIRST_DISTANCE = Rational(1, 16)
_CLOSE = Rational(991, 1000)
_MARGIN = 1e-4
"""In the scores, so that the input keeps its class in float32."""
_MOST_ROUNDS = 200
_SHARES = 0.5 ** np.arange(12)
_BLENDS = np.array([1, 0.5, 0.25, 0.1, 0.03])
_STRETCHES = 1 + np.concatenate([-_SHARES[1:], [0], _SHARES])


class NearestSearch:
    """`found` and `bound` hold at any time."""

    def __init__(self, problem: Recourse) -> None:
        self._problem = problem
        self.found: Point | None = None
        self.bound: Rational | None = ZERO
        self.outcome = Outcome(None, "evaluation")
        self._function = FloatNetwork(problem.network, problem.domain)
        self._goal = Goal.of(problem.wanted, len(problem.box), problem.network.shape[-1])
        self._start, self._region = np.array(problem.point, dtype=float), problem.within(None).box
        self._low, self._high = np.array(self._region, dtype=float).T
        self._costs = np.zeros(len(problem.box))
        for place, width, _, _ in problem.measures:
            self._costs[place] = 1 / width
        self._features = np.zeros((len(problem.free), len(problem.box)), dtype=bool)
        for own, (_, places) in zip(self._features, problem.free):
            own[[place for place in places if place is not None]] = True
        self._is_mark = self._function.kinds.whole & (self._costs == 0)

    @np.errstate(all="ignore")
    def run(self, rows: Floats) -> None:
        """Raises `Undecided`. The rows are where to start looking."""
        problem = self._problem
        if problem.is_answer(problem.point):
            self.found = problem.point
            return
        rows = np.where(self._features.any(axis=0), rows, self._start)
        rows = rows[self._depths(rows) > _MARGIN]
        for row in rows[np.argsort(self._distances(rows))[:8]]:
            self._offer(self._region.nearest(row.tolist()))
        while self.bound is not None and not (self.found and self.bound >= _CLOSE * self.distance):
            target = self._target(self.bound)
            nearest = f", and one is at {float(self.distance):.4g}" if self.found else ""
            deadline.report(f"no counterfactual nearer than {float(self.bound):.4g}{nearest}")
            with deadline.listening(None):
                outcome = search(problem.measuring, *problem.within(target))
            if outcome.point is None:
                self.bound, self.outcome = target, outcome
            else:
                self._offer(outcome.point)

    @property
    def distance(self) -> Rational:
        return self._problem.distance(self.found or ())

    def _target(self, bound: Rational) -> Rational | None:
        """Twice as far each time, so that a time-out leaves a bound. Up to 1, no category can change."""
        if self.found is None:
            return None if bound >= 2 else 2 * bound or _FIRST_DISTANCE
        goal = simplest_between(_CLOSE * self.distance, (1 + 3 * _CLOSE) / 4 * self.distance)
        return min(
            goal, ONE if bound < 1 < goal and bound else 3 * bound or simplest_between(goal / 3, goal * 2 / 5)
        )

    def _offer(self, point: Point) -> None:
        """Bring an answer closer and give it short numbers, and keep it if it is the best so far."""
        problem = self._problem
        closer = self._brought_closer(np.array(point, dtype=float))
        nearer = self._region.nearest(closer.tolist())
        nearer = tuple(old if float(old) == new else new for old, new in zip(problem.point, nearer))
        for candidate in (self._shortened(nearer), nearer, point):
            is_nearer = self.found is None or problem.distance(candidate) < self.distance
            if (
                is_nearer
                and problem.distance(candidate) <= problem.distance(point) * 1001 / 1000
                and problem.is_answer(candidate)
            ):
                self.found = candidate
                return

    def _shortened(self, point: Point) -> Point:
        """Each real that moved goes a little further, to a short decimal."""
        problem, shortened = self._problem, list(point)
        for place, _, feature, _ in problem.measures:
            if not feature.integer and (move := point[place] - problem.point[place]):
                step = Rational(10) ** math.floor(math.log10(abs(move)) - 3.3) * (1 if move > 0 else -1)
                side = self._region[place]
                shortened[place] = min(max(math.ceil(point[place] / step) * step, side.low), side.high)
        return tuple(shortened)

    def _brought_closer(self, row: Floats) -> Floats:
        for _ in range(_MOST_ROUNDS):
            deadline.check()
            tried = self._neighbours(row)
            distances = np.where(self._depths(tried) > _MARGIN, self._distances(tried), np.inf)
            if not distances.min(initial=np.inf) < self._distances(row[None])[0] * (1 - 1e-5):
                break
            row = tried[distances.argmin()]
        return row

    def _neighbours(self, row: Floats) -> Floats:
        """With one feature taken back, wholly or in part, or with moves traded for cheaper ones."""
        start, is_number = self._start, self._costs > 0
        for _, flag, _, _ in self._function.kinds.optionals:
            is_number &= ~(self._features[self._features[:, flag]].any(axis=0) & bool(row[flag]))
        move, changed = (
            (row - start) * is_number,
            self._features[(self._features & (row != start)).any(axis=1)],
        )
        partly = row - (_SHARES[:, None, None] * changed * move).reshape(-1, len(row))
        blends = move + _BLENDS[:, None] * (self._cheapest_move(row, move, is_number) - move)
        traded = row - move + (_STRETCHES[:, None, None] * blends).reshape(-1, len(row))
        tried = np.vstack([partly, traded]).clip(self._low, self._high)
        return np.vstack(
            [np.where(changed, start, row), np.where(self._function.kinds.whole, np.rint(tried), tried)]
        )

    def _cheapest_move(self, row: Floats, move: Floats, is_number: Flags) -> Floats:
        """That would do as much as this one, if the network were linear: a fractional knapsack."""
        goal, scores = self._goal, self._function.scores(row[None])
        members = goal.members[goal.misses(row[None], scores).argmin()]
        binding = np.where(members, goal.excesses(row[None], scores)[0], -np.inf).argmax()
        gains = -self._function.gradient(row[None], goal.scores[[binding]])[0] * is_number
        room = (np.where(gains > 0, self._high, self._low) - self._start) * is_number
        order = np.argsort(-abs(gains) / np.where(is_number, self._costs, 1))
        worth = (gains * room)[order]
        shares = np.zeros_like(row)
        shares[order] = np.nan_to_num((gains @ move - worth.cumsum() + worth) / worth).clip(0, 1)
        return shares * room * (gains != 0)

    def _depths(self, rows: Floats) -> Floats:
        return self._goal.depths(rows, self._function.scores(rows))

    def _distances(self, rows: Floats) -> Floats:
        moves = abs(rows - self._start)
        switched = (moves * self._is_mark) @ self._features.T > 0
        return np.where(switched, 1, (moves * self._costs) @ self._features.T).sum(axis=1)
