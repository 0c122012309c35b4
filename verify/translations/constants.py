"""Rational constants as LΠ½ formulas without atoms, of size logarithmic in the denominator."""

from verify.exact import HALF, ZERO, Number, Rational
from verify.fuzzy.connectives import Connective
from verify.fuzzy.formula import Formula, constant, strong_or


class HalfConstants:
    """Builds constants from 0 and ½. They all share one chain of the powers of ½."""

    def __init__(self) -> None:
        self._powers = [~constant(ZERO), constant(HALF)]

    def __call__(self, value: Rational) -> Formula:
        """a/b is (b/2^m) →P (a/2^m), unless b is a power of two."""
        numerator, denominator = int(value.numerator), int(value.denominator)
        places = (denominator - 1).bit_length()
        dyadic = self._dyadic(numerator, places)
        if denominator == 1 << places:
            return dyadic
        return self._dyadic(denominator, places).product_implies(dyadic)

    def _dyadic(self, numerator: int, places: int) -> Formula:
        powers = self._powers
        while len(powers) <= places:
            powers.append(Formula(Connective.PRODUCT, (powers[1], powers[-1])))
        return strong_or([powers[places - bit] for bit in set_bits(numerator)])


def constant_formula(value: Number) -> Formula:
    """A formula of LΠ½≤0 whose value is this rational in [0, 1]."""
    return HalfConstants()(constant(value).payload)


def set_bits(number: int) -> list[int]:
    """The exponents of the powers of two that sum to a natural number, from the highest."""
    bits = []
    while number:
        bits.append(number.bit_length() - 1)
        number ^= 1 << bits[-1]
    return bits
