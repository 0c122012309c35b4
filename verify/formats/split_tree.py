"""The record of a branch-and-bound proof. encodings/branch-and-bound.md says what it means."""

import base64
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.networks.network import Floats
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


class SplitTree(NamedTuple):
    narrows_everywhere: bool
    """Whether neurons are bounded by substitution at every node, or only at the root."""
    lemmas: list[Lemmas]
    steps: list[Step]

    def to_json(self) -> Json:
        return {
            "narrows_everywhere": self.narrows_everywhere,
            "lemmas": list(map(_record_to_json, self.lemmas)),
            "steps": list(map(_record_to_json, self.steps)),
        }

    @classmethod
    def from_json(cls, content: Json) -> "SplitTree":
        return cls(
            bool(content["narrows_everywhere"]),
            [_record_from_json(Lemmas, entry) for entry in content["lemmas"]],
            [_record_from_json(Step, entry) for entry in content["steps"]],
        )


_STORED_AS = {"given": "u1", "values": "<f8", "cuts": "<f8"}
_INTEGERS = "<i8"


def _record_to_json(record: Sparse | Lemmas | Step) -> Json:
    return {
        name: _record_to_json(value)
        if isinstance(value, Sparse)
        else base64.b64encode(value.astype(_STORED_AS.get(name, _INTEGERS)).tobytes()).decode()
        for name, value in record._asdict().items()
    }


def _record_from_json(kind: Any, content: Json) -> Any:
    return kind._make(
        _record_from_json(Sparse, content[name])
        if field is Sparse
        else np.frombuffer(base64.b64decode(content[name]), _STORED_AS.get(name, _INTEGERS))
        for name, field in kind.__annotations__.items()
    )
