"""The terms that a certificate may state. A solver gets them as printed here, and never the file's text."""

import re
from collections.abc import Container
from enum import Enum
from typing import NamedTuple

from verify.checks.equivalence.proof.obligations import SYMBOL, symbols_in
from verify.errors import Rejected


class Sort(Enum):
    REAL = "a number"
    BOOL = "a condition"


class _Signature(NamedTuple):
    operands: Sort
    result: Sort
    counts: Container[int]


class ParsedTerm(NamedTuple):
    text: str
    symbols: set[str]


_MANY = 2**62
_REAL, _BOOL = Sort
_OPERATORS = {
    **dict.fromkeys(("+", "*"), _Signature(_REAL, _REAL, range(2, _MANY))),
    "-": _Signature(_REAL, _REAL, range(1, _MANY)),
    **dict.fromkeys(("/", "residuum"), _Signature(_REAL, _REAL, (2,))),
    **dict.fromkeys(("relu", "cap", "squash"), _Signature(_REAL, _REAL, (1,))),
    **dict.fromkeys(("=", "<", "<=", ">", ">="), _Signature(_REAL, _BOOL, range(2, _MANY))),
    **dict.fromkeys(("and", "or"), _Signature(_BOOL, _BOOL, range(2, _MANY))),
}
_LEAF = re.compile(rf"(?P<number>(?:0|[1-9][0-9]*)\.[0-9]+)|(?P<symbol>{SYMBOL.pattern})|true|false")

_SIZE = r"(?:{0}|\(/ {0} {0}\))".format(r"(?:0|[1-9][0-9]*+)\.0(?![0-9])")
NUMBER = rf"{_SIZE}|\(- {_SIZE}\)"
"""As `smtlib.real` writes one."""
_SUMMAND = rf"\(\* (?:{NUMBER}) {SYMBOL.pattern}\)|{SYMBOL.pattern}|{NUMBER}"
words_of = re.compile(rf"\(\+(?: (?:{_SUMMAND})){{2,}}+\)|(?=\()(?:{NUMBER})|[()]|[^\s()]++").findall
"""Nearly all of a certificate is fractions and sums of weighted symbols, so each of those is one word."""


def parse_term(text: str, sort: Sort) -> ParsedTerm:
    """Exactly one well-sorted term, in which every symbol is a real. Otherwise raises `Rejected`."""
    fault = Rejected(f"{text[:40]!r} is not {sort.value}, or has an unknown word")
    words = iter(words_of(text))
    # The operators that are open, each with the number of its operands before the one that is being read.
    operator, count = _Signature(sort, sort, (1,)), 0
    enclosing: list[tuple[_Signature, int]] = []
    printed, symbols = [], set()
    for word in words:
        if word == "(" and (name := next(words, "")) in _OPERATORS:
            enclosing.append((operator, count))
            operator, count = _OPERATORS[name], 0
            printed.append(f" ({name}")
            continue
        if word == ")" and enclosing and count in operator.counts:
            found, (operator, count) = operator.result, enclosing.pop()
            printed.append(")")
        elif word.startswith("(") and word != "(":
            found = _REAL
            printed.append(f" {word}")
            symbols.update(symbols_in(word))
        elif leaf := _LEAF.fullmatch(word):
            found = _REAL if leaf.lastgroup else _BOOL
            printed.append(f" {word}")
            if leaf.lastgroup == "symbol":
                symbols.add(word)
        else:
            raise fault
        if found is not operator.operands:
            raise fault
        count += 1
    if enclosing or count != 1:
        raise fault
    return ParsedTerm("".join(printed)[1:], symbols)
