"""The result of `rules`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from verify.checks.properties.search.labels import ClassLabel, classes_on
from verify.core.text import aligned, counted
from verify.core.verdict import Json, Verdict
from verify.domains.domain import Domain
from verify.domains.rows import Rows
from verify.exact.arrays import Indices
from verify.explanations.conditions import RuleCondition, meeting
from verify.networks.network import Network


class ProvedRule(NamedTuple):
    rule: str
    """The whole text, scope included, as it was proved and as `check` takes it."""
    label: ClassLabel
    conditions: tuple[RuleCondition, ...]
    """Beside the scope."""
    covered: int
    """The rows of the domain that meet the scope and the conditions."""
    added: int
    """Those of them that no earlier rule covers."""

    def to_json(self) -> Json:
        conditions = [condition.to_json() for condition in self.conditions]
        found = {"rule": self.rule, "class": self.label.name, "conditions": conditions}
        return found | {"covered": self.covered, "added": self.added}


class Tally(NamedTuple):
    """What a rule set decides of some rows."""

    deciders: Indices
    """For each row, the place of the first rule that covers it, or -1."""
    outside: int
    """The rows that are not in the domain, which no rule covers."""
    by_class: dict[str, tuple[int, int]]
    """The rows that are covered, and all the rows, to which the network gives each class."""

    @property
    def covered(self) -> int:
        return int((self.deciders >= 0).sum())

    @property
    def share(self) -> float:
        return self.covered / len(self.deciders)

    def __str__(self) -> str:
        classes = ", ".join(f"{some / every:.1%} of {name}" for name, (some, every) in self.by_class.items())
        outside = f"; {self.outside:,} outside the domain" * bool(self.outside)
        return f"{self.covered:,} of {len(self.deciders):,} ({self.share:.1%}): {classes}{outside}"


def tally(network: Network, domain: Domain, premises: Sequence[Sequence[RuleCondition]], rows: Rows) -> Tally:
    inside, deciders = rows.inside(domain), np.full(len(rows), -1)
    for place, premise in reversed(list(enumerate(premises))):
        deciders[inside & meeting(premise, rows)] = place
    labels, classes = classes_on(network, rows)
    every, some = Counter(classes.tolist()), Counter(classes[deciders >= 0].tolist())
    by_class = {label.name: (some[place], every[place]) for place, label in enumerate(labels)}
    return Tally(deciders, int((~inside).sum()), by_class)


@dataclass(frozen=True, repr=False, eq=False)
class RuleSet(Verdict):
    """Proved if there is a rule, since each one that is listed is proved for every input of the domain."""

    scope: tuple[RuleCondition, ...] = ()
    """The conditions that all rules share."""
    rules: tuple[ProvedRule, ...] = ()
    """In the order of the rows that they add."""
    coverage: float = 0.0  # type: ignore[assignment]
    """The share of `rows` that some rule covers."""
    test_coverage: float | None = None
    network: Network | None = None
    rows: Rows | None = None
    test_rows: Rows | None = None
    tally: Tally | None = None
    test_tally: Tally | None = None

    @property
    def domain(self) -> Domain:
        assert isinstance(self.box, Domain)
        return self.box

    def findings(self) -> list[str]:
        lines = [f"scope: {', '.join(map(str, self.scope))}"] if self.scope else []
        table = [["rule", "class", "rows", "new", "within the scope, if" if self.scope else "if"]]
        for number, each in enumerate(self.rules, start=1):
            premise = ", ".join(map(str, each.conditions)) or "always"
            table.append([str(number), each.label.name, f"{each.covered:,}", f"{each.added:,}", premise])
        tallies = (("rows", self.tally), ("test rows", self.test_tally))
        covered = [f"{name} covered: {counts}" for name, counts in tallies if counts]
        return [*lines, *aligned(table), *covered] if self.rules else []

    def details(self) -> Json:
        found: Json = {
            "scope": [condition.to_json() for condition in self.scope],
            "rules": [rule.to_json() for rule in self.rules],
            "coverage": self.coverage,
            "test_coverage": self.test_coverage,
        }
        for prefix, counts in (("", self.tally), ("test_", self.test_tally)):
            if counts:
                shares = {name: some / every for name, (some, every) in counts.by_class.items()}
                found |= {f"{prefix}class_coverage": shares, f"{prefix}outside": counts.outside}
        return found

    # A plain verdict's coverage is its domain's, and is shown in another way.
    def lines(self) -> list[str]:
        return Verdict.lines(replace(self, coverage=0.0))

    def to_json(self) -> Json:
        return Verdict.to_json(replace(self, coverage=0.0)) | self.details()


def claim_of(count: int) -> str:
    return f"{counted(count, 'rule')} hold{'s' * (count == 1)} for every input of the domain"
