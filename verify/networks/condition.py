"""Conditions on a network's inputs and scores: linear comparisons under any nesting of and/or."""

from dataclasses import dataclass

from verify.exact import Rational

Coefficients = tuple[tuple[int, Rational], ...]
"""Pairs of an index and its non-zero coefficient."""


@dataclass(frozen=True)
class Comparison:
    """Σ coefficient · input + Σ coefficient · score ≤ bound, or < if strict."""

    inputs: Coefficients
    scores: Coefficients
    bound: Rational
    strict: bool = False


@dataclass(frozen=True)
class AllOf:
    """True if it has no parts."""

    parts: tuple["Condition", ...]


@dataclass(frozen=True)
class AnyOf:
    """False if it has no parts."""

    parts: tuple["Condition", ...]


Condition = Comparison | AllOf | AnyOf
