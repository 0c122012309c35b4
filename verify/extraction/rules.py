"""A base as rules that people can read: in the user's names and units, or as plain `.cl`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import BOTTOM, Kind, Proposition, all_of, any_of, atom
from verify.core import deadline
from verify.domains.domain import MISSING
from verify.exact import Box, Interval, Rational, number_text
from verify.extraction.counting import Count, count_minimal
from verify.extraction.margins import ACTIVE, INACTIVE
from verify.extraction.minimal import first_sets
from verify.extraction.sufficient import Extraction

_MOST_SETS, _MOST_LITERALS = 2_000, 500_000
"""A base counts as too long to list if one premise has more minimal sets, or all have more literals."""
_MORE_IF_TYPED = 200
"""So many more sets are looked at, since some ask for two categories of one feature."""


class State(NamedTuple):
    """A neuron being active or inactive. Layer 0 is the inputs."""

    layer: int
    position: int
    active: bool


class Rules(NamedTuple):
    """The shortest minimal sets of one premise, each with its weightiest states first."""

    effect: State
    causes: list[list[State]]
    complete: bool
    total: Count | None
    """Of all the minimal sets, if that was asked for."""


@dataclass(frozen=True)
class Rulebook:
    extraction: Extraction

    def rules(self, most: int, *, count: bool = False) -> Iterator[Rules]:
        """At most so many rules for each state that has a conditional; the outputs first."""
        premises = [
            (State(depth, position, active), premise)
            for depth, layer in reversed(list(enumerate(self.extraction.layers, start=1)))
            for position, neuron in enumerate(layer)
            for active, premise in ((True, neuron.activating), (False, neuron.inactivating))
            if premise is not BOTTOM
        ]
        for done, (effect, premise) in enumerate(premises):
            is_typed = effect.layer == 1 and bool(self.extraction.inputs.groups)
            sets, complete = first_sets(premise, most + _MORE_IF_TYPED * is_typed)
            causes = [list(map(self.state, literals)) for literals in sets]
            causes = list(filter(self._is_possible, causes)) if is_typed else causes
            yield Rules(
                effect,
                causes[:most],
                complete and len(causes) <= most,
                count_minimal(premise) if count else None,
            )
            deadline.report(
                f"the rules of {done + 1} of {len(premises)} conditionals found", done / len(premises)
            )

    def name(self, state: State) -> str:
        return self.extraction.names[state.layer][state.position]

    def describe(self, state: State) -> str:
        """Such as `petal length ≥ 5.13`, or for a later neuron `h1_0` or `not h1_0`."""
        name, scaler = self.name(state), self.extraction.network.scaler
        if state.layer:
            return name if state.active else f"not {name}"
        if category := self._categories.get(state.position):
            return (" = " if state.active else " ≠ ").join(category)
        rising = scaler is None or scaler.factor[state.position] > 0
        side = self._box[state.position]
        return f"{name} {_end_of(side, self.extraction.tau, upper=state.active == rising)}"

    def condition(self, causes: list[State], most: int | None = None) -> str:
        """Such as `if h1_0 and not h1_2`, with at most so many of the weightiest states spelt out."""
        shown = sorted(causes[:most])
        rest = [f"{len(causes) - len(shown):,} more"] if len(causes) > len(shown) else []
        return f"if {' and '.join([*map(self.describe, shown), *rest])}" if causes else "in any case"

    def state(self, literal: Proposition) -> State:
        active = literal.op is Kind.ATOM
        return State(*self._places[(literal if active else ~literal).payload], active)

    def _is_possible(self, causes: list[State]) -> bool:
        states = np.zeros(len(self._box), dtype=np.int8)
        states[[each.position for each in causes]] = [ACTIVE if each.active else INACTIVE for each in causes]
        return not any(
            (states[places] == ACTIVE).sum() > 1 or (needs_one and (states[places] == INACTIVE).all())
            for places, needs_one in self.extraction.inputs.groups
        )

    @cached_property
    def _categories(self) -> dict[int | None, tuple[str, str]]:
        """For each input that is a flag, its feature and value."""
        domain = self.extraction.inputs.domain
        return {
            place: (feature.name, value)
            for feature, places in zip(domain.features, domain.places)
            for place, value in zip(places[::-1], (feature.categories or [MISSING] * feature.missing)[::-1])
        }

    @cached_property
    def _box(self) -> Box:
        scaler = self.extraction.network.scaler
        return scaler.unit_preimage() if scaler else Box.unit(self.extraction.network.shape[0])

    @cached_property
    def _places(self) -> dict[str, tuple[int, int]]:
        layers = enumerate(self.extraction.atoms)
        return {name: (depth, position) for depth, names in layers for position, name in enumerate(names)}


def listed(base: BeliefBase) -> BeliefBase | None:
    """The base as the paper writes it, each threshold as a disjunction, unless that is too long."""
    places = {atom(name): place for place, name in enumerate(base.signature)}
    places |= {~each: place for each, place in places.items()}
    conditionals, literals = [], 0
    for conditional in base.conditionals:
        sides = [conditional.consequent, conditional.premise]
        side = sides[0] in places
        sets, complete = first_sets(sides[side], _MOST_SETS)
        literals += sum(map(len, sets))
        if not complete or literals > _MOST_LITERALS:
            return None
        sides[side] = any_of(all_of(sorted(found, key=places.__getitem__)) for found in sets)
        conditionals.append(Conditional(sides[0], sides[1]))
    return replace(base, conditionals=tuple(conditionals))


def _end_of(side: Interval, tau: Rational, *, upper: bool) -> str:
    """The last τ of a range, as `≥ 5.13`. The number is rounded into that part, so the rule stays true."""
    reach = tau * side.width
    limit = side.high - reach if upper else side.low + reach
    if reach:
        magnitude = math.log10(int(reach.numerator)) - math.log10(int(reach.denominator))
        step = Rational(10) ** (math.floor(magnitude) - 3) * (-1 if upper else 1)
        limit = limit // step * step
    return f"{'≥' if upper else '≤'} {number_text(limit)}"
