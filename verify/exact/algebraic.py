"""Irrational algebraic numbers, which witnesses need once formulas multiply.

Arithmetic and comparisons are exact and mix with rationals. They use Z3's number library, and no solver.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

from verify.errors import InputError
from verify.exact import Interval, Rational, brief, number_text


@dataclass(frozen=True, eq=False)
class Algebraic:
    """The `index`-th real root, from 1 upwards, of the polynomial with these coefficients, constant first."""

    coefficients: tuple[Rational, ...]
    index: int

    @cached_property
    def _numeral(self) -> Any:
        import z3
        from z3.z3num import isolate_roots

        polynomial, x = z3.RealVal(0), z3.RealVar(0)
        for coefficient in reversed(self.coefficients):
            polynomial = polynomial * x + z3.RealVal(str(coefficient))
        roots = isolate_roots(polynomial) if any(self.coefficients[1:]) else []
        if not 1 <= self.index <= len(roots):
            raise InputError(f"{self._polynomial()[:80]} has no real root number {self.index}")
        return roots[self.index - 1]

    def enclosure(self, digits: int = 20) -> Interval:
        """Decimals with this many digits on either side."""
        ends = self._numeral.lower(digits + 2), self._numeral.upper(digits + 2)
        return in_decimals(Interval(*map(_real, ends)), digits)

    def __add__(self, other: "Real") -> "Real":
        return _real(self._numeral + _numeral(other))

    def __mul__(self, other: "Real") -> "Real":
        return _real(self._numeral * _numeral(other))

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> "Real":
        return self * -1

    def __sub__(self, other: "Real") -> "Real":
        return self + -other

    def __rsub__(self, other: "Real") -> "Real":
        return -self + other

    def __truediv__(self, other: "Real") -> "Real":
        return _real(self._numeral / _numeral(other))

    def __rtruediv__(self, other: "Real") -> "Real":
        return _real(_numeral(other) / self._numeral)

    def __abs__(self) -> "Real":
        return -self if self < 0 else self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Algebraic | Rational | int) and self._numeral == _numeral(other)

    def __lt__(self, other: "Real") -> bool:
        return self._numeral < _numeral(other)

    def __gt__(self, other: "Real") -> bool:
        return self._numeral > _numeral(other)

    def __le__(self, other: "Real") -> bool:
        return not self > other

    def __ge__(self, other: "Real") -> bool:
        return not self < other

    def __float__(self) -> float:
        return float(self.enclosure().low)

    def _polynomial(self) -> str:
        monomials = []
        for power, coefficient in reversed(list(enumerate(self.coefficients))):
            if coefficient:
                factor = "" if abs(coefficient) == 1 and power else str(abs(coefficient))
                variable = {0: "", 1: "x"}.get(power, f"x^{power}")
                monomials.append(f"{'-' if coefficient < 0 else '+'} {factor}{variable}")
        return " ".join(monomials).removeprefix("+ ")

    def __str__(self) -> str:
        return f"≈{float(self):.12g} (root {self.index} of {self._polynomial()})"


Real: TypeAlias = Rational | Algebraic


def _numeral(value: Real) -> Any:
    from z3.z3num import Numeral

    return value._numeral if isinstance(value, Algebraic) else Numeral(str(value))


def _real(numeral: Any) -> Real:
    import z3

    if numeral.is_rational():
        return Rational(z3.Z3_get_numeral_string(numeral.ctx_ref(), numeral.as_ast()))
    root = z3.AlgebraicNumRef(numeral.as_ast(), numeral.ctx)
    return Algebraic(tuple(Rational(each.as_string()) for each in root.poly()), root.index())


def in_decimals(interval: Interval, digits: int = 20) -> Interval:
    """Rounded outwards."""
    step = Rational(1, 10**digits)
    return Interval(interval.low // step * step, -(-interval.high // step) * step)


def real_text(value: Real) -> str:
    """For people."""
    return str(value) if isinstance(value, Algebraic) else brief(value)


def real_to_json(value: Real) -> Any:
    """A rational is a string. An irrational is its polynomial and root, with an enclosure for convenience."""
    if not isinstance(value, Algebraic):
        return number_text(value)
    return {
        "polynomial": [str(coefficient) for coefficient in value.coefficients],
        "root": value.index,
        "enclosure": [number_text(end) for end in value.enclosure()],
    }
