"""What the answer to a query rests on. The reasoner finds the grounds, and evidence checks them."""

from enum import StrEnum
from typing import NamedTuple

from verify.beliefs.evaluate import World


class System(StrEnum):
    Z = "z"
    P = "p"
    W = "w"
    LEX = "lex"
    C = "c"

    @property
    def full_name(self) -> str:
        return {"lex": "lexicographic inference", "c": "c-inference"}.get(self, f"System {self.upper()}")


class RankComparison(NamedTuple):
    """What is known of one inequality between two ranks, whatever the impacts.

    A conditional of the base needs rank(verified) < rank(falsified). The query fails if
    rank(falsified) ≤ rank(verified).
    """

    conditional: int | None
    """None for the query."""
    cores: list[list[int]]
    """Every world of the left side falsifies a conditional of each core, which bounds its rank from below."""
    worlds: list[World]
    """Of the right side, which bound its rank from above."""


class Grounds(NamedTuple):
    """By system, for an inferred query and for one that is not:

    Z, W, lex   verifying `worlds`, one of which beats any falsifying world
                a falsifying world that no verifying world beats
    P           the conditionals `used`, which with the query's opposite tolerate none of their own
                `worlds`, most plausible first, that make a model of the base and end by falsifying the query
    c           `comparisons` that no impacts satisfy together
                `impacts`, and cheap `worlds` that verify each finite conditional and falsify the query
    """

    system: System
    inferred: bool
    worlds: tuple[World, ...] = ()
    used: tuple[int, ...] = ()
    impacts: tuple[int, ...] = ()
    comparisons: tuple[RankComparison, ...] = ()
