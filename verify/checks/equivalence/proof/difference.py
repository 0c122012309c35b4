"""An input at which two models differ, replayed by their plain evaluators."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

from verify.checks.equivalence.problem import PairEvidence
from verify.core.stored import Key
from verify.core.verdict import Json
from verify.domains.witness import InputWitness, StoredReal
from verify.errors import Rejected
from verify.exact import Box, Interval, brief
from verify.exact.algebraic import Algebraic, Real, real_to_json
from verify.exact.arrays import Floats
from verify.formats.models import Model, input_names, output_names
from verify.fuzzy import evaluate as symbolic
from verify.networks import evaluate as layered
from verify.networks.network import Network

_PRECISIONS = (64, 512, 4096)


class Gap(NamedTuple):
    """Two enclosures of one result that don't meet."""

    output: int
    left: Interval
    right: Interval

    @property
    def size(self) -> Real:
        return max(self.left.low - self.right.high, self.right.low - self.left.high)


@dataclass(frozen=True, eq=False, repr=False)
class Difference(PairEvidence, InputWitness):
    kind = "equivalence.difference"

    point: Annotated[tuple[StoredReal, ...], Key("input")]

    @property
    def box(self) -> Box:  # type: ignore[override]
        return self.question.box

    @property
    def input_names(self) -> Sequence[str]:
        return input_names(self.question.left)

    @cached_property
    def gap(self) -> Gap | None:
        """The result in which the models differ most, if they are shown to differ."""
        for bits in _PRECISIONS:
            left, right = (self._results(model, bits) for model in self.question.models)
            gaps = [Gap(*each) for each in zip(range(self.question.is_relative, len(left) + 1), left, right)]
            widest = max(gaps, key=lambda gap: gap.size, default=None)
            if widest and widest.size > 0:
                return widest
            if not any(enclosure.width for enclosure in (*left, *right)):
                break
        return None

    def _results(self, model: Model, bits: int) -> list[Interval]:
        results = _enclose_scores(model, self.point, bits)
        if self.question.heads_differ:
            results = layered.enclose_head(model.head, results, bits)
        return self.question.compared(results, lambda a, b: Interval(a.low - b.high, a.high - b.low))

    def check(self) -> str:
        self._require_paired()
        if not self.box.holds(self.point):
            raise Rejected(f"the input is not in the {self.box.label}")
        if self.gap is None:
            raise Rejected("the two models don't differ at the input")
        return f"the two models differ: {self._gap_line(self.gap)}"

    def _gap_line(self, gap: Gap) -> str:
        names = output_names(self.question.left)
        what = "output" if self.question.heads_differ or not self.question.left.head else "score"
        name = f"{names[gap.output]} − {names[0]}" if self.question.is_relative else names[gap.output]
        values = [brief(side.low) for side in gap[1:]]
        return (
            f"{what} {name} is {values[0]} on the left and {values[1]} on the right, {brief(gap.size)} apart"
        )

    def lines(self) -> list[str]:
        return [self.input_line(), *([self._gap_line(self.gap)] if self.gap else [])]

    def summary(self) -> Json:
        return {
            "input": [
                each if isinstance(each, str) else real_to_json(each) for each in self.domain.show(self.point)
            ],
            "output": self.gap and self.gap.output,
        }

    def failure(self, rows: Floats) -> tuple[str, Floats]:
        return "largest difference of the outputs", self.question.float_gaps(rows)


def _enclose_scores(model: Model, point: Sequence[Real], bits: int) -> list[Interval]:
    """A formula can jump, so it takes an irrational input exactly. A network is continuous."""
    if not isinstance(model, Network):
        return [_enclosure(score, bits) for score in symbolic.exact_scores(model, point)]
    return layered.enclose_on_box(model, [_enclosure(value, bits) for value in point], bits)


def _enclosure(value: Real, bits: int) -> Interval:
    return value.enclosure(bits // 3) if isinstance(value, Algebraic) else Interval(value, value)
