"""A set of inputs in which a counterexample to one goal might lie, and a rigorous bound over it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from verify.checks.soundness.problem.claim import Decision
from verify.checks.soundness.problem.premises import negations
from verify.checks.soundness.proof.failure import Failure
from verify.exact import UNIT, Interval, Rational, float_above, float_below
from verify.exact.arrays import Flags, Floats
from verify.exact.floats import error
from verify.extraction.inputs import STATES, Group, Inputs
from verify.extraction.margins import States

ACTIVE_ROW, INACTIVE_ROW, AMBIGUOUS_ROW = range(3)


@dataclass(frozen=True, eq=False)
class Occurrence:
    """Is there an input at which the classifier meets the goal?"""

    goal: Decision
    wrongly: bool
    """Whether the network must also disagree there."""

    @cached_property
    def failure(self) -> Failure:
        return Failure.of(self.goal) if self.wrongly else Failure.everywhere(self.goal.claim.network.shape[0])

    @cached_property
    def state_ranges(self) -> tuple[Floats, Floats]:
        """For each input that is active, inactive or ambiguous, the low ends of its range, and the high."""
        inputs = self.inputs
        scaled = [
            [inputs.scaled(place, side) if side else UNIT for place, side in enumerate(inputs.sides[state])]
            for state in STATES
        ]
        return (
            np.array([[float_below(side.low) for side in sides] for sides in scaled]),
            np.array([[float_above(side.high) for side in sides] for sides in scaled]),
        )

    @cached_property
    def inputs(self) -> Inputs:
        return self.goal.claim.reading.inputs


class Demands(NamedTuple):
    """Linear conditions on the inputs' literals: gains @ literals + offsets ≥ 0, each to within its error."""

    gains: Floats
    offsets: Floats
    errors: Floats


