"""Narrow other people's rules until they are true."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from contextvars import Context
from dataclasses import replace

import numpy as np

from verify.checks.properties.problem.rewriting import conjuncts
from verify.checks.properties.problem.rules import feature_spellings
from verify.checks.properties.problem.statements import Rule
from verify.checks.properties.search.answer import in_floats
from verify.checks.properties.search.labels import ClassLabel, classes_on
from verify.checks.properties.search.subject import FloatNetwork
from verify.core import deadline
from verify.core.text import counted
from verify.core.workers import side_by_side, usable_cores
from verify.domains.domain import MISSING, Domain, Shown
from verify.domains.rows import Rows
from verify.errors import InputError, Undecided, located
from verify.exact import ONE, Interval, Rational
from verify.exact.arrays import Flags, Floats
from verify.explanations.boxes import BoxFinder
from verify.explanations.conditions import (
    FeatureRange,
    Points,
    RuleCondition,
    Scorecard,
    condition_on,
    feature_names,
    meeting,
)
from verify.explanations.levels import Levels, roundest_up_to
from verify.explanations.margins import ClassMargins
from verify.explanations.proving import RuleProver, Theorem
from verify.explanations.scorecards import widest
from verify.networks.condition import AllOf, Case, Comparison, comparisons, holds
from verify.networks.network import Network

_SECONDS = (0.5, 20.0)
"""For one rule."""


class _Narrower(RuleProver):
    """Its scope is the rule that was given. A narrower condition on a feature takes that one's place."""

    def premise(self, conditions: Sequence[RuleCondition]) -> tuple[RuleCondition, ...]:
        whole = (*self.scope, *conditions)
        return tuple({getattr(each, "feature", id(each)): each for each in whole}.values())


def narrow_rules(
    network: Network, domain: Domain, rows: Rows, listed: Sequence[tuple[str, str]], most: int, seed: int
) -> list[Theorem]:
    """Each listed rule follows its place. Those with the most rows of their class come first."""
    (labels, classes), inside = classes_on(network, rows), rows.inside(domain)
    given: list[tuple[RuleProver, Flags]] = []
    for place, text in listed:
        with located(place):
            rule = Rule([network], domain, text)
            for number in _concluded(rule, labels):
                own = inside & (classes == number)
                for case in rule.read.question(rule.read.parsed.premise, domain).cases:
                    scope = tuple(_conditions(network, domain, case, rows.floats[own]))
                    given.append(
                        (_Narrower(network, domain, labels[number], scope), own & meeting(scope, rows))
                    )
    given = sorted((each for each in given if each[1].any()), key=lambda each: -each[1].sum())
    lanes, found = usable_cores(), list[tuple[Theorem, int]]()

    def narrow(task: tuple[int, float]) -> tuple[Theorem, int] | None:
        prover, own = given[task[0]]
        with suppress(Undecided), in_floats(), deadline.listening(None):
            if theorem := _narrowed(
                prover, rows.floats[own], task[1], np.random.default_rng([seed, task[0]])
            ):
                return theorem, int((own & Context().run(meeting, theorem.conditions, rows)).sum())
        return None

    with suppress(Undecided), side_by_side(narrow, lanes) as run:
        for start in range(0, len(given), lanes):
            deadline.report(f"{start:,} of {counted(len(given), 'rule')} narrowed", start / len(given))
            share = deadline.remaining() * lanes / (1.5 * max(lanes, min(most, len(given) - start)))
            numbers = range(len(given))[start : start + lanes]
            found += filter(None, run([(number, float(np.clip(share, *_SECONDS))) for number in numbers]))
    return [theorem for theorem, _ in sorted(found, key=lambda pair: -pair[1])[:most]]


