"""A certificate of how far an output goes, or how much some features can change it."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Annotated, NamedTuple

from verify.checks.properties.problem.objective import below
from verify.checks.properties.problem.outputs import CHANGE, SCORE, OutputRange
from verify.checks.properties.proof.checker import check_tree
from verify.checks.properties.proof.pair_witness import nearly
from verify.checks.properties.proof.pairs import OutputEvidence, check_pair_tree
from verify.checks.properties.proof.tree import SplitTree
from verify.core.evidence import Stated, require
from verify.core.stored import INLINE
from verify.domains.witness import Point
from verify.exact import ZERO, Interval, Rational, brief

_DIGITS = range(3, 31)


class Extreme(NamedTuple):
    """One end of a range, in the output's own units. What the search didn't get to is None."""

    bound: Rational | None = None
    """No value lies beyond it."""
    found: Rational | None = None
    """The value at `input`, or the change from there to `other`."""
    input: Point | None = None
    other: Point | None = None

    @classmethod
    def of(
        cls, problem: OutputRange, sign: int, level: Rational | None, points: Sequence[Point]
    ) -> "Extreme":
        """The least end for the sign 1, and the greatest for −1. The objective is never below the level."""
        values = [problem.readout.at(point) for point in points]
        if len(values) > 1:
            change = Interval(values[1].low - values[0].high, values[1].high - values[0].low)
            values = [change if points[0] != points[1] else Interval(ZERO, ZERO)]
        bound = None if level is None else sign * level
        if bound is not None and problem.readout.head and not problem.features:
            bound = _shortened(problem.readout.of_score(bound)[sign < 0], values[0].low, sign)
        return cls(bound, *map(nearly, values), *points)

    def text(self, sign: int) -> str:
        found = "nothing" if self.found is None else brief(self.found)
        if self.bound is None:
            return f"no bound proved, {found} found"
        return f"{'≥' if sign > 0 else '≤'} {_decimal(self.bound, _DIGITS[-1], sign):g} proved, {found} found"


def _shortened(bound: Rational, found: Rational, sign: int) -> Rational:
    """With as few digits as widen the gap by a twentieth at most."""
    rounded = [Rational(*_decimal(bound, digits, sign).as_integer_ratio()) for digits in _DIGITS]
    return next((each for each in rounded if 20 * abs(each - bound) <= abs(found - bound)), rounded[-1])


def _decimal(bound: Rational, digits: int, sign: int) -> Decimal:
    context = Context(prec=digits, rounding=ROUND_FLOOR if sign > 0 else ROUND_CEILING)
    return context.divide(Decimal(int(bound.numerator)), Decimal(int(bound.denominator)))


class EndProof(NamedTuple):
    level: Rational | None
    """The objective is below it in no case. None says that no case holds at all."""
    trees: Sequence[SplitTree | None]
    inputs: Sequence[Point]
    """Where the found value is attained."""


@dataclass(frozen=True, eq=False, repr=False)
class RangeCertificate(OutputEvidence):
    kind = "properties.extremes"

    problem: Annotated[OutputRange, INLINE]
    joined: bool
    """For a change: whether the trees are about two copies side by side."""
    ends: Sequence[EndProof]
    """The least value and the greatest. A change has just the first, as its inputs can swap."""

    def check(self) -> str:
        problem = self.problem
        cases, count = (problem.changes.cases, 2) if problem.features else (problem.cases, 1)
        require(len(self.ends) == 3 - count, "not every end has a proof")
        for sign, (level, trees, inputs) in zip((1, -1), self.ends):
            require(len(trees) == len(cases), "not every case has a tree")
            is_attained = len(inputs) == count and problem.covers(*inputs)
            require(not inputs if level is None else is_attained, "an input is not one that is asked about")
            for case, tree in zip(cases, trees):
                if problem.features:
                    check_pair_tree(problem.changes, below(case, CHANGE, level), tree, joined=self.joined)
                else:
                    check_tree(problem.readout.score(sign), below(case, SCORE, level), tree)
        return "the split trees prove the bounds, and the inputs attain the found values"

    def stated(self) -> Stated:
        if any(end.level is None for end in self.ends):
            return super().stated()
        least, greatest = extremes(self.problem, [(end.level, end.inputs) for end in self.ends])
        return super().stated() | {"least": least.text(1), "greatest": greatest.text(-1)}

    def is_vacuous(self) -> bool | None:
        return any(end.level is None for end in self.ends) or (None if self.problem.features else False)


def extremes(problem: OutputRange, ends: Sequence[tuple[Rational | None, Sequence[Point]]]) -> list[Extreme]:
    """The least and the greatest, from each end's level and inputs."""
    both = [*ends, (ends[0][0], ends[0][1][::-1])] if problem.features else ends
    return [Extreme.of(problem, sign, *end) for sign, end in zip((1, -1), both)]
