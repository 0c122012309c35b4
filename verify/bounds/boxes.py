"""Rigorous arithmetic on batches of boxes."""

import numpy as np

from verify.networks.float_error import error
from verify.networks.network import Floats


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
