"""Clauses for a question whose truth values are restricted to 0, 1/k, …, 1.

A node is a ladder of literals, of which the i-th says that its value is at least i/k. A solution is a real
answer. That there is none proves nothing, but the premises to blame are worth showing to an exact solver.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.pieces import CAPPED_SUMS, MINIMA
from verify.core import deadline
from verify.exact import Rational
from verify.fuzzy.connectives import FALLING_WITH, Connective
from verify.fuzzy.formula import Formula
from verify.solvers.cnf import Cnf

_TRUE = 1  # the first variable
_SMALL, _LARGE, _EITHER = 1, 2, 3  # as bits, since a `Flag` takes as long as the clauses that it saves
_OPPOSITE = (0, _LARGE, _SMALL, _EITHER)
_Ladder = Sequence[int]
"""Its first literal is true, and its last, which is one past the value 1, is false."""


def coarsest_grid(question: Entailment) -> int | None:
    """The least even k whose grid holds every constant. None if some connective leads off every grid."""
    if question.connectives & {Connective.PRODUCT, Connective.PRODUCT_IMPLIES}:
        return None
    ends = [end for side in set(question.ranges.values()) for end in side]
    numbers = [*question.constants.values(), *ends, question.bound]
    return math.lcm(2, *{number.denominator for number in numbers})


class GridEncoding:
    """`selectors` has a literal for each conjunct of the premises, which says that its value is 1."""

    def __init__(self, question: Entailment, steps: int) -> None:
        self.clauses = Cnf()
        self.clauses.add([self.clauses.fresh()])
        self._question, self._steps = question, steps
        reaching = [(i, j) for i in range(steps + 1) for j in range(steps + 1 - i) if i + j]
        short = [(i, j) for i in range(steps) for j in range(steps - i)]
        self._pairs = {wanted: (reaching * (wanted & 1), short * (wanted >> 1)) for wanted in range(4)}
        self._wanted = _polarities(question)
        self._ladders: dict[Formula, _Ladder] = {}
        for node in question.nodes:
            self._ladders[node] = self._ladder(node)
        self.selectors = [self._ladders[conjunct][steps] for conjunct in question.conjuncts]
        if question.goal is not None:
            too_high = int(question.bound * steps) + (not question.strict)
            self.clauses.add([-self._ladders[question.goal][too_high]])

    def valuation(self, true: set[int]) -> Mapping[str, Rational]:
        rungs = {atom.payload: self._ladders[atom][1:-1] for atom in self._question.atoms}
        return {
            name: Rational(sum(map(true.__contains__, each)), self._steps) for name, each in rungs.items()
        }

    def _ladder(self, node: Formula) -> _Ladder:
        if node.op is Connective.CONSTANT:
            return [
                _TRUE if rung <= node.payload * self._steps else -_TRUE for rung in range(self._steps + 2)
            ]
        if node.op is Connective.ATOM:
            ladder, (low, high) = self._fresh(), self._question.ranges[node.payload]
            self.clauses.pending += [[lower, -upper] for lower, upper in pairwise(ladder[1:-1])]
            self.clauses.pending += [[ladder[int(low * self._steps)]], [-ladder[int(high * self._steps) + 1]]]
            return ladder
        arguments = [self._ladders[argument] for argument in node.args]
        if node.op is Connective.NOT:
            return _negated(arguments[0])
        if node.op is Connective.DELTA:
            return self._delta(arguments[0])
        if node.op is Connective.GODEL_IMPLIES:
            a, b = arguments
            return _negated(
                self._minimum(_negated(self._delta(self._capped_sum(_negated(a), b))), _negated(b))
            )
        if node.op is Connective.IFF:
            a, b = arguments
            return self._minimum(self._capped_sum(_negated(a), b), self._capped_sum(a, _negated(b)))
        family, join = (MINIMA, self._minimum) if node.op in MINIMA else (CAPPED_SUMS, self._capped_sum)
        negated, signs = family[node.op]
        wanted = _OPPOSITE[self._wanted[node]] if negated else self._wanted[node]
        ladder, *rest = [_negated(each) if sign else each for each, sign in zip(arguments, signs)]
        for each in rest:
            ladder = join(ladder, each, wanted)
        return _negated(ladder) if negated else ladder

    def _delta(self, a: _Ladder) -> _Ladder:
        return [_TRUE, *[a[self._steps]] * self._steps, -_TRUE]

    def _fresh(self) -> _Ladder:
        deadline.check()
        self.clauses.variables += self._steps
        return [_TRUE, *range(self.clauses.variables - self._steps + 1, self.clauses.variables + 1), -_TRUE]

    def _capped_sum(self, a: _Ladder, b: _Ladder, wanted: int = _EITHER) -> _Ladder:
        total, (reaching, short), add = self._fresh(), self._pairs[wanted], self.clauses.pending.append
        for i, j in reaching:
            add([-a[i], -b[j], total[i + j]])
        for i, j in short:
            add([a[i + 1], b[j + 1], -total[i + j + 1]])
        return total

    def _minimum(self, a: _Ladder, b: _Ladder, wanted: int = _EITHER) -> _Ladder:
        least = self._fresh()
        for x, y, z in zip(a[1:-1], b[1:-1], least[1:-1]):
            self.clauses.pending += [[x, -z], [y, -z]] * (wanted >> 1) + [[-x, -y, z]] * (wanted & 1)
        return least


def _polarities(question: Entailment) -> dict[Formula, int]:
    """A node that need only be large may have a ladder that is too low, which halves its clauses."""
    wanted = dict.fromkeys(question.nodes, 0) | dict.fromkeys(question.conjuncts, _LARGE)
    if question.goal is not None:
        wanted[question.goal] |= _SMALL
    for node in reversed(question.nodes):
        if node.args and (own := wanted[node]):
            own = _EITHER if node.op is Connective.IFF else own
            falling = FALLING_WITH.get(node.op)
            for place, argument in enumerate(node.args):
                wanted[argument] |= _OPPOSITE[own] if place == falling else own
    return wanted


def _negated(ladder: _Ladder) -> _Ladder:
    return [-literal for literal in reversed(ladder)]
