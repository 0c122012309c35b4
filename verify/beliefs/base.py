"""Conditionals, and belief bases made of them."""

from dataclasses import dataclass, field

from verify.beliefs.proposition import Proposition


@dataclass(frozen=True)
class Conditional:
    """(consequent | premise)"""

    consequent: Proposition
    premise: Proposition
    text: str = field(default="", compare=False)
    """How it was written, if it was read from text."""

    @property
    def verified(self) -> Proposition:
        return self.premise & self.consequent

    @property
    def falsified(self) -> Proposition:
        return self.premise & ~self.consequent

    @property
    def material(self) -> Proposition:
        """The conditional as a classical implication."""
        return ~self.falsified

    @property
    def opposite(self) -> "Conditional":
        return Conditional(~self.consequent, self.premise)


@dataclass(frozen=True)
class BeliefBase:
    signature: tuple[str, ...]
    conditionals: tuple[Conditional, ...]
    name: str = "base"
