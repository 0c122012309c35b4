"""Cover the rows with proved rules."""

from contextlib import suppress

import numpy as np

from verify.checks.properties.problem.statements import Rule
from verify.checks.properties.search.answer import answer
from verify.core import deadline
from verify.domains.domain import Domain
from verify.domains.rows import Rows
from verify.errors import Undecided
from verify.explanations.assembly import Theorem
from verify.explanations.conditions import CategorySet, FeatureRange, RuleCondition, meeting, rule_text
from verify.explanations.labels import classes_on
from verify.networks.network import Network


def find_rules(network: Network, domain: Domain, rows: Rows, most: int, seed: int) -> list[Theorem]:
    """From a row that is not covered yet, drop each condition that the prover can do without."""
    (labels, classes), left, found = classes_on(network, rows), rows.inside(domain), list[Theorem]()
    for row in np.random.default_rng(seed).permutation(len(rows)).tolist():
        if len(found) == most or not deadline.remaining():
            break
        if left[row]:
            label, kept, best = labels[classes[row]], _around(domain, rows, row), None
            for dropped in [None, *kept]:
                shorter = tuple(each for each in kept if each != dropped)
                with suppress(Undecided), deadline.limit(0.3):
                    if (verdict := answer(Rule([network], domain, rule_text(label.text, shorter)))).proved:
                        kept, best = shorter, Theorem(label, shorter, verdict)
            if best and deadline.remaining():
                found.append(best)
                left &= ~meeting(kept, rows)
    return found


def _around(domain: Domain, rows: Rows, row: int) -> tuple[RuleCondition, ...]:
    conditions: list[RuleCondition] = []
    for feature, places, value in zip(domain.features, domain.places, domain.show(rows.exact(row))):
        if not isinstance(value, str):
            conditions.append(FeatureRange(feature.name, value, value, places[0] or 0, (*places, None)[1]))
        elif feature.categories:
            others = {name: place for name, place in zip(feature.categories, places) if name != value}
            own = places[feature.categories.index(value)]
            conditions.append(CategorySet(feature.name, (value,), tuple(others), (own, *others.values())))
        else:
            conditions.append(CategorySet(feature.name, (value,), (), places[1:]))
    return tuple(conditions)
