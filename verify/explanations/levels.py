"""A domain as a few levels of each feature: its categories, or round numbers where the rows lie.

A *selection* says which levels are allowed, by feature and position. It stands for a box of the domain.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np

from verify.checks.properties.problem.rules import feature_spellings
from verify.domains.domain import MISSING, Domain, Feature, Shown
from verify.exact import Rational
from verify.exact.arrays import Flags, Floats, Indices
from verify.explanations.conditions import RuleCondition, Scorecard, condition_on, feature_names
from verify.networks.network import Network

_NUMBERS = 1000
"""Levels for all numeric features together."""
_STEPS = (3, 20)


def roundest(low: Rational, high: Rational) -> Rational:
    """The number between the ends with the fewest digits. A 5 is rounder than any other last digit."""
    if low == high:
        return low
    size, middle = max(abs(low), abs(high)), (low + high) / 2
    step = Rational(10) ** math.ceil(math.log10(size.numerator) - math.log10(size.denominator) + 1)
    while True:
        for unit in (step, step / 2):
            if low <= (nearest := round(middle / unit) * unit) <= high:
                return nearest
        step /= 10


def roundest_up_to(value: float, below: float) -> Rational:
    """A round threshold that `value` reaches, and `below` doesn't."""
    return roundest(*(Rational(f"{each:.14g}") for each in (below + (value - below) / 100, value)))


