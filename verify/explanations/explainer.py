"""Explain a class by a region around the input, open on most sides, in which the class never changes."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from verify.checks.properties.problem.classes import in_class, in_classes
from verify.checks.properties.problem.statements import OneClass
from verify.checks.properties.proof.certificate import QuestionCertificate
from verify.checks.properties.search.answer import in_floats
from verify.checks.properties.search.branch_and_bound import Outcome, search
from verify.core import deadline
from verify.errors import Undecided
from verify.exact import Box, Interval, Rational
from verify.networks.condition import holds, negate
from verify.networks.evaluate import enclose_scores
from verify.networks.network import Network

_FIRST_SECONDS = 1.0
"""For one proof. A feature that needs longer waits for the next round, so as not to hold up the others."""
_WIDENING_SECONDS = 3.0
_WIDENING_SHARES = [Rational(1, 2**power) for power in range(1, 8)]


def _classes_at(network: Network, point: Sequence[Rational]) -> list[bool]:
    """For each class, whether the network gives it to this input."""
    scores = enclose_scores(network, point, 256)
    truths = [holds(in_class(network, index), point, scores) for index in range(len(scores))]
    if None in truths:
        raise Undecided("the row lies too close to a boundary between classes to tell its class")
    return list(map(bool, truths))


class Explainer:
    """Grows a region from one point. At every moment, all of it is known to have the point's class."""

    def __init__(self, network: Network, box: Box, point: Sequence[Rational]) -> None:
        self._network, self._box, self._classes = network, box, _classes_at(network, point)
        self._violation = negate(in_classes(network, self._classes))
        self.region = Box(Interval(value, value) for value in point)
        self._proof: Outcome | None = None
        self.untested = [index for index in self._least_telling_first(point) if box[index].width]
        """The features that are neither free nor shown to be needed."""

    def run(self) -> None:
        """Stops when time runs out."""
        start, seconds = time.monotonic(), _FIRST_SECONDS
        with suppress(Undecided):
            while self._free_features(seconds):
                seconds *= 4
            with deadline.limit(max(_WIDENING_SECONDS, time.monotonic() - start)):
                self._widen()

    @property
    def statement(self) -> OneClass:
        return OneClass([self._network], self.region, self._classes)

    def certificate(self) -> QuestionCertificate:
        """The point alone was only evaluated, so its proof is made now."""
        proof = self._proof or search(self._network, self.region, self._violation)
        return QuestionCertificate(self.statement, True, [proof.tree])

    def _free_features(self, seconds: float) -> bool:
        """Try each untested feature, in groups that grow while they succeed. True if more time might help.

        A feature that is needed stays so as the region grows, so one counterexample settles it for good.
        """
        waiting, size, hurried = list(self.untested), 1, False
        while waiting:
            done = len(self._box) - len(self.untested)
            deadline.report(f"{done} of {len(self._box)} features settled", done / len(self._box))
            group, start = waiting[:size], time.monotonic()
            freed = self._try({index: self._box[index] for index in group}, seconds)
            if freed or len(group) == 1:
                del waiting[:size]
                if freed is None:
                    hurried |= time.monotonic() - start >= seconds
                else:
                    self.untested = [index for index in self.untested if index not in group]
            size = 2 * size if freed else max(1, len(group) // 4)
        return hurried

    def _widen(self) -> None:
        """Turn the needed values into ranges: all together first, so that none takes all the room."""
        sides = [(index, upper) for index in range(len(self._box)) for upper in (False, True)]
        for share in _WIDENING_SHARES:
            self._try_moving(sides, share)
        for share in (Rational(1), *_WIDENING_SHARES[1:5]):
            for side in sides:
                self._try_moving([side], share)

    def _try_moving(self, sides: list[tuple[int, bool]], share: Rational) -> None:
        """Move these ends outwards by a share of the box, or a little more to reach a short decimal."""
        moved: dict[int, Interval] = {}
        for index, upper in sides:
            whole, (low, high) = self._box[index], moved.get(index, self.region[index])
            if (low, high)[upper] != whole[upper]:
                step = share * whole.width
                grid = Rational(10) ** math.floor(math.log10(step.numerator) - math.log10(step.denominator))
                low = low if upper else max(whole.low, (low - step) // grid * grid)
                high = min(whole.high, -((-high - step) // grid) * grid) if upper else high
                moved[index] = Interval(low, high)
        if moved:
            self._try(moved, _FIRST_SECONDS / 2)

    def _try(self, changes: dict[int, Interval], seconds: float) -> bool | None:
        """Adopt the changed region if it is proved safe. None if that stays undecided."""
        deadline.check()
        region = Box(changes.get(index, side) for index, side in enumerate(self.region))
        try:
            with deadline.limit(seconds), deadline.listening(None):
                outcome = search(self._network, region, self._violation)
        except Undecided:
            return None
        if outcome.point is None:
            self.region, self._proof = region, outcome
        return outcome.point is None

    @in_floats()
    def _least_telling_first(self, point: Sequence[Rational]) -> list[int]:
        """By the margin that is left when one feature alone goes to either end of its range."""
        row = np.array(point, dtype=np.float64)
        ends = np.array(self._box, dtype=np.float64).T
        rows = np.where(np.eye(len(row), dtype=bool), ends[:, None], row).reshape(-1, len(row))
        depths = self.statement.question.depth(self._violation)(rows).reshape(2, -1).max(axis=0)
        return np.argsort(depths, kind="stable").tolist()
