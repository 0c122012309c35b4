"""An input at which a statement fails."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from verify.checks.properties.problem.heads import pull_back
from verify.checks.properties.problem.question import Question
from verify.checks.properties.problem.statements import StatementEvidence
from verify.core.verdict import Json
from verify.domains.witness import InputWitness, Point, StoredPoint
from verify.errors import Rejected
from verify.exact import Box, Rational, brief, number_text
from verify.exact.arrays import Floats
from verify.networks.condition import AnyOf, holds
from verify.networks.evaluate import enclose_outputs

_SHOWN_OUTPUTS = 10


def fails_at(question: Question, point: Point) -> bool:
    """Whether some case certainly holds at this input."""

    def truths(asked: Question) -> set[bool | None]:
        signals = asked.enclose(point, 256)
        return {holds(condition, point, signals) for box, condition in asked.cases if box.holds(point)}

    found = truths(question)
    # No enclosure shows that two probabilities are equal, or that one is not quite 1, but their scores do.
    return True in found or (None in found and True in truths(pull_back(question, widen=False)))


@dataclass(frozen=True, eq=False, repr=False)
class QuestionWitness(StatementEvidence, InputWitness):
    kind = "query.counterexample"

    point: StoredPoint

    @property
    def question(self) -> Question:
        return self.statement.shown

    @cached_property
    def box(self) -> Box:  # type: ignore[override]
        return next(box for box, _ in self.question.cases if box.holds(self.point))

    @property
    def input_names(self) -> Sequence[str]:
        return self.question.input_names

    @property
    def outputs(self) -> list[list[Rational]]:
        """Of each network, after its head: exact where that is rational, otherwise to a float's precision."""
        enclosures = (
            enclose_outputs(network, self.question.inputs_of(number, self.point))
            for number, network in enumerate(self.statement.networks)
        )
        return [[low if low == high else Rational(float(high)) for low, high in each] for each in enclosures]

    def check(self) -> str:
        if not fails_at(self.question, self.point):
            raise Rejected("the input lies outside the box, or does not break the claim")
        return f"the input refutes that {self.question.claim}"

    def failure(self, rows: Floats) -> tuple[str, Floats]:
        violation = AnyOf(tuple(condition for box, condition in self.question.cases if box == self.box))
        return "depth of the violation", self.question.depth(violation)(rows)

    def lines(self) -> list[str]:
        lines = [self.input_line()]
        for number, (network, values) in enumerate(zip(self.question.networks, self.outputs), start=1):
            pairs = [f"{name} = {brief(value)}" for name, value in zip(network.outputs, values)]
            label = "outputs" if len(self.question.networks) == 1 else f"outputs of network {number}"
            lines.append(
                f"{label}: {', '.join(pairs[:_SHOWN_OUTPUTS])}{', …' * (len(pairs) > _SHOWN_OUTPUTS)}"
            )
        return lines

    def summary(self) -> Json:
        return super().summary() | {"outputs": [list(map(number_text, each)) for each in self.outputs]}
