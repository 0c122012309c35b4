"""Conditionals, and belief bases made of them."""

from dataclasses import dataclass

from verify.beliefs.proposition import Proposition


@dataclass(frozen=True)
class Conditional:
    """(consequent | premise)"""

    consequent: Proposition
    premise: Proposition


@dataclass(frozen=True)
class BeliefBase:
    signature: tuple[str, ...]
    conditionals: tuple[Conditional, ...]
    name: str = "base"
