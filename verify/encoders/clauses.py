"""Propositions as clauses (Tseitin). Every connective gets a variable that is equivalent to it.

A threshold gets a variable and no clauses: `encoders.thresholds` supplies those that turn out to be needed.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from verify import deadline
from verify.beliefs.proposition import Kind, Proposition

Clause = list[int]


class Clauses:
    """The one source of variables, so that those of different encodings never collide."""

    def __init__(self) -> None:
        self.variables = 0
        self.pending: list[Clause] = []
        """The clauses that no solver has taken yet."""
        self.atoms: dict[int, str] = {}
        self.thresholds: list[Proposition] = []
        """The thresholds that no solver has taken yet."""
        self._literals: dict[Proposition, int] = {}

    def fresh(self) -> int:
        self.variables += 1
        return self.variables

    def add(self, clause: Clause) -> None:
        self.pending.append(clause)

    def all_of(self, literals: Iterable[int]) -> int:
        """A new variable that is true exactly if all of these are."""
        gate = self.fresh()
        converse = [gate]
        for literal in literals:
            self.pending.append([-gate, literal])
            converse.append(-literal)
        self.pending.append(converse)
        return gate

    def any_of(self, literals: Iterable[int]) -> int:
        return -self.all_of([-literal for literal in literals])

    def counts(self, literals: Sequence[int]) -> Iterator[int]:
        """Variables that must be true if at least 1, 2, … of the literals are, each encoded when asked for."""
        fewer: list[int] = []
        for skipped in range(len(literals)):
            row = [self.fresh() for _ in literals[skipped:]]  # one for each prefix that is long enough
            self.pending += [[-shorter, longer] for shorter, longer in pairwise(row)]
            for position, reached in enumerate(row):
                self.add([-literals[skipped + position], reached, *([-fewer[position]] if fewer else [])])
            fewer = row
            yield row[-1]

    def literal(self, proposition: Proposition) -> int:
        """A literal that is true exactly if the proposition is."""
        known, stack = self._literals, [proposition]
        while stack:
            node = stack[-1]
            if node in known:
                stack.pop()
            elif missing := [arg for arg in node.args if arg not in known]:
                stack += missing
            else:
                known[stack.pop()] = self._define(node, [known[arg] for arg in node.args])
        return known[proposition]

    def _define(self, node: Proposition, args: list[int]) -> int:
        if not self.variables % 256:
            deadline.check()
        if node.op is Kind.NOT:
            return -args[0]
        if node.op is Kind.AND:
            return self.all_of(args)
        if node.op is Kind.OR:
            return self.any_of(args)
        if node.op is Kind.ATOM:
            self.atoms[self.variables + 1] = node.payload
        else:
            self.thresholds.append(node)
        return self.fresh()
