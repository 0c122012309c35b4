"""Count a premise's minimal sets without listing them. That is #P-hard, so a wide premise gets bounds.

With the weights in falling order, the minimal sets that end in literal i are the subsets of the earlier
literals whose sum lies in [bound − weight i, bound).
"""

import math
from bisect import bisect_left
from collections import Counter
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from verify.beliefs.proposition import Kind, Proposition
from verify.core import deadline
from verify.exact import Rational
from verify.exact.arrays import Floats
from verify.extraction.minimal import Inequality, first_sets

_DISTINCT_SUMS = 2**16
_GRID_CELLS = 2**18
_LISTED_SETS = 10_000


class Count(NamedTuple):
    """The number is at least `low` and at most `high`."""

    low: int
    high: int

    def __str__(self) -> str:
        if self.low == self.high:
            return f"{self.low:,}"
        low = Context(2, ROUND_FLOOR).create_decimal(self.low)
        return f"between {low:g} and {Context(2, ROUND_CEILING).create_decimal(self.high):g}"


def count_minimal(premise: Proposition) -> Count:
    """Exact for a logistic neuron with up to 34 parents, and beyond if the weights have few distinct sums."""
    if premise.op is Kind.THRESHOLD:
        inequality = Inequality.of(premise)
        weights, bound = list(inequality.weights.values()), inequality.bound
        exact = _count_by_halves(weights, bound)
        return _count_on_grid(weights, bound) if exact is None else Count(exact, exact)
    listed, complete = first_sets(premise, _LISTED_SETS)
    if complete:
        return Count(len(listed), len(listed))
    # A softmax class's set is one of a rival's, or a union of one for each rival.
    combine = math.prod if premise.op is Kind.AND else sum
    parents = {literal.args or (literal,) for part in premise.args for literal in part.args}
    return Count(
        max(len(listed), 1), min(3 ** len(parents), combine(count_minimal(p).high for p in premise.args))
    )


def _count_by_halves(weights: list[int], bound: int) -> int | None:
    """Meet in the middle: once the subset sums are too many, set them aside and start afresh."""
    heavy, ways_below = [0], [0, 1]
    sums, total, unseen = {0: 1}, 0, sum(weights)
    for weight in weights:
        deadline.check()
        if len(sums) > _DISTINCT_SUMS:
            if len(heavy) > 1:
                return None
            heavy = sorted(sums)
            ways_below, sums = [0, *accumulate(sums[each] for each in heavy)], {0: 1}
        unseen -= weight
        useful, extended = range(bound - unseen - heavy[-1], bound - heavy[0]), Counter[int]()
        for light, ways in sums.items():
            short, too_short = (bisect_left(heavy, bound - light - gap) for gap in (0, weight))
            total += ways * (ways_below[short] - ways_below[too_short])
            for reached in (light, light + weight):
                if reached in useful:
                    extended[reached] += ways
        sums = extended
    return total


def _count_on_grid(weights: list[int], bound: int) -> Count:
    """Bracket the distribution of subset sums between those of the weights rounded down and rounded up."""
    cell = -(-bound // _GRID_CELLS)
    # Entry t is the share of the subsets whose rounded sum is below t cells.
    most = fewest = np.minimum(np.arange(_GRID_CELLS + 1), 1.0)
    low = high = 0
    for seen, weight in enumerate(weights):
        deadline.check()
        short, too_short = (
            Count(_subsets(fewest[cells], seen).low, _subsets(most[cells], seen).high)
            for cells in (-(-bound // cell), max(0, -((weight - bound) // cell)))
        )
        low += max(0, short.low - too_short.high)
        high += short.high - too_short.low
        most, fewest = _with_weight(most, weight // cell), _with_weight(fewest, -(-weight // cell))
    return Count(max(low, 1), min(high, math.comb(len(weights), len(weights) // 2)))  # Sperner's theorem


def _with_weight(shares: Floats, cells: int) -> Floats:
    halved = shares / 2
    halved[cells:] += halved[: max(0, len(shares) - cells)]
    return halved


def _subsets(share: float, seen: int) -> Count:
    """The number of subsets of `seen` literals, from their share, which is `seen` roundings off."""
    error = seen * (Rational(share) / 2**51 + Rational(1, 2**1072))
    low, high = ((Rational(share) + offset) * 2**seen for offset in (-error, error))
    return Count(max(0, int(low)), int(high))
