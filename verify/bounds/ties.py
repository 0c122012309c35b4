"""Z3 decides what bounds can't: properties that hold or fail with equality."""

import time

import numpy as np

from verify import deadline
from verify.bounds.attack import Found
from verify.errors import OutOfTime
from verify.networks.condition import Case
from verify.networks.network import Floats, Network

_FIRST_SECONDS = 2.0


def exclude_plainly(network: Network, case: Case) -> None:
    """Return if the plain encoding has no solution, else raise `Found`."""
    from verify.encoders.properties import encode_cases

    _exclude(encode_cases(network, [case]), len(case.box))


def has_short_weights(network: Network) -> bool:
    """Such networks are built by hand, so ties are likely, and exact arithmetic on them is cheap."""
    return all(
        (layer.float_weights.astype(np.float16) == layer.float_weights).all() for layer in network.layers
    )


class TieBreaker:
    """Gives parts of one case to Z3, without letting its failures take more time than the search has had."""

    def __init__(self, network: Network, case: Case) -> None:
        self._network, self._case = network, case
        self._start, self._wasted = time.monotonic(), 0.0

    @property
    def has_failed(self) -> bool:
        return self._wasted > 0

    def exclude(self, low: Floats, high: Floats) -> None:
        """Return if the node with these bounds holds no violation, else raise `Found`."""
        from verify.encoders.properties import encode_node

        _exclude(encode_node(self._network, self._case, low, high), len(self._case.box))

    def attempt(self, low: Floats, high: Floats) -> bool:
        """The same in limited time, which grows with each failure. Returns whether it succeeded."""
        if 2 * self._wasted > time.monotonic() - self._start:
            return False
        seconds = _FIRST_SECONDS + 2 * self._wasted
        try:
            with deadline.limit(seconds):
                self.exclude(low, high)
        except OutOfTime:
            self._wasted += seconds
            return False
        return True


def _exclude(script: str, inputs: int) -> None:
    from verify.solvers.smt import solve

    if (values := solve(script)) is not None:
        raise Found(tuple(values[f"x{index}"] for index in range(inputs)), "Z3")
