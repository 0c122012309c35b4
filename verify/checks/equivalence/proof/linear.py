"""A certificate's statements as equations and ranges of linear forms, for `calculation`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from verify.checks.equivalence.proof.obligations import SYMBOL
from verify.checks.equivalence.proof.terms import NUMBER, words_of
from verify.exact import ONE, ZERO, Rational

Atom: TypeAlias = "str | Call"
Linear: TypeAlias = dict[Atom, Rational]
"""A coefficient, never zero, for each of some atoms. No form is changed once it is made."""

CONSTANT = ""
"""The atom whose value is 1."""

_SUMMANDS = re.compile(rf" (\(\* )?({NUMBER})?(?(1) )({SYMBOL.pattern})?")


@dataclass(frozen=True, eq=False)
class Call:
    function: str
    """relu, cap or squash."""
    argument: Linear


class Relation(NamedTuple):
    """The subject lies between the `ends`, or if there are none it is `equal` to another form."""

    subject: Linear
    equal: Linear
    ends: tuple[Rational, Rational] | None = None


class Unsupported(Exception):
    """The statement is no conjunction of such relations."""


def combined(scaled: Iterable[tuple[Rational, Linear]]) -> Linear:
    """The sum of factor · form."""
    total: Linear = {}
    for factor, form in scaled:
        if not total and len(form) > 1 and factor == ONE:
            total = dict(form)
            continue
        for atom, coefficient in form.items():
            part = factor if coefficient is ONE else factor * coefficient
            total[atom] = total[atom] + part if atom in total else part
    return total if all(total.values()) else {atom: part for atom, part in total.items() if part}


class LinearReader:
    def __init__(self) -> None:
        self._leaf = cache(_leaf)

    def relations(self, statement: str) -> list[Relation]:
        """Of a well-sorted condition."""
        operands: list[Any] = []
        enclosing: list[tuple[str, list[Any]]] = []
        words = iter(words_of(statement))
        for word in words:
            if word == "(":
                enclosing.append((next(words), operands))
                operands = []
            elif word == ")":
                operator, outer = enclosing.pop()
                outer.append(_applied(operator, operands))
                operands = outer
            else:
                operands.append(self._leaf(word))
        return operands[0]


def _leaf(word: str) -> Linear:
    if SYMBOL.fullmatch(word):
        return {word: ONE}
    if not word.startswith("(+"):
        return {CONSTANT: number} if (number := _number(word)) else {}
    _, texts, symbols = zip(*_SUMMANDS.findall(word))
    factors = list(map(_number, texts))
    if len(form := dict(zip(symbols, factors))) == len(symbols) and all(factors):
        return form
    return combined((factor, {symbol: ONE}) for symbol, factor in zip(symbols, factors))


def _number(text: str) -> Rational:
    """Of a decimal or a `NUMBER`. A summand without one has the factor 1."""
    if not text:
        return ONE
    try:
        size = Rational(text.strip("(-/ )").replace(".0 ", "/").removesuffix(".0"))
    except (ValueError, ZeroDivisionError):
        raise Unsupported from None
    return -size if text.startswith("(-") else size


def _constant(form: Linear) -> Rational:
    if len(form) > (CONSTANT in form):
        raise Unsupported
    return form.get(CONSTANT, ZERO)


def _applied(operator: str, operands: list[Any]) -> Linear | list[Relation]:
    term: list[Any] = [operator, *operands]
    match term:
        case "+", *summands:
            return combined((ONE, each) for each in summands)
        case "-", only:
            return combined([(-ONE, only)])
        case "-", first, *others:
            return combined([(ONE, first), *((-ONE, each) for each in others)])
        case "*", factor, form:
            return combined([(_constant(factor), form)])
        case "/", form, divisor if divisor:
            return combined([(1 / _constant(divisor), form)])
        case "relu" | "cap" | "squash", argument:
            return {Call(operator, argument): ONE}
        case "=", subject, equal:
            return [Relation(subject, equal)]
        case "<=", low, subject, high:
            return [Relation(subject, {}, (_constant(low), _constant(high)))]
        case "and", *parts:
            return [relation for part in parts for relation in part]
    raise Unsupported
