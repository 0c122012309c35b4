"""Tighter bounds on the second layer, each proved by a small search of its own.

Linear relaxations can make these twice as wide as they are, and all later layers inherit the slack.
"""

from collections.abc import Callable

import numpy as np

from verify.checks.properties.proof.tree import Bracket, SplitTree
from verify.checks.properties.search.attack import Attack
from verify.checks.properties.search.subject import FloatNetwork
from verify.core import deadline
from verify.exact import Box
from verify.exact.arrays import Floats
from verify.networks.condition import Case
from verify.networks.network import Network

_GAIN = 0.45
"""Of the way from the known bound to the furthest value that an attack reaches."""
_NEURONS_AT_ONCE = 32
_NODES_PER_NEURON = 400


def find_brackets(
    network: FloatNetwork,
    box: Box,
    low: Floats,
    high: Floats,
    prove: Callable[[Network, Case, int], SplitTree | None],
) -> list[Bracket]:
    """Improve on the given bounds of all variables, until `prove` fails within its number of nodes."""
    second = network.layers[1]
    low, high = low[second.columns], high[second.columns]
    unstable = np.flatnonzero(second.operator.is_unstable(low, high))
    brackets = []
    for start in range(0, len(unstable), _NEURONS_AT_ONCE):
        deadline.report(f"{start} of {len(unstable)} neurons bounded more tightly")
        neurons = unstable[start : start + _NEURONS_AT_ONCE]
        known = Bracket(neurons, low[neurons], high[neurons], SplitTree(False, [], []))
        front, case = known.escape(network.exact, box)
        below, above = np.split(_GAIN * Attack(FloatNetwork(front), case).least_misses(), 2)
        claim = known._replace(low=known.low + below, high=known.high - above)
        with deadline.listening(None):
            tree = prove(*claim.escape(network.exact, box), _NODES_PER_NEURON * len(neurons))
        if tree is None:
            break
        brackets.append(claim._replace(tree=tree))
    return brackets
