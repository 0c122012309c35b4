"""An input at which a constraint's formula is low."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.proof.evidence import OneNetworkEvidence
from verify.checks.prover.problem.constraint import BITS, Constraint
from verify.checks.prover.proof.levels import below
from verify.core.evidence import Stated, require
from verify.core.stored import INLINE
from verify.core.verdict import Json
from verify.domains.witness import SHOWN_INPUTS, InputWitness, StoredPoint
from verify.exact import ONE, Box, Interval, Rational, brief, number_text
from verify.exact.arrays import Floats
from verify.fuzzy.evaluate import enclose_values
from verify.fuzzy.formula import Formula
from verify.fuzzy.notation import name_text, names_in
from verify.networks.condition import AnyOf, holds
from verify.networks.evaluate import enclose_head, enclose_scores, float_scores


@dataclass(frozen=True, eq=False, repr=False)
class ConstraintEvidence(OneNetworkEvidence):
    problem: Annotated[Constraint, INLINE]

    def stated(self) -> Stated:
        return self.problem.stated()


@dataclass(frozen=True, eq=False, repr=False)
class ConstraintWitness(ConstraintEvidence, InputWitness):
    """The input meets the premises, and any formula is below `level` there; unless `strict`, not above."""

    kind = "prover.counterexample"

    point: StoredPoint
    level: Rational = ONE
    strict: bool = True

    @property
    def box(self) -> Box:  # type: ignore[override]
        return self.problem.box

    @property
    def input_names(self) -> Sequence[str]:
        return self.problem.network.inputs

    @cached_property
    def _atoms(self) -> dict[str, Interval]:
        return self.problem.atoms_at(self.point)

    @cached_property
    def _values(self) -> dict[Formula, Interval]:
        return enclose_values(self.problem.question.roots, self._atoms)

    @property
    def enclosure(self) -> Interval | None:
        """Holds the formula's value."""
        goal = self.problem.question.goal
        return (
            None
            if goal is None
            else Interval(self._values[goal].low, min(self._values[goal].high, self.level))
        )

    @property
    def value(self) -> Rational | None:
        """Exact where it is rational, otherwise to a float's precision. None right at a jump."""
        return None if self.enclosure is None else _shown(self.enclosure)

    @property
    def valuation(self) -> dict[str, Rational | None]:
        """Of the names that the formulas use."""
        problem = self.problem
        names = names_in([*([] if problem.formula is None else [problem.formula]), *problem.premises])
        found = enclose_values(meanings := list(map(problem.meaning, names)), self._atoms)
        return {name: _shown(found[meaning]) for name, meaning in zip(names, meanings)}

    @property
    def stands(self) -> bool:
        problem, question, point = self.problem, self.problem.question, self.point
        if not self.box.holds(point):
            return False
        scores = enclose_scores(problem.network, point, BITS)
        signals = [*scores, *enclose_head(problem.network.head, scores, BITS)]
        if (in_scope := holds(problem.scope, point, signals)) is False:
            return False
        # Each test at its worst and at its best.
        tests = [[end == 1 for end in self._values[premise]] for premise in question.premises]
        if question.goal is not None:
            ends = reversed(self._values[question.goal])
            tests.append([end < self.level if self.strict else end <= self.level for end in ends])
        if not all(best for _, best in tests):
            return False
        if in_scope and all(worst for worst, _ in tests):
            return True
        # No enclosure shows that two outputs are equal, or that one is not quite 1, but their scores do.
        network, cases = below(problem, question.goal, self.level, strict=self.strict, widen=False)
        scores = enclose_scores(network, point, BITS)
        return any(box.holds(point) and holds(condition, point, scores) for box, condition in cases)

    def check(self) -> str:
        require(self.stands, "the input lies outside the domain, fails a premise, or gives a higher value")
        if self.problem.formula is None:
            return "the input gives every formula the value 1"
        return f"the input gives the formula {'less than' if self.strict else 'at most'} {brief(self.level)}"

    def failure(self, rows: Floats) -> tuple[str, Floats]:
        network, cases = below(self.problem, self.problem.question.goal, self.level, strict=self.strict)
        depths, scores = np.full(len(rows), -1.0), float_scores(network, rows)
        for box, condition in cases:
            low, high = np.array(box, dtype=float).T
            own = Goal.of(AnyOf((condition,)), len(box), network.shape[-1]).depths(rows, scores)
            depths = np.where(((low <= rows) & (rows <= high)).all(axis=1), np.maximum(depths, own), depths)
        return "depth of the violation", np.minimum(depths, 1)

    def lines(self) -> list[str]:
        pairs = [f"{name_text(name)} = {brief(value)}" for name, value in self.valuation.items()]
        lines = [
            self.input_line(),
            f"valuation: {', '.join(pairs[:SHOWN_INPUTS])}{', …' * (len(pairs) > SHOWN_INPUTS)}",
        ]
        if self.enclosure is None:
            return lines
        if self.value is None or (self.strict and brief(self.value) == brief(self.level)):
            return [*lines, f"value: {'less than' if self.strict else 'at most'} {brief(self.level)}"]
        return [*lines, f"value: {brief(self.value)}"]

    def summary(self) -> Json:
        valuation = {name: number_text(value) for name, value in self.valuation.items()}
        value = {} if self.value is None else {"value": number_text(self.value)}
        return super().summary() | {"valuation": valuation} | value


def _shown(value: Interval) -> Rational | None:
    if value.width > 2**-64:
        return None
    return Rational(repr(float(value.high))) if value.width else value.low
