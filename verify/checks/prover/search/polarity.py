"""The fast encoding of a question: bounds on its pieces, and only the clauses that their polarity needs.

That a minimum is at most each arm needs no case split; only that it reaches some arm does. A piece that must
only be large, or only small, gets just one of the two, and a piece whose bounds hold anyway gets neither.
Nonlinear nodes get linear bounds, so with them a solution is only a candidate.
"""

from collections.abc import Mapping
from enum import Flag, auto
from functools import partial

from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.direct import symbol
from verify.checks.prover.proof.pieces import Arm, Piece, flatten
from verify.checks.prover.search.narrowing import Narrowing
from verify.core import deadline
from verify.core.graph import building
from verify.core.smtlib import Script, all_of, any_of, below, linear, within
from verify.encoders.formulas import definition
from verify.exact import ONE, ZERO, Interval, Rational
from verify.fuzzy.connectives import JUMPS, Connective
from verify.fuzzy.formula import Formula


class _Wanted(Flag):
    LARGE = auto()
    SMALL = auto()


_EITHER = _Wanted.LARGE | _Wanted.SMALL
_OPPOSITE = {_Wanted.LARGE: _Wanted.SMALL, _Wanted.SMALL: _Wanted.LARGE, _EITHER: _EITHER}


class PolarityEncoding:
    """Each of the `clauses` follows from its piece's definition and the bounds on the piece and its parts."""

    @building()
    def __init__(self, question: Entailment) -> None:
        self.question = question
        self._symbol = partial(symbol, question)
        self.pieces = flatten(question)
        self.narrowing = Narrowing(question, self.pieces)
        self.clauses: dict[Formula, str] = {}
        self._wanted = {} if question.goal is None else {question.goal: _Wanted.SMALL}
        if not self.narrowing.is_contradictory:
            for node, piece in reversed(self.pieces.items()):  # parents first, so that polarity is complete
                deadline.check()
                if clauses := self._linear(node, piece) if piece.arms else self._envelope(node):
                    self.clauses[node] = clauses

    @property
    def unknowns(self) -> list[Formula]:
        """The nodes that the script mentions."""
        known = self.narrowing.known
        return [node for node in known if node in self._wanted or known[node].width < 0]

    def script(self) -> Script:
        question = self.question
        script = Script()
        for node in self.unknowns:
            script.require(within(script.introduce(self._symbol(node)), self.narrowing.known[node]))
        for clauses in reversed(self.clauses.values()):
            script.require(clauses)
        if question.goal is not None:
            script.require(below(self._symbol(question.goal), question.bound, question.strict))
        return script

    def valuation(self, solution: Mapping[str, Rational]) -> dict[str, Rational]:
        """An atom that the script doesn't mention may take any value within its bounds."""
        known = self.narrowing.known
        return {
            atom.payload: solution.get(self._symbol(atom), known[atom].low) for atom in self.question.atoms
        }

    def _want(self, node: Formula, wanted: _Wanted) -> None:
        self._wanted[node] = wanted if self._wanted.get(node, wanted) is wanted else _EITHER

    def _linear(self, node: Formula, piece: Piece) -> str:
        spans = [arm.bounds(self.narrowing.known) for arm in piece.arms]
        lowest = min(spans, key=lambda span: span.high)
        anyway = piece.oriented(Interval(max(ZERO, min(span.low for span in spans)), min(ONE, lowest.high)))
        self._want_bounds(node, anyway)
        if node not in self._wanted:
            return ""
        wanted = _OPPOSITE[self._wanted[node]] if piece.negated else self._wanted[node]
        high = piece.oriented(self.narrowing.known[node]).high
        least = f"(- 1.0 {self._symbol(node)})" if piece.negated else self._symbol(node)
        # Only these arms can be the least.
        live = [
            (self._form(arm, wanted), span.low)
            for arm, span in zip(piece.arms, spans)
            if span.low <= high and (span is lowest or span.low < lowest.high)
        ]
        if len(live) == 1:
            return f"(= {least} {live[0][0]})"
        clauses = []
        if _Wanted.LARGE in wanted:
            clauses += [f"(<= {least} {form})" for form, low in live if low < high]
        if _Wanted.SMALL in wanted or not live:
            clauses.append(any_of(f"(>= {least} {form})" for form, _ in live))
        return all_of(clauses)

    def _want_bounds(self, node: Formula, anyway: Interval) -> None:
        """Bounds that the parts' bounds don't imply must be earned."""
        if self.narrowing.known[node].low > anyway.low:
            self._want(node, _Wanted.LARGE)
        if self.narrowing.known[node].high < anyway.high:
            self._want(node, _Wanted.SMALL)

    def _form(self, arm: Arm, wanted: _Wanted) -> str:
        for part, weight in arm.weights.items():
            self._want(part, wanted if weight > 0 else _OPPOSITE[wanted])
        return linear([(weight, self._symbol(part)) for part, weight in arm.weights.items()], arm.offset)

    def _envelope(self, node: Formula) -> str:
        """a ⊗ b ≤ a ⊙ b ≤ a ∧ b, and b ≤ a →P b ≤ a →L b, with the value 1 if a ≤ b. A jump is exact."""
        for each in (node, *node.args):
            self._want(each, _EITHER)
        value, *arguments = map(self._symbol, (node, *node.args))
        if node.op in JUMPS:
            return definition(node.op, value, arguments)
        a, b = arguments
        if node.op is Connective.PRODUCT:
            return f"(and (<= (- (+ {a} {b}) 1.0) {value}) (<= {value} {a}) (<= {value} {b}))"
        return f"(and (<= {b} {value}) (<= {value} (+ (- 1.0 {a}) {b})) (or (> {a} {b}) (= {value} 1.0)))"
