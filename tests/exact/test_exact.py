import math
from decimal import Context, Decimal
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from verify import exact
from verify.errors import InputError
from verify.exact import Interval, Rational
from verify.networks.operators import SIGMOID

PRECISE = Context(prec=120)
rationals = st.fractions(-50, 50).map(exact.rational)


@pytest.mark.parametrize("text", ["0.1", "-1/3", "1e-5", "007", ".25", "3.", "+2E+3", "1e-320", "-0"])
def test_numbers_are_read_as_written(text):
    assert exact.parse_number(text) == Fraction(text)


@pytest.mark.parametrize(
    "text",
    ["", ".", "-", "nan", "inf", "1/0", "1,5", "0x10", "1_000", "1e999999999", "٣", "9" * 100_001],
    ids=len,
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        exact.parse_number(text)


def test_a_weight_is_what_the_float_stores_and_an_option_what_was_typed():
    assert exact.rational(0.1) == Fraction(0.1) != Fraction(1, 10) == exact.as_typed(0.1)


@given(st.fractions() | st.floats(allow_nan=False, allow_infinity=False) | st.decimals(-9, 9, places=9))
def test_printing_then_parsing_changes_nothing(value):
    number = exact.rational(value)
    assert exact.parse_number(exact.number_text(number)) == Fraction(value)


@given(rationals, st.integers(-1100, 900))
def test_floats_bracket_a_rational_tightly(value, power):
    value *= Rational(2) ** power
    below, above = exact.float_below(value), exact.float_above(value)
    assert below <= value <= above <= math.nextafter(below, math.inf)


@given(st.fractions(-3, 3, max_denominator=60), st.fractions(0, 1, max_denominator=60))
def test_simplest_between_has_the_least_denominator(low, width):
    found = exact.simplest_between(exact.rational(low), exact.rational(low + width))
    least = next(d for d in range(1, 61) if math.ceil(low * d) <= (low + width) * d)
    assert low <= found <= low + width
    assert found.denominator == least


@given(rationals)
def test_enclosures_hold_what_decimal_arithmetic_gives(value):
    power = Fraction(PRECISE.exp(PRECISE.divide(int(value.numerator), int(value.denominator))))
    truths = {
        exact.enclose_exp: power,
        SIGMOID.enclose: power / (1 + power),
        exact.enclose_tanh: (power**2 - 1) / (power**2 + 1),
    }
    for enclose, truth in truths.items():
        enclosure = enclose(Interval(value, value), 64)
        assert enclosure.holds(truth)
        assert enclosure.width < max(1, truth) / 2**50


def test_a_logarithm_is_compared_exactly():
    close = exact.rational(PRECISE.ln(Decimal(3)))
    assert exact.at_least_log(close + Fraction(1, 10**100), Rational(3))
    assert not exact.at_least_log(close - Fraction(1, 10**100), Rational(3))
    assert exact.at_least_log(Rational(0), Rational(1))