@dataclass(frozen=True, eq=False)
class Region:
    question: Occurrence
    states: Flags
    """Three rows: the inputs that may be active, inactive and ambiguous."""
    low: Floats
    high: Floats
    """The ranges of the inputs, then of the units' sums."""
    demands: Demands
    failed: tuple[tuple[Flags, int], ...] = ()
    """Premises of the first layer that don't hold, each once the ambiguous inputs take these defaults."""

    @classmethod
    def whole(cls, question: Occurrence) -> Self:
        """More literals never undo a decision, so a goal met at all is met without ambiguous inputs."""
        inputs, values = question.failure.inputs, len(question.failure.margin)
        states = question.inputs.allowed.copy()
        states[AMBIGUOUS_ROW] &= question.wrongly | ~states[:AMBIGUOUS_ROW].any(axis=0)
        nothing = Demands(np.zeros((0, 2 * inputs)), np.zeros(0), np.zeros(0))
        everything = np.full(values, np.inf)
        return cls(question, states, -everything, everything, nothing)._narrowed(states)

    @classmethod
    def of_pattern(cls, goal: Decision, pattern: States) -> Self:
        """The inputs with exactly these states."""
        states = pattern == np.c_[list(STATES)]
        return cls.whole(Occurrence(goal, wrongly=True))._narrowed(states)

    @property
    def possible(self) -> Flags:
        """The literals that some input in the region has."""
        return self.states[:AMBIGUOUS_ROW].ravel()

    @property
    def certain(self) -> Flags:
        """The literals that every input in the region has."""
        return (self.states & (self.states.sum(axis=0) == 1))[:AMBIGUOUS_ROW].ravel()

    def with_state(self, column: int, row: int, holds: bool) -> Self:
        states = self.states.copy()
        states[:, column] &= (np.arange(3) == row) == holds
        return self._narrowed(states)

    def with_range(self, index: int, low: float, high: float) -> Self:
        part = replace(self, low=self.low.copy(), high=self.high.copy())
        part.low[index], part.high[index] = max(low, self.low[index]), min(high, self.high[index])
        inputs = self.question.inputs
        if index < len(inputs.whole) and inputs.whole[index] and not part.is_empty:
            values = inputs.values_in(index, Interval(Rational(part.low[index]), Rational(part.high[index])))
            least, most = inputs.scaled(index, values) if values.width >= 0 else UNIT[::-1]
            part.low[index], part.high[index] = float_below(least), float_above(most)
        return part._narrowed(self.states)

    def without_ambiguity(self, inputs: Flags) -> Self:
        return self._narrowed(np.vstack([self.states[:AMBIGUOUS_ROW], self.states[AMBIGUOUS_ROW] & ~inputs]))

    def without_premise(self, defaults: Flags, premise: int) -> Self:
        return replace(self, failed=(*self.failed, (defaults, premise)))

    def with_premise(self, defaults: Flags, premise: int) -> Self:
        """Where a premise of the first layer holds once the ambiguous inputs take these defaults."""
        first = self.question.goal.layers[0]
        gains = first.by_literal[:, premise]
        # A literal that holds by default is true unless the input has its negation.
        row = gains * ~defaults - negations(gains * defaults)
        return self.with_demand(row, gains @ defaults - first.needed[premise], 2 * first.error[premise])

    def with_demand(self, gains: Floats, offset: float, doubt: float) -> Self:
        added = Demands(gains[None], np.array([offset]), np.array([doubt]))
        return replace(self, demands=Demands(*map(np.concatenate, zip(self.demands, added))))

    def _narrowed(self, states: Flags) -> Self:
        inputs, (starts, ends) = states.shape[1], self.question.state_ranges
        for group in self.question.inputs.groups:
            states = _one_hot(states, group)
        low, high = self.low.copy(), self.high.copy()
        low[:inputs] = np.maximum(low[:inputs], np.where(states, starts, 1).min(axis=0))
        high[:inputs] = np.minimum(high[:inputs], np.where(states, ends, 0).max(axis=0))
        self.question.failure.narrow(low, high)
        return replace(self, states=states, low=low, high=high)

    @property
    def is_empty(self) -> bool:
        return bool((self.low > self.high).any())

    def bound(self, on_margin: float, on_demands: Floats, on_units: Floats) -> float:
        """At least the greatest value here of a weighted sum of the margin and the demands' left sides.

        Adding any multiple of (weights @ values + bias − sum) for a unit changes nothing, as that is zero.
        The total then falls apart into one term per input and one per unit, each with its own maximum.
        """
        failure, demands, inputs = self.question.failure, self.demands, self.states.shape[1]
        on_values = on_margin * failure.margin + on_units @ failure.weights
        on_inputs, (starts, ends) = on_values[:inputs], self.question.state_ranges
        best = np.where(
            on_inputs > 0, np.minimum(ends, self.high[:inputs]), np.maximum(starts, self.low[:inputs])
        )
        by_state = on_inputs * best
        by_state[:AMBIGUOUS_ROW] += (on_demands @ demands.gains).reshape(2, inputs)
        by_state = np.where(self.states, by_state, -np.inf)
        for places, needs_one in self.question.inputs.groups:
            if self.states[INACTIVE_ROW, places].all():  # else one is active, and the others are not
                chosen = (by_state[ACTIVE_ROW, places] - by_state[INACTIVE_ROW, places]).max()
                by_state[ACTIVE_ROW, places] = -np.inf
                by_state[INACTIVE_ROW, places[0]] += chosen if needs_one else max(chosen, 0)
        total = (
            by_state.max(axis=0).sum()
            + failure.peaks(-on_units, on_values[inputs:], self.low[inputs:], self.high[inputs:]).sum()
            + (on_margin * failure.offset + on_demands @ demands.offsets + on_units @ failure.bias)
        )
        pulls = on_margin * abs(failure.margin) + abs(on_units) @ abs(failure.weights)
        size = (
            pulls.sum()
            + (pulls[inputs:] + abs(on_units)) @ failure.sizes
            + on_margin * (abs(failure.offset) + 1)
            + on_demands @ (abs(demands.gains).sum(axis=1) + abs(demands.offsets))
        )
        rounding = 4 * error(2 * len(on_values) + len(on_demands), size + 2)
        return float(total + rounding + on_demands @ demands.errors)


def _one_hot(states: Flags, group: Group) -> Flags:
    """If one of a category's inputs must be active, no other is. If only one can be, it may have to."""
    states, (places, needs_one) = states.copy(), group
    certain = ~states[INACTIVE_ROW, places]
    states[ACTIVE_ROW, places] &= certain.sum() == certain
    possible = states[ACTIVE_ROW, places]
    states[INACTIVE_ROW, places] &= ~(needs_one & (possible.sum() == possible))
    return states
