"""The verdict of `explain`."""

from contextvars import Context
from dataclasses import dataclass

from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Coverage, Json, Status, Verdict
from verify.domains.domain import Domain
from verify.domains.rows import Rows
from verify.errors import InputError
from verify.exact import brief
from verify.explanations.conditions import FeatureRange, RuleCondition, meeting, rule_text
from verify.explanations.explainer import explain_point
from verify.networks.network import Network

_SHOWN_CONDITIONS = 20


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Verdict):
    """The conditions guarantee the class throughout the domain. Proved means that they are minimal too.

    An unknown verdict has such conditions, and their certificate, unless it has no `label`.
    """

    label: str = ""
    """The row's class, as a rule would name it."""
    conditions: tuple[RuleCondition, ...] = ()
    covered: int = 0
    """How many of the rows lie in the domain and meet the conditions."""
    rows: int = 0

    @property
    def minimal(self) -> bool:
        """Whether each condition was shown to be needed."""
        return self.proved

    @property
    def rule(self) -> str:
        """The explanation as `check` takes it."""
        return rule_text(self.label, self.conditions)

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
        for condition, entry in zip(self.conditions, conditions):
            if isinstance(condition, FeatureRange):
                entry |= {"low": entry.get("min"), "high": entry.get("max")}
        found = {"class": self.label, "conditions": conditions, "rule": self.rule, "minimal": self.minimal}
        return found | {"covered": self.covered, "rows": self.rows}


def explain_row(network: Network, rows: Rows, row: int, domain: Domain, seed: int) -> Explanation:
    for name, value, side in zip(network.inputs, rows.exact(row), domain):
        if not side.holds(value):
            raise InputError(
                f"row {row} has {name!r} = {brief(value)}, outside the {domain.label}'s {side}; "
                "--box with the file of rows covers them all"
            )
    if not (inside := rows.inside(domain))[row]:
        raise InputError(f"row {row} is outside the domain: a category is unknown, or a number is not whole")
    theorem, reason = explain_point(network, domain, rows, row, seed), ""
    if theorem.doubtful:
        cause = "the search gave up" if deadline.remaining() else "the time limit ran out"
        reason = f"{cause} with {counted(len(theorem.doubtful), 'condition')} not shown to be needed"
    return Explanation(
        Status.UNKNOWN if reason else Status.PROVED,
        "a search by attack, and branch and bound",
        f"these conditions are a minimal guarantee of the class of row {row}: {theorem.label.text}",
        reason,
        certify=theorem.verdict.certify,
        label=theorem.label.text,
        conditions=theorem.conditions,
        covered=int((inside & Context().run(meeting, theorem.conditions, rows)).sum()),  # even if time is up
        rows=len(rows),
    )
