"""Exact bounds on a question's pieces, passed up from the atoms and down from the premises."""

from typing import NamedTuple

from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.pieces import Arm, Piece
from verify.core import deadline
from verify.exact import UNIT, Interval, Rational
from verify.fuzzy.formula import Formula

_ROUNDS = 4
"""Bounds can creep towards their limit for ever, and the first rounds gain the most."""


class Narrowed(NamedTuple):
    """New bounds that follow from the definition of `source` and the earlier bounds on it and its parts."""

    source: Formula
    bounds: dict[Formula, Interval]


class Narrowing:
    """`known` holds in every answer to the question. It may show that there is none."""

    def __init__(self, question: Entailment, pieces: dict[Formula, Piece]) -> None:
        self.known = dict.fromkeys(pieces, UNIT) | question.given_bounds
        self.history: list[Narrowed] = []
        self.is_contradictory = any(side.low > side.high for side in self.known.values())
        linear = [(node, piece) for node, piece in pieces.items() if piece.arms]
        self._stale = set(pieces)
        self._readers: dict[Formula, list[Formula]] = {node: [node] for node in self.known}
        for node, piece in linear:
            for part in piece.parts:
                self._readers[part].append(node)
        for node, piece in [*linear, *reversed(linear)] * _ROUNDS + linear:
            if self.is_contradictory:
                return
            if node in self._stale:
                self._visit(node, piece)
        if question.goal is not None and question.strict:
            self.is_contradictory |= self.known[question.goal].low >= question.bound

    def _visit(self, node: Formula, piece: Piece) -> None:
        deadline.check()
        spans = [arm.bounds(self.known) for arm in piece.arms]
        was = piece.oriented(self.known[node])
        low = max(was.low, min([span.low for span in spans]))
        high = min(was.high, *[span.high for span in spans])
        new = {node: piece.oriented(Interval(low, high))} if (low, high) != was else {}
        if low <= high:
            reaching = [span for span in spans if span.low <= high]
            for arm, span in zip(piece.arms, spans):
                if span.low < low:
                    self._limit(arm, span.high - low, True, new)
                if span.high > high and len(reaching) == 1 and span is reaching[0]:
                    self._limit(arm, high - span.low, False, new)
        if new:
            self.known |= new
            self.history.append(Narrowed(node, new))
            self._stale.update(*map(self._readers.__getitem__, new))
            self.is_contradictory = any(side.low > side.high for side in new.values())
        self._stale.remove(node)

    def _limit(self, arm: Arm, slack: Rational, from_top: bool, new: dict[Formula, Interval]) -> None:
        """No part may take the arm more than `slack` away from its greatest value, or from its least."""
        for part, weight in arm.weights.items():
            low, high = self.known[part]
            if abs(weight) * (high - low) > slack:
                reach = slack / abs(weight)
                so_far = new.get(part, self.known[part])
                if (weight > 0) == from_top:
                    new[part] = Interval(max(so_far.low, high - reach), so_far.high)
                else:
                    new[part] = Interval(so_far.low, min(so_far.high, low + reach))
