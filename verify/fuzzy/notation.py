"""The spelling and binding of every operator, which the printer and the parser share."""

import json
import re
from enum import Enum
from typing import NamedTuple

from verify.fuzzy.formula import Connective
from verify.fuzzy.term import Operation


class Grouping(Enum):
    """How `a op b op c` is read."""

    CHAIN = "as one node"
    LEFT = "to the left"
    RIGHT = "to the right"
    NEITHER = "not at all"


class Notation(NamedTuple):
    binding: int
    """Higher binds tighter."""
    grouping: Grouping
    ascii: str
    unicode: str
    latex: str


PREFIX_BINDING = 8

INFIX: dict[Connective | Operation, Notation] = {
    Connective.PRODUCT: Notation(7, Grouping.LEFT, "*", "⊙", r"\odot"),
    Connective.STRONG_AND: Notation(6, Grouping.CHAIN, "(*)", "⊗", r"\otimes"),
    Connective.STRONG_OR: Notation(5, Grouping.CHAIN, "(+)", "⊕", r"\oplus"),
    Connective.MINUS: Notation(5, Grouping.LEFT, "(-)", "⊖", r"\ominus"),
    Connective.MIN: Notation(4, Grouping.CHAIN, "&", "∧", r"\wedge"),
    Connective.MAX: Notation(3, Grouping.CHAIN, "|", "∨", r"\vee"),
    Connective.IMPLIES: Notation(2, Grouping.RIGHT, "->", "→L", r"\to_L"),
    Connective.PRODUCT_IMPLIES: Notation(2, Grouping.RIGHT, "=>", "→P", r"\to_P"),
    Connective.IFF: Notation(1, Grouping.NEITHER, "<->", "↔", r"\leftrightarrow"),
    Operation.PRODUCT: Notation(7, Grouping.LEFT, "*", "·", r"\cdot"),
    Operation.SUM: Notation(5, Grouping.CHAIN, "+", "+", "+"),
}

BARE_NAME = re.compile(r"[^\W\d½]\w*'*")


def name_text(name: str) -> str:
    """Any other name than an identifier is written as a JSON string."""
    if BARE_NAME.fullmatch(name) and name.lower() != "relu":
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())
