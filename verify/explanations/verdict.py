"""The verdict of `explain`."""

from contextvars import Context
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from verify.checks.properties.problem.rules import feature_spellings
from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Coverage, Json, Status, Verdict
from verify.domains.rows import coverage_of
from verify.errors import InputError
from verify.exact import Box, Rational, brief, number_text
from verify.explanations.explainer import Explainer
from verify.formats.rule import rule_name
from verify.networks.network import Network

if TYPE_CHECKING:
    from verify.domains.rows import Rows

_SHOWN_CONDITIONS = 20


class FeatureCondition(NamedTuple):
    """An end is None where the feature may go as far as the box does."""

    feature: str
    low: Rational | None
    high: Rational | None

    def to_json(self) -> Json:
        low, high = (None if end is None else number_text(end) for end in (self.low, self.high))
        return {"feature": self.feature, "low": low, "high": high}

    def __str__(self) -> str:
        feature, low, high = self.to_json().values()
        name = rule_name(feature)
        if low is None or high is None:
            return f"{name} <= {high}" if low is None else f"{name} >= {low}"
        return f"{name} = {low}" if low == high else f"{low} <= {name} <= {high}"


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Verdict):
    """The conditions guarantee the class, for every input of the box. Proved means that they are minimal too.

    An unknown verdict has such conditions, and their certificate, unless it has no `label`.
    """

    label: str = ""
    """The row's class, as a rule would name it."""
    conditions: tuple[FeatureCondition, ...] = ()
    covered: int = 0
    """How many of the rows lie in the box and meet the conditions."""
    rows: int = 0

    @property
    def minimal(self) -> bool:
        """Whether each condition was shown to be needed."""
        return self.proved

    @property
    def rule(self) -> str:
        """The explanation as `check` takes it."""
        return f"({self.label} | {', '.join(map(str, self.conditions)) or 'Top'})"

    def findings(self) -> list[str]:
        if not self.label:
            return []
        lines = [f"  {condition}" for condition in self.conditions[:_SHOWN_CONDITIONS]]
        if hidden := len(self.conditions) - len(lines):
            lines.append(f"  … and {hidden} more; --json has them all")
        needed = "minimal: none can be left out" if self.minimal else "sound, but may not be minimal"
        return [*lines, needed, str(Coverage(self.covered, self.rows))]

    def details(self) -> Json:
        if not self.label:
            return {}
        conditions = [condition.to_json() for condition in self.conditions]
        found = {"class": self.label, "conditions": conditions, "rule": self.rule, "minimal": self.minimal}
        return found | {"covered": self.covered, "rows": self.rows}


def explain_row(network: Network, rows: "Rows", row: int, box: Box) -> Explanation:
    point = rows.exact(row)
    for name, value, side in zip(network.inputs, point, box):
        if not side.holds(value):
            raise InputError(
                f"row {row} has {name!r} = {brief(value)}, outside the box's {side}; "
                "--box with the file of rows covers them all"
            )
    explainer = Explainer(network, box, point)
    explainer.run()
    conditions = tuple(
        FeatureCondition(name, *(None if end == outer else end for end, outer in zip(side, whole)))
        for name, side, whole in zip(feature_spellings(network), explainer.region, box)
        if side != whole
    )
    label, reason = explainer.statement.label, ""
    if network.classes:
        label = rule_name(network.classes[explainer.statement.classes[0]])
    if explainer.untested:
        cause = "the search gave up" if deadline.remaining() else "the time limit ran out"
        reason = f"{cause} with {counted(len(explainer.untested), 'condition')} not shown to be needed"
    return Explanation(
        Status.UNKNOWN if reason else Status.PROVED,
        "branch and bound, freeing features in turn",
        f"these conditions are a minimal guarantee of the class of row {row}: {label}",
        reason,
        certify=explainer.certificate,
        label=label,
        conditions=conditions,
        covered=Context().run(coverage_of, explainer.region, rows).covered,  # even if the time is up
        rows=len(rows),
    )
