"""Counterexamples that are one input of a model, and making such an input simple."""

import operator
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from verify.core import deadline
from verify.core.evidence import Evidence
from verify.core.stored import Form, Key, from_content
from verify.core.text import counted
from verify.core.verdict import Json
from verify.domains.domain import Domain, value_text
from verify.exact import ONE, Box, Interval, Rational, number_text, parse_number
from verify.exact.algebraic import Algebraic, Real, real_text, real_to_json

if TYPE_CHECKING:
    from verify.exact.arrays import Floats

Point = tuple[Rational, ...]
StoredPoint = Annotated[Point, Key("input")]


class _Root(NamedTuple):
    polynomial: tuple[Rational, ...]
    root: int


def _real(content: object) -> Real:
    if isinstance(content, str):
        return parse_number(content)
    return Algebraic(*from_content(_Root, content)) + 0  # which finds the root, and makes a rational one so


StoredReal = Annotated[Real, Form(Any, real_to_json, _real)]

SHOWN_INPUTS = 13
_SHOWN_FEATURES = 40
_GRID_BITS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 20, 24, 32, 40, 48, 64)


class InputWitness(Evidence):
    """An input, in the user's units, at which a claim about a box fails."""

    point: Point
    box: Box

    @property
    @abstractmethod
    def input_names(self) -> Sequence[str]: ...

    @abstractmethod
    def failure(self, rows: "Floats") -> "tuple[str, Floats]":
        """For plots: a label, and for each row a number that is positive where the claim fails."""

    @property
    def domain(self) -> Domain:
        return Domain.of(self.box, self.input_names)

    def input_line(self) -> str:
        domain = self.domain
        texts = (value if isinstance(value, str) else real_text(value) for value in domain.show(self.point))
        pairs = [f"{feature.name} = {text}" for feature, text in zip(domain.features, texts)]
        shown = _SHOWN_FEATURES if domain.is_typed else SHOWN_INPUTS
        more = f", … ({len(pairs)} inputs; --json has them all)" if len(pairs) > shown else ""
        return f"input: {', '.join(pairs[:shown])}{more}"

    def summary(self) -> Json:
        return {"input": list(map(value_text, self.domain.show(self.point)))}


def simplify_point(point: Sequence[Rational], box: Box, fails: Callable[[Point], bool]) -> Point:
    """A nearby point of the box that still `fails`, with as few binary digits as can be found cheaply.

    Up to 24 digits, float32 stores it, so the user's framework sees the very same input. Let `fails` ask for
    a margin where there is one to be had. The point is returned unchanged if nothing simpler fails.
    """

    def serves(candidate: Point) -> bool:
        return box.holds(candidate) and fails(candidate)

    best = next(filter(serves, _roundings(tuple(point), box)), tuple(point))
    if len(best) <= SHOWN_INPUTS:
        for index, side in enumerate(box):
            values = _roundings((best[index],), Box([side]))
            candidates = ((*best[:index], value, *best[index + 1 :]) for (value,) in values)
            best = next(filter(serves, candidates), best)
    return best


def _roundings(point: Point, box: Box) -> Iterator[Point]:
    """The point on ever finer binary grids, until it lies on one or time runs short."""
    previous = None
    for bits in _GRID_BITS:
        steps = [_step(side, bits) for side in box]
        if not deadline.remaining() or not any(map(operator.mod, point, steps)):
            return
        rounded = tuple(map(_on_grid, point, box, steps))
        if rounded not in (point, previous):
            yield rounded
        previous = rounded


def _step(side: Interval, bits: int) -> Rational:
    """Of the grid that has `bits` binary digits below the side's ends."""
    size = max(abs(side.low), abs(side.high)) or ONE
    return Rational(2) ** (size.numerator.bit_length() - size.denominator.bit_length() + 1 - bits)


def _on_grid(value: Rational, side: Interval, step: Rational) -> Rational:
    """A value stays put if the grid misses its side."""
    below = value // step * step
    nearest_first = sorted((below, below + step), key=lambda candidate: abs(candidate - value))
    return next(filter(side.holds, nearest_first), value)


def domain_text(box: Box, names: Sequence[str]) -> list[str]:
    """Every end exactly, and every side."""
    if isinstance(box, Domain) and box.is_typed:
        return box.texts(whole=True)
    sides = [f"[{number_text(low)}, {number_text(high)}]" for low, high in box]
    if len(sides) > 1 and len(set(sides)) == 1:
        return [f"{sides[0]} for each of {counted(len(sides), 'input')}"]
    return [f"{name} in {side}" for name, side in zip(names, sides, strict=True)]
