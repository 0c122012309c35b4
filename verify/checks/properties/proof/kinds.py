"""What a domain's typed features add to a batch of boxes. encodings/typed-domains.md has the argument."""

from typing import NamedTuple

import numpy as np

from verify.domains.domain import Domain
from verify.exact import Box, float_above, float_below
from verify.exact.arrays import Flags, Floats, Indices
from verify.exact.floats import ROUNDOFF, Span, dots, error, least_on_box, magnitude


class OneHotGroup(NamedTuple):
    """The one-hot inputs of a category."""

    columns: Indices
    may_be_empty: bool
    """Whether one category has no input."""


class Optional(NamedTuple):
    """A number that is in its range with its flag at 0, or is 0 with its flag at 1."""

    column: int
    flag: int
    low: float
    high: float


class Kinds:
    """Boxes have a row each. The methods expect boxes that `tighten` has seen, and that are not empty."""

    def __init__(self, box: Box) -> None:
        self.whole = np.zeros(len(box), dtype=bool)
        self.groups: list[OneHotGroup] = []
        self.optionals: list[Optional] = []
        for feature, places in zip(box.features, box.places) if isinstance(box, Domain) else ():
            columns = [place for place in places if place is not None]
            self.whole[columns] = [feature.integer or not feature.range, *[True] * (len(columns) - 1)]
            if not feature.range:
                self.groups.append(OneHotGroup(np.array(columns), None in places))
            elif feature.missing:
                ends = float_below(feature.range.low), float_above(feature.range.high)
                self.optionals.append(Optional(columns[0], columns[1], *ends))
        self.is_typed = bool(self.whole.any())
        self.group_of = np.full(len(box), -1)
        for number, group in enumerate(self.groups):
            self.group_of[group.columns] = number
        self.numbers = np.flatnonzero(self.group_of < 0)
        self._hot = np.flatnonzero(self.group_of >= 0)
        self._together = (self.group_of[self._hot, None] == self.group_of[self._hot]).astype(np.float64)
        self._needed = np.array([not self.groups[own].may_be_empty for own in self.group_of[self._hot]])

    def tighten(self, low: Floats, high: Floats) -> None:
        """Shrink the boxes in place, and lose no input of the domain. One that has none gets crossed ends."""
        if not self.is_typed:
            return
        np.ceil(low, out=low, where=self.whole)
        np.floor(high, out=high, where=self.whole)
        if self.groups:
            is_set, can_be = low[:, self._hot], high[:, self._hot]
            high[:, self._hot] = np.minimum(can_be, 1 + is_set - is_set @ self._together)
            low[:, self._hot] = np.maximum(is_set, self._needed * (1 + can_be - can_be @ self._together))
        for optional in self.optionals:
            column, flag = optional[:2]
            first, last, present, missing = _alternatives(optional, low, high)
            low[:, column] = np.minimum(np.where(present, first, 1), np.where(missing, 0, first))
            high[:, column] = np.maximum(np.where(present, last, -1), np.where(missing, 0, last))
            low[~present, column] = high[~present, column] = 0
            low[:, flag], high[:, flag] = ~present, missing

    def corner(self, slopes: Floats, low: Floats, high: Floats) -> Floats:
        """For each row, the domain's input at which slopes · x is least, but for a product's rounding."""
        corner, rows = np.where(slopes > 0, low, high), np.arange(len(slopes))
        if self.groups:
            costs = np.where(high > 0, slopes, np.inf)
            corner[:, self._hot] = 0
            for columns, may_be_empty in self.groups:
                best = columns[costs[:, columns].argmin(axis=1)]
                corner[rows, best] = (costs[rows, best] < 0) | (low[rows, best] > 0) if may_be_empty else 1
        for optional in self.optionals:
            column, flag = optional[:2]
            first, last, present, missing = _alternatives(optional, low, high)
            value = np.where(slopes[:, column] > 0, first, last)
            missing &= ~present | (slopes[:, flag] < slopes[:, column] * value)
            corner[:, column], corner[:, flag] = np.where(missing, 0, value), missing
        return corner

    def least(self, slopes: Floats, offsets: Floats, low: Floats, high: Floats) -> Floats:
        """At most the minimum of slopes · x + offsets."""
        if not (self.groups or self.optionals):
            return least_on_box(slopes, offsets, low, high)
        low, high = np.broadcast_to(low, slopes.shape), np.broadcast_to(high, slopes.shape)
        value = dots(slopes, self.corner(slopes, low, high)) + offsets
        value -= error(low.shape[-1], dots(np.abs(slopes), magnitude(low, high)) + np.abs(offsets))
        return np.where(np.isfinite(value), value, -np.inf)

    def margins(self, slopes: Floats, low: Floats, high: Floats) -> Floats:
        """Slopes for clipping: how much slopes · x must exceed its minimum, per unit of each input."""
        if not (self.groups or self.optionals):
            return slopes
        margins, chosen = slopes.copy(), slopes * self.corner(slopes, low, high)
        gains = slopes[:, self._hot] - chosen[:, self._hot] @ self._together
        margins[:, self._hot] = np.maximum(gains, 0) * (1 - 4 * ROUNDOFF)
        for optional in self.optionals:
            margins[:, optional[:2]] = 0
        return margins

    def group_range(self, group: OneHotGroup, weights: Floats, low: Floats, high: Floats) -> Span:
        """By box and row of weights, the least and the greatest weight that the group can pick."""
        columns = group.columns
        can_be, picks = high[:, columns] > 0, weights[:, columns].T
        if group.may_be_empty:
            can_be = np.hstack([can_be, ~(low[:, columns] > 0).any(axis=1, keepdims=True)])
            picks = np.vstack([picks, np.zeros(len(weights))])
        can_be[~can_be.any(axis=1)] = True
        # Boxes of one batch are close kin, so few of their sets differ.
        packed = np.packbits(can_be, axis=1)
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}")[:, 0]
        _, firsts, kin = np.unique(keys, return_index=True, return_inverse=True)
        sets, members = np.nonzero(can_be[firsts])
        starts, picked = np.flatnonzero(np.diff(sets, prepend=-1)), picks[members]
        return np.minimum.reduceat(picked, starts)[kin], np.maximum.reduceat(picked, starts)[kin]

    def halved(self, high: Floats, half: Flags) -> Span:
        """The high ends of one box without these categories of one group, and without its others."""
        (group,) = set(self.group_of[half].tolist()) - {-1}
        own = self.group_of == group
        return np.where(own & half, np.minimum(high, 0), high), np.where(
            own & ~half, np.minimum(high, 0), high
        )


def _alternatives(optional: Optional, low: Floats, high: Floats) -> tuple[Floats, Floats, Flags, Flags]:
    """The ends of the number if it is present; whether it can be; and whether it can be missing."""
    column, flag, least, most = optional
    first, last = np.maximum(low[:, column], least), np.minimum(high[:, column], most)
    missing = (high[:, flag] >= 1) & (low[:, column] <= 0) & (high[:, column] >= 0)
    return first, last, (low[:, flag] <= 0) & (first <= last), missing
