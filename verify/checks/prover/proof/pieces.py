"""Formulas as *pieces*: a piece, or its negation, is the least of some affine forms over other pieces.

Every Łukasiewicz connective has that shape, and so has a whole chain of ⊕, ⊗, ⊖, → and ¬, or of ∧, ∨ and ¬.
encodings/fuzzy-pieces.md has the argument.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import repeat
from typing import NamedTuple

from verify.checks.prover.problem.entailment import Entailment
from verify.core import deadline
from verify.exact import ONE, ZERO, Interval, Rational
from verify.fuzzy.connectives import JUMPS, Connective
from verify.fuzzy.formula import Formula

Literal = tuple[Formula, bool]
"""A formula, and whether it is negated."""

_Family = Mapping[Connective, tuple[bool, Iterable[bool]]]
"""The connectives that one operation defines: whether its result is negated, and which arguments are."""

CAPPED_SUMS: _Family = {
    Connective.STRONG_OR: (False, repeat(False)),
    Connective.STRONG_AND: (True, repeat(True)),
    Connective.IMPLIES: (False, (True, False)),
    Connective.MINUS: (True, (True, False)),
}
MINIMA: _Family = {Connective.MIN: (False, repeat(False)), Connective.MAX: (True, repeat(True))}


_MINUS_ONE = -ONE


class Arm(NamedTuple):
    """An affine form."""

    weights: dict[Formula, Rational]
    offset: Rational

    def bounds(self, known: Mapping[Formula, Interval]) -> Interval:
        low = high = self.offset
        for node, weight in self.weights.items():
            least, most = known[node]
            if weight is ONE:
                low, high = low + least, high + most
            elif weight is _MINUS_ONE:
                low, high = low - most, high - least
            else:
                ends = weight * least, weight * most
                low, high = low + min(ends), high + max(ends)
        return Interval(low, high)


class Piece(NamedTuple):
    negated: bool
    arms: list[Arm]
    """None at all if the node is nonlinear, or jumps."""
    parts: list[Formula]
    """The atoms and pieces that the node is a function of."""
    absorbed: list[Formula]
    """The subformulas in between, apart from negations."""

    def oriented(self, bounds: Interval) -> Interval:
        """Turns bounds on the node into bounds on the least arm, and back."""
        return Interval(ONE - bounds.high, ONE - bounds.low) if self.negated else bounds


_CAP = Arm({}, ONE)


def flatten(question: Entailment) -> dict[Formula, Piece]:
    """The pieces that the premises and the goal need, each after its parts."""
    flattener = Flattener(question)
    needed = set(question.roots)
    pieces: dict[Formula, Piece] = {}
    for node in reversed(question.nodes):
        if node in needed and node.op is not Connective.ATOM:
            pieces[node] = flattener.piece(node)
            needed.update(pieces[node].parts)
    return dict(reversed(pieces.items()))


class Flattener:
    """Makes the pieces of one question. A subformula with one use is absorbed where it can be."""

    def __init__(self, question: Entailment) -> None:
        self._question, self._constants = question, question.constants
        self._absorbed: list[Formula] = []
        self._literals: dict[Formula, Literal] = {}
        used = list(question.roots)
        for node in question.nodes:
            if node.op is Connective.NOT:
                self._literals[node] = self._literal(node.args[0], True)
            else:
                used += node.args
        self._uses = Counter(used)
        for negation, (base, _) in self._literals.items():
            self._uses[base] += self._uses[negation]

    def piece(self, node: Formula) -> Piece:
        """Of any subformula but an atom."""
        deadline.check()
        if self._question.is_nonlinear(node) or (node.op in JUMPS and node not in self._constants):
            return Piece(False, [], list(node.args), [])
        self._absorbed = []
        negated, arms = self._arms(node)
        parts = {part: None for arm in arms for part in arm.weights}
        return Piece(negated, arms, list(parts), self._absorbed)

    def _arms(self, node: Formula) -> tuple[bool, list[Arm]]:
        if node in self._constants:
            return False, [Arm({}, self._constants[node])]
        if node.op in CAPPED_SUMS:
            return CAPPED_SUMS[node.op][0], [_CAP, self._arm(self._gather(node, CAPPED_SUMS))]
        if node.op in MINIMA:
            return MINIMA[node.op][0], [self._arm({each: 1}) for each in self._gather(node, MINIMA)]
        if node.op is Connective.IFF:
            a, b = node.args
            return False, [self._arm({(a, negated): 1, (b, not negated): 1}) for negated in (True, False)]
        if node.op is Connective.PRODUCT_IMPLIES:
            divisor = self._constants[node.args[0]]
            return False, [_CAP, Arm({node.args[1]: 1 / divisor}, ZERO)] if divisor else [_CAP]
        return False, [self._arm({(node, False): 1})]

    def _arm(self, literals: Mapping[Literal, int]) -> Arm:
        """The sum of so many of each literal, with their negations and constant factors multiplied out."""
        weights: dict[Formula, Rational] = {}
        offset = ZERO
        for literal, times in literals.items():
            node, negated = self._literal(*literal)
            weight = _MINUS_ONE if negated else ONE
            if times > 1:
                weight *= times
            if negated:
                offset += times
            if node.op is Connective.PRODUCT:
                node, weight = self._without_factors(node, weight)
            if node in self._constants:
                offset += weight * self._constants[node]
            else:
                weights[node] = weights[node] + weight if node in weights else weight
        return Arm(weights, offset)

    def _without_factors(self, node: Formula, weight: Rational) -> tuple[Formula, Rational]:
        """Moves constant factors into the weight, down to the first shared subformula."""
        while node.op is Connective.PRODUCT and node not in self._constants:
            factor, other = node.args if node.args[0] in self._constants else reversed(node.args)
            if factor not in self._constants:
                break
            deadline.check()  # the weight may have very many digits by now
            self._absorbed.append(node)
            node, weight = other, weight * self._constants[factor]
            if self._uses[node] > 1:
                break
        return node, weight

    def _literal(self, node: Formula, negated: bool) -> Literal:
        """The same literal, of a formula that is no negation."""
        base, flipped = self._literals.get(node) or (node, False)
        return base, negated != flipped

    def _gather(self, root: Formula, family: _Family) -> dict[Literal, int]:
        found: dict[Literal, int] = {}
        stack = list(zip(root.args, family[root.op][1]))
        while stack:
            node, negated = literal = stack.pop()
            if node.op is Connective.NOT:
                node, negated = literal = self._literal(node, negated)
            absorbed = node.op in family and family[node.op][0] == negated and self._uses[node] == 1
            if absorbed and node not in self._constants:
                self._absorbed.append(node)
                stack += zip(node.args, family[node.op][1])
            else:
                found[literal] = found.get(literal, 0) + 1
        return found
