"""The record of a branch-and-bound proof. encodings/branch-and-bound.md says what it means."""

import base64
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.exact import ONE, Box, Rational
from verify.networks.condition import AnyOf, Case, Comparison
from verify.networks.network import Activation, Floats, Network
from verify.verdict import Json

Integers = NDArray[np.int64]

LEAF = -1
"""In place of a variable: bounds close the node."""
EXACT = -2
"""In place of a variable: an exact solver closes the node."""
CONJUNCTION = -3
"""In place of a variable: the children share out the conjunctions, those before the cut and the rest."""


class Sparse(NamedTuple):
    """A matrix in which most entries are left open."""

    given: NDArray[np.uint8]
    """One bit per entry, row by row."""
    values: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "Sparse":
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
    multipliers: Sparse


class Step(NamedTuple):
    """A batch of nodes. The root is node 0, and the children of each split take the next two numbers."""

    nodes: Integers
    variables: Integers
    cuts: Floats
    owners: Integers
    """For each row of multipliers, its node's place in the batch."""
    conjunctions: Integers
    weights: Sparse
    multipliers: Sparse

    @property
    def parents(self) -> Integers:
        """The places of the nodes that are split."""
        return np.flatnonzero((self.variables >= 0) | (self.variables == CONJUNCTION))

    @property
    def size(self) -> int:
        """Roughly, in bytes."""
        return sum(array.nbytes for array in (*self[:5], *self.weights, *self.multipliers))


class Bracket(NamedTuple):
    """Bounds on some neurons of the second layer, with a proof of their own."""

    neurons: Integers
    low: Floats
    high: Floats
    tree: "SplitTree"

    def escape(self, network: Network, box: Box) -> tuple[Network, Case]:
        """What the tree excludes: that one of the neurons reaches one of its bounds."""
        first, second = network.folded.layers[:2]
        reached = [
            Comparison((), ((neuron, sign),), sign * Rational(end))
            for sign, ends in ((ONE, self.low), (-ONE, self.high))
            for neuron, end in zip(self.neurons.tolist(), ends.tolist(), strict=True)
        ]
        return Network((first, second.but(activation=Activation.LINEAR))), Case(box, AnyOf(tuple(reached)))

    def apply(self, network: Network, low: Floats, high: Floats) -> None:
        """Narrow the bounds on all variables."""
        second = slice(sum(network.shape[:2]), sum(network.shape[:3]))
        np.maximum.at(low[second], self.neurons, self.low)
        np.minimum.at(high[second], self.neurons, self.high)


class SplitTree(NamedTuple):
    narrows_everywhere: bool
    """Whether neurons are bounded by substitution at every node, or only at the root."""
    lemmas: list[Lemmas]
    steps: list[Step]
    brackets: Sequence[Bracket] = ()

    @property
    def nodes(self) -> int:
        return sum(len(step.nodes) for step in self.steps) + sum(each.tree.nodes for each in self.brackets)

    def to_json(self) -> Json:
        return {
            "narrows_everywhere": self.narrows_everywhere,
            "lemmas": list(map(_record_to_json, self.lemmas)),
            "steps": list(map(_record_to_json, self.steps)),
            "brackets": list(map(_record_to_json, self.brackets)),
        }

    @classmethod
    def from_json(cls, content: Json) -> "SplitTree":
        return cls(
            bool(content["narrows_everywhere"]),
            [_record_from_json(Lemmas, entry) for entry in content["lemmas"]],
            [_record_from_json(Step, entry) for entry in content["steps"]],
            [_record_from_json(Bracket, entry) for entry in content["brackets"]],
        )


_ARRAYS = {"given": "u1"} | dict.fromkeys(("values", "cuts", "low", "high"), "<f8")
_INTEGERS = "<i8"


def _record_to_json(record: Sparse | Lemmas | Step | Bracket) -> Json:
    def convert(name: str, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return base64.b64encode(value.astype(_ARRAYS.get(name, _INTEGERS)).tobytes()).decode()
        return value.to_json() if name == "tree" else _record_to_json(value)

    return {name: convert(name, value) for name, value in record._asdict().items()}


def _record_from_json(kind: Any, content: Json) -> Any:
    def convert(name: str, value: Any) -> Any:
        if name in ("weights", "multipliers"):
            return _record_from_json(Sparse, value)
        if name == "tree":
            return SplitTree.from_json(value)
        return np.frombuffer(base64.b64decode(value), _ARRAYS.get(name, _INTEGERS))

    return kind._make(convert(name, content[name]) for name in kind._fields)