def _thresholds(feature: Feature, values: Floats, steps: int) -> set[Rational]:
    """Near the quantiles of the values and of the distinct ones, and a few evenly spread."""
    assert feature.range
    low, high = feature.range
    if feature.integer and high - low <= steps + 4:
        return {low + step for step in range(int(high - low) + 1)}
    found, distinct, even = {low, high}, np.unique(values), np.array([float(low), float(high)])
    for spread, count in ((values, steps), (distinct, steps // 2), (even, steps // 4)):
        shares = (np.arange(count)[:, None] + [0.1, 0.9]) / max(count, 1)
        for ends in np.quantile(spread, shares).tolist() if len(spread) else ():
            if spread is not even and float(f"{ends[0]:.3g}") != ends[1]:
                # Unless it is one short number, the threshold may lie halfway to the next values.
                beyond = distinct.searchsorted(ends[0]) - 1, distinct.searchsorted(ends[1], "right")
                ends = (ends + distinct.take(beyond, mode="clip")) / 2
            first, last = (Rational(f"{end:.12g}") for end in ends)
            if not any(first <= known <= last for known in found):
                number = roundest(first, last)
                found.add(Rational(round(number)) if feature.integer else number)
    return found


class Levels:
    """A number's levels rise, after `MISSING` if it can be."""

    def __init__(
        self, network: Network, domain: Domain, rows: Floats, marks: Iterable[tuple[int, Rational]] = ()
    ) -> None:
        """`marks` are more levels, each after its input's place."""
        self.domain, self.spellings = domain, feature_spellings(network)
        self.names = feature_names(network, domain)
        steps = int(np.clip(_NUMBERS // (1 + sum(not each.categories for each in domain.features)), *_STEPS))
        marked = defaultdict(set)
        for column, mark in marks:
            marked[column].add(mark)
        self.values = [
            self._values_of(index, rows, steps, marked[places[0] or 0])
            for index, places in enumerate(domain.places)
        ]
        self.counts = np.array(list(map(len, self.values)))
        self.whole = np.arange(self.counts.max()) < self.counts[:, None]
        """The widest selection."""
        self.is_number = np.array([not each.categories for each in domain.features])
        self.has_missing = self.is_number & np.array([own[0] == MISSING for own in self.values])
        self.can_score = np.array([not each.missing for each in domain.features])
        self.feature_of = np.zeros(len(domain), np.intp)
        self.inputs = np.zeros(self.whole.shape, np.intp)
        self.amounts = np.zeros(self.whole.shape)
        """With `inputs`: the one input of the network that a level sets, and to what."""
        for index, (feature, places) in enumerate(zip(domain.features, domain.places)):
            self.feature_of[[each for each in places if each is not None]] = index
            for position, value in enumerate(self.values[index]):
                place: int | None = places[0]
                if isinstance(value, str):
                    place = places[feature.categories.index(value) if feature.categories else 1]
                if place is not None:
                    self.inputs[index, position] = place
                    self.amounts[index, position] = 1 if isinstance(value, str) else float(value)

    def _values_of(self, index: int, rows: Floats, steps: int, marked: set[Rational]) -> list[Shown]:
        feature, (place, *flags) = self.domain.features[index], self.domain.places[index]
        if not feature.range:
            return [*self.domain.allowed(index)]
        present = rows[:, place or 0][rows[:, flags[0] or 0] == 0 if flags else slice(None)]
        numbers = filter(feature.range.holds, _thresholds(feature, present, steps) | marked)
        return [*[MISSING] * bool(flags and self.domain[flags[0] or 0].high), *sorted(numbers)]

    def within(self, conditions: Iterable[RuleCondition]) -> "Levels":
        """The same levels, where every selection meets these conditions without saying so."""
        narrower = copy(self)
        narrower.whole = self.selection(conditions)
        return narrower

    def locate(self, rows: Floats) -> Indices:
        """By row of the domain, side and feature: the nearest level below it, and the nearest above."""
        found = np.zeros((len(rows), 2, len(self.counts)), np.intp)
        for index, count in enumerate(self.counts.tolist()):
            inputs, amounts = self.inputs[index, :count], self.amounts[index, :count]
            if not self.is_number[index]:
                found[:, :, index] = (rows[:, inputs] * amounts + 0.5 * (1 - amounts)).argmax(axis=1)[:, None]
                continue
            first, values = int(self.has_missing[index]), rows[:, inputs[-1]]
            sides = amounts[first:].searchsorted(values, "right") - 1, amounts[first:].searchsorted(values)
            found[:, :, index] = (np.transpose(sides) + first).clip(first, None).clip(None, count - 1)
            found[(rows[:, inputs[0]] > 0) & bool(first), :, index] = 0
        return found

    def holding(self, selection: Flags, located: Indices) -> Flags:
        """Which of these located rows of the widest selection lie in this one."""
        narrowed = np.flatnonzero(self.narrowed(selection))
        return np.asarray(selection[narrowed, located[:, :, narrowed]].all(axis=(1, 2)))

    def narrowed(self, selection: Flags) -> Flags:
        """The features with a condition."""
        return (selection != self.whole).any(axis=-1)

    def freed(self, selection: Flags, features: Sequence[int] | Indices) -> Flags:
        freed = selection.copy()
        freed[features] = self.whole[features]
        return freed

    def including(self, selection: Flags, row: Indices) -> Flags:
        """The least selection that holds a located row too."""
        wider = selection.copy()
        wider[np.arange(len(wider)), row] = True
        between = (
            np.maximum.accumulate(wider, axis=1) & np.maximum.accumulate(wider[:, ::-1], axis=1)[:, ::-1]
        )
        wider[self.is_number] = between[self.is_number]
        # No condition says that a number is missing or in a range.
        return self.freed(wider, np.flatnonzero(self.has_missing & wider[:, 0] & (wider.sum(axis=1) > 1)))

    def boxes(self, selections: Flags) -> tuple[Floats, Floats]:
        """By selection and input of the network, the ends of a box that holds it."""
        low, high = np.zeros((2, len(selections), len(self.domain)))
        for index, count in enumerate(self.counts.tolist()):
            allowed, inputs = selections[:, index, :count, None], self.inputs[index, :count]
            places = np.unique(inputs[self.amounts[index, :count] != 0])
            amounts = self.amounts[index, :count, None] * (inputs[:, None] == places)
            low[:, places] = np.where(allowed, amounts, np.inf).min(axis=1)
            high[:, places] = np.where(allowed, amounts, -np.inf).max(axis=1)
        return low, high

    def rows(self, points: Indices) -> Floats:
        """The inputs that have these levels."""
        rows, chosen = np.zeros((len(points), len(self.domain))), (np.arange(len(self.counts)), points)
        np.add.at(rows, (np.arange(len(points))[:, None], self.inputs[chosen]), self.amounts[chosen])
        return rows

    def totals(self, weights: Floats, located: Indices) -> Floats:
        """Roughly, each located row's weighted sum of inputs."""
        scored = np.unique(self.feature_of[weights != 0])
        return (weights[self.inputs] * self.amounts)[scored, located[:, :, scored]].sum(axis=(1, 2)) / 2

    def point(self, positions: Indices) -> tuple[Rational, ...]:
        """The exact input that has these levels."""
        point = [Rational(0)] * len(self.domain)
        for index, position in enumerate(positions.tolist()):
            value = self.values[index][position]
            point[self.inputs[index, position]] += (
                int(self.amounts[index, position]) if isinstance(value, str) else value
            )
        return tuple(point)

    def conditions(self, selection: Flags) -> dict[int, RuleCondition]:
        """By feature."""
        narrowed = np.flatnonzero(self.narrowed(selection)).tolist()
        return {index: self._condition(index, selection[index]) for index in narrowed}

    def selection(self, conditions: Iterable[RuleCondition]) -> Flags:
        """The levels that meet the ranges and the sets among these conditions."""
        selection = self.whole.copy()
        for each in conditions:
            if not isinstance(each, Scorecard):
                values = self.values[index := self.names.index(each.feature)]
                selection[index, : len(values)] &= list(map(each.allows, values))
        return selection

    def _condition(self, index: int, allowed: Flags) -> RuleCondition:
        chosen = [value for value, is_allowed in zip(self.values[index], allowed) if is_allowed]
        return condition_on(self.domain, index, self.names[index], chosen)
