"""Exact and rigorous arithmetic. What needs NumPy is left to its own module, to keep start-up short."""

from verify.exact.enclosures import (
    at_least_log,
    enclose_exp,
    enclose_log,
    enclose_sqrt,
    enclose_tanh,
)
from verify.exact.intervals import UNIT, Box, Interval, box_hull, linear_range
from verify.exact.rationals import (
    HALF,
    ONE,
    ZERO,
    Number,
    Rational,
    as_typed,
    brief,
    float_above,
    float_below,
    number_text,
    parse_number,
    rational,
    simplest_between,
)

__all__ = [
    "HALF",
    "ONE",
    "UNIT",
    "ZERO",
    "Box",
    "Interval",
    "Number",
    "Rational",
    "as_typed",
    "at_least_log",
    "box_hull",
    "brief",
    "enclose_exp",
    "enclose_log",
    "enclose_sqrt",
    "enclose_tanh",
    "float_above",
    "float_below",
    "linear_range",
    "number_text",
    "parse_number",
    "rational",
    "simplest_between",
]