def _narrowed(
    prover: RuleProver, rows: Floats, seconds: float, random: np.random.Generator
) -> Theorem | None:
    if (verdict := prover.ask((), seconds / 2)).proved:
        return prover.theorem((), verdict)
    for card in prover.scope:
        if isinstance(card, Scorecard):
            sign, rest = -1 if card.low is None else 1, tuple(each for each in prover.scope if each != card)
            points = tuple(each._replace(weight=sign * each.weight) for each in card.points)
            return widest(replace(prover, scope=rest), points, (), rows, len(rows) // 2 + 1, 0, seconds)[0]
    ranges = [each for each in prover.scope if isinstance(each, FeatureRange)]
    ends = [(each.place, end) for each in ranges for end in (each.low, each.high) if end is not None]
    levels = Levels(prover.network, prover.domain, rows, ends).within(prover.scope)
    margins = ClassMargins(FloatNetwork(prover.network, prover.domain), levels, prover.label)
    usual = float(np.quantile(margins.of_rows(rows), 0.75))
    return BoxFinder(prover, margins, usual, random).find(levels.locate(rows), seconds)


def _concluded(rule: Rule, labels: Sequence[ClassLabel]) -> list[int]:
    """The place of the rule's class, unless no row has it."""
    (network,), violation = rule.networks, rule.read.parsed.violation
    assert isinstance(violation, AllOf)
    denial, width = violation.parts[1], network.shape[-1]
    is_about_classes = all(
        not (part.inputs or part.bound) and all(index < width for index, _ in part.scores)
        for part in comparisons(denial)
    )
    scores = [[Interval(*[ONE if said else -ONE] * 2) for said in label.outputs] for label in labels]
    allowed = [place for place, own in enumerate(scores) if is_about_classes and not holds(denial, (), own)]
    if not is_about_classes or len(allowed) > 1:
        raise InputError("only a rule that concludes one class can be narrowed")
    return allowed


def _conditions(network: Network, domain: Domain, case: Case, rows: Floats) -> Iterator[RuleCondition]:
    """The case, with each strict bound moved to a round number before the nearest row."""
    sides, needs_input = list(case.box), set[int | None]()
    for part in conjuncts([case.condition]):
        if not isinstance(part, Comparison) or part.scores:
            raise InputError("only ranges, sets of categories and scorecards can be narrowed")
        places = {place for place, _ in part.inputs}
        if {*places, None} in map(set, domain.places) and part.bound < 0 and not part.strict:
            needs_input |= places  # the category without an input is excluded
        elif len(places) > 1:
            yield _scorecard(network, part, rows)
        else:
            ((place, factor),) = part.inputs
            end, (low, high) = _inclusive(part, rows) / factor, sides[place]
            sides[place] = Interval(low, min(high, end)) if factor > 0 else Interval(max(low, end), high)
    inner = domain.within(sides)
    for index, name in enumerate(feature_names(network, domain)):
        own, values = domain.places[index], _values(inner, index)
        if needs_input & set(own):
            values = [each for each in values if each != domain.features[index].categories[own.index(None)]]
        if values != _values(domain, index):
            if not values or (MISSING in values and len(values) > 1):
                raise InputError(f"what it asks of {name} is no range or set of categories")
            yield condition_on(domain, index, name, values)


def _values(domain: Domain, index: int) -> list[Shown]:
    feature, (_, *flags) = domain.features[index], domain.places[index]
    if not feature.range:
        return [*domain.allowed(index)]
    ends = feature.range if feature.range.width >= 0 else ()
    return [*[MISSING] * bool(flags and domain[flags[0] or 0].high), *ends]


def _inclusive(part: Comparison, rows: Floats) -> Rational:
    """A bound that the comparison's sum may reach."""
    if not part.strict:
        return part.bound
    bound, totals = float(part.bound), sum(float(factor) * rows[:, place] for place, factor in part.inputs)
    nearest = np.max(
        totals, where=totals < bound - 1e-12 * abs(bound), initial=bound - 0.01 * (np.ptp(totals) or 1)
    )
    return -roundest_up_to(-nearest, -bound)


def _scorecard(network: Network, part: Comparison, rows: Floats) -> Scorecard:
    scale, names = (
        math.lcm(*(int(factor.denominator) for _, factor in part.inputs)),
        feature_spellings(network),
    )
    points = tuple(
        Points(names[place], int(factor * scale), names[place], place) for place, factor in part.inputs
    )
    return Scorecard(points, None, _inclusive(part, rows) * scale)
