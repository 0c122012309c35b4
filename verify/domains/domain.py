"""Typed features, and the domain that they span."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

from verify.core.stored import Form, from_content, to_content
from verify.core.text import counted
from verify.errors import InputError, unknown_name
from verify.exact import HALF, ONE, UNIT, ZERO, Box, Interval, Rational, brief, number_text

MISSING = "missing"
_SHOWN_CATEGORIES = 6


@dataclass(frozen=True)
class Feature:
    """A column of the user's table: a real, an integer or a category."""

    name: str
    range: Interval | None = None
    """Of a number. A model may leave it open, but a domain doesn't."""
    integer: bool = False
    missing: bool = False
    """Whether a number may also be missing."""
    categories: tuple[str, ...] = ()
    inputs: tuple[str | None, ...] = ()
    """The network's inputs that hold it, if they are not called as usual. One category may have none."""

    @property
    def input_names(self) -> tuple[str | None, ...]:
        """A category is one-hot. A number that may be missing is 0 then, and has a flag beside it."""
        if self.inputs:
            return self.inputs
        if self.categories:
            return tuple(f"{self.name}={category}" for category in self.categories)
        return (self.name, f"{self.name}={MISSING}") if self.missing else (self.name,)

    @property
    def is_real(self) -> bool:
        return not (self.integer or self.missing or self.categories)

    @property
    def is_column(self) -> bool:
        """Whether its inputs are called after it. If not, they are a table's columns, as dummies are."""
        usual = replace(self, inputs=()).input_names
        return all(name in (None, own) for name, own in zip(self.inputs, usual))

    def held_by(self, inputs: tuple[str | None, ...]) -> "Feature":
        """The same feature of a model that calls its inputs so. A plain number is called as its input."""
        name = str(inputs[0]) if self.input_names == (self.name,) else self.name
        usual = replace(self, name=name, inputs=())
        return usual if usual.input_names == inputs else replace(usual, inputs=inputs)


Places = tuple[int | None, ...]
Shown = Rational | str
"""A feature's value: a number, a category, or `MISSING`."""


