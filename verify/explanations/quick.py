"""A rule set for those who need some rules soon, and not the best ones."""

from typing import Any

from verify.explanations.commands import rules
from verify.explanations.rule_set import RuleSet
from verify.formats.loading import ModelSource


def quick_rules(network: ModelSource, seconds: float, **options: Any) -> RuleSet:
    """What is proved in that time. If that is nothing, as on a busy machine, the usual budget follows."""
    found = rules(network, timeout=seconds, **options)
    return found if found.proved else rules(network, **options)
