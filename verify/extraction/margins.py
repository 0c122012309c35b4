"""What its parents' states guarantee of a neuron: inequality (2) of the paper, for a whole layer at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from verify.beliefs.proposition import BOTTOM, TOP, Proposition, Threshold, all_of, any_of, at_least, atom
from verify.core import deadline
from verify.exact import ZERO, Rational, at_least_log
from verify.exact.arrays import Exact, Flags, Floats
from verify.exact.floats import error
from verify.extraction.rounding import filter_floats, float_log
from verify.networks.network import Layer

States = NDArray[np.int8]
"""One row per input and one column per neuron, each `ACTIVE`, `INACTIVE` or `UNDECIDED`."""

ACTIVE, INACTIVE, UNDECIDED = 1, -1, 0
STATE_WORDS = ("undecided", "active", "inactive")
"""Indexed by state."""

Literals = Sequence[Mapping[int, Proposition]]
"""For each neuron of a layer, what says that it is active, and what that it is inactive."""


def two_valued(atoms: Sequence[str]) -> Literals:
    return [{ACTIVE: atom(name), INACTIVE: ~atom(name)} for name in atoms]


@dataclass(frozen=True, eq=False)
class Margins:
    """Linear forms of the parents' values. A neuron takes one state if its forms reach ln(`odds`).

    A logistic neuron has one form. A softmax class has one per rival, and needs all to be active or any
    to be inactive. A form is at least its `floor`, and gains `gains[i]` if parent i is in state `helpful[i]`.
    """

    helpful: States
    gains: Exact
    floor: Exact
    odds: Rational
    per_neuron: int = 1
    needs_all: bool = True

    def premises(self, parents: Literals) -> list[Proposition]:
        """For each neuron, the threshold constraints that guarantee the state."""
        forms = [self._constraint(form, parents) for form in range(len(self.floor))]
        join, neutral, decisive = (all_of, TOP, BOTTOM) if self.needs_all else (any_of, BOTTOM, TOP)
        groups = (forms[start : start + self.per_neuron] for start in range(0, len(forms), self.per_neuron))
        return [
            decisive if decisive in group else join(part for part in group if part is not neutral)
            for group in groups
        ]

    def met(self, parents: States) -> Flags:
        """For each row of the parents' states, the neurons whose premise holds by those states alone."""
        gains, needed, doubt = self.floats
        with np.errstate(all="ignore"):
            surplus = np.hstack([parents == ACTIVE, parents == INACTIVE]) @ gains - needed
        reached = surplus > doubt
        for row, form in np.argwhere(~(abs(surplus) > doubt)):
            deadline.check()
            gained = self.gains[form][parents[row] == self.helpful[form]].sum()
            reached[row, form] = at_least_log(self.floor[form] + gained, self.odds)
        return self.joined(reached)

    def joined(self, reached: Flags) -> Flags:
        """From the forms that reach their bound to the neurons whose premise holds."""
        if self.per_neuron == 1:
            return reached
        grouped = reached.reshape(len(reached), len(self.floor) // self.per_neuron, self.per_neuron)
        return np.asarray(grouped.all(axis=2) if self.needs_all else grouped.any(axis=2))

    def _constraint(self, form: int, literals: Literals) -> Proposition:
        deadline.check()
        gains, floor = self.gains[form], self.floor[form]
        if at_least_log(floor, self.odds):
            return TOP
        if not at_least_log(floor + gains.sum(), self.odds):
            return BOTTOM
        states = self.helpful[form]
        arguments = [choices[state] for choices, state in zip(literals, states.tolist()) if state]
        return at_least(arguments, Threshold(tuple(gains[states != 0]), -floor, self.odds))

    @cached_property
    def floats(self) -> tuple[Floats, Floats, Floats]:
        """The gains of active and then of inactive parents, the total that is needed, and their error."""
        gains, floor, log = filter_floats(self.gains), filter_floats(self.floor), float_log(self.odds)
        with np.errstate(all="ignore"):
            doubt = error(gains.shape[1], gains.sum(axis=1) + abs(floor) + log + 2)
        by_state = [np.where(self.helpful == state, gains, 0).T for state in (ACTIVE, INACTIVE)]
        return np.vstack(by_state), log - floor, doubt


def layer_margins(layer: Layer, tau: Rational, *, softmax: bool) -> tuple[Margins, Margins]:
    """The activating and the inactivating margins of a layer, for τ above 0."""
    weights, bias, rivals = layer.weights, layer.bias, 1
    if softmax:
        own, rival = np.nonzero(~np.eye(len(bias), dtype=bool))
        weights, bias, rivals = weights[own] - weights[rival], bias[own] - bias[rival], len(bias) - 1
    positive, negative = weights > 0, weights < 0
    helpful = positive.astype(np.int8) - negative
    gains = abs(weights) * (1 - tau)
    lowest = bias + weights.sum(axis=1, where=negative, initial=ZERO)
    highest = bias + weights.sum(axis=1, where=positive, initial=ZERO)
    odds = (1 - tau) / tau
    return (
        Margins(helpful, gains, lowest, rivals * odds, rivals, needs_all=True),
        Margins(-helpful, gains, -highest, odds, rivals, needs_all=False),
    )
