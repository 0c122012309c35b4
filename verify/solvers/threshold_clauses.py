"""Threshold constraints as clauses. Every clause written here follows from the exact constraint."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Container
from itertools import product
from typing import NamedTuple

from verify.core import deadline
from verify.solvers.cnf import Clause, Cnf


class AtLeast(NamedTuple):
    """If `guard` is true, then the weights of the true literals add up to at least `bound`."""

    guard: int
    literals: tuple[int, ...]
    weights: tuple[int, ...]
    bound: int

    def converse(self) -> AtLeast:
        """If the guard is false, then the sum falls short."""
        negated = tuple(-literal for literal in self.literals)
        return AtLeast(-self.guard, negated, self.weights, sum(self.weights) - self.bound + 1)

    def reached(self, true: Container[int]) -> bool:
        return sum(w for literal, w in zip(self.literals, self.weights) if literal in true) >= self.bound

    def relaxed(self, resolution: int) -> AtLeast:
        """A consequence with small weights, whose bound is within `resolution` of 0 or of their total."""
        spare = sum(self.weights) - self.bound
        unit = max(1, -(-min(self.bound, spare) // resolution))
        if self.bound <= spare:  # round up what the true literals contribute
            weights = tuple(-(-weight // unit) for weight in self.weights)
            return self._replace(weights=weights, bound=-(-self.bound // unit))
        weights = tuple(weight // unit for weight in self.weights)  # round down what the false ones lose
        return self._replace(weights=weights, bound=sum(weights) - spare // unit)

    def heaviest_first(self) -> list[tuple[int, int]]:
        return sorted(zip(self.weights, self.literals), reverse=True)


def explanation(constraint: AtLeast, true: Container[int]) -> Clause | None:
    """If the `true` literals put the bound out of reach, a short clause that says so."""
    spare, clause = sum(constraint.weights) - constraint.bound, [-constraint.guard]
    for weight, literal in constraint.heaviest_first():
        if spare >= 0 and -literal in true:
            spare -= weight
            clause.append(literal)
    return clause if spare < 0 else None


def add_diagram(clauses: Cnf, constraint: AtLeast) -> None:
    """A decision diagram, whose nodes say "the remaining literals give at least this much".

    Unit propagation finds all that the constraint implies, but there is a node for every partial sum.
    """
    remaining = sum(constraint.weights)
    if constraint.bound > remaining:
        clauses.add([-constraint.guard])
    level = {constraint.bound: constraint.guard} if 0 < constraint.bound <= remaining else {}
    for weight, literal in constraint.heaviest_first():
        deadline.check()
        remaining -= weight
        below: dict[int, int] = defaultdict(clauses.fresh)
        for needed, node in level.items():
            if needed > weight:
                clauses.add([-node, below[needed - weight]])
            clauses.add([-node, literal, below[needed]] if needed <= remaining else [-node, literal])
        level = below


def add_adders(clauses: Cnf, constraint: AtLeast) -> None:
    """The sum in binary, compared with the bound. Linear in the weights' digits, but it propagates poorly."""
    if constraint.bound <= 0:
        return
    digits = _binary_sum(clauses, constraint)
    reached = clauses.all_of([])
    for place in range(max(len(digits), constraint.bound.bit_length())):
        digit = digits[place] if place < len(digits) else clauses.any_of([])
        connective = clauses.all_of if constraint.bound >> place & 1 else clauses.any_of
        reached = connective([digit, reached])
    clauses.add([-constraint.guard, reached])


def _binary_sum(clauses: Cnf, constraint: AtLeast) -> list[int]:
    """The digits of the sum, lowest first."""
    zero = clauses.any_of([])
    digits: list[int] = []
    carries: list[int] = []
    for place in range(sum(constraint.weights).bit_length()):
        deadline.check()
        column = deque(literal for weight, literal in constraint.heaviest_first() if weight >> place & 1)
        column += carries
        carries = []
        while len(column) > 1:
            summands = [column.popleft() if column else zero for _ in range(3)]
            column.append(_parity(clauses, summands))
            carries.append(_majority(clauses, summands))
        digits.append(column[0] if column else zero)
    return digits


def _parity(clauses: Cnf, summands: list[int]) -> int:
    odd, (a, b, c) = clauses.fresh(), summands
    for i, j, k in product((1, -1), repeat=3):
        clauses.add([-i * a, -j * b, -k * c, i * j * k * odd])
    return odd


def _majority(clauses: Cnf, summands: list[int]) -> int:
    most, (a, b, c) = clauses.fresh(), summands
    for one, other in ((a, b), (a, c), (b, c)):
        clauses.add([-one, -other, most])
        clauses.add([one, other, -most])
    return most