class Domain(Box):
    """The inputs that some features allow.

    As a `Box`, it is their hull, with a side for each of a network's inputs. So code that knows only boxes
    proves more than was asked, and never less; and its witnesses must still pass `holds`.
    """

    features: tuple[Feature, ...]
    places: tuple[Places, ...]
    """For each feature, the places of its `input_names`."""
    names: tuple[str, ...]
    """Of the network's inputs."""

    def __new__(
        cls, features: Iterable[Feature], names: Sequence[str], sides: Iterable[Interval] = ()
    ) -> Self:
        """`sides` narrow it. It may come out empty, which `is_empty` tells."""
        features, places = tuple(features), {name: place for place, name in enumerate(names)}
        columns = tuple(_columns(feature, places) for feature in features)
        if sorted(place for own in columns for place in own if place is not None) != list(range(len(names))):
            raise InputError("the features must hold each of the model's inputs exactly once")
        if len({feature.name for feature in features}) != len(features):
            raise InputError("two features have one name")
        given, hull, narrowed = dict(enumerate(sides)), dict[int | None, Interval](), []
        for feature, own in zip(features, columns):
            narrow = _narrow_category if feature.categories else _narrow_number
            feature, found = narrow(feature, [given.get(-1 if place is None else place) for place in own])
            narrowed.append(feature)
            hull |= dict(zip(own, found))
        domain = super().__new__(cls, map(hull.__getitem__, range(len(names))))
        domain.features, domain.places, domain.names = tuple(narrowed), columns, tuple(names)
        return domain

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.features, self.names, tuple(self))

    @classmethod
    def of(cls, box: Box, names: Sequence[str]) -> "Domain":
        """A plain box is a domain of reals."""
        return box if isinstance(box, Domain) else cls(map(Feature, names, box), names)

    @property
    def is_typed(self) -> bool:
        return not all(feature.is_real for feature in self.features)

    @property
    def flags(self) -> list[int]:
        """The inputs that are 0 or 1: those of categories, and those that say that a number is missing."""
        pairs = zip(self.features, self.places)
        return [place for each, own in pairs for place in own[bool(each.range) :] if place is not None]

    @property
    def is_empty(self) -> bool:
        return any(side.width < 0 for side in self)

    @property
    def label(self) -> str:
        return "domain" if self.is_typed else "box"

    def summary(self) -> dict[str, Any]:
        return {"domain": self.described()} if self.is_typed else super().summary()

    def within(self, box: Sequence[Interval]) -> "Domain":
        return Domain(self.features, self.names, map(_meet, self, box))

    def allowed(self, index: int) -> list[str]:
        """The categories that a feature can still take."""
        pairs = list(zip(self.features[index].categories, self.places[index]))
        is_forced = any(place is not None and self[place].low for _, place in pairs)
        return [name for name, place in pairs if (not is_forced if place is None else self[place].high)]

    def holds(self, point: Sequence[Rational]) -> bool:
        return super().holds(point) and (not self.is_typed or self._typed(point) == tuple(point))

    def nearest(self, row: Iterable[float]) -> tuple[Rational, ...]:
        return self._typed(super().nearest(row))

    def show(self, point: Sequence[Rational]) -> list[Shown]:
        """The features' values at a point of the domain."""
        values: list[Shown] = []
        for feature, own in zip(self.features, self.places):
            # The category without an input is the one if no input is set.
            numbers = [HALF if place is None else point[place] for place in own]
            if feature.categories:
                values.append(feature.categories[numbers.index(max(numbers))])
            else:
                values.append(MISSING if any(numbers[1:]) else numbers[0])
        return values

    def _typed(self, point: Sequence[Rational]) -> tuple[Rational, ...]:
        """The nearest point of the domain to one of its hull."""
        typed = list(point)
        for feature, own in zip(self.features, self.places):
            places = [place for place in own if place is not None]
            if feature.categories:
                best = max(places, key=lambda place: (point[place], self[place].high))
                for place in places:
                    typed[place] = Rational(place == best and (None not in own or point[best] > HALF))
            elif feature.missing and point[places[1]] > HALF:
                typed[places[0]], typed[places[1]] = ZERO, ONE
            elif feature.range and not feature.is_real:
                value = min(max(point[places[0]], feature.range.low), feature.range.high)
                for place, number in zip(
                    places, (Rational(round(value)) if feature.integer else value, ZERO)
                ):
                    typed[place] = number
        return tuple(typed)

    def texts(self, *, whole: bool = False) -> list[str]:
        """What each feature can be. Unless `whole`, long numbers and lists are cut short."""
        texts, number = [], number_text if whole else brief
        for index, (feature, own) in enumerate(zip(self.features, self.places)):
            if feature.range:
                low, high = map(number, feature.range)
                values = [f"{low}..{high}" if feature.integer else f"[{low}, {high}]"] * (
                    feature.range.width >= 0
                )
                values += [MISSING] if feature.missing and self[own[1] or 0].high else []
                texts.append(f"{feature.name} in {' or '.join(values)}")
            elif len(allowed := self.allowed(index)) <= _SHOWN_CATEGORIES or whole:
                texts.append(f"{feature.name} in {{{', '.join(allowed)}}}")
            else:
                texts.append(f"{feature.name} in {len(allowed)} of {len(feature.categories)} categories")
        return texts

    def __str__(self) -> str:
        if not self.is_typed:
            return super().__str__()
        texts = self.texts()
        return "; ".join(texts[:40]) + f"; … ({counted(len(texts), 'feature')})" * (len(texts) > 40)

    def described(self) -> dict[str, Any]:
        """As a `--domain` file has it."""
        features = []
        for index, feature in enumerate(self.features):
            entry: dict[str, Any] = {"name": feature.name}
            if feature.range:
                entry["range"] = list(map(number_text, feature.range))
                entry |= {"integer": True} if feature.integer else {}
                if feature.missing and self[self.places[index][1] or 0].high:
                    entry["missing"] = True
            else:
                entry["categories"] = allowed = self.allowed(index)
                inputs = dict(zip(feature.categories, feature.inputs))
                entry |= {"inputs": [inputs[name] for name in allowed]} if inputs else {}
            features.append(entry)
        return {"features": features}


