"""A condition as matrices of the nearest floats."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.networks.condition import Coefficients, Condition, comparisons, conjunctions
from verify.networks.network import Floats


class Goal(NamedTuple):
    """A conjunction can only hold where none of its comparisons has a positive excess over its bound."""

    inputs: Floats
    scores: Floats
    bounds: Floats
    members: NDArray[np.bool_]
    """By conjunction and comparison."""

    @classmethod
    def of(cls, condition: Condition, inputs: int, scores: int) -> "Goal":
        """Raises `OverflowError` if a number doesn't fit."""
        parts, cover = comparisons(condition), conjunctions(condition)
        members = np.zeros((len(cover), len(parts)), dtype=bool)
        for row, positions in zip(members, cover):
            row[list(positions)] = True
        return cls(
            _matrix([part.inputs for part in parts], inputs),
            _matrix([part.scores for part in parts], scores),
            np.array([float(part.bound) for part in parts]),
            members,
        )

    def excesses(self, rows: Floats, scores: Floats) -> Floats:
        return scores @ self.scores.T + rows @ self.inputs.T - self.bounds


def _matrix(rows: list[Coefficients], width: int) -> Floats:
    matrix = np.zeros((len(rows), width), dtype=object)
    for row, coefficients in zip(matrix, rows):
        for index, factor in coefficients:
            row[index] += factor
    return matrix.astype(np.float64)
