"""Formulas or terms read as a function from real inputs to real scores: a `.fuzzy` or `.term` file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from verify.domains.domain import Domain, Feature
from verify.exact import UNIT, Box, Interval, Rational
from verify.fuzzy.formula import Formula
from verify.fuzzy.term import Term

Body = TypeVar("Body", Formula, Term)


@dataclass(frozen=True)
class Input:
    """The real x within `range` is the truth value (x − scale.low) / scale.width of the atom `name`."""

    name: str
    range: Interval = UNIT
    scale: Interval = UNIT

    def truth(self, x: Rational) -> Rational:
        return (x - self.scale.low) / self.scale.width

    @property
    def truth_range(self) -> Interval:
        return Interval(*map(self.truth, self.range))


@dataclass(frozen=True)
class Output(Generic[Body]):
    """The score is scale.low + scale.width · (the body's value)."""

    name: str
    body: Body
    scale: Interval = UNIT


@dataclass(frozen=True, eq=False)
class SymbolicModel(Generic[Body]):
    """With terms for bodies, every scale is [0, 1], under which a value stands for itself."""

    inputs: tuple[Input, ...]
    outputs: tuple[Output[Body], ...]
    head: str | None = None
    logic: str | None = None
    definitions: Mapping[str, Body] = field(default_factory=dict)
    """The `let` names."""
    features: tuple[Feature, ...] | None = None
    """If some inputs are integers, or stand for a category or a missing number. Those atoms are crisp."""

    @property
    def box(self) -> Box:
        """With `features`, a typed domain."""
        box = Box(each.range for each in self.inputs)
        return Domain(self.features, [each.name for each in self.inputs], box) if self.features else box


def features_in(box: Box, names: Sequence[str]) -> tuple[Feature, ...] | None:
    """Those of a typed domain, for a model that calls its inputs so."""
    if not isinstance(box, Domain) or not box.is_typed:
        return None
    return tuple(
        replace(each, range=each.range and Interval(*sorted(each.range))).held_by(
            tuple(None if place is None else names[place] for place in own)
        )
        for each, own in zip(box.features, box.places)
    )
