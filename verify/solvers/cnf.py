"""Clauses over numbered variables, and gates made of them (Tseitin)."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

Clause = list[int]


class Cnf:
    """The one source of variables, so that those of different encodings never collide."""

    def __init__(self) -> None:
        self.variables = 0
        self.pending: list[Clause] = []
        """The clauses that no solver has taken yet."""

    def fresh(self) -> int:
        self.variables += 1
        return self.variables

    def add(self, clause: Clause) -> None:
        self.pending.append(clause)

    def all_of(self, literals: Iterable[int]) -> int:
        """A new variable that is true exactly if all of these are."""
        self._equate(gate := self.fresh(), literals)
        return gate

    def any_of(self, literals: Iterable[int]) -> int:
        return -self.all_of([-literal for literal in literals])

    def counts(self, literals: Sequence[int]) -> Iterator[int]:
        """Variables that must be true if at least 1, 2, … of the literals are, encoded on demand."""
        fewer: list[int] = []
        for skipped in range(len(literals)):
            row = [self.fresh() for _ in literals[skipped:]]  # one for each prefix that is long enough
            self.pending += [[-shorter, longer] for shorter, longer in pairwise(row)]
            for position, reached in enumerate(row):
                self.add([-literals[skipped + position], reached, *([-fewer[position]] if fewer else [])])
            fewer = row
            yield row[-1]

    def _equate(self, gate: int, conjuncts: Iterable[int]) -> None:
        converse = [gate]
        for literal in conjuncts:
            self.pending.append([-gate, literal])
            converse.append(-literal)
        self.pending.append(converse)
