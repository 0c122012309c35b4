"""A condition as matrices of the nearest floats."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.exact.arrays import Floats
from verify.networks.condition import Coefficients, Condition, comparisons, conjunctions

_MOST_ENTRIES = 2**24


class Goal(NamedTuple):
    """A conjunction can only hold where none of its comparisons has a positive excess over its bound."""

    inputs: Floats
    scores: Floats
    bounds: Floats
    members: NDArray[np.bool_]
    """By conjunction and comparison."""
    is_whole: bool = True
    """False if the conjunctions may hold where the condition doesn't."""

    @classmethod
    def of(cls, condition: Condition, inputs: int, scores: int) -> "Goal":
        """Raises `OverflowError` if a number or a matrix doesn't fit."""
        parts, (cover, is_whole) = comparisons(condition), conjunctions(condition)
        if len(cover) * len(parts) > _MOST_ENTRIES:
            raise OverflowError
        members = np.zeros((len(cover), len(parts)), dtype=bool)
        for row, positions in zip(members, cover):
            row[list(positions)] = True
        return cls(
            _matrix([part.inputs for part in parts], inputs),
            _matrix([part.scores for part in parts], scores),
            np.array([float(part.bound) for part in parts]),
            members,
            is_whole,
        )

    def excesses(self, rows: Floats, scores: Floats) -> Floats:
        return scores @ self.scores.T + rows @ self.inputs.T - self.bounds

    def misses(self, rows: Floats, scores: Floats) -> Floats:
        """By row and conjunction, the greatest excess."""
        excesses, misses = self.excesses(rows, scores), np.empty((len(rows), len(self.members)))
        for column, members in zip(misses.T, self.members):
            column[:] = excesses[:, members].max(axis=1, initial=-np.inf)
        return misses

    def depths(self, rows: Floats, scores: Floats) -> Floats:
        """The margin by which the condition holds at each row, which is negative where it doesn't."""
        return -self.misses(rows, scores).min(axis=1, initial=np.inf)


def _matrix(rows: list[Coefficients], width: int) -> Floats:
    matrix = np.zeros((len(rows), width), dtype=object)
    for row, coefficients in zip(matrix, rows):
        for index, factor in coefficients:
            row[index] += factor
    return matrix.astype(np.float64)
