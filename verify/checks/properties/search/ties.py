"""Z3 decides what bounds can't: properties that hold or fail with equality."""

import time

import numpy as np

from verify.checks.properties.search.attack import Found
from verify.checks.properties.search.nodes import Nodes
from verify.core import deadline
from verify.errors import OutOfTime, Undecided
from verify.exact.arrays import Floats
from verify.networks.condition import Case
from verify.networks.network import Network

_FIRST_SECONDS = 2.0
_FEW_TIES = 3
_FEW_WEIGHTS = 150
_MOST_UNBROKEN = 500


class RootExcluded(Exception):
    """Z3 has proved the whole case, so the rest of the tree is needless."""


class TooClose(Undecided):
    """A tie that there is no exact solver for."""


class TieBreaker:
    """Gives parts of one case to Z3, without letting its failures take more time than the rest has had.

    Without a network, it only decides when to give up.
    """

    def __init__(self, network: Network | None, case: Case, root: Nodes) -> None:
        self._network, self._case, self._root = network, case, root
        self._start, self._wasted, self._ties = time.monotonic(), 0.0, 0

    def close(self, low: Floats, high: Floats, *, must: bool) -> bool:
        """Try a node where splitting gains nothing; one that can't be split `must` close. Raises `Found`."""
        self._ties += 1
        if self._network is None and (must or self._ties > _MOST_UNBROKEN):
            raise TooClose("the property holds or fails by less than bounds in floating point can tell")
        self.try_root()
        return self._exclude(low, high, None) if must else self._attempt(low, high)

    def try_root(self) -> None:
        """Ties seldom come alone, and one large question can be easier than many small ones."""
        if self._ties > _FEW_TIES and self._attempt(self._root.low[0], self._root.high[0]):
            raise RootExcluded

    def suspect_ties(self) -> None:
        """Not every tie stalls the search, so let Z3 try anyway where exact arithmetic is cheap."""
        if self._network is None:
            return
        matrices = [layer.float_weights for layer in self._network.layers]
        is_short = all((matrix.astype(np.float16) == matrix).all() for matrix in matrices)
        if is_short or sum(map(np.count_nonzero, matrices)) <= _FEW_WEIGHTS:
            self._ties += _FEW_TIES + 1

    def _attempt(self, low: Floats, high: Floats) -> bool:
        affordable = 2 * self._wasted <= time.monotonic() - self._start
        return affordable and self._exclude(low, high, _FIRST_SECONDS + 2 * self._wasted)

    def _exclude(self, low: Floats, high: Floats, seconds: float | None) -> bool:
        from verify.checks.properties.problem.encoding import encode_node

        if self._network is None:
            return False
        try:
            with deadline.limit(seconds):
                require_unsatisfiable(encode_node(self._network, self._case, low, high), self._case)
        except OutOfTime:
            if seconds is None or not deadline.remaining():
                raise
            self._wasted += seconds
            return False
        return True


def require_unsatisfiable(script: str, case: Case) -> None:
    """Raises `Found` with the inputs of a solution."""
    from verify.solvers.smt import solve

    if (values := solve(script)) is not None:
        raise Found(tuple(values[f"x{index}"] for index in range(len(case.box))), "Z3")
