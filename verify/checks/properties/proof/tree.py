"""The record of a branch-and-bound proof. encodings/branch-and-bound.md says what it means."""

import base64
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.core.stored import Form
from verify.exact import ONE, Box, Rational
from verify.exact.arrays import Flags, Floats
from verify.networks.condition import AnyOf, Case, Comparison
from verify.networks.network import Network
from verify.networks.operators import LINEAR


def _in_base64(dtype: str) -> Form:
    return Form(
        str,
        lambda array: base64.b64encode(array.astype(dtype).tobytes()).decode(),
        lambda text: np.frombuffer(base64.b64decode(text, validate=True), dtype),
    )


Integers = Annotated[NDArray[np.int64], _in_base64("<i8")]
_Floats = Annotated[Floats, _in_base64("<f8")]

LEAF = -1
"""In place of a variable: bounds close the node."""
EXACT = -2
"""In place of a variable: an exact solver closes the node."""
CONJUNCTION = -3
"""In place of a variable: the children share out the conjunctions, those before the cut and the rest."""
HALVES = -4
"""In place of a variable: the children share out the categories of one feature."""

_Bits = Annotated[NDArray[np.uint8], _in_base64("u1")]


class SparseMatrix(NamedTuple):
    """A matrix in which most entries are left open."""

    given: _Bits
    """One bit per entry, row by row."""
    values: _Floats

    @classmethod
    def of(cls, matrix: Floats) -> "SparseMatrix":
        given = ~np.isnan(matrix)
        return cls(np.packbits(given), matrix[given])

    def matrix(self, rows: int, columns: int) -> Floats:
        """With NaN for the open entries."""
        matrix = np.full(rows * columns, np.nan)
        matrix[np.unpackbits(self.given, count=rows * columns).astype(bool)] = self.values
        return matrix.reshape(rows, columns)


class Lemmas(NamedTuple):
    """Multipliers that bound some neurons of one layer at the root: all from below, then all from above."""

    variables: Integers
    multipliers: SparseMatrix


class Batch(NamedTuple):
    """A batch of nodes. The root is node 0, and the children of each split take the next two numbers."""

    nodes: Integers
    variables: Integers
    cuts: _Floats
    owners: Integers
    """For each row of multipliers, its node's place in the batch."""
    conjunctions: Integers
    weights: SparseMatrix
    multipliers: SparseMatrix
    halves: _Bits | None = None
    """For each node that shares out categories, a bit per input: those that its first child loses."""

    def half_of(self, inputs: int) -> dict[int, Flags]:
        """By the node's place in the batch."""
        places = np.flatnonzero(self.variables == HALVES).tolist()
        bits = np.zeros(0, np.uint8) if self.halves is None else np.unpackbits(self.halves)
        return dict(zip(places, bits[: len(places) * inputs].reshape(len(places), inputs).astype(bool)))

    @property
    def parents(self) -> Integers:
        """The places of the nodes that are split."""
        return np.flatnonzero((self.variables >= 0) | (self.variables <= CONJUNCTION))

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        return sum(array.nbytes for array in (*self[:5], *self.weights, *self.multipliers))


class Bracket(NamedTuple):
    """Bounds on some neurons of the second layer, with a proof of their own."""

    neurons: Integers
    low: _Floats
    high: _Floats
    tree: "SplitTree"

    def escape(self, network: Network, box: Box) -> tuple[Network, Case]:
        """What the tree excludes: that one of the neurons reaches one of its bounds."""
        first, second = network.folded.layers[:2]
        reached = [
            Comparison((), ((neuron, sign),), sign * Rational(end))
            for sign, ends in ((ONE, self.low), (-ONE, self.high))
            for neuron, end in zip(self.neurons.tolist(), ends.tolist(), strict=True)
        ]
        return Network((first, second.but(activation=LINEAR))), Case(box, AnyOf(tuple(reached)))

    def apply(self, network: Network, low: Floats, high: Floats) -> None:
        """Narrow the bounds on all variables."""
        second = slice(sum(network.shape[:2]), sum(network.shape[:3]))
        np.maximum.at(low[second], self.neurons, self.low)
        np.minimum.at(high[second], self.neurons, self.high)


class SplitTree(NamedTuple):
    narrows_everywhere: bool
    """Whether neurons are bounded by substitution at every node, or only at the root."""
    lemmas: list[Lemmas]
    steps: list[Batch]
    brackets: Sequence[Bracket] = ()
    clips_neurons: bool = False
    """Whether a node's last open bound also narrows the first layer."""
    shares_neurons: bool = False
    """Whether it is about `Network.shared`."""

    @property
    def nodes(self) -> int:
        return sum(len(step.nodes) for step in self.steps) + sum(each.tree.nodes for each in self.brackets)

    def fits(self, shape: Sequence[int]) -> bool:
        """Whether its own arrays agree in length, and their indices are those of a network of this shape."""

        def below(indices: Integers, count: int, least: int = 0) -> bool:
            return bool(((least <= indices) & (indices < count)).all())

        return (
            all(below(each.variables, sum(shape), shape[0]) for each in self.lemmas)
            and all(len(shape) > 2 and below(each.neurons, shape[2]) for each in self.brackets)
            and all(
                0 < len(step.nodes) == len(step.variables) == len(step.cuts)
                and len(step.owners) == len(step.conjunctions)
                and below(step.variables, sum(shape), HALVES)
                and below(step.owners, len(step.nodes))
                and (step.conjunctions >= 0).all()
                for step in self.steps
            )
        )
