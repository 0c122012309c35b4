"""Fuzzy formulas, with values in [0, 1]."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

from verify.core.graph import fold
from verify.errors import InputError
from verify.exact import Number, as_typed, brief
from verify.fuzzy.connectives import Connective
from verify.fuzzy.expression import Expression

Operand: TypeAlias = "Formula | Number"

HIGHEST_EXPONENT = 1_000


class Formula(Expression[Connective]):
    """The payload is an atom's name, a constant's rational, or the exponent of a ⊗ that is a power.

    `~`, `*`, `&` and `|` mean what they do in text; `+` is ⊕, `-` is ⊖, `@` is ⊗, `**` its power and
    `>>` is →. Python's own precedence applies, so bracket every `>>`. A number stands for a constant.
    """

    __slots__ = ()

    def __invert__(self) -> "Formula":
        return Formula(Connective.NOT, (self,))

    def __mul__(self, other: Operand) -> "Formula":
        return _join(Connective.PRODUCT, self, other)

    def __rmul__(self, other: Operand) -> "Formula":
        return _join(Connective.PRODUCT, other, self)

    def __matmul__(self, other: Operand) -> "Formula":
        return _join(Connective.STRONG_AND, self, other)

    def __rmatmul__(self, other: Operand) -> "Formula":
        return _join(Connective.STRONG_AND, other, self)

    def __add__(self, other: Operand) -> "Formula":
        return _join(Connective.STRONG_OR, self, other)

    def __radd__(self, other: Operand) -> "Formula":
        return _join(Connective.STRONG_OR, other, self)

    def __sub__(self, other: Operand) -> "Formula":
        return _join(Connective.MINUS, self, other)

    def __rsub__(self, other: Operand) -> "Formula":
        return _join(Connective.MINUS, other, self)

    def __and__(self, other: Operand) -> "Formula":
        return _join(Connective.MIN, self, other)

    def __rand__(self, other: Operand) -> "Formula":
        return _join(Connective.MIN, other, self)

    def __or__(self, other: Operand) -> "Formula":
        return _join(Connective.MAX, self, other)

    def __ror__(self, other: Operand) -> "Formula":
        return _join(Connective.MAX, other, self)

    def __rshift__(self, other: Operand) -> "Formula":
        return _join(Connective.IMPLIES, self, other)

    def __rrshift__(self, other: Operand) -> "Formula":
        return _join(Connective.IMPLIES, other, self)

    def product_implies(self, other: Operand) -> "Formula":
        return _join(Connective.PRODUCT_IMPLIES, self, other)

    def godel_implies(self, other: Operand) -> "Formula":
        return _join(Connective.GODEL_IMPLIES, self, other)

    def delta(self) -> "Formula":
        return Formula(Connective.DELTA, (self,))

    def __pow__(self, exponent: int) -> "Formula":
        """An ordinary ⊗ of so many copies, so that only the printer needs to know of powers."""
        if not isinstance(exponent, int) or not 0 <= exponent <= HIGHEST_EXPONENT:
            raise InputError(f"an exponent is a whole number from 0 to {HIGHEST_EXPONENT:,}")
        if exponent < 2:
            return self if exponent else constant(1)
        return Formula(Connective.STRONG_AND, (self,) * exponent, exponent)

    def iff(self, other: Operand) -> "Formula":
        return _join(Connective.IFF, self, other)


def atom(name: str) -> Formula:
    """The formula whose truth value a valuation gives under this name. Any text is a name."""
    return Formula(Connective.ATOM, (), name)


def constant(value: Number) -> Formula:
    """A truth value in [0, 1], exactly as typed: 0.1 is a tenth, and "1/3" a third."""
    truth = as_typed(value)
    if not 0 <= truth <= 1:
        raise InputError(f"the truth value {brief(truth)} is outside [0, 1]")
    return Formula(Connective.CONSTANT, (), truth)


def strong_or(operands: Iterable[Formula]) -> Formula:
    listed = tuple(operands)
    if len(listed) < 2:
        return listed[0] if listed else constant(0)
    return Formula(Connective.STRONG_OR, listed)


def substitute(formula: Formula, meaning: Callable[[str], Formula]) -> Formula:
    """Each atom is replaced by the meaning of its name."""

    def rebuild(node: Formula, arguments: list[Formula]) -> Formula:
        if node.op is Connective.ATOM:
            return meaning(node.payload)
        return Formula(node.op, tuple(arguments), node.payload)

    return fold([formula], rebuild)[formula]


def _join(connective: Connective, *operands: Operand) -> Formula:
    formulas = (each if isinstance(each, Formula) else constant(each) for each in operands)
    return Formula(connective, tuple(formulas))
