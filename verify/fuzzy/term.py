"""ReLU-polynomials: terms over the reals."""

from enum import Enum

from verify.exact import Number, as_typed
from verify.graph import Node


class Operation(Enum):
    """A sum takes two or more arguments, a product two."""

    VARIABLE = "variable"
    NUMBER = "number"
    SUM = "+"
    PRODUCT = "*"
    RELU = "relu"

    __hash__ = object.__hash__


class Term(Node[Operation]):
    """The payload is a variable's name or a number's rational."""

    __slots__ = ()


def variable(name: str) -> Term:
    return Term(Operation.VARIABLE, (), name)


def number(value: Number) -> Term:
    return Term(Operation.NUMBER, (), as_typed(value))


def relu(argument: Term) -> Term:
    return Term(Operation.RELU, (argument,))
