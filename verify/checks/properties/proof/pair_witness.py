"""Two inputs that refute a claim."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from verify.checks.properties.problem.classes import in_class
from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.problem.outputs import OutputProblem, PairClaim
from verify.checks.properties.problem.readout import Readout
from verify.checks.properties.proof.pairs import OutputEvidence
from verify.core.evidence import require
from verify.core.stored import INLINE
from verify.core.text import aligned
from verify.core.verdict import Json
from verify.domains.domain import Domain, brief_value, value_text
from verify.domains.witness import InputWitness, Point, StoredPoint
from verify.exact import Box, Interval, Rational, brief, number_text
from verify.exact.arrays import Floats
from verify.networks.condition import holds
from verify.networks.evaluate import enclose_scores, float_scores

_SHOWN_FEATURES, _SHOWN_OUTPUTS = 40, 10


def nearly(value: Interval) -> Rational:
    """Exact where the value is rational, otherwise to a float's precision."""
    return value.low if value.low == value.high else Rational(float(value.high))


def listed(domain: Domain, point: Point) -> list[str]:
    """An input as JSON has it."""
    return list(map(value_text, domain.show(point)))


def input_text(domain: Domain, point: Point) -> str:
    pairs = [
        f"{each.name} = {brief_value(value)}" for each, value in zip(domain.features, domain.show(point))
    ]
    return ", ".join(pairs[:_SHOWN_FEATURES]) + ", … (--json has them all)" * (len(pairs) > _SHOWN_FEATURES)


def pair_table(problem: OutputProblem, points: Sequence[Point], readouts: Sequence[Readout]) -> list[str]:
    """A table of two inputs. The second column has only what differs, and the outputs come last."""
    first, second = map(problem.domain.show, points)
    table = [
        [feature.name, brief_value(one), brief_value(other) * (one != other)]
        for place, (feature, one, other) in enumerate(zip(problem.domain.features, first, second))
        if one != other or place < _SHOWN_FEATURES
    ]
    table += [["…", "--json has them all", ""]] * (len(table) < len(first))
    for readout in readouts[:_SHOWN_OUTPUTS]:
        table.append(
            [str(readout).removeprefix("the "), *(brief(nearly(readout.at(each))) for each in points)]
        )
    return aligned([["", "input", "other"], *table])


@dataclass(frozen=True, eq=False, repr=False)
class PairWitness(OutputEvidence, InputWitness):
    """Two inputs. For a claim about a direction, the feature is greater in the `other`."""

    kind = "properties.pair_witness"

    problem: Annotated[PairClaim, INLINE]
    point: StoredPoint
    other: Point

    @property
    def box(self) -> Box:  # type: ignore[override]
        return self.problem.box

    @property
    def input_names(self) -> Sequence[str]:
        return self.problem.network.inputs

    def check(self) -> str:
        fault = "the inputs lie outside the domain, fail the premise, or differ in another feature"
        require(self.problem.covers(self.point, self.other), fault)
        require(self.breaks_the_claim, "the two inputs don't break the claim")
        return f"the two inputs refute that {self.problem.claim}"

    @cached_property
    def breaks_the_claim(self) -> bool:
        """Certainly, and on the model itself."""
        claim, network = self.problem, self.problem.network
        if claim.is_about_classes:
            scores = [enclose_scores(network, point, 256) for point in (self.point, self.other)]
            classes = (in_class(network, index) for index in range(network.shape[-1]))
            return any({holds(own, (), each) for each in scores} == {True, False} for own in classes)
        if claim.direction:
            first, second = (self.domain.show(point)[claim.varied[0]] for point in (self.point, self.other))
            return first < second and self._direction(claim.readout) == -claim.direction
        return any(map(self._direction, claim.readouts))

    def _direction(self, readout: Readout) -> int:
        """Of a change that is certainly greater than epsilon."""
        epsilon = self.problem.epsilon or 0
        if not epsilon and readout.head and readout.head.curve:  # which may be too flat to show the change
            readout = readout._replace(before_head=True)
        first, second = readout.at(self.point), readout.at(self.other)
        return (second.low - first.high > epsilon) - (first.low - second.high > epsilon)

    def failure(self, rows: Floats) -> tuple[str, Floats]:
        """Each row is paired with the other input's values of the named features."""
        depths = []
        for pairing in self.problem.pairings:
            others = rows.copy()
            others[:, pairing.columns] = np.array(self.other, float)[pairing.columns]
            for first, second in [(rows, others), (others, rows)]:
                variables = np.hstack([first, second[:, pairing.columns]])
                scores = np.hstack([float_scores(pairing.network, each) for each in (first, second)])
                goals = (Goal.of(case.condition, len(case.box), scores.shape[1]) for case in pairing.cases)
                depths += [goal.depths(variables, scores) for goal in goals]
        return "depth of the violation, against the other input", np.max(depths, axis=0)

    def lines(self) -> list[str]:
        return pair_table(self.problem, (self.point, self.other), self.problem.readouts)

    def summary(self) -> Json:
        values = [
            [number_text(nearly(each.at(point))) for each in self.problem.readouts]
            for point in (self.point, self.other)
        ]
        return super().summary() | {"other": listed(self.domain, self.other), "outputs": values}
