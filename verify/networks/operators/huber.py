"""Huber's function. It is a square near zero, and two squares give a product."""

import numpy as np

from verify.exact import HALF, ONE, ZERO, Interval
from verify.exact.arrays import Floats
from verify.networks.operators.smooth import Smooth


class Huber(Smooth):
    """z² / 2 on [−1, 1], and |z| − 1/2 beyond."""

    name = "huber"
    steepest = ONE

    def enclose(self, argument: Interval, bits: int = 64) -> Interval:
        low, high = argument
        sizes = max(low, -high, ZERO), max(-low, high)
        return Interval(*(size * size / 2 if size < 1 else size - HALF for size in sizes))

    def tangent(self, points: Floats) -> tuple[Floats, Floats]:
        slopes = np.clip(points, -1, 1)
        return slopes * (points - slopes / 2), slopes

    def where_slope_is(self, slope: Floats, piece: Floats | int) -> Floats:
        return np.where(np.abs(slope) > 1, np.copysign(np.inf, slope), slope)


HUBER = Huber()
