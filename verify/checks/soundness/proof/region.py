"""A set of inputs in which a counterexample to one goal might lie, and a rigorous bound over it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from verify.checks.soundness.problem.claim import Decision
from verify.checks.soundness.problem.premises import negations
from verify.checks.soundness.proof.failure import Failure
from verify.exact import float_above, float_below
from verify.exact.arrays import Flags, Floats
from verify.exact.floats import error
from verify.extraction.margins import ACTIVE, INACTIVE, UNDECIDED, States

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
        """Columns with the low and the high ends of an input that is active, inactive or ambiguous."""
        tau = self.goal.claim.tau
        low, high = [float_below(1 - tau), 0, float_below(tau)], [1, float_above(tau), float_above(1 - tau)]
        return np.array(low)[:, None], np.array(high)[:, None]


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

    @classmethod
    def whole(cls, question: Occurrence) -> Self:
        """More literals never undo a decision, so a goal met at all is met without ambiguous inputs."""
        inputs, values = question.failure.inputs, len(question.failure.margin)
        states = np.repeat([[True], [True], [question.wrongly]], inputs, axis=1)
        nothing = Demands(np.zeros((0, 2 * inputs)), np.zeros(0), np.zeros(0))
        everything = np.full(values, np.inf)
        return cls(question, states, -everything, everything, nothing)._narrowed(states)

    @classmethod
    def of_pattern(cls, goal: Decision, pattern: States) -> Self:
        """The inputs with exactly these states."""
        states = pattern == np.array([[ACTIVE], [INACTIVE], [UNDECIDED]])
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
        return part._narrowed(self.states)

    def with_premise(self, defaults: Flags, premise: int) -> Self:
        """Where a premise of the first layer holds once the ambiguous inputs take these defaults."""
        first = self.question.goal.layers[0]
        gains = first.by_literal[:, premise]
        # A literal that holds by default is true unless the input has its negation.
        row = gains * ~defaults - negations(gains * defaults)
        added = ([row], [gains @ defaults - first.needed[premise]], [2 * first.error[premise]])
        return replace(self, demands=Demands(*map(np.concatenate, zip(self.demands, added))))

    def _narrowed(self, states: Flags) -> Self:
        inputs, (starts, ends) = states.shape[1], self.question.state_ranges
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
        total = (
            np.where(self.states, by_state, -np.inf).max(axis=0).sum()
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
