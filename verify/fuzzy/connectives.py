"""The operators of formulas and of terms."""

from enum import Enum


class Connective(Enum):
    """The values are the plain spellings. ⊕, ⊗, ∧ and ∨ take two or more arguments."""

    ATOM = "atom"
    CONSTANT = "constant"
    NOT = "~"
    DELTA = "Δ"
    PRODUCT = "*"
    STRONG_AND = "(*)"
    STRONG_OR = "(+)"
    MINUS = "(-)"
    MIN = "&"
    MAX = "|"
    IMPLIES = "->"
    PRODUCT_IMPLIES = "=>"
    GODEL_IMPLIES = "->G"
    IFF = "<->"

    __hash__ = object.__hash__  # Enum's own is written in Python, and every node lookup calls it


JUMPS = frozenset([Connective.DELTA, Connective.GODEL_IMPLIES])
"""They are linear in pieces, but not continuous."""
FALLING_WITH = {Connective.MINUS: 1} | dict.fromkeys(
    [Connective.NOT, Connective.IMPLIES, Connective.PRODUCT_IMPLIES, Connective.GODEL_IMPLIES], 0
)
"""The place of the argument that a connective falls with. It rises with the others, unless it is ↔."""


class Operation(Enum):
    """A sum takes two or more arguments, a product two."""

    VARIABLE = "variable"
    NUMBER = "number"
    SUM = "+"
    PRODUCT = "*"
    RELU = "relu"

    __hash__ = object.__hash__
