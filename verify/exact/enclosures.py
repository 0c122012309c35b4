"""Rigorous enclosures of exp, log and their kin, to any precision."""

from collections.abc import Callable
from typing import Any

import gmpy2
from gmpy2 import mpq

from verify.exact.intervals import Interval
from verify.exact.rationals import ZERO, Rational


def _enclose(increasing: Callable[[Any], Any], argument: Interval, bits: int) -> Interval:
    """MPFR rounds each function correctly, so rounding outwards at both steps encloses the true value."""
    with gmpy2.context(precision=bits, round=gmpy2.RoundDown):
        low = mpq(increasing(gmpy2.mpfr(argument.low)))
    with gmpy2.context(precision=bits, round=gmpy2.RoundUp):
        high = mpq(increasing(gmpy2.mpfr(argument.high)))
    return Interval(low, high)


def enclose_log(argument: Interval, bits: int = 64) -> Interval:
    return _enclose(gmpy2.log, argument, bits)


def enclose_sqrt(argument: Interval, bits: int = 64) -> Interval:
    return _enclose(gmpy2.sqrt, argument, bits)


def enclose_tanh(argument: Interval, bits: int = 64) -> Interval:
    return _enclose(gmpy2.tanh, argument, bits)


def enclose_exp(argument: Interval, bits: int = 64) -> Interval:
    """For arguments up to a few thousand. Far below zero, the enclosure is [0, 2^-bits] or tighter."""
    floor = mpq(-4 * bits)
    low, high = _enclose(gmpy2.exp, Interval(max(argument.low, floor), max(argument.high, floor)), bits)
    return Interval(low if argument.low >= floor else ZERO, high)


def enclose_pi(bits: int = 64) -> Interval:
    return _enclose(gmpy2.acos, Interval(mpq(-1), mpq(-1)), bits)


def enclose_normal(z: Rational, bits: int = 64) -> Interval:
    """The standard normal distribution function, (1 + erf(z / √2)) / 2."""
    ends = sorted(z / root for root in enclose_sqrt(Interval(mpq(2), mpq(2)), bits))
    return Interval(*((1 + end) / 2 for end in _enclose(gmpy2.erf, Interval(*ends), bits)))


def at_least_log(value: Rational, odds: Rational) -> bool:
    """Decide value ≥ ln(odds). The logarithm is irrational unless odds is 1, so tightening always ends."""
    bits = 64
    while True:
        low, high = enclose_log(Interval(odds, odds), bits)
        if value >= high or value < low:
            return value >= high
        bits *= 2
