"""Propositions as clauses (Tseitin). Every connective gets a variable that is equivalent to it.

A threshold gets a variable and no clauses: `thresholds` supplies those that turn out to be needed.
"""

from verify.beliefs.proposition import Kind, Proposition
from verify.core import deadline
from verify.solvers.cnf import Cnf

# Looking up an enum's member is slow.
_ATOM, _NOT, _AND, _OR, _THRESHOLD = Kind.ATOM, Kind.NOT, Kind.AND, Kind.OR, Kind.THRESHOLD


class Clauses(Cnf):
    def __init__(self) -> None:
        super().__init__()
        self.atoms: dict[int, str] = {}
        self.thresholds: list[Proposition] = []
        """The thresholds that no solver has taken yet."""
        self._literals: dict[Proposition, int] = {}
        self._undefined: list[Proposition] = []
        self._merged: set[Proposition] = set()

    def literal(self, proposition: Proposition) -> int:
        """A literal that is true exactly if the proposition is."""
        literal = self._literals.get(proposition) or self._name(proposition)
        while self._undefined:
            if not self.variables % 256:
                deadline.check()
            self._equate(*self._flattened(self._undefined.pop()))
        return literal

    def _name(self, node: Proposition) -> int:
        """Give the node a literal now, and its clauses later."""
        sign, inner, known = 1, node, self._literals
        while inner.op is _NOT:
            sign, inner = -sign, inner.args[0]
        if not (literal := known.get(inner)):
            known[inner] = literal = self.fresh()
            if inner.op is _ATOM:
                self.atoms[literal] = inner.payload
            else:
                (self.thresholds if inner.op is _THRESHOLD else self._undefined).append(inner)
        known[node] = literal = sign * literal
        return literal

    def _flattened(self, node: Proposition) -> tuple[int, list[int]]:
        """A connective as a conjunction: its literal and the conjuncts, both negated for a disjunction.

        Nested conjunctions are merged in, but each only once, which keeps the size linear.
        """
        known, merged, polarity = self._literals, self._merged, 1 if node.op is _AND else -1
        conjuncts, groups = [], [(polarity, node.args)]
        for outer, args in groups:
            for arg in args:
                if literal := known.get(arg):
                    conjuncts.append(outer * literal)
                    continue
                sign, inner = (-outer, arg.args[0]) if arg.op is _NOT else (outer, arg)
                if inner.op is (_AND if sign > 0 else _OR) and inner not in merged:
                    merged.add(inner)
                    groups.append((sign, inner.args))
                else:
                    conjuncts.append(outer * self._name(arg))
        return polarity * known[node], conjuncts
