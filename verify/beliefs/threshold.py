"""Threshold constraints in whole numbers."""

import math
from functools import reduce

import gmpy2

from verify.beliefs.proposition import Threshold
from verify.exact import Interval, enclose_log


def whole_numbers(threshold: Threshold) -> tuple[tuple[int, ...], int]:
    """The weights and the bound of an exactly equivalent constraint on integers.

    Scaled by the weights' common denominator, the sum is an integer, so the bound may be rounded up. The
    logarithm is irrational or zero, so tightening its enclosure settles the rounding.
    """
    scale = reduce(gmpy2.lcm, {weight.denominator for weight in threshold.weights}, 1)
    weights = tuple(int(weight * scale) for weight in threshold.weights)
    bits = 64 + scale.bit_length()
    while True:
        logarithm = enclose_log(Interval(threshold.odds, threshold.odds), bits)
        low, high = (int(math.ceil((threshold.bound + end) * scale)) for end in logarithm)  # noqa: RUF046
        if low == high:
            return weights, low
        bits *= 2
