"""The best multipliers for a node: the duals of its triangle relaxation (Ehlers, 2017), a linear program.

Gradient ascent only comes near them, which is not enough beside an optimum. This is advice too.
"""

from contextlib import suppress

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.search.ascent import Choice
from verify.checks.properties.search.nodes import Nodes
from verify.checks.properties.search.propagation import Relaxed
from verify.core import deadline
from verify.errors import Undecided
from verify.exact.arrays import Floats, Indices
from verify.exact.floats import TINY, affine_image
from verify.solvers.lp import Program, Solver

_USUAL_MERIT = 0.001
_PENALTY = 1e5
"""For leaving the node. It keeps the program feasible, and so the multipliers finite."""


class Triangles:
    """A batch of nodes of a piecewise-linear network. Arrays are by node and variable."""

    def __init__(self, relaxed: Relaxed, nodes: Nodes, goal: Goal) -> None:
        self._relaxed, self._split, self._goal, self._solver = relaxed, nodes.split.copy(), goal, Solver()
        self._left, self._right, self._chord = np.zeros((3, *relaxed.low.shape))
        for stage in relaxed.stages:
            operator, ends = stage.operator, (stage.low, stage.high)
            self._chord[:, stage.columns] = chord = operator.chord(*ends)
            for slopes, end in zip((self._left, self._right), ends):
                slopes[:, stage.columns] = np.where(
                    operator.is_unstable(*ends), operator.derivative(end), chord
                )
        # A neuron that only clipping has made stable needs its wall too.
        first = relaxed.stages[0]
        least, most, _ = affine_image(first.weights, first.bias, *relaxed.box, first.terms)
        was_unstable = first.operator.is_unstable(least, most)
        self._split[:, first.columns] |= was_unstable & ~first.operator.is_unstable(first.low, first.high)

    def improve(self, choice: Choice, merits: Floats, rows: Indices, owners: Indices) -> Floats:
        """Rewrite these rows of the choice and the merits. Gives the inputs at the programs' optima."""
        points = np.full((len(owners), self._relaxed.network.inputs), np.nan)
        for row in rows.tolist():
            deadline.check()
            with suppress(Undecided):
                points[row] = self._solve(owners[row], Choice(*(each[row] for each in choice)), merits[row])
        return points

    def _solve(self, node: int, choice: Choice, merits: Floats) -> Floats:
        """The unknowns are the inputs, the unstable neurons' values, and a constant 1."""
        relaxed, goal, count = self._relaxed, self._goal, self._relaxed.network.inputs
        members, split = np.flatnonzero(np.isfinite(choice.mix)), np.flatnonzero(self._split[node])
        unstable, low, high = (
            np.flatnonzero(self._left[node] != self._right[node]),
            relaxed.low[node],
            relaxed.high[node],
        )
        unknowns = np.eye(count + len(unstable) + 1)
        inputs, values, one = unknowns[:count], unknowns[count:-1], unknowns[-1]
        sums, scores = self._affine_maps(node, unstable, unknowns)
        excesses = (
            goal.scores[members][:, relaxed.live] @ scores
            + goal.inputs[members] @ inputs
            - np.outer(goal.bounds[members], one)
        )
        left, right, chord = slopes = np.array(
            [each[node, unstable] for each in (self._left, self._right, self._chord)]
        )
        signs = np.outer([-1, -1, 1], np.sign(right - left))
        sides = values - slopes[:, :, None] * sums[unstable]
        sides[2, :, -1] -= (left - chord) * low[unstable]
        walls = np.vstack([sums[split] - np.outer(high[split], one), np.outer(low[split], one) - sums[split]])
        triangles = (signs[:, :, None] * sides).reshape(-1, len(one))
        solution = self._solver.solve(_program(excesses, walls, triangles, low[:count], high[:count]))

        weights, upper, lower, on_sides = np.split(
            np.abs(solution.duals), len(members) + len(split) * np.arange(3)
        )
        parts = -signs * on_sides.reshape(3, -1)
        gains, multipliers = parts.sum(axis=0), (parts * slopes).sum(axis=0)
        alphas = ((multipliers - gains * left) / (gains * (right - left) + TINY)).clip(0, 1)
        chosen = np.where((gains < 0) == (right > left), chord, left + alphas * (right - left))
        choice.mix[members], choice.alphas[unstable], choice.betas[:] = np.log(weights + 1e-30), alphas, 0
        choice.betas[split] = upper - lower
        choice.betas[unstable] += multipliers - gains * chosen
        point = np.append(solution.values[:-2], 1)
        errors = np.abs(sides[:2] @ point).min(axis=0)
        merits[unstable] = _USUAL_MERIT * merits[unstable] + errors * np.abs(gains)
        return point[:count]

    def _affine_maps(self, node: int, unstable: Indices, unknowns: Floats) -> tuple[Floats, Floats]:
        """To every variable, and to the last stage's values."""
        network = self._relaxed.network
        sums, passed = np.zeros((2, network.variables, len(unknowns)))
        passed[unstable], values = unknowns[network.inputs : -1], unknowns[: network.inputs]
        slopes = self._chord[node] * (self._left[node] == self._right[node])
        for stage in self._relaxed.stages:
            sums[stage.columns] = own = stage.weights @ values + np.outer(stage.bias, unknowns[-1])
            values = slopes[stage.columns, None] * own + passed[stage.columns]
        return sums, values


def _program(excesses: Floats, walls: Floats, triangles: Floats, low: Floats, high: Floats) -> Program:
    """Minimise the greatest excess, and with a penalty the greatest step beyond a wall or a triangle."""
    functions = np.vstack([excesses, walls, triangles])
    slacks = np.repeat([[-1, 0], [0, -1]], [len(excesses), len(walls) + len(triangles)], axis=0)
    matrix, free = np.hstack([functions[:, :-1], slacks]), np.full(len(triangles) // 3 + 1, np.inf)
    rows, columns = np.nonzero(matrix)
    return Program(
        np.concatenate([np.zeros(matrix.shape[1] - 2), [1, _PENALTY]]),
        np.concatenate([low, -free, [0]]),
        np.concatenate([high, free, [np.inf]]),
        np.full(len(matrix), -np.inf),
        -functions[:, -1],
        np.searchsorted(rows, np.arange(len(matrix) + 1)),
        columns,
        matrix[rows, columns],
    )
