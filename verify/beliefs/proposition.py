"""Propositional formulas, with threshold constraints as one more connective."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from verify.core.graph import Node

if TYPE_CHECKING:
    from verify.exact import Rational


class Kind(Enum):
    ATOM = "atom"
    NOT = "not"
    AND = "and"
    OR = "or"
    THRESHOLD = "threshold"

    __hash__ = object.__hash__


_NOT = Kind.NOT  # looking up an enum's member is slow


class Threshold(NamedTuple):
    """Holds if the weights of the true arguments add up to at least `bound` + ln(`odds`)."""

    weights: tuple[Rational, ...]
    """All positive."""
    bound: Rational
    odds: Rational


class Proposition(Node[Kind]):
    """The payload is an atom's name, or the `Threshold` on the arguments."""

    __slots__ = ()

    def __invert__(self) -> Proposition:
        return self.args[0] if self.op is _NOT else Proposition(_NOT, (self,))

    def __and__(self, other: Proposition) -> Proposition:
        return all_of((self, other))

    def __or__(self, other: Proposition) -> Proposition:
        return any_of((self, other))


def atom(name: str) -> Proposition:
    return Proposition(Kind.ATOM, (), name)


def all_of(parts: Iterable[Proposition]) -> Proposition:
    args = tuple(parts)
    return args[0] if len(args) == 1 else Proposition(Kind.AND, args)


def any_of(parts: Iterable[Proposition]) -> Proposition:
    args = tuple(parts)
    return args[0] if len(args) == 1 else Proposition(Kind.OR, args)


def at_least(parts: Iterable[Proposition], threshold: Threshold) -> Proposition:
    return Proposition(Kind.THRESHOLD, tuple(parts), threshold)


TOP = all_of(())
BOTTOM = any_of(())
