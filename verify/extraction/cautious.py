"""The cautious classifier: three-valued states, carried forward through the premises."""

import numpy as np

from verify.exact.arrays import Floats
from verify.extraction.margins import ACTIVE, INACTIVE, UNDECIDED, Margins, States
from verify.extraction.rounding import in_blocks
from verify.extraction.sufficient import Extraction

_SINGLE_ERROR, _LARGEST = 2.0**-23, 2.0**100
"""Twice the relative error of one operation in single precision, and a size that it can hold."""


def cautious_states(extraction: Extraction, inputs: States) -> list[States]:
    """The states of every layer for each row of input states: the inputs first, the outputs last."""
    if not extraction.tau:
        return [inputs, *(np.zeros((len(inputs), width), np.int8) for width in extraction.logistic.shape[1:])]
    states = [inputs]
    for margins in extraction.margins:
        states.append(Forcing(*margins)(states[-1]))
    return states


class Forcing:
    """The states of one layer that follow from its parents'. By Lemma 1, no neuron gets both.

    Single precision settles nearly every row, in one product for both states. The margins do the rest.
    """

    @np.errstate(all="ignore")
    def __init__(self, activating: Margins, inactivating: Margins) -> None:
        self._margins = activating, inactivating
        gains, needed, doubt = map(np.hstack, zip(activating.floats, inactivating.floats))
        size = gains.sum(axis=0) + abs(needed)
        doubt = np.where(size < _LARGEST, doubt + (len(gains) + 8) * _SINGLE_ERROR * (size + 1), np.nan)
        self._gains, self._enough, self._short = (
            each.astype(np.float32) for each in (gains, needed + doubt, needed - doubt)
        )
        self._either = np.add(*np.split(self._gains, 2))

    def __call__(self, parents: States) -> States:
        return np.vstack([self._block(rows) for rows in in_blocks(parents)])

    @np.errstate(all="ignore")
    def nearness(self, parents: States) -> Floats:
        """For each premise, roughly the share of the undecided parents that it can spare. It holds from 1."""
        spare = np.hstack([parents >= 0, parents <= 0]).astype(np.float32) @ self._gains - self._short
        undecided = (parents == UNDECIDED).astype(np.float32) @ self._either
        return spare / (undecided + np.float32(1e-20))

    @np.errstate(all="ignore")
    def _block(self, parents: States) -> States:
        literals = np.hstack([parents == ACTIVE, parents == INACTIVE])
        totals, (activating, inactivating) = literals.astype(np.float32) @ self._gains, self._margins
        reached, half = totals > self._enough, totals.shape[1] // 2
        states = activating.joined(reached[:, :half]).astype(np.int8) - inactivating.joined(reached[:, half:])
        unclear = np.flatnonzero(reached == (totals < self._short)) // totals.shape[1]
        if len(unclear):
            states[unclear] = activating.met(parents[unclear]).astype(np.int8) - inactivating.met(
                parents[unclear]
            )
        return states
