"""How far a float computation can be from the real one. encodings/branch-and-bound.md has the argument."""

import numpy as np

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


def magnitude(low: Floats, high: Floats) -> Floats:
    return np.maximum(np.abs(low), np.abs(high))


def dots(first: Floats, second: Floats) -> Floats:
    """The scalar products along the last axis."""
    return np.einsum("...i,...i->...", first, second)


def least_on_box(slopes: Floats, offsets: Floats, low: Floats, high: Floats) -> Floats:
    """At most the minimum of slopes · x + offsets. An overflow on the way here makes it −∞."""
    value = np.minimum(slopes * low, slopes * high).sum(axis=-1) + offsets
    value -= error(low.shape[-1], dots(np.abs(slopes), magnitude(low, high)) + np.abs(offsets))
    return np.where(np.isfinite(value), value, -np.inf)
