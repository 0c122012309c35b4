"""The spelling and binding of every operator, which the printer and the parser share."""

import json
import re
import unicodedata
from collections.abc import Iterable
from enum import Enum
from typing import Any, Literal, NamedTuple

from verify.core.graph import Node, postorder
from verify.fuzzy.connectives import Connective, Operation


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
    Connective.GODEL_IMPLIES: Notation(2, Grouping.RIGHT, "->G", "→G", r"\to_G"),
    Connective.IFF: Notation(1, Grouping.NEITHER, "<->", "↔", r"\leftrightarrow"),
    Operation.PRODUCT: Notation(7, Grouping.LEFT, "*", "·", r"\cdot"),
    Operation.SUM: Notation(5, Grouping.CHAIN, "+", "+", "+"),
}

BARE_NAME = re.compile(r"[^\W\d½]\w*'*")

# Unicode counts these as letters. They are operators, or look like one, like an accent or like nothing.
_SIGN_LETTERS = re.compile("[ΔΣΠΛɅƩǀ-ǃ\u02b0-\u02ff\u115f\u1160]")
_SUBSCRIPT = re.compile("_[LPG]")
_TRUTH_WORDS = frozenset(["Top", "Bottom", "true", "false", "True", "False", "TRUE", "FALSE"])


def misreading(word: str) -> str | None:
    """Why a reader could take this match of `BARE_NAME` for something other than one name of its own."""
    if word in _TRUTH_WORDS:
        return f"{word!r} reads as a constant, but those are written 1 and 0"
    if subscript := _SUBSCRIPT.match(word):
        return f"{subscript[0]!r} reads as the subscript of a connective"
    if word.isascii():
        return None
    for character in word:
        is_plain = character.isascii() or character.isalpha() or character.isdecimal()
        if not is_plain or _SIGN_LETTERS.match(character) or not unicodedata.is_normalized("NFKC", character):
            called = unicodedata.name(character, "").lower() or f"U+{ord(character):X}"
            return f"{character!r} ({called}) is neither an operator here nor a plain letter"
    return None if unicodedata.is_normalized("NFKC", word) else f"{word!a} has another spelling in Unicode"


def name_text(name: str) -> str:
    """Any other name than a plain identifier is written as a JSON string."""
    if BARE_NAME.fullmatch(name) and name.lower() != "relu" and not misreading(name):
        return name
    return json.dumps(name, ensure_ascii=not name.isprintable())


Style = Literal["ascii", "unicode", "latex"]


def names_in(roots: Iterable[Node[Any]]) -> list[str]:
    """The atoms or variables, in the order of their first use."""
    return [node.payload for node in postorder(roots) if isinstance(node.payload, str)]
