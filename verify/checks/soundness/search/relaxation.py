"""The linear program that looks for a counterexample in a region, and whose duals may show there is none.

It maximises the slack: the least of the margin and the demands' left sides. A unit's sum and value are a
mixture of points on its curve, and an input's value and literals a mixture of its states.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from verify.checks.soundness.proof.region import AMBIGUOUS_ROW, Occurrence, Region
from verify.checks.soundness.proof.steps import Bound
from verify.errors import Undecided
from verify.exact.arrays import Flags, Floats
from verify.solvers.lp import Program, Solver

TOLERANCE = 1e-6
"""Of the program's answers. It steers the search, and has no part in any proof."""
LARGEST = 1e12
POINTS = 14
BEND = 6.0
"""A curve's points are evenly spaced on the scale tanh(z / BEND), and so crowd where it bends."""
PENALTY = 1e4
"""For missing a unit's sum. Allowing that keeps the program feasible."""
SPARE_ROWS = 8
"""Rows for demands come in blocks, so that a part can usually start from its parent's basis."""

_SPACING = np.linspace(0, 1, POINTS)[:, None]


class Optimum(NamedTuple):
    """The program's optimum."""

    slack: float
    """Less any penalties."""
    literals: Floats
    values: Floats
    """Of the inputs, then of the units."""
    sums: Floats
    bound: Bound
    basis: Any

    @property
    def shares(self) -> Floats:
        """How far each input is active, inactive and ambiguous."""
        definite = self.literals.reshape(2, -1)
        return np.concatenate([definite, [1 - definite.sum(axis=0)]])

    @property
    def is_pattern(self) -> bool:
        return bool(self.shares.max(axis=0).min() > 1 - 3 * TOLERANCE)

    @property
    def pattern(self) -> Flags:
        """The literals of each input's main state."""
        return (self.shares.argmax(axis=0) == np.arange(AMBIGUOUS_ROW)[:, None]).ravel()


class Row(NamedTuple):
    columns: Sequence[int]
    coefficients: Sequence[float]
    low: float
    high: float


