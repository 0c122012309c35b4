"""The conditions of a rule for people: a range, a set of categories, or a scorecard.

`str` of each is its text in the language of rules, which is the text that is proved.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.rules import feature_spellings
from verify.core.verdict import Json
from verify.domains.domain import MISSING, Domain, Shown
from verify.domains.rows import Rows
from verify.exact import ZERO, Rational, number_text
from verify.exact.arrays import Flags
from verify.formats.rule import rule_name
from verify.networks.network import Network

_NEAR = 1e-9
"""A sum of floats this close to a bound, for its size, is worked out exactly."""


@dataclass(frozen=True)
class FeatureRange:
    """Both ends are inclusive, and one that is None is the domain's. A missing number is in no range."""

    feature: str
    low: Rational | None
    high: Rational | None
    place: int
    """Of the number among the network's inputs."""
    flag: int | None = None
    """The place of the input that says that it is missing."""

    def __str__(self) -> str:
        name = rule_name(self.feature)
        is_open = self.low is None and self.high is None
        return f"{name} != {MISSING}" if is_open else _between(name, self.low, self.high)

    def __iter__(self) -> Iterator[str | Rational | None]:
        return iter((self.feature, self.low, self.high))

    def to_json(self) -> Json:
        return {"feature": self.feature} | _ends(self.low, self.high)

    def allows(self, value: Shown) -> bool:
        if isinstance(value, str):
            return False
        return (self.low is None or self.low <= value) and (self.high is None or value <= self.high)

    def holds(self, rows: Rows) -> Flags:
        met = np.ones(len(rows), bool) if self.flag is None else rows.floats[:, self.flag] == 0
        if self.low is not None:
            met &= rows.signs(self.place, self.low) >= 0
        if self.high is not None:
            met &= rows.signs(self.place, self.high) <= 0
        return met


@dataclass(frozen=True)
class CategorySet:
    """With `MISSING` as its one value and no others, it says that a number is missing."""

    feature: str
    values: tuple[str, ...]
    """The allowed categories."""
    others: tuple[str, ...]
    """The rest of the domain's."""
    places: tuple[int | None, ...]
    """Of the inputs of the `values`, and then of the feature's other categories."""

    def __str__(self) -> str:
        is_negated = 0 < len(self.others) < len(self.values)
        listed = list(map(rule_name, self.others if is_negated else self.values))
        if len(listed) == 1:
            return f"{rule_name(self.feature)} {'!=' if is_negated else '='} {listed[0]}"
        return f"{rule_name(self.feature)} {'not in' if is_negated else 'in'} {{{', '.join(listed)}}}"

    def to_json(self) -> Json:
        return {"feature": self.feature, "values": list(self.values)}

    def allows(self, value: Shown) -> bool:
        return value in self.values

    def holds(self, rows: Rows) -> Flags:
        def any_set(places: Iterable[int | None]) -> Flags:
            return rows.floats[:, [place for place in places if place is not None]].sum(axis=1) > 0

        allowed, others = self.places[: len(self.values)], self.places[len(self.values) :]
        return ~any_set(others) if None in allowed else any_set(allowed)


class Points(NamedTuple):
    """One line of a scorecard."""

    key: str
    """`feature`, or `feature=value`."""
    weight: int
    name: str
    """Of the network's input, as a rule can name it."""
    place: int


@dataclass(frozen=True)
class Scorecard:
    """A sum with whole weights lies between inclusive ends, of which one may be None."""

    points: tuple[Points, ...]
    low: Rational | None
    high: Rational | None

    def __str__(self) -> str:
        terms = [
            f"{'-' if weight < 0 else '+'} {f'{abs(weight)}*' * (abs(weight) != 1)}{rule_name(name)}"
            for _, weight, name, _ in self.points
        ]
        return _between(re.sub(r"^\+ |(?<=^-) ", "", " ".join(terms)), self.low, self.high)

    def to_json(self) -> Json:
        return {"weights": {each.key: str(each.weight) for each in self.points}} | _ends(self.low, self.high)

    def holds(self, rows: Rows) -> Flags:
        terms = rows.floats[:, [each.place for each in self.points]] * [float(p.weight) for p in self.points]
        totals, room, met = terms.sum(axis=1), _NEAR * np.abs(terms).sum(axis=1), np.ones(len(rows), bool)
        for end, sign in ((self.low, 1), (self.high, -1)):
            if end is not None:
                excess = sign * (totals - float(end))
                for row in np.flatnonzero(np.abs(excess) <= room).tolist():
                    excess[row] = 1 if sign * (self._total(rows.exact(row)) - end) >= 0 else -1
                met &= excess > 0
        return met

    def allows(self, point: Sequence[Rational]) -> bool:
        total = self._total(point)
        return (self.low is None or self.low <= total) and (self.high is None or total <= self.high)

    def _total(self, point: Sequence[Rational]) -> Rational:
        return sum((each.weight * point[each.place] for each in self.points), ZERO)


RuleCondition = FeatureRange | CategorySet | Scorecard


def feature_names(network: Network, domain: Domain) -> list[str]:
    """As a rule can name each feature."""
    spelt = dict(zip(network.inputs, feature_spellings(network)))
    return [each.name if each.categories else spelt.get(each.name, each.name) for each in domain.features]


def condition_on(
    domain: Domain, index: int, name: str, values: Sequence[Shown]
) -> FeatureRange | CategorySet:
    """That a feature is one of these categories, is missing, or lies from the first number to the last."""
    feature, places = domain.features[index], domain.places[index]
    if not feature.range:
        inputs = dict(zip(feature.categories, places))
        own = [inputs.pop(str(value)) for value in values]
        others = tuple(value for value in domain.allowed(index) if value in inputs)
        return CategorySet(name, tuple(map(str, values)), others, (*own, *inputs.values()))
    first, last = values[0], values[-1]
    if isinstance(first, str) or isinstance(last, str):
        return CategorySet(name, (MISSING,), (), places[1:])
    low, high = (None if end == own else end for end, own in zip((first, last), feature.range))
    return FeatureRange(name, low, high, places[0] or 0, (*places, None)[1])


def rule_text(consequent: str, conditions: Iterable[RuleCondition]) -> str:
    """As `check --rule` takes it."""
    return f"({consequent} | {', '.join(map(str, conditions)) or 'Top'})"


def meeting(conditions: Iterable[RuleCondition], rows: Rows) -> Flags:
    """Which rows meet them all, exactly. It means something only for rows of the domain."""
    met = np.ones(len(rows), bool)
    for condition in conditions:
        met &= condition.holds(rows)
    return met


def _between(subject: str, low: Rational | None, high: Rational | None) -> str:
    least, most = (None if end is None else number_text(end) for end in (low, high))
    if least is None or most is None:
        return f"{subject} <= {most}" if least is None else f"{subject} >= {least}"
    return f"{subject} = {least}" if low == high else f"{least} <= {subject} <= {most}"


def _ends(low: Rational | None, high: Rational | None) -> Json:
    return {key: number_text(end) for key, end in (("min", low), ("max", high)) if end is not None}
