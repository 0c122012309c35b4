"""What a tensor is, when it depends on the model's input."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from verify.errors import InputError
from verify.formats.onnx.messages import Array
from verify.networks.assembly import Step, check_cells, check_size
from verify.networks.network import Layer
from verify.networks.values import Sparse, Values, concat, constant

ABSENT = -1
"""Among cells, a place in the padding."""


class Unread(NamedTuple):
    """Something that no network computes, though it may be part of something that one does."""

    complaint: str
    operator: str = ""
    operands: tuple[Values, ...] = ()


@dataclass
class Ledger:
    """What all tensors of one pass over a graph share."""

    rows: int
    place: str = ""
    """Of the node at hand."""
    weights: int = 0
    cells: int = 0
    unread: dict[Values, Unread] = field(default_factory=dict)

    def spend(self, weights: int, cells: int) -> None:
        self.weights, self.cells = self.weights + weights, self.cells + cells
        check_size(self.weights)
        check_cells(self.cells)

    def put_off(self, width: int, complaint: str, operator: str = "", *operands: Values) -> Values:
        """A stand-in, which is refused with this complaint if an output comes to depend on it."""
        self.unread[values := Values(width)] = Unread(f"{self.place}: {complaint}", operator, operands)
        return values


@dataclass(frozen=True, eq=False)
class Flow:
    """A batch of rows, each of which gives the same `values` of its own inputs.

    `cells` has the tensor's shape and says what stands where: row · width + column, each exactly once.
    Operators that move data are run on it, so any that would mix rows is found out.
    """

    cells: Array
    values: Values
    element: int
    """ONNX's number for the tensor's type."""
    ledger: Ledger

    @property
    def width(self) -> int:
        return self.values.width

    @property
    def is_in_order(self) -> bool:
        return bool((self.cells.ravel() == np.arange(self.cells.size)).all())

    def holding(self, values: Values) -> "Flow":
        self.ledger.spend(values.width, 0)
        return replace(self, values=values)

    def then(self, step: Step) -> "Flow":
        return self.holding(self.values.then(step))

    def moved(self, cells: Array) -> "Flow":
        if np.array_equal(np.sort(cells, axis=None), np.arange(self.cells.size)):
            return replace(self, cells=np.asarray(cells))
        return self.arranged(cells)

    def arranged(self, cells: Array) -> "Flow":
        """These cells, with each row's values in the order in which they stand there."""
        numbered, [columns] = self._by_row(cells // self.width, cells % self.width)
        return replace(self.holding(self.values.take(columns)), cells=numbered)

    def _by_row(self, rows: Array, *arrays: Array) -> tuple[Array, list[Array]]:
        """Cells for a tensor whose places belong to these rows, and what each array holds for any one row."""
        count, order = self.ledger.rows, np.argsort(rows, axis=None, kind="stable")
        if not rows.size:
            raise InputError("its result is empty")
        is_even = np.array_equal(rows.ravel()[order], np.arange(count).repeat(rows.size // count))
        parts = [each.reshape(rows.size, -1)[order].reshape(count, -1) for each in arrays if is_even]
        if not is_even or any((part[1:] != part[0]).any() for part in parts):
            raise InputError("it treats the rows of a batch differently")
        return np.argsort(order).reshape(rows.shape), [part[0] for part in parts]

    def rows_of(self, windows: Array) -> Array:
        """The one row from which each line of cells along the last axis comes."""
        rows = windows.max(axis=-1) // self.width
        if ((windows // self.width != rows[..., None]) & (windows != ABSENT)).any() or (rows < 0).any():
            raise InputError("it mixes the rows of a batch, or takes nothing but padding")
        return rows

    def summed(self, windows: Array, weights: Any = 1, rows: Array | None = None) -> "Flow":
        """The weighted sum of each line of cells along the last axis."""
        check_cells(math.prod(np.broadcast_shapes(windows.shape, np.shape(weights))))
        rows = self.rows_of(windows) if rows is None else rows
        windows, weights = np.broadcast_arrays(windows, weights)
        cells, (columns, factors) = self._by_row(
            np.broadcast_to(rows, windows.shape[:-1]),
            np.where(windows == ABSENT, ABSENT, windows % self.width),
            weights,
        )
        used = np.flatnonzero((columns != ABSENT) & (factors != 0))
        self.ledger.spend(len(used), 0)
        step = Sparse(used // windows.shape[-1], columns[used], factors[used])
        return replace(self, cells=cells, values=self.values.mapped(cells.size // self.ledger.rows, step))

    def spread_over(self, operand: Any) -> "Flow":
        """Broadcast against it."""
        check_size(math.prod(shape := np.broadcast_shapes(self.cells.shape, np.shape(operand))))
        return self if shape == self.cells.shape else self.moved(np.broadcast_to(self.cells, shape))

    def per_column(self, constant: Any) -> Array:
        """The number that broadcasting pairs with each column."""
        if math.prod(np.broadcast_shapes(self.cells.shape, np.shape(constant))) != self.cells.size:
            raise InputError(f"broadcasting against shape {list(np.shape(constant))} repeats values")
        columns, paired = np.broadcast_arrays(self.cells % self.width, constant)
        values = np.empty(self.width, paired.dtype)
        values[columns] = paired
        if (values != values).any():
            raise InputError("one of its numbers is NaN")
        if (values[columns] != paired).any():
            raise InputError("it treats the rows of a batch differently")
        return values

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
        if self.cells.ndim > 2 and len(matrix) < self.width:
            return self.summed(self.cells[..., np.newaxis, :], matrix.T)
        order = self.columns_along_last_axis(self.cells)
        width = matrix.shape[1]
        check_size(self.cells.size // self.width * width)
        self.ledger.spend(int(np.count_nonzero(matrix)), matrix.size)
        cells = self.cells[..., :1] // self.width * width + np.arange(width)
        return replace(self, cells=cells, values=self.values.then(Layer.of(matrix[np.argsort(order)].T)))

    def transposed(self) -> "Flow":
        return replace(self, cells=self.cells.swapaxes(-1, -2))


def paired(left: Any, right: Any) -> tuple[Flow, Values, Values]:
    """Broadcast two tensors, of which one may be constant: a flow of that shape, and the values of each."""
    if not isinstance(left, Flow):
        flow, second, first = paired(right, left)
        return flow, first, second
    if not isinstance(right, Flow):
        flow = left.spread_over(right)
        return flow, flow.values, constant(flow.per_column(right), flow.width)
    left, right = left.spread_over(right.cells), right.spread_over(left.cells)
    if not np.array_equal(left.cells, right.cells):
        left, right = left.arranged(left.cells), right.arranged(right.cells)
    if not np.array_equal(left.cells, right.cells):
        raise InputError("it mixes the rows of a batch")
    return left, left.values, right.values


def joined(*parts: Any, axis: int) -> Flow:
    first = next(part for part in parts if isinstance(part, Flow))
    flows = [part if isinstance(part, Flow) else _beside(first, part, axis) for part in parts]
    check_size(sum(flow.cells.size for flow in flows))
    *starts, width = np.cumsum([0, *(flow.width for flow in flows)])
    cells = [it.cells // it.width * width + start + it.cells % it.width for it, start in zip(flows, starts)]
    return replace(first.holding(concat(*(it.values for it in flows))), cells=np.concatenate(cells, axis))


def _beside(flow: Flow, numbers: Array, axis: int) -> Flow:
    rows = np.broadcast_to(flow.cells.take([0], axis) // flow.width, numbers.shape)
    cells, [own] = flow._by_row(rows, numbers)
    return replace(flow, cells=cells, values=constant(own, len(own)))
