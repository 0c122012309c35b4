"""The synaptic bases (Definitions 4 and 5): one conditional per edge, from the sign of its weight."""

from itertools import chain

import numpy as np

from verify.beliefs.base import BeliefBase, Conditional
from verify.beliefs.proposition import atom
from verify.core import deadline
from verify.extraction.sufficient import Extraction

DIRECTIONS = ("forward", "backward")


def synaptic_base(extraction: Extraction, direction: str) -> BeliefBase:
    """An edge from M to N gives (N|M) forward and (M|N) backward; a negative one negates the consequent."""
    atoms = [[atom(name) for name in names] for names in extraction.atoms]
    conditionals = []
    for layer, parents, children in zip(extraction.logistic.layers, atoms, atoms[1:]):
        for child, weights in zip(children, layer.weights):
            deadline.check()
            for index in np.flatnonzero(weights):
                effect, cause = (child, parents[index]) if direction == "forward" else (parents[index], child)
                conditionals.append(Conditional(effect if weights[index] > 0 else ~effect, cause))
    return BeliefBase(tuple(chain(*extraction.atoms)), tuple(conditionals), direction)
