"""What a tensor is, when it depends on the model's input."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verify.errors import InputError
from verify.formats.onnx.messages import Array
from verify.networks.assembly import Scale, Step, check_size
from verify.networks.network import Layer
from verify.networks.operators import Head


@dataclass(frozen=True, eq=False, repr=False)
class Trail:
    """The steps so far, linked backwards so that all the tensors of a long chain share them."""

    last: Step | None = None
    before: "Trail | None" = None
    weights: int = 0

    def steps(self) -> list[Step]:
        found, trail = [], self
        while trail.last and trail.before:
            found.append(trail.last)
            trail = trail.before
        return found[::-1]


@dataclass(frozen=True, eq=False)
class Flow:
    """A batch of rows, each taken along the same `trail` to `width` values.

    `cells` has the tensor's shape and says what stands where: row · width + column. Operators that move data
    are run on it, so any that would mix rows, or drop or repeat a value, is found out.
    """

    cells: Array
    width: int
    element: int
    """ONNX's number for the tensor's type."""
    trail: Trail = Trail()

    def then(self, step: Step) -> "Flow":
        if isinstance(self.trail.last, Head):
            raise InputError(f"it computes on after the {self.trail.last}, which has to come last")
        check_size(
            weights := self.trail.weights + self.width * (step.shape[0] if isinstance(step, Layer) else 1)
        )
        return replace(self, trail=Trail(step, self.trail, weights))

    def moved(self, cells: Array) -> "Flow":
        if not np.array_equal(np.sort(cells, axis=None), np.arange(self.cells.size)):
            raise InputError("it drops or repeats values; only a plain chain of layers is supported")
        return replace(self, cells=np.asarray(cells))

    def per_column(self, constant: Any) -> Array:
        """The number that broadcasting pairs with each column."""
        if np.prod(np.broadcast_shapes(self.cells.shape, np.shape(constant))) != self.cells.size:
            raise InputError(f"broadcasting against shape {list(np.shape(constant))} repeats values")
        columns, paired = np.broadcast_arrays(self.cells % self.width, constant)
        values = np.empty(self.width, paired.dtype)
        values[columns] = paired
        if (values != values).any():
            raise InputError("one of its numbers is NaN")
        if (values[columns] != paired).any():
            raise InputError("it treats the rows of a batch differently")
        return values

    def scaled(self, scale: Scale, operand: Any = 0) -> "Flow":
        """Broadcasting against the operand may add axes of length one."""
        return self.then(scale).moved(np.broadcast_arrays(self.cells, operand)[0])

    def columns_along_last_axis(self, cells: Array) -> Array:
        """The order of the columns along that axis, given that each line along it is one whole row."""
        lines = cells.reshape(-1, cells.shape[-1])
        rows, columns = np.divmod(lines, self.width)
        if cells.shape[-1] != self.width or (rows != rows[:, :1]).any() or (columns != columns[0]).any():
            raise InputError(f"it doesn't act on all {self.width} values of one row, and on those alone")
        return columns[0]

    def times(self, matrix: Array) -> "Flow":
        """self @ matrix."""
        if matrix.ndim != 2 or len(matrix) != self.cells.shape[-1]:
            raise InputError(f"it multiplies shapes {list(self.cells.shape)} and {list(matrix.shape)}")
        order = self.columns_along_last_axis(self.cells)
        width = matrix.shape[1]
        check_size(self.cells.size // self.width * width)
        cells = self.cells[..., :1] // self.width * width + np.arange(width)
        return replace(self.then(Layer.of(matrix[np.argsort(order)].T)), cells=cells, width=width)

    def transposed(self) -> "Flow":
        return replace(self, cells=self.cells.swapaxes(-1, -2))


@dataclass(frozen=True, eq=False)
class BothClasses:
    """[1 − p, p], as scikit-learn reports a binary classifier's one output."""

    positive: Flow


@dataclass(frozen=True)
class Decision:
    """A predicted label, or something computed from one. It is no part of the network."""

    origin: str
    greatest_of: Trail | None = None
    """The values whose greatest this is the index of, if it is that."""
