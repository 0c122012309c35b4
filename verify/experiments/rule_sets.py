"""The claim that `rules` makes, as a question about a network alone."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from verify.checks.properties.commands.check import check
from verify.core.verdict import Verdict
from verify.experiments.claim import Claim
from verify.experiments.families import relu_classifier
from verify.explanations.quick import quick_rules
from verify.explanations.rule_set import RuleSet
from verify.formats.domains import BoxSource, resolve_box
from verify.networks.network import Network

_ROWS = 200


def proved_rules(network: Network, *, max_rules: int, budget: float, box: BoxSource = None) -> Verdict:
    """`rules` finds some for random rows of the box in `budget` seconds, and `check` proves them again."""
    region = resolve_box(box, network)
    lows, highs = np.array(region, dtype=float).T
    points = map(region.nearest, np.random.default_rng(0).uniform(lows, highs, (_ROWS, len(region))))
    found = quick_rules(network, budget, data=list(map(region.show, points)), box=region, max_rules=max_rules)
    if not found.proved:
        return found
    again = check(network, rules=found)
    return replace(found if again.proved else again, seconds=found.seconds + again.seconds)


def _columns(network: Network, verdict: Verdict) -> Mapping[str, object]:
    return {"rules": len(verdict.rules), "covered": verdict.coverage} if isinstance(verdict, RuleSet) else {}


RULES = Claim(
    "rules", proved_rules, relu_classifier, options={"max_rules": (4,), "budget": (1.0,)}, columns=_columns
)