class Relaxation:
    """The columns are the slack, the literals, the values, two misses per unit, and its points' shares."""

    def __init__(self, question: Occurrence) -> None:
        self._failure = failure = question.failure
        sizes = [*failure.sizes, *failure.margin, failure.offset, *question.goal.layers[0].needed]
        if not np.abs(sizes).max() < LARGEST:
            raise Undecided(f"weights beyond {LARGEST:g} are too large for bounds in floats")
        inputs, units = failure.inputs, len(failure.bias)
        self._literals = slice(1, 1 + 2 * inputs)
        self._values = slice(self._literals.stop, self._literals.stop + inputs + units)
        self._shares = self._values.stop + 2 * units + np.arange(units * POINTS).reshape(units, POINTS)
        self._costs = np.repeat([-1, 0, PENALTY, 0], [1, 3 * inputs + units, 2 * units, units * POINTS])
        margin = self._row_on_values([0], [-1], failure.margin, -failure.offset, np.inf)
        columns, coefficients, *ends = zip(*self._unit_rows(), *self._input_rows(question), margin)
        self._row_low, self._row_high = np.array(ends)
        self._starts = np.cumsum([0, *map(len, columns)])
        self._columns, self._coefficients = np.concatenate(columns), np.concatenate(coefficients, dtype=float)
        self._on_curves = self._starts[: 2 * units, None] + np.arange(POINTS)
        self._definite_rows = slice(3 * units, 3 * units + inputs)
        self._solver = Solver()

    def _row_on_values(
        self, columns: list[int], coefficients: list[int], on_values: Floats, *ends: float
    ) -> Row:
        used = np.flatnonzero(on_values)
        return Row([*columns, *(self._values.start + used)], [*coefficients, *on_values[used]], *ends)

    def _unit_rows(self) -> Iterator[Row]:
        """The sums and the values, which open with the points' coefficients; then that the shares add up."""
        failure, units, ones = self._failure, len(self._failure.bias), [1] * POINTS
        for unit, (shares, weights, bias) in enumerate(zip(self._shares, failure.weights, failure.bias)):
            misses = self._values.stop + unit, self._values.stop + units + unit
            yield self._row_on_values([*shares, *misses], [*ones, 1, -1], weights, -bias, -bias)
        for unit, shares in enumerate(self._shares):
            yield Row([*shares, self._values.start + failure.inputs + unit], [*ones, 1], 0, 0)
        for shares in self._shares:
            yield Row(shares.tolist(), ones, 1, 1)

    def _input_rows(self, question: Occurrence) -> Iterator[Row]:
        """How definite each input is, how its literals confine its value, and each category's choice."""
        inputs = self._failure.inputs
        triples = [(1 + index, 1 + inputs + index, 1 + 2 * inputs + index) for index in range(inputs)]
        for columns in triples:
            yield Row(columns[:2], [1, 1], 0, 1)
        for columns, starts, ends in zip(triples, *(each.T for each in question.state_ranges)):
            yield Row(columns, [*(starts[2] - starts[:2]), 1], starts[2], np.inf)
            yield Row(columns, [*(ends[2] - ends[:2]), 1], -np.inf, ends[2])
        for places, needs_one in question.inputs.groups:
            yield Row((1 + places).tolist(), [1] * len(places), needs_one, 1)

    def solve(self, region: Region, basis: Any) -> Optimum:
        inputs, units = self._failure.inputs, len(self._failure.bias)
        points = _points(region.low[inputs:][:units], region.high[inputs:][:units])
        values, duals, basis = self._solver.solve(self._program(region, points), basis)
        from_margin = duals[len(self._row_low) - 1 :][: 1 + len(region.demands.offsets)]
        on_margin, *on_demands = np.maximum(from_margin, 0).tolist()
        bound = Bound(on_margin, on_demands, duals[:units].tolist())
        sums = (values[self._shares] * points.T).sum(axis=1)
        slack = -self._costs @ values
        return Optimum(slack, values[self._literals], values[self._values], sums, bound, basis)

    def _program(self, region: Region, points: Floats) -> Program:
        inputs, (gains, offsets, _) = self._failure.inputs, region.demands
        self._coefficients[self._on_curves] = -np.concatenate([points.T, self._failure.curves(points).T])
        self._row_low[self._definite_rows] = ~region.states[AMBIGUOUS_ROW]
        low, high = np.zeros(len(self._costs)), np.full(len(self._costs), np.inf)
        low[0] = -np.inf
        low[self._literals], high[self._literals] = region.certain, region.possible
        low[self._values][:inputs], high[self._values][:inputs] = region.low[:inputs], region.high[:inputs]
        spare = SPARE_ROWS - len(offsets) % SPARE_ROWS
        demands = np.zeros((len(offsets) + spare, 1 + 2 * inputs))
        demands[: len(offsets), 0], demands[: len(offsets), 1:] = -1, gains
        rows, columns = np.nonzero(demands)
        return Program(
            self._costs,
            low,
            high,
            np.concatenate([self._row_low, -offsets, np.full(spare, -np.inf)]),
            np.concatenate([self._row_high, np.full(len(demands), np.inf)]),
            np.concatenate(
                [self._starts[:-1], self._starts[-1] + rows.searchsorted(np.arange(len(demands)))]
            ),
            np.concatenate([self._columns, columns]),
            np.concatenate([self._coefficients, demands[rows, columns]]),
        )


def _points(low: Floats, high: Floats) -> Floats:
    """One column of sums per unit, from `low` to `high`."""
    start, end = np.tanh(np.clip([low, high], -2 * BEND, 2 * BEND) / BEND)
    points = np.clip(BEND * np.arctanh(start + _SPACING * (end - start)), low, high)
    points[0], points[-1] = low, high
    return points
