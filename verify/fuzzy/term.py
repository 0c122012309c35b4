"""ReLU-polynomials: terms over the reals."""

from collections.abc import Iterable
from typing import TypeAlias

from verify.errors import InputError
from verify.exact import Number, as_typed
from verify.fuzzy.connectives import Operation
from verify.fuzzy.expression import Expression

Operand: TypeAlias = "Term | Number"


class Term(Expression[Operation]):
    """The payload is a variable's name or a number's rational. Terms and numbers mix under + - * and **."""

    __slots__ = ()

    def __add__(self, other: Operand) -> "Term":
        return Term(Operation.SUM, (self, _term(other)))

    def __radd__(self, other: Operand) -> "Term":
        return _term(other) + self

    def __sub__(self, other: Operand) -> "Term":
        return self + -_term(other)

    def __rsub__(self, other: Operand) -> "Term":
        return _term(other) - self

    def __mul__(self, other: Operand) -> "Term":
        return Term(Operation.PRODUCT, (self, _term(other)))

    def __rmul__(self, other: Operand) -> "Term":
        return _term(other) * self

    def __neg__(self) -> "Term":
        if self.op is Operation.NUMBER:
            return number(-self.payload)
        if self.is_weighted:
            return number(-self.args[0].payload) * self.args[1]
        return number(-1) * self

    def __pow__(self, exponent: int) -> "Term":
        if not isinstance(exponent, int) or exponent < 0:
            raise InputError(f"a term's exponent must be a natural number, not {exponent!r}")
        if exponent < 2:
            return self if exponent else number(1)
        half = self ** (exponent // 2)
        return half * half * self if exponent % 2 else half * half

    @property
    def is_weighted(self) -> bool:
        """Whether this is a number times a term."""
        return self.op is Operation.PRODUCT and self.args[0].op is Operation.NUMBER


def variable(name: str) -> Term:
    """The term that stands for the real input of this name."""
    return Term(Operation.VARIABLE, (), name)


def number(value: Number) -> Term:
    return Term(Operation.NUMBER, (), as_typed(value))


def relu(argument: Operand) -> Term:
    """The term max(0, argument)."""
    return Term(Operation.RELU, (_term(argument),))


def term_sum(summands: Iterable[Term]) -> Term:
    listed = tuple(summands)
    if len(listed) < 2:
        return listed[0] if listed else number(0)
    return Term(Operation.SUM, listed)


def _term(operand: Operand) -> Term:
    return operand if isinstance(operand, Term) else number(operand)
