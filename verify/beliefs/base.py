"""Conditionals, and belief bases made of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from verify.beliefs.proposition import Proposition
from verify.errors import unknown_name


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
    """Conditionals over the atoms of a signature, as a `.cl` file holds them."""

    signature: tuple[str, ...]
    conditionals: tuple[Conditional, ...]
    name: str = "base"

    def check_declared(self, atoms: Iterable[str]) -> None:
        if undeclared := set(atoms).difference(self.signature):
            raise unknown_name("atom", min(undeclared), self.signature)
