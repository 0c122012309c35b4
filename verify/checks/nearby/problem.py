"""The neighbourhood of a row, and the distance from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np

from verify.checks.properties.problem.classes import (
    class_name,
    exact_outputs,
    in_class,
    in_classes,
)
from verify.core.evidence import Stated, require
from verify.core.problem import Problem
from verify.core.stored import Form
from verify.domains.domain import Domain, Feature, Places, StoredDomain
from verify.domains.rows import Rows, rows_in_memory
from verify.domains.witness import Point, StoredPoint, domain_text
from verify.errors import InputError, Undecided, unknown_name
from verify.exact import ONE, ZERO, Interval, Rational, brief, float_above, float_below, number_text
from verify.exact.arrays import Floats
from verify.exact.floats import Span, error
from verify.formats.stored_models import StoredNetwork, require_box
from verify.networks.condition import AllOf, Case, Coefficients, Comparison, Condition, holds, negate
from verify.networks.evaluate import enclose_scores
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, RELU
from verify.networks.operators.mixed import side_by_side

Classes = tuple[bool, ...]
"""For each output, whether it is given."""


class Measure(NamedTuple):
    """A number that may change, and the range that a change is a share of."""

    place: int
    width: Rational
    feature: Feature
    flag: int | None


@dataclass(frozen=True, eq=False)
class Neighbourhood(Problem):
    network: StoredNetwork
    box: StoredDomain
    fixed: Sequence[str]
    """The features that can't change."""
    widths: Mapping[str, Rational] = field(default_factory=dict, kw_only=True)
    """For the numbers that `where` has narrowed, the width of the whole range, which stays their unit."""

    def __post_init__(self) -> None:
        require_box(self.box, self.network.shape[0])
        names = [feature.name for feature in self.domain.features]
        if unknown := [name for name in (*self.fixed, *self.widths) if name not in names]:
            raise unknown_name("feature", unknown[0], names)
        if any(each.range and self.width(each) < each.range.width for each in self.domain.features):
            raise InputError("a number's whole range is narrower than its part")

    def width(self, number: Feature) -> Rational:
        """What a change in it is a share of."""
        return self.widths.get(number.name, number.range.width if number.range else ONE)

    @cached_property
    def domain(self) -> Domain:
        return Domain.of(self.box, self.network.inputs)

    @cached_property
    def free(self) -> list[tuple[Feature, Places]]:
        pairs = zip(self.domain.features, self.domain.places)
        return [(feature, places) for feature, places in pairs if feature.name not in self.fixed]

    @property
    def measures(self) -> list[Measure]:
        return [
            Measure(places[0] or 0, self.width(feature), feature, places[1] if feature.missing else None)
            for feature, places in self.free
            if feature.range and feature.range.width > 0
        ]

    def classes_at(self, point: Sequence[Rational]) -> Classes:
        given = exact_outputs(self.network, point)
        if None in given:
            raise Undecided("an input is too close to the border between two classes to tell its own")
        return tuple(map(bool, given))

    def label(self, classes: Classes) -> str:
        return class_name(self.network, classes)

    def leaving(self, classes: Classes) -> Condition:
        require(len(classes) == self.network.shape[-1], "the classes are not the network's")
        return negate(in_classes(self.network, classes))

    def stated(self) -> Stated:
        said: Stated = {"fixed": list(self.fixed), "domain": domain_text(self.box, self.network.inputs)}
        widths = [f"{name}: {number_text(width)}" for name, width in self.widths.items()]
        return said | {"widths": widths} if widths else said

    @property
    def _proviso(self) -> str:
        return f", with {', '.join(self.fixed)} fixed" if self.fixed else ""


def _row_texts(rows: Rows) -> list[list[str]]:
    return [list(map(number_text, rows.exact(row))) for row in range(len(rows))]


def _rows_from(texts: list[list[str]]) -> Rows:
    return rows_in_memory(texts, [f"x{index}" for index in range(len(texts[0]))])


@dataclass(frozen=True, eq=False)
class Robustness(Neighbourhood):
    """Does each row keep its class while each number moves by this share of its range, or else how far?"""

    rows: Annotated[Rows, Form(list[list[str]], _row_texts, _rows_from)]
    radius: Rational | None = None

    @property
    def claim(self) -> str:
        reach = "the radius given for it" if self.radius is None else f"the radius {brief(self.radius)}"
        return f"each row in the domain keeps its class within {reach}{self._proviso}"

    def around(self, row: int, radius: Rational) -> Domain:
        point = self.rows.exact(row)
        sides = list(map(Interval, point, point))
        for place, width, _, _ in self.measures:
            sides[place] = Interval(point[place] - radius * width, point[place] + radius * width)
        return self.domain.within(sides)

    def boxes(self, rows: Sequence[int], radii: Sequence[Rational]) -> Span:
        """Floats that hold each `around`, for many rows at once."""
        by_radius = {radius: self._reach(radius) for radius in set(radii)}
        points, reach = self.rows.floats[list(rows)], np.array([by_radius[radius] for radius in radii])
        reach += error(0, abs(points) + reach)
        low, high = self._ends
        return np.maximum(points - reach, low), np.minimum(points + reach, high)

    def _reach(self, radius: Rational) -> Floats:
        reach = np.zeros(len(self.box))
        for place, width, feature, _ in self.measures:
            reach[place] = math.floor(radius * width) if feature.integer else float(radius * width)
        return reach

    @cached_property
    def _ends(self) -> Floats:
        return np.array([(float_below(low), float_above(high)) for low, high in self.box]).T


