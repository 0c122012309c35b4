"""Local search for values that satisfy clauses over wide thresholds. It only proposes; it proves nothing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from verify.core import deadline
from verify.solvers.cnf import Clause
from verify.solvers.threshold_clauses import AtLeast

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]

_CANDIDATES = 24


class Landscape:
    """Thresholds as one matrix over their arguments, which have the values ±1.

    A threshold's slack is positive where it holds, and is scaled so that a flip changes it by 1 on average.
    """

    def __init__(self, constraints: Sequence[AtLeast]) -> None:
        self._constraints = constraints
        self.guards = np.array([constraint.guard for constraint in constraints], dtype=np.intp)
        arguments = sorted({abs(literal) for constraint in constraints for literal in constraint.literals})
        self.arguments = np.array(arguments, dtype=np.intp)
        self.row = {variable: row for row, variable in enumerate([*self.guards.tolist(), *arguments])}
        """Where a variable is in the thresholds' slacks followed by the arguments' values."""
        self.matrix = np.zeros((len(constraints), len(arguments)))
        self.offsets = np.zeros(len(constraints))
        for row, (_, literals, weights, bound) in enumerate(constraints):
            deadline.check()
            total, size, signed = sum(weights), len(weights), np.array(literals)
            shares = np.sign(signed) * [weight * size / (2 * total) for weight in weights]
            np.add.at(self.matrix[row], np.searchsorted(self.arguments, abs(signed)), shares)
            self.offsets[row] = (total - 2 * bound + 1) * size / (2 * total)
        # n terms of total size n, each rounded and then summed in any order, err by under n²·2⁻⁵¹.
        self._error = np.array([(len(constraint.weights) + 2) ** 2 for constraint in constraints]) * 2.0**-50

    def values(self, true: set[int]) -> Floats:
        """The arguments' values, and 0 for those that `true` leaves open."""
        return np.array([(each in true) - (-each in true) for each in self.arguments.tolist()], dtype=float)

    def completed(self, true: set[int]) -> list[int]:
        """The arguments' literals, and the literals of the thresholds' exact values on them."""
        values = self.values(true)
        slacks = self.matrix @ values + self.offsets
        holding = slacks > 0
        for row in np.flatnonzero(abs(slacks) <= self._error).tolist():
            holding[row] = self._constraints[row].reached(true)
        return [*self.literals(values), *np.where(holding, self.guards, -self.guards).tolist()]

    def literals(self, values: Floats) -> list[int]:
        return np.where(values > 0, self.arguments, -self.arguments).tolist()

    def hopeless(self, guards: list[int], true: set[int]) -> list[int]:
        """The guards that seem to fail however the arguments outside `true` are set."""
        values = self.values(true)
        rows = np.searchsorted(self.guards, np.abs(guards))
        best = np.sign(guards) * (self.matrix[rows] @ values + self.offsets[rows])
        best += abs(self.matrix[rows]) @ (values == 0)
        return [guard for guard, slack in zip(guards, best - self._error[rows]) if slack < 0]


class Walk:
    """Flips arguments to repair one broken clause after another. A clause that resists gains weight."""

    def __init__(self, landscape: Landscape, start: set[int], fixed: set[int], steps: int) -> None:
        self._landscape, self._steps = landscape, steps
        self._values, self._free = landscape.values(start), landscape.values(fixed) == 0
        self._random = np.random.default_rng(0)
        self._rows: list[int] = []
        self._signs: list[int] = []
        self._starts: list[int] = []
        self._weights = np.zeros(0)
        self.require(
            [
                [sign * guard]
                for guard in landscape.guards.tolist()
                for sign in (1, -1)
                if sign * guard in fixed
            ]
        )

    def position(self) -> set[int]:
        return set(self._landscape.literals(self._values))

    def require(self, clauses: list[Clause]) -> None:
        for clause in clauses:
            self._starts.append(len(self._rows))
            self._rows += [self._landscape.row[abs(literal)] for literal in clause]
            self._signs += [1 if literal > 0 else -1 for literal in clause]
        self._weights = np.append(self._weights, np.ones(len(clauses)))

    def descend(self) -> bool:
        """Move until every clause holds, or the steps run out."""
        if not self._starts:
            return True
        matrix, bounds = self._landscape.matrix, [*self._starts, len(self._rows)]
        rows, signs, starts = np.array(self._rows), np.array(self._signs), np.array(self._starts)

        def costs(slacks: Floats) -> Floats:
            """Per column of slacks and per clause: 0 if it holds, else about 1 + the flips that it needs."""
            nearest = np.maximum.reduceat(slacks[:, rows] * signs, starts, axis=1)
            return np.where(nearest > 0, 0, 1 - nearest)

        slacks = np.concatenate([matrix @ self._values + self._landscape.offsets, self._values / 2])
        current = costs(slacks[None])[0]
        while current.any():
            deadline.check()
            clause = self._random.choice(np.flatnonzero(current))
            own = slice(bounds[clause], bounds[clause + 1])
            flipped, moves = self._moves(rows[own], signs[own], slacks)
            self._steps -= 1
            if self._steps < 0 or not len(moves):
                return False
            changes = -2 * moves * self._values[flipped]
            outcomes = np.tile(slacks, (len(moves), 1))
            outcomes[:, : len(matrix)] += changes @ matrix[:, flipped].T
            outcomes[:, len(matrix) + flipped] += changes / 2
            reached = costs(outcomes)
            best = np.argmin(reached @ self._weights)
            if reached[best] @ self._weights >= current @ self._weights:
                self._weights[current > 0] += 1
            self._values[flipped] += changes[best]
            slacks, current = outcomes[best], reached[best]
        return True

    def _moves(self, rows: Indices, signs: Indices, slacks: Floats) -> tuple[Indices, NDArray[np.bool_]]:
        """Moves in favour of one clause: some arguments, and a row per move that marks those it flips."""
        matrix = self._landscape.matrix
        moves: list[Indices] = []
        for literal in np.argsort(-slacks[rows] * signs)[:4]:
            row, sign = rows[literal], signs[literal]
            if row >= len(matrix):
                moves += [np.array([row - len(matrix)])] * int(self._free[row - len(matrix)])
                continue
            gains = -2 * sign * matrix[row] * self._values * self._free
            helpful = np.flatnonzero(gains > 0)
            helpful = helpful[np.argsort(-gains[helpful] * self._random.uniform(0.3, 1, len(helpful)))]
            enough = np.searchsorted(np.cumsum(gains[helpful]), -sign * slacks[row]) + 1
            if enough <= len(helpful):
                moves += [helpful[:enough], *helpful[:_CANDIDATES, None]]
        flipped = np.unique(np.concatenate(moves)) if moves else np.zeros(0, dtype=np.intp)
        marks = np.zeros((len(moves), len(self._values)), dtype=bool)
        for mark, move in zip(marks, moves):
            mark[move] = True
        return flipped, marks[:, flipped]
