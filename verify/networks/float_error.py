"""How far a float computation can be from the real one. encodings/branch-and-bound.md has the argument."""

from verify.networks.network import Floats

UNIT = 2.0**-53
"""The greatest relative error of one operation, unless it underflows."""
HUGE = 2.0**200
"""No bound is trusted if a value in the network may exceed this."""
TINY = 2.0**-500
"""More than all underflows together can lose, even after multiplication by `HUGE`."""


def error(terms: int, magnitude: Floats) -> Floats:
    """For a sum of `terms` products, in any order, whose absolute values add up to `magnitude`.

    It leaves room for factors that were themselves rounded, and for applying this correction in floats.
    """
    return 4 * (terms + 4) * UNIT * magnitude + TINY
