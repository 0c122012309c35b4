"""Fuzzy formulas, with values in [0, 1]."""

from enum import Enum

from verify.errors import InputError
from verify.exact import Number, as_typed, brief
from verify.graph import Node


class Connective(Enum):
    """The values are the ASCII spellings. ⊕, ⊗, ∧ and ∨ take two or more arguments."""

    ATOM = "atom"
    CONSTANT = "constant"
    NOT = "~"
    PRODUCT = "*"
    STRONG_AND = "(*)"
    STRONG_OR = "(+)"
    MINUS = "(-)"
    MIN = "&"
    MAX = "|"
    IMPLIES = "->"
    PRODUCT_IMPLIES = "=>"
    IFF = "<->"

    __hash__ = object.__hash__  # Enum's own is written in Python, and every node lookup calls it


class Formula(Node[Connective]):
    """The payload is an atom's name or a constant's rational."""

    __slots__ = ()


def atom(name: str) -> Formula:
    return Formula(Connective.ATOM, (), name)


def constant(value: Number) -> Formula:
    truth = as_typed(value)
    if not 0 <= truth <= 1:
        raise InputError(f"the truth value {brief(truth)} is outside [0, 1]")
    return Formula(Connective.CONSTANT, (), truth)
