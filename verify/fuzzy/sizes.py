"""Sizes that compare across logics: every connective counts as unary or binary, however it is stored."""

from collections.abc import Sequence
from decimal import MAX_EMAX, Decimal, localcontext
from typing import Any, NamedTuple

from verify.core.graph import fold
from verify.fuzzy.expression import Expression

_EXACT_DIGITS = 18


class Sizes(NamedTuple):
    nodes: int
    """Names, constants and connectives, with each shared part counted once."""
    symbols: Decimal
    """The same as a tree, without brackets. It can be astronomical, and is rounded past 18 digits."""

    def __str__(self) -> str:
        symbols = f"{self.symbols:,}" if self.symbols < 10**_EXACT_DIGITS else f"about {self.symbols:.2e}"
        return f"{self.nodes:,} when shared, {symbols} as a tree"


def sizes(roots: Sequence[Expression[Any]]) -> Sizes:
    with localcontext(prec=_EXACT_DIGITS, Emax=MAX_EMAX):
        trees: dict[Any, Decimal] = fold(roots, lambda node, below: sum(below, Decimal(_own(node))))
        return Sizes(sum(map(_own, trees)), sum((trees[root] for root in roots), Decimal()))


def _own(node: Expression[Any]) -> int:
    return max(1, len(node.args) - 1)