@dataclass(frozen=True, eq=False)
class Recourse(Neighbourhood):
    """Which input of another class is nearest to this one?"""

    point: StoredPoint
    to: str | None = None
    """The class that is wanted, if not just any other."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.box.holds(self.point):
            raise InputError("the row lies outside the domain")

    @cached_property
    def measures(self) -> list[Measure]:
        """A number that the row lacks costs 1 to fill in, whatever its value."""
        return [each for each in super().measures if each.flag is None or not self.point[each.flag]]

    @cached_property
    def classes(self) -> Classes:
        return self.classes_at(self.point)

    @property
    def claim(self) -> str:
        wanted = f"the class {self.to}" if self.to else f"another class than {self.label(self.classes)}"
        return f"some input has {wanted}{self._proviso}"

    @cached_property
    def wanted(self) -> Condition:
        network = self.network
        if self.to is None:
            return self.leaving(self.classes)
        names = network.classes or network.outputs
        if self.to not in names:
            raise unknown_name("class", self.to, names)
        if network.classes:
            return in_classes(network, [self.to == names[1]])
        return in_class(network, names.index(self.to))

    def is_answer(self, point: Point) -> bool:
        scores = enclose_scores(self.network, point, 256)
        return self.within(None).box.holds(point) and bool(holds(self.wanted, point, scores))

    def distance(self, point: Point) -> Rational:
        """The sum over features of the change as a share of the range, or 1 for another category."""
        total = ZERO
        for feature, old, new in zip(self.domain.features, *map(self.domain.show, (self.point, point))):
            if old != new:
                is_step = isinstance(old, str) or isinstance(new, str)
                total += ONE if is_step else abs(new - old) / self.width(feature)
        return total

    @cached_property
    def measuring(self) -> Network:
        """The network with one more score: the distance, less its `_linear_part`.

        |d| is 2 relu(d) − d, so each number adds one neuron, and later layers carry their sum.
        """
        first, *later = self.network.folded.layers
        later = later or [Layer.of(np.eye(len(first.bias)))]
        places = [each.place for each in self.measures]
        picks, offsets = np.eye(len(self.box), dtype=int)[places], [-self.point[place] for place in places]
        operators = side_by_side([*first.activation.each(len(first.bias)), *[RELU] * len(places)])
        layers = [Layer.of(np.vstack([first.weights, picks]), [*first.bias, *offsets], operators)]
        carried = [2 / each.width for each in self.measures]
        for layer in later:
            weights = np.block(
                [
                    [layer.weights, np.zeros((len(layer.bias), len(carried)), int)],
                    [np.zeros(layer.shape[1], int), np.array(carried, object)],
                ]
            )
            operators = side_by_side([*layer.activation.each(len(layer.bias)), LINEAR])
            layers.append(Layer.of(weights, [*layer.bias, 0], operators))
            carried = [ONE]
        return Network(tuple(layers))

    def within(self, distance: Rational | None) -> Case:
        """For `measuring`: the wanted class, nearer than this distance."""
        sides, is_near = list(map(Interval, self.point, self.point)), distance is not None and distance <= 1
        for feature, places in self.free:
            for place in (place for place in places if place is not None):
                if (
                    feature.range
                    and place == places[0]
                    and distance is not None
                    and (is_near or not feature.missing)
                ):
                    reach = distance * self.width(feature)
                    sides[place] = Interval(self.point[place] - reach, self.point[place] + reach)
                elif not is_near:
                    sides[place] = self.box[place]
        if distance is None:
            return Case(self.domain.within(sides), self.wanted)
        factors, offset = self._linear_part
        nearer = Comparison(factors, ((self.network.shape[-1], ONE),), distance - offset, strict=True)
        return Case(self.domain.within(sides), AllOf((self.wanted, nearer)))

    @cached_property
    def _linear_part(self) -> tuple[Coefficients, Rational]:
        factors, offset, point = dict[int, Rational](), ZERO, self.point
        for place, width, _, _ in self.measures:
            factors[place], offset = -1 / width, offset + point[place] / width
        for feature, places in self.free:
            marks = [place for place in places[bool(feature.range) :] if place is not None]
            if own := [place for place in marks if point[place]]:
                factors[own[0]], offset = -ONE, offset + 1
            else:
                factors |= dict.fromkeys(marks, ONE)
        # A missing number is 0, which the measures count as a move. Going missing costs just 1.
        for place, width, _, flag in self.measures:
            if flag is not None:
                factors[flag] -= abs(point[place]) / width
        return tuple(sorted(each for each in factors.items() if each[1])), offset
