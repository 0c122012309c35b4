"""Affine arithmetic (Comba and Stolfi, 1993) on many boxes at once, with every rounding error accounted for.

A value is a centre plus multiples of noise symbols in [−1, 1]. Values that share a symbol cancel when they
are subtracted, which is what makes the difference of two similar networks small.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from verify.exact.arrays import Floats
from verify.exact.floats import TINY
from verify.exact.floats import error as rounding_error


@dataclass(frozen=True, eq=False)
class Forms:
    """For each box b and value v: terms[b, 0, v] + Σₖ terms[b, k, v] · εₖ, give or take radius[b, v].

    The first symbols are the inputs' places in their box.
    """

    terms: Floats
    radius: Floats
    floor: Floats | float = -np.inf
    ceiling: Floats | float = np.inf
    """Ends that are known in some other way."""

    @classmethod
    def of_boxes(cls, low: Floats, high: Floats) -> "Forms":
        centre = (low + high) / 2
        reach = (high - low) / 2 + rounding_error(0, abs(low) + abs(high))
        terms = np.concatenate([centre[:, None], reach[:, None] * np.eye(low.shape[1])], axis=1)
        return cls(terms, np.zeros_like(low), low, high)

    @classmethod
    def between(cls, low: Floats, high: Floats) -> "Forms":
        return cls(
            ((low + high) / 2)[:, None], (high - low) / 2 + rounding_error(0, abs(low) + abs(high)), low, high
        )

    @classmethod
    def joined(cls, parts: list["Forms"]) -> "Forms":
        length = max(part.terms.shape[1] for part in parts)
        fields = zip(*((part.padded(length), part.radius, part.low, part.high) for part in parts))
        return cls(*(np.concatenate(field, axis=-1) for field in fields))

    @property
    def centre(self) -> Floats:
        return self.terms[:, 0]

    @cached_property
    def spread(self) -> Floats:
        """How far a value may be from its centre."""
        total = abs(self.terms[:, 1:]).sum(axis=1) + self.radius
        return total + rounding_error(self.terms.shape[1], total) + rounding_error(0, abs(self.centre))

    @property
    def size(self) -> Floats:
        return abs(self.centre) + self.spread

    @cached_property
    def low(self) -> Floats:
        return np.maximum(self.centre - self.spread, self.floor)

    @cached_property
    def high(self) -> Floats:
        return np.minimum(self.centre + self.spread, self.ceiling)

    def within(self, floor: Floats, ceiling: Floats) -> "Forms":
        return replace(self, floor=np.maximum(self.floor, floor), ceiling=np.minimum(self.ceiling, ceiling))

    def select(self, positions: list[int]) -> "Forms":
        return Forms(*(each[..., positions] for each in (self.terms, self.radius, self.low, self.high)))

    def padded(self, length: int) -> Floats:
        missing = length - self.terms.shape[1]
        return np.pad(self.terms, ((0, 0), (0, missing), (0, 0))) if missing else self.terms

    def __add__(self, other: "Forms") -> "Forms":
        length = max(self.terms.shape[1], other.terms.shape[1])
        error = rounding_error(0, self.size + other.size)
        terms, radius = self.padded(length) + other.padded(length), self.radius + other.radius + error
        return Forms(terms, radius, self.low + other.low - error, self.high + other.high + error)

    def __sub__(self, other: "Forms") -> "Forms":
        return self + Forms(-other.terms, other.radius, -other.high, -other.low)

    def scaled(self, factor: Floats, offset: Floats | float = 0.0) -> "Forms":
        """factor · value + offset, for each box and value on its own."""
        terms = self.terms * factor[:, None]
        terms[:, 0] += offset
        return Forms(
            terms, abs(factor) * self.radius + rounding_error(0, abs(factor) * self.size + np.abs(offset))
        )

    def mapped(self, weights: Floats, bias: Floats | float = 0.0) -> "Forms":
        """weights @ values + bias, for one matrix or one per box. Each number may be a rounded one."""
        columns = np.swapaxes(weights, -1, -2)

        def times(vectors: Floats, matrix: Floats) -> Floats:
            return (vectors[:, None] @ matrix)[:, 0]

        terms = self.terms @ columns
        terms[:, 0] += bias
        sizes = abs(columns) + TINY
        error = rounding_error(weights.shape[-1], times(self.size, sizes) + np.abs(bias))
        middle = times((self.low + self.high) / 2, columns) + bias
        reach = times((self.high - self.low) / 2, sizes) + 2 * error
        return Forms(terms, times(self.radius, sizes) + error, middle - reach, middle + reach)


def choose(mask: NDArray[np.bool_], first: Forms, second: Forms) -> Forms:
    length = max(first.terms.shape[1], second.terms.shape[1])
    terms = np.where(mask[:, None], first.padded(length), second.padded(length))
    return Forms(terms, np.where(mask, first.radius, second.radius))


class Symbols:
    """Hands out noise symbols that no form has used yet."""

    def __init__(self, inputs: Forms) -> None:
        self._length = inputs.terms.shape[1]

    def add_noise(self, forms: Forms, error: Floats) -> Forms:
        """Give or take `error`, with a symbol for each error that is more than rounding."""
        named = error > 2.0**-36 * forms.size + 2 * TINY
        boxes, values = np.nonzero(named)
        places = self._length + np.cumsum(named, axis=1)[named] - 1
        self._length += int(named.sum(axis=1).max(initial=0))
        terms = forms.padded(self._length).copy()
        terms[boxes, places, values] = error[named]
        return Forms(terms, forms.radius + np.where(named, 0, error))

    def afresh(self, forms: Forms) -> Forms:
        """The same ends, with no memory of where the values came from."""
        plain = Forms.between(forms.low, np.maximum(forms.low, forms.high))
        return self.add_noise(Forms(plain.terms, np.zeros_like(plain.radius)), plain.radius)
