"""Exact rationals: read, printed, and rounded to floats."""

import math
import re
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import TypeAlias

import gmpy2
from gmpy2 import mpq, mpz

from verify import limits
from verify.errors import InputError

Rational: TypeAlias = mpq
Number: TypeAlias = int | float | str | Fraction | Decimal | Rational

ZERO, ONE, HALF = mpq(0), mpq(1), mpq(1, 2)

_NUMBER = re.compile(r"([-+−]?)(?:(\d+)/(\d+)|(?=\.?\d)(\d*)\.?(\d*)(?:[eE]([-+]?\d+))?)", re.ASCII)


def parse_number(text: str) -> Rational:
    """The exact value of an integer, a decimal with or without an exponent, or a fraction such as `-1/3`."""
    if len(text) > limits.NUMBER_DIGITS:
        raise InputError(f"a number may have at most {limits.NUMBER_DIGITS:,} digits")
    match = _NUMBER.fullmatch(text.strip())
    if not match:
        raise InputError(f"{text[:40]!r} is not a finite number")
    sign, numerator, denominator, whole, decimals, exponent = match.groups()
    if numerator:
        if not denominator.strip("0"):
            raise InputError(f"{text[:40]!r} divides by zero")
        value = mpq(mpz(numerator, 10), mpz(denominator, 10))
    else:
        power = mpz(exponent, 10) if exponent else 0
        if abs(power) > limits.NUMBER_EXPONENT:
            raise InputError(f"the exponent of {text[:40]!r} is beyond ±{limits.NUMBER_EXPONENT:,}")
        value = mpq(10) ** (power - len(decimals)) * mpz(whole + decimals, 10)
    return value if sign in "+" else -value


def rational(value: Number) -> Rational:
    """The number that a value stores, so that the float 0.1 is slightly more than a tenth. For weights."""
    if type(value) is mpq:
        return value
    if isinstance(value, str | Decimal):
        return parse_number(str(value))
    if isinstance(value, Integral):
        return mpq(int(value))
    try:
        return mpq(*value.as_integer_ratio())
    except (AttributeError, ValueError, OverflowError):
        raise InputError(f"{str(value)[:40]!r} is not a finite number") from None


def as_typed(value: Number) -> Rational:
    """The number that the user typed, so that the float 0.1 is a tenth. For options, such as τ or a box."""
    return rational(str(value) if isinstance(value, float) else value)


def number_text(value: Rational) -> str:
    """Exact text that `parse_number` reads back: a decimal where one is short, else a fraction."""
    fraction = str(value)
    denominator = value.denominator
    twos = denominator.bit_scan1()
    if twos > len(fraction) + 2 or denominator == 1 or denominator.bit_length() > 80:
        return fraction
    rest, fives = gmpy2.remove(denominator >> twos, 5)
    places = max(twos, fives)
    if rest != 1 or places > len(fraction) + 2:
        return fraction
    digits = str(abs(value.numerator) * 10**places // denominator).rjust(places + 1, "0")
    return f"{'-' if value < 0 else ''}{digits[:-places]}.{digits[-places:]}"


def brief(value: Rational) -> str:
    """A number for people: exact if that is short, else rounded and marked as such."""
    text = number_text(value)
    return text if len(text) <= (11 if "/" in text else 20) else f"≈{gmpy2.mpfr(value, 53):.9g}"


def float_below(value: Rational) -> float:
    """The greatest float that is at most `value`."""
    with gmpy2.context(gmpy2.ieee(64), round=gmpy2.RoundDown):
        return float(gmpy2.mpfr(value))


def float_above(value: Rational) -> float:
    """The least float that is at least `value`."""
    return -float_below(-value)


def simplest_between(low: Rational, high: Rational) -> Rational:
    """The rational in [low, high] with the least denominator, found by continued fractions."""
    if low <= 0 <= high:
        return ZERO
    if high < 0:
        return -simplest_between(-high, -low)
    wholes = []
    while math.ceil(low) > high:
        wholes.append(whole := math.floor(low))
        low, high = 1 / (high - whole), 1 / (low - whole)
    value = mpq(math.ceil(low))
    for whole in reversed(wholes):
        value = whole + 1 / value
    return value
