"""Each row's class by a network, and by the first of some rules that it meets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verify.checks.properties.problem.classes import class_name, exact_outputs, is_multilabel, near_ties
from verify.checks.properties.problem.statements import Rule
from verify.checks.properties.search.labels import outputs_on
from verify.checks.properties.search.rules import RowCounter
from verify.core import deadline
from verify.core.text import aligned, counted
from verify.core.verdict import Json, Result
from verify.domains.rows import Rows
from verify.errors import InputError, located
from verify.exact import ONE, Box, Interval
from verify.networks.condition import Condition, comparisons, holds
from verify.networks.evaluate import float_scores
from verify.networks.network import Network

_SHOWN_ROWS = 20
_YES, _NO, _EITHER = Interval(ONE, ONE), Interval(-ONE, -ONE), Interval(-ONE, ONE)


@dataclass(frozen=True, eq=False, repr=False)
class RuleClassification(Result):
    """Each list has an entry for each row. A row outside the rules' domain is never decided."""

    rows: Rows
    rules: Sequence[str]
    network: list[str]
    classes: list[str | None]
    """By the rules, and None where they don't decide."""
    deciders: list[int | None]
    """The place among the `rules` of the first that the row meets."""
    outside: list[bool]
    notes: tuple[str, ...]

    @property
    def decided(self) -> int:
        return len(self.classes) - self.classes.count(None)

    @property
    def disagreeing(self) -> list[int]:
        """The rows to which the network gives another class. Rules that are true of it have none."""
        return [row for row, name in enumerate(self.classes) if name not in (None, self.network[row])]

    def lines(self) -> list[str]:
        table = [("", "network", "rules", "")]
        for row, place in enumerate(self.deciders[:_SHOWN_ROWS]):
            why = "outside the domain" * self.outside[row] if place is None else f"rule {place + 1}"
            table.append((self.rows.place(row), self.network[row], self.classes[row] or "undecided", why))
        body, count = aligned(table), len(self.rows)
        if count > _SHOWN_ROWS:
            body.append(f"… and {counted(count - _SHOWN_ROWS, 'more row')}; --json has them all")
        if outside := sum(self.outside):
            body.append(f"outside the domain: {counted(outside, 'row')}")
        if wrong := self.disagreeing:
            first = self.rows.place(wrong[0])
            body.append(f"the network disagrees on {counted(len(wrong), 'row')}, first on {first}")
        body += [f"note: {note}" for note in self.notes]
        headline = f"{self.decided:,} of {counted(count, 'row')} ({self.decided / count:.1%}) decided"
        return [f"{headline} by {counted(len(self.rules), 'rule')}", *(f"  {line}" for line in body)]

    def to_json(self) -> Json:
        rows = [
            {"network": own, "class": name, "rule": None if at is None else self.rules[at], "outside": out}
            for own, name, at, out in zip(self.network, self.classes, self.deciders, self.outside)
        ]
        counts = {"covered": self.decided, "broken": len(self.disagreeing), "outside": sum(self.outside)}
        return counts | {"notes": list(self.notes), "rows": rows}


def classify_rows(
    network: Network, domain: Box, listed: Sequence[tuple[str, str]], rows: Rows
) -> RuleClassification:
    """Each rule comes after its place."""
    rules, concluded = [Rule([network], domain, text) for _, text in listed], []
    for (place, _), rule in zip(listed, rules):
        with located(place):
            if any(part.scores for part in comparisons(rule.read.parsed.premise)):
                raise InputError("to classify, a rule's premise must be about the features alone")
            concluded.append(_concluded(network, rule.read.parsed.consequent))
    counter, deciders = RowCounter(rules[0], rows), np.full(len(rows), -1)
    for number, rule in reversed(list(enumerate(rules))):
        deadline.check()
        deciders[counter.covered(rule)] = number
    outputs = outputs_on(network, rows)
    # Rounding can break a tie the wrong way, and must not make a true rule look false.
    differs = (deciders >= 0) & (outputs != np.array(concluded)[deciders]).any(axis=1)
    for row in np.flatnonzero(differs).tolist():
        if near_ties(network, float_scores(network, rows.floats[[row]]))[0]:
            deadline.check()
            said = exact_outputs(network, rows.exact(row))
            outputs[row] = outputs[row] if None in said else said
    names = [class_name(network, each) for each in concluded]
    places = [None if place < 0 else place for place in deciders.tolist()]
    return RuleClassification(
        rows,
        [text for _, text in listed],
        [class_name(network, each) for each in outputs.tolist()],
        [None if place is None else names[place] for place in places],
        places,
        (~rows.inside(domain)).tolist(),
        network.notes,
    )


def _concluded(network: Network, consequent: Condition) -> list[bool]:
    """Which outputs say yes in the one class that it allows."""
    outputs = range(network.shape[-1])

    def allows(index: int, own: Interval, others: Interval) -> bool:
        return holds(consequent, (), [own if at == index else others for at in outputs]) is not False

    parts = comparisons(consequent)
    if not any(part.inputs or any(index not in outputs for index, _ in part.scores) for part in parts):
        if is_multilabel(network):
            said = [allows(index, _YES, _EITHER) for index in outputs]
            if said == [not allows(index, _NO, _EITHER) for index in outputs]:
                return said
        elif sum(said := [allows(index, _YES, _NO) for index in outputs]) == 1:
            return said
    raise InputError("to classify, a rule must conclude one class")
