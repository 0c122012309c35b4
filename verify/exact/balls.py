"""Ball arithmetic on arrays: each result holds the real result for all values that the operands hold.

This is the checker's own second arithmetic, so that a slip in the search's error bounds doesn't replay.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from verify.exact.arrays import Floats

_UNIT = 2.0**-53
_UNDERFLOW = 2.0**-900


@dataclass(frozen=True)
class Ball:
    middle: Floats
    radius: Any = 0.0

    @classmethod
    def rounded(cls, nearest: Any) -> "Ball":
        """Holds the numbers that these floats were rounded from."""
        return cls(np.asarray(nearest), 2 * _UNIT * np.abs(nearest) + _UNDERFLOW)

    @classmethod
    def between(cls, low: Floats, high: Floats) -> "Ball":
        middle = (low + high) / 2
        return _result(middle, np.maximum(high - middle, middle - low))

    @property
    def low(self) -> Floats:
        """−∞ after an overflow."""
        low = self.middle - (self.radius * (1 + 4 * _UNIT) + 4 * _UNIT * np.abs(self.middle))
        return np.where(np.isfinite(low), low, -np.inf)

    @property
    def high(self) -> Floats:
        return -(-self).low

    def __getitem__(self, index: Any) -> "Ball":
        return Ball(self.middle[index], self._radii[index])

    def transposed(self) -> "Ball":
        return Ball(self.middle.T, self._radii.T)

    def __neg__(self) -> "Ball":
        return Ball(-self.middle, self.radius)

    def __add__(self, other: "Ball") -> "Ball":
        return _result(self.middle + other.middle, self.radius + other.radius)

    def __sub__(self, other: "Ball") -> "Ball":
        return _result(self.middle - other.middle, self.radius + other.radius)

    def __mul__(self, other: "Ball") -> "Ball":
        spread = self.radius * (np.abs(other.middle) + other.radius) + np.abs(self.middle) * other.radius
        return _result(self.middle * other.middle, spread)

    def __matmul__(self, other: "Ball") -> "Ball":
        rounding, sizes = (len(other.middle) + 2) * 1.01 * _UNIT, np.abs(other.middle)
        spread = np.abs(self.middle) @ (other.radius + rounding * sizes + _UNDERFLOW)
        if np.any(self.radius):
            spread += self._radii @ (sizes + other.radius)
        return _result(self.middle @ other.middle, spread * (1 + 2 * rounding))

    def row_sums(self) -> "Ball":
        return self @ Ball(np.ones(self.middle.shape[-1]))

    @property
    def _radii(self) -> Floats:
        return np.broadcast_to(self.radius, self.middle.shape)


def _result(middle: Floats, spread: Any) -> Ball:
    """Allows for one rounding of the middle and for a few of the radius."""
    return Ball(middle, (spread + _UNIT * np.abs(middle)) * (1 + 16 * _UNIT) + _UNDERFLOW)
