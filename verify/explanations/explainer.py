"""The proved rule around one row that covers the most rows, and from which no condition can be dropped."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

import numpy as np

from verify.checks.properties.problem.classes import exact_outputs
from verify.checks.properties.problem.statements import OneClass, Rule, Statement
from verify.checks.properties.search.answer import answer, in_floats
from verify.checks.properties.search.labels import ClassLabel, outputs_on
from verify.checks.properties.search.subject import FloatNetwork
from verify.core import deadline
from verify.core.verdict import Status, Verdict
from verify.domains.domain import Domain
from verify.domains.rows import Rows
from verify.errors import Undecided
from verify.exact import Rational
from verify.exact.arrays import Indices
from verify.explanations.boxes import BoxFinder
from verify.explanations.conditions import FeatureRange, RuleCondition, condition_on, feature_names, rule_text
from verify.explanations.levels import Levels, roundest
from verify.explanations.margins import ClassMargins
from verify.explanations.proving import RuleProver, Theorem
from verify.networks.condition import comparisons
from verify.networks.network import Network

_SECONDS = 3.0
"""For the search, which may take three times as long if its proofs fail."""
_FIRST_SECONDS, _LAST_SECONDS = 0.5, 3600
"""For one proof. A condition that needs longer waits for the next round, so as not to hold up the others."""
_CLOSE = Rational(1, 40)
"""Of a feature's range: how near an end comes to where the proof fails."""


class _RegionProver(RuleProver):
    def statement(self, conditions: Sequence[RuleCondition]) -> Statement:
        """Where the rule's text reads as one box, the claim is that the box has one class."""
        rule = Rule([self.network], self.domain, rule_text(self.label.text, conditions))
        cases = rule.read.question(rule.read.parsed.premise, self.domain).cases
        is_box = len(cases) == 1 and not comparisons(cases[0].condition)
        return OneClass([self.network], cases[0].box, self.label.outputs) if is_box else rule


def explain_point(network: Network, domain: Domain, rows: Rows, row: int, seed: int) -> Theorem:
    """It has doubtful conditions only if time runs out, or the prover gives up."""
    point = rows.exact(row)
    prover = _RegionProver(network, domain, _class_at(network, point))
    best = _point_rule(prover, point)
    with suppress(Undecided), in_floats():
        deadline.report("no condition shown to be needed")
        inside = rows.inside(domain)
        levels = Levels(network, domain, rows.floats[inside], enumerate(point))
        margins = ClassMargins(FloatNetwork(network, domain), levels, prover.label)
        is_target = inside & (outputs_on(network, rows) == prover.label.outputs).all(axis=1)
        is_target[row] = True
        targets, (anchor,) = levels.locate(rows.floats[is_target]), levels.locate(rows.floats[[row]])
        finder = BoxFinder(
            prover, margins, margins.of_rows(rows.floats[[row]])[0], np.random.default_rng(seed)
        )
        seconds = max(min(_SECONDS, deadline.remaining() / 5), 1e-3)
        found = finder.find(targets, seconds, anchor=anchor)
        if found and found.doubtful:
            with deadline.limit(seconds):
                best = found = finder.trimmed(found, seconds / 2)
        if not found or found.doubtful:
            # Features that are freed from the row's own values leave easier proofs.
            narrow, limit = _point_rule(prover, point), _FIRST_SECONDS
            order = _least_telling_first(margins, anchor[0], narrow.conditions)
            narrow = narrow._replace(doubtful=order)
            while narrow.doubtful and limit < _LAST_SECONDS and deadline.remaining():
                narrow, limit = finder.trimmed(narrow, limit), 4 * limit
            found = narrow if not (found and narrow.doubtful) else found
        best = found
        best = best if best.doubtful else _stretched(prover, levels, best, seconds / 2)
    return best


def _class_at(network: Network, point: Sequence[Rational]) -> ClassLabel:
    truths = exact_outputs(network, point)
    if None in truths:
        raise Undecided("the row lies too close to a boundary between classes to tell its class")
    return ClassLabel.of(network, tuple(map(bool, truths)))


def _point_rule(prover: RuleProver, point: Sequence[Rational]) -> Theorem:
    """The point alone was only evaluated, so its certificate is made when it is asked for."""
    domain, names = prover.domain, feature_names(prover.network, prover.domain)
    conditions = tuple(
        condition_on(domain, index, names[index], [value])
        for index, value in enumerate(domain.show(point))
        if any(place is not None and domain[place].width for place in domain.places[index])
    )
    verdict = Verdict(
        Status.PROVED, "evaluation", certify=lambda: answer(prover.statement(conditions)).evidence()
    )
    return prover.theorem(conditions, verdict)


def _least_telling_first(
    margins: ClassMargins, point: Indices, conditions: Sequence[RuleCondition]
) -> tuple[RuleCondition, ...]:
    left = dict(zip(margins.levels.names, margins.alone(point).tolist()))
    return tuple(sorted(conditions, key=lambda each: -left[getattr(each, "feature", "")]))


def _stretched(prover: RuleProver, levels: Levels, theorem: Theorem, seconds: float) -> Theorem:
    """Bisect from each end of a range to the domain's. A condition that was needed stays so."""
    ranges = [
        (place, each) for place, each in enumerate(theorem.conditions) if isinstance(each, FeatureRange)
    ]
    with suppress(Undecided), deadline.limit(seconds):
        for (place, condition), side in product(ranges, ("low", "high")):
            if (end := getattr(condition, side)) is None:
                continue
            index = levels.names.index(condition.feature)
            whole, is_integer = levels.domain[condition.place], levels.domain.features[index].integer
            beyond = getattr(levels.domain.features[index].range, side)
            while abs(beyond - end) > max(_CLOSE * whole.width, is_integer):
                deadline.check()
                middle = roundest(*sorted([(2 * end + beyond) / 3, (end + 2 * beyond) / 3]))
                wider = list(theorem.conditions)
                wider[place] = replace(wider[place], **{side: middle})
                if (verdict := prover.ask(wider, seconds / 8)).proved:
                    theorem, end = prover.theorem(tuple(wider), verdict)._replace(doubtful=()), middle
                else:
                    beyond = middle
    return theorem
