"""Arrays of rationals and of floats, and the way from each to the other."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from verify.errors import InputError
from verify.exact.rationals import ZERO, Rational, rational

Exact = NDArray[np.object_]
"""An array of rationals."""
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]


def is_finite_floats(values: Any) -> bool:
    is_floats = isinstance(values, np.ndarray) and values.dtype.kind == "f" and values.itemsize <= 8
    return is_floats and bool(np.isfinite(values).all())


def exact_array(values: Any) -> Exact:
    """The rationals that an array or nested list of numbers stores."""
    if not is_finite_floats(values):
        return np.frompyfunc(rational, 1, 1)(np.asarray(values, dtype=object))
    if 2 * np.count_nonzero(values) < values.size:  # the zeros share one object
        exact = np.full(values.shape, ZERO, dtype=object)
        exact[values != 0] = exact_array(values[values != 0])
        return exact
    # An integer times a shared power of two is four times faster than gmpy2's own conversion.
    fractions, exponents = np.frexp(values.astype(np.float64).ravel())
    least, most = int(exponents.min(initial=0)), int(exponents.max(initial=0))
    powers = np.array([Rational(2) ** (exponent - 53) for exponent in range(least, most + 1)], dtype=object)
    integers = np.ldexp(fractions, 53).astype(np.int64).astype(object)
    return (powers[exponents - least] * integers).reshape(values.shape)


def scattered(
    width: int, places: Sequence[Sequence[int]], rows: Iterable[Iterable[Rational]]
) -> Exact | Floats:
    """The matrix with each row's numbers at its places, and zeros elsewhere. In floats, if that is exact."""
    numbers = np.fromiter(chain.from_iterable(rows), object)
    is_floats = (exact_array(floats := nearest_floats(numbers)) == numbers).all()
    matrix = np.zeros((len(places), width)) if is_floats else np.full((len(places), width), ZERO, object)
    owners = np.repeat(np.arange(len(places)), list(map(len, places)))
    matrix[owners, np.fromiter(chain.from_iterable(places), np.intp)] = floats if is_floats else numbers
    return matrix


def nearest_floats(values: Exact | Floats) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64)
    except OverflowError:
        raise InputError("a number is beyond the range of floats") from None