def _columns(feature: Feature, places: dict[str, int]) -> Places:
    names, count = feature.input_names, len(feature.categories) or 1 + feature.missing
    if bool(feature.categories) == bool(feature.range) or len(set(feature.categories)) < len(
        feature.categories
    ):
        raise InputError(f"{feature.name!r} needs either a range or distinct categories")
    if len(names) != count or names.count(None) > (len(feature.categories) > 1):
        raise InputError(
            f"{feature.name!r} needs {counted(count, 'input')}, of which only one category may lack its own"
        )
    if unknown := [name for name in names if name is not None and name not in places]:
        raise unknown_name("input", unknown[0], places)
    return tuple(None if name is None else places[name] for name in names)


def value_text(value: Shown) -> str:
    return value if isinstance(value, str) else number_text(value)


def brief_value(value: Shown) -> str:
    return value if isinstance(value, str) else brief(value)


def _meet(first: Interval, second: Interval | None) -> Interval:
    return Interval(max(first.low, second.low), min(first.high, second.high)) if second else first


def _whole(side: Interval) -> Interval:
    return Interval(Rational(math.ceil(side.low)), Rational(math.floor(side.high)))


def _narrow_number(feature: Feature, given: list[Interval | None]) -> tuple[Feature, list[Interval]]:
    assert feature.range
    side = _meet(feature.range, given[0])
    side = _whole(side) if feature.integer else side
    if side != feature.range:
        feature = replace(feature, range=side)
    if not feature.missing:
        return feature, [side]
    flag = _whole(_meet(UNIT, given[1]))
    is_present, is_missing = (
        side.width >= 0 and flag.holds(ZERO),
        flag.holds(ONE) and (given[0] or UNIT).holds(ZERO),
    )
    if not is_present:
        return replace(feature, range=Interval(ONE, ZERO)), [
            Interval(ZERO, ZERO),
            Interval(ONE, Rational(is_missing)),
        ]
    hull = Interval(min(side.low, ZERO), max(side.high, ZERO)) if is_missing else side
    return feature, [hull, Interval(ZERO, Rational(is_missing))]


def _narrow_category(feature: Feature, given: list[Interval | None]) -> tuple[Feature, list[Interval]]:
    sides = [_whole(_meet(UNIT, side)) for side in given]
    forced, possible = sum(side.low for side in sides), sum(side.high for side in sides)
    if any(side.width < 0 for side in sides) or forced > 1 or not possible:
        return feature, [Interval(ONE, ZERO)] * len(sides)
    if forced or possible == 1:
        sides = [Interval(end, end) for end in (side.low if forced else side.high for side in sides)]
    return feature, sides


@dataclass(frozen=True)
class _Stored:
    features: Sequence[Feature]
    inputs: Sequence[str]
    sides: Box


def _content(box: Box) -> Any:
    if isinstance(box, Domain) and box.is_typed:
        ranged = [replace(each, range=each.range and Interval(*sorted(each.range))) for each in box.features]
        return to_content(_Stored, _Stored(ranged, box.names, box))
    return to_content(Box, box)


def _domain(content: Any) -> Box:
    if not isinstance(content, dict):
        return from_content(Box, content)
    stored = from_content(_Stored, content)
    domain = Domain(stored.features, stored.inputs, stored.sides)
    if len(stored.sides) != len(domain) or domain.is_empty:
        raise ValueError("the domain is empty, or its sides don't fit it")
    return domain


StoredDomain = Annotated[Box, Form(Any, _content, _domain)]
"""A domain of reals is stored as its box."""
