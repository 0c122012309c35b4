"""The premises of one layer's conditionals, as threshold constraints on the literals of the layer before.

A layer's literals are one vector of flags: first "is active" for each neuron, then "is inactive" for each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from verify.core import deadline
from verify.core.stored import Form
from verify.exact import ZERO, Rational, at_least_log, number_text
from verify.exact.arrays import Exact, Flags, Floats, exact_array, nearest_floats
from verify.exact.floats import error
from verify.extraction.margins import ACTIVE, INACTIVE, Margins, States
from verify.extraction.rounding import float_log
from verify.networks.network import Layer


def _as_texts(nested: Any) -> Form:
    return Form(nested, np.frompyfunc(number_text, 1, 1), exact_array)


def literals_of(states: States) -> Flags:
    return np.concatenate([states == ACTIVE, states == INACTIVE], axis=-1)


def states_of(literals: Flags) -> States:
    active, inactive = np.split(literals, 2, axis=-1)
    return active.astype(np.int8) - inactive


def negations(literals: NDArray[Any]) -> NDArray[Any]:
    """In each literal's place, the entry of its negation."""
    half = literals.shape[-1] // 2
    return np.concatenate([literals[..., half:], literals[..., :half]], axis=-1)


@dataclass(frozen=True, eq=False)
class Premises:
    """A premise holds if its floor and the gains of the true literals add up to at least ln(odds).

    The activating premises come first, so in a logistic layer premise k implies literal k.
    """

    gains: Annotated[Exact, _as_texts(list[list[str]])]
    """One row per premise. A positive gain is for an active parent, a negative one for an inactive one."""
    floor: Annotated[Exact, _as_texts(list[str])]
    odds: Annotated[Exact, _as_texts(list[str])]

    @classmethod
    def extracted(cls, margins: Sequence[Margins]) -> Self:
        """What the extractor says of a layer."""
        return cls(
            np.concatenate([each.gains * each.helpful for each in margins]),
            np.concatenate([each.floor for each in margins]),
            np.array([each.odds for each in margins for _ in each.floor], dtype=object),
        )

    @classmethod
    def derived(cls, layer: Layer, tau: Rational, *, softmax: bool) -> Self:
        """What the weights say, worked out apart from the extractor.

        A sum of weighted values in [0, 1] is least when each parent is at its unhelpful end, and a helpful
        state moves that parent by at least 1 − τ. A softmax class has one such sum for each rival.
        """
        weights, bias, rivals = layer.weights, layer.bias, 1
        if softmax:
            own, rival = np.nonzero(~np.eye(len(bias), dtype=bool))
            weights, bias, rivals = weights[own] - weights[rival], bias[own] - bias[rival], len(bias) - 1
        odds = np.repeat(np.array([rivals * (1 - tau) / tau, (1 - tau) / tau], dtype=object), len(bias))
        weights, bias = np.concatenate([weights, -weights]), np.concatenate([bias, -bias])
        return cls(weights * (1 - tau), bias + weights.sum(axis=1, where=weights < 0, initial=ZERO), odds)

    def __getitem__(self, chosen: slice) -> "Premises":
        return Premises(self.gains[chosen], self.floor[chosen], self.odds[chosen])

    def __len__(self) -> int:
        return len(self.floor)

    def equals(self, other: "Premises") -> bool:
        return all(map(np.array_equal, self._parts, other._parts))

    def imply(self, other: "Premises") -> bool:
        """Whether each premise asks at least as much as its counterpart."""
        if list(map(np.shape, self._parts)) != list(map(np.shape, other._parts)):
            return False
        no_more_gain = self.gains * (other.gains - self.gains) >= 0
        return bool(
            no_more_gain.all() and (self.floor <= other.floor).all() and (self.odds >= other.odds).all()
        )

    def hold(self, literals: Flags) -> Flags:
        """Which premises these literals suffice for. Exact: floats only settle the clear cases."""
        surplus = literals @ self.by_literal - self.needed
        held = surplus > self.error
        clear = abs(surplus) > self.error
        if not clear.all():
            for *row, premise in np.argwhere(~clear):
                held[*row, premise] = self._holds_exactly(premise, literals[*row])
        return held

    def reasons(self, premises: list[int], literals: Flags) -> list[int]:
        """A minimal set of these literals for which these premises still hold. The weakest go first."""
        kept = literals & self.mentions[:, premises].any(axis=1)
        candidates = np.flatnonzero(kept)
        for literal in candidates[np.argsort(self.by_literal[candidates][:, premises].sum(axis=1))]:
            kept[literal] = False
            kept[literal] = not self.hold(kept)[premises].all()
        return sorted(np.flatnonzero(kept).tolist(), key=lambda literal: literal % self.gains.shape[1])

    def _holds_exactly(self, premise: int, literals: Flags) -> bool:
        deadline.check()
        gains = np.concatenate([self.gains[premise], -self.gains[premise]])
        return at_least_log(self.floor[premise] + gains[literals & (gains > 0)].sum(), self.odds[premise])

    @cached_property
    def by_literal(self) -> Floats:
        """The gains as floats, with one row per literal and one column per premise."""
        gains = nearest_floats(self.gains).T
        return np.maximum(np.concatenate([gains, -gains]), 0)

    @cached_property
    def mentions(self) -> Flags:
        """Where `by_literal` is positive, even if too little for a float."""
        return np.concatenate([self.gains.T > 0, self.gains.T < 0])

    @cached_property
    def needed(self) -> Floats:
        """The total gain at which each premise holds, to within `error`."""
        return self._logs - nearest_floats(self.floor)

    @cached_property
    def error(self) -> Floats:
        """Bounds the rounding in each premise's total gain less `needed`."""
        size = self.by_literal.sum(axis=0) + abs(self.needed) + 2 * abs(self._logs)
        return error(len(self.by_literal), size + 2)

    @cached_property
    def _logs(self) -> Floats:
        logs = {odds: float_log(odds) for odds in set(self.odds)}
        return np.array([logs[odds] for odds in self.odds])

    @property
    def _parts(self) -> tuple[Exact, Exact, Exact]:
        return self.gains, self.floor, self.odds
