"""Small linear programs in floats, through HiGHS. An answer may guide a search, but proves nothing."""

from typing import Any, NamedTuple

import highspy
import numpy as np

from verify.core import deadline
from verify.errors import Undecided
from verify.exact.arrays import Indices
from verify.solvers.local_search import Floats

# A program takes a few pivots from a given basis, so presolve, scaling and exact edge weights don't pay.
_OPTIONS: dict[str, int | str] = {
    "output_flag": False,
    "solver": "simplex",
    "presolve": "off",
    "simplex_scale_strategy": 0,
    "simplex_dual_edge_weight_strategy": 1,
}


class Program(NamedTuple):
    """Minimise costs @ x, with each variable and each row in its range. The matrix is stored row by row."""

    costs: Floats
    low: Floats
    high: Floats
    row_low: Floats
    row_high: Floats
    starts: Indices
    columns: Indices
    coefficients: Floats


class Solution(NamedTuple):
    values: Floats
    duals: Floats
    """For each row, how fast the minimum rises with the row's binding end."""
    basis: Any
    """A head start for a similar program of the same size."""


class Solver:
    def __init__(self) -> None:
        self._highs = highspy.Highs()
        for name, value in _OPTIONS.items():
            self._highs.setOptionValue(name, value)

    def solve(self, program: Program, basis: Any = None) -> Solution:
        """For a program that has an optimum. Raises `Undecided` if HiGHS doesn't find it."""
        highs = self._highs
        sizes = len(program.costs), len(program.row_low), len(program.coefficients)
        layout = int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize), 0.0
        arrays: list[Any] = [*program, np.zeros(sizes[0], dtype=np.int32)]  # no variable is an integer
        highs.passModel(*sizes, *layout, *arrays)
        if basis is not None:
            highs.setBasis(basis)
        # HiGHS counts its limit from its first run, not from this one.
        highs.setOptionValue("time_limit", highs.getRunTime() + deadline.remaining())
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            deadline.check()
            if basis is None:
                raise Undecided("a linear program is too ill-conditioned for floats")
            return self.solve(program)
        solution = highs.getSolution()
        return Solution(np.array(solution.col_value), np.array(solution.row_dual), highs.getBasis())
