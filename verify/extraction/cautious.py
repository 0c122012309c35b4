"""The cautious classifier: three-valued states, carried forward through the premises."""

import numpy as np

from verify.extraction.margins import Margins, States
from verify.extraction.rounding import in_blocks
from verify.extraction.sufficient import Extraction


def cautious_states(extraction: Extraction, inputs: States) -> list[States]:
    """The states of every layer for each row of input states: the inputs first, the outputs last."""
    if not extraction.tau:
        return [inputs, *(np.zeros((len(inputs), width), np.int8) for width in extraction.logistic.shape[1:])]
    states = [inputs]
    for margins in extraction.margins:
        states.append(forced_states(margins, states[-1]))
    return states


def forced_states(margins: tuple[Margins, Margins], parents: States) -> States:
    """The states of one layer that follow from its parents'. By Lemma 1, no neuron gets both."""
    activating, inactivating = margins
    return np.vstack(
        [activating.met(rows).astype(np.int8) - inactivating.met(rows) for rows in in_blocks(parents)]
    )
