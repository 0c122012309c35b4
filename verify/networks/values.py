"""The vectors of a graph, and what can be done with them. `graph` says how they become a network."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from verify.core.graph import postorder
from verify.errors import InputError
from verify.exact.arrays import Indices, exact_array
from verify.networks.assembly import Scale, Step, check_size
from verify.networks.network import Layer
from verify.networks.operators import RELU, Head, LeakyRelu, Operator

ABS = LeakyRelu(-1)


class Sparse(NamedTuple):
    """Value `rows[k]` gets `weights[k]` times value `columns[k]` of the arguments, and each gets its bias."""

    rows: Indices
    columns: Indices
    weights: Any = 1
    bias: Any = 0
    is_pick: bool = False
    """Whether each value is just one of the arguments'."""
    signs: tuple[int, ...] = ()
    """Of the arguments, if it just adds them up."""

    @classmethod
    def of(cls, matrix: Any, bias: Any = 0) -> "Sparse":
        rows, columns = np.nonzero(matrix != 0)
        return cls(rows, columns, matrix[rows, columns], bias)


@dataclass(frozen=True, eq=False, repr=False)
class Values:
    """A vector: a step applied to its `args`, laid end to end. Without a step, it is an input."""

    width: int
    step: Step | Sparse | None = None
    args: tuple["Values", ...] = ()

    def __post_init__(self) -> None:
        if heads := [each.step for each in self.args if isinstance(each.step, Head)]:
            raise InputError(f"it computes on after the {heads[0]}, which has to come last")

    def upstream(self) -> Iterator["Values"]:
        """All that it is computed from, each after its own arguments, and then itself."""
        return postorder([self])  # type: ignore[type-var]  # it asks no more of a node than `args`

    def then(self, step: Step) -> "Values":
        """A layer, a scaling, an activation or the head."""
        if isinstance(step, Layer) and step.shape[1] != self.width:
            raise InputError(f"a layer takes {step.shape[1]} values, but is given {self.width}")
        return Values(step.shape[0] if isinstance(step, Layer) else self.width, step, (self,))

    def mapped(self, width: int, step: Sparse) -> "Values":
        check_size(len(step.rows))
        return Values(width, step, (self,))

    def take(self, places: Any) -> "Values":
        """These values, in this order. Any may be left out or repeated."""
        chosen = np.arange(self.width)[places].ravel()
        if np.array_equal(chosen, np.arange(self.width)):
            return self
        # It is passed on towards the inputs, so that the result depends on no more than it must.
        if isinstance(step := self.step, Operator):
            return self.args[0].take(chosen).then(step.take(chosen))
        if isinstance(step, Scale) and not step.rounding:
            return self.args[0].take(chosen).then(Scale(step.factor[chosen], step.offset[chosen]))
        if not (isinstance(step, Sparse) and step.is_pick):
            return _picked((self,), chosen)
        used, order = np.unique(step.columns[chosen], return_inverse=True)
        starts = np.cumsum([0, *(each.width for each in self.args)])
        cuts = np.searchsorted(used, starts)
        owners = np.flatnonzero(np.diff(cuts))
        if len(owners) == 1:
            return self.args[owners[0]].take(used[order] - starts[owners[0]])
        parts = (self.args[at].take(used[cuts[at] : cuts[at + 1]] - starts[at]) for at in owners)
        return _picked(tuple(parts), order)

    def __add__(self, other: "Values") -> "Values":
        return _sum((1, self), (1, other))

    def __sub__(self, other: "Values") -> "Values":
        return _sum((1, self), (-1, other))

    def __abs__(self) -> "Values":
        return self.then(ABS)

    def clip(self, low: Any = None, high: Any = None) -> "Values":
        """min(max(x, low), high). Each end is one number, one for each value, or None."""
        if low is None:
            return self if high is None else minimum(self, constant(high, self.width))
        if high is None and not np.any(low):
            return self.then(RELU)
        if high is None:
            return maximum(self, constant(low, self.width))
        floor = constant(np.minimum(exact_array(np.ravel(low)), exact_array(np.ravel(high))), self.width)
        return floor + (self - floor).then(RELU) - (self - constant(high, self.width)).then(RELU)


def constant(numbers: Any, width: int) -> Values:
    nowhere = np.arange(0)
    return Values(width, Sparse(nowhere, nowhere, bias=np.broadcast_to(np.ravel(numbers), width)))


def concat(*parts: Values) -> Values:
    return parts[0] if len(parts) == 1 else _picked(parts, np.arange(sum(part.width for part in parts)))


def _picked(parts: tuple[Values, ...], places: Indices) -> Values:
    return Values(len(places), Sparse(np.arange(len(places)), places, is_pick=True), parts)


def maximum(first: Values, second: Values) -> Values:
    return second + (first - second).then(RELU)


def minimum(first: Values, second: Values) -> Values:
    return second - (second - first).then(RELU)


def _sum(*terms: tuple[int, Values]) -> Values:
    signs, parts = zip(*terms)
    if any(part.width != (width := parts[0].width) for part in parts):
        raise InputError(f"it joins vectors of {' and '.join(str(part.width) for part in parts)} values")
    places = np.arange(width * len(parts))
    return Values(width, Sparse(places % width, places, np.repeat(signs, width), signs=signs), parts)
