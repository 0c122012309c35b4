"""The states that each input can have, in a domain with categories, integers and narrower ranges."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verify.domains.domain import Domain
from verify.exact import ONE, UNIT, ZERO, Box, Interval, Rational
from verify.exact.arrays import Flags, Indices
from verify.extraction.margins import ACTIVE, INACTIVE, UNDECIDED, States
from verify.networks.network import Network

STATES = (ACTIVE, INACTIVE, UNDECIDED)


class Group(NamedTuple):
    """The inputs of one category. At most one is active."""

    places: Indices
    needs_one: bool


@dataclass(frozen=True, eq=False)
class Inputs:
    network: Network
    box: Box
    tau: Rational

    @cached_property
    def domain(self) -> Domain:
        return Domain.of(self.box, self.network.inputs)

    @cached_property
    def groups(self) -> list[Group]:
        return [
            Group(np.array([place for place in places if place is not None]), None not in places)
            for feature, places in zip(self.domain.features, self.domain.places)
            if feature.categories
        ]

    @cached_property
    def whole(self) -> Flags:
        """The inputs that take only whole numbers."""
        whole = np.zeros(len(self.box), dtype=bool)
        for feature, places in zip(self.domain.features, self.domain.places):
            whole[[place for place in places if place is not None]] = feature.integer or bool(
                feature.categories
            )
        return whole

    @cached_property
    def free(self) -> Flags:
        """The inputs that take every value that scales into [0, 1]."""
        return ~self.whole & [self.scaled(place, side) == UNIT for place, side in enumerate(self.box)]

    @cached_property
    def sides(self) -> dict[int, list[Interval | None]]:
        """For each state, the hull of each input's values that have it, in the user's units."""
        return {state: [self._side(place, state) for place in range(len(self.box))] for state in STATES}

    @cached_property
    def allowed(self) -> Flags:
        """Three rows: the inputs that can be active, inactive and ambiguous."""
        return np.array([[side is not None for side in self.sides[state]] for state in STATES])

    def admit(self, patterns: States) -> Flags:
        """For each pattern of states, whether some input has it."""
        fits = (self.allowed & (patterns[..., None, :] == np.c_[list(STATES)])).any(axis=-2).all(axis=-1)
        for places, needs_one in self.groups:
            count = (patterns[..., places] == ACTIVE).sum(axis=-1)
            fits &= (needs_one <= count) & (count <= 1)
        return np.asarray(fits)

    def box_of(self, pattern: States) -> Domain:
        """The hull of the inputs with a pattern of states that `admit` allows."""
        sides = (self.sides[state][place] for place, state in enumerate(pattern.tolist()))
        return self.domain.within(list(filter(None, sides)))

    def scaled(self, place: int, side: Interval) -> Interval:
        if (scaler := self.network.scaler) is None:
            return side
        return Interval(*sorted(end * scaler.factor[place] + scaler.offset[place] for end in side))

    def values_in(self, place: int, scaled: Interval) -> Interval:
        """The hull of an input's values that scale into a range. Its width is negative if there are none."""
        low, high = scaled
        if scaler := self.network.scaler:
            low, high = sorted((end - scaler.offset[place]) / scaler.factor[place] for end in scaled)
        low, high = max(low, self.box[place].low), min(high, self.box[place].high)
        if self.whole[place]:
            low, high = Rational(math.ceil(low)), Rational(math.floor(high))
        return Interval(low, high)

    def _side(self, place: int, state: int) -> Interval | None:
        tau = self.tau
        ends = {ACTIVE: (1 - tau, ONE), INACTIVE: (ZERO, tau), UNDECIDED: (tau, 1 - tau)}[state]
        low, high = self.values_in(place, Interval(*ends))
        if state == UNDECIDED and (self.whole[place] or low == high):
            is_definite = [self.scaled(place, Interval(end, end)).low in ends for end in (low, high)]
            low, high = low + is_definite[0], high - is_definite[1]
        return Interval(low, high) if low <= high else None
