"""SMT-LIB text. Expressions are strings, and every symbol is generated, so no user's name becomes one."""

import re
from collections.abc import Iterable

from verify.exact import ONE, Interval, Rational


def real(value: Rational | int) -> str:
    """A constant of sort Real, in the form that the standard requires."""
    text = str(value)
    digits = text.removeprefix("-")
    size = f"(/ {digits.replace('/', '.0 ')}.0)" if "/" in digits else f"{digits}.0"
    return size if digits == text else f"(- {size})"


def _chain(operator: str, neutral: str, operands: Iterable[str]) -> str:
    listed = list(operands)
    if len(listed) < 2:
        return listed[0] if listed else neutral
    return f"({operator} {' '.join(listed)})"


def total(summands: Iterable[str]) -> str:
    return _chain("+", "0.0", summands)


def product(factors: Iterable[str]) -> str:
    return _chain("*", "1.0", factors)


def all_of(conditions: Iterable[str]) -> str:
    return _chain("and", "true", conditions)


def any_of(conditions: Iterable[str]) -> str:
    return _chain("or", "false", conditions)


def linear(summands: Iterable[tuple[Rational, str]], offset: Rational | int = 0) -> str:
    """The sum of coefficient · expression, plus the offset."""
    parts = [text if factor == ONE else f"(* {real(factor)} {text})" for factor, text in summands if factor]
    return total([*parts, real(offset)] if offset else parts)


def maximum(a: str, b: str) -> str:
    """Each operand is written twice, so give symbols or constants."""
    return f"(ite (<= {a} {b}) {b} {a})"


def minimum(a: str, b: str) -> str:
    """Each operand is written twice, so give symbols or constants."""
    return f"(ite (<= {a} {b}) {a} {b})"


def below(expression: str, bound: Rational, strict: bool) -> str:
    return f"({'<' if strict else '<='} {expression} {real(bound)})"


def within(expression: str, interval: Interval) -> str:
    return f"(<= {real(interval.low)} {expression} {real(interval.high)})"


class Script:
    """One satisfiability question, built line by line. `str(script)` is a complete SMT-LIB file."""

    def __init__(self, comment: str = "", logic: str = "QF_LRA", preamble: Iterable[str] = ()) -> None:
        self.logic = logic
        self._heading = _commented(comment)
        self._lines = list(preamble)
        self._symbols = 0
        self.unknowns: dict[str, tuple[str, str]] = {}
        """The sort of each symbol, and any label that says what it is. No label is ever written."""

    def declare(self, prefix: str = "v", sort: str = "Real", label: str = "") -> str:
        """A new unknown."""
        self._symbols += 1
        return self.introduce(f"{prefix}{self._symbols - 1}", sort, label)

    def introduce(self, symbol: str, sort: str = "Real", label: str = "") -> str:
        """An unknown whose symbol the caller has generated."""
        self.unknowns[symbol] = sort, label
        self._lines.append(f"(declare-const {symbol} {sort})")
        return symbol

    def bounded(self, interval: Interval, prefix: str = "x") -> str:
        """A new unknown within an interval."""
        symbol = self.declare(prefix)
        self.require(within(symbol, interval))
        return symbol

    def define(self, expression: str, prefix: str = "v", sort: str = "Real", label: str = "") -> str:
        """A new unknown that equals the expression."""
        symbol = self.declare(prefix, sort, label)
        self.require(f"(= {symbol} {expression})")
        return symbol

    def require(self, condition: str) -> None:
        self._lines.append(f"(assert {condition})")

    def comment(self, text: str) -> None:
        self._lines += _commented(text)

    def assertions(self) -> str:
        return "\n".join(line for line in self._lines if line.startswith("(assert"))

    def asking(self, *conditions: str, logic: str = "") -> str:
        """The file with some last assertions that the script does not keep."""
        last = [f"(assert {condition})" for condition in conditions]
        declaration = f"(set-logic {logic or self.logic})"
        return "\n".join([*self._heading, declaration, *self._lines, *last, "(check-sat)\n"])

    def __str__(self) -> str:
        return self.asking()


def _commented(text: str) -> list[str]:
    """Any text is safe here: every line gets its semicolon, and control characters are dropped."""
    return [f"; {''.join(filter(str.isprintable, line))}" for line in text.splitlines()]


def without_comments(script: str) -> str:
    """Only comments hold names that came from a file."""
    return re.sub(r";.*", "", script)
