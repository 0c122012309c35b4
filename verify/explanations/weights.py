"""Round slopes to the whole weights of a scorecard."""

import math

import numpy as np

from verify.checks.properties.proof.kinds import Kinds
from verify.exact import Rational
from verify.exact.arrays import Flags, Floats
from verify.explanations.conditions import Points, Scorecard
from verify.explanations.levels import Levels

_ROUND = [
    np.unique(np.outer(digits, 10.0 ** np.arange(13))) for digits in ([*range(10), 12, 15, 25], range(100))
]
"""Weights of one digit are preferred to those of two."""


def whole_points(levels: Levels, slopes: Floats, selection: Flags, tolerance: float) -> tuple[Points, ...]:
    """Nearly in proportion to the slopes. The greater the error that is tolerated, the smaller they are."""
    lines = list[tuple[str, int, float, float]]()
    for index, feature in enumerate(levels.domain.features):
        positions = np.flatnonzero(selection[index])
        places, amounts = levels.inputs[index, positions], levels.amounts[index, positions]
        if levels.is_number[index]:
            lines.append((levels.names[index], places[-1], slopes[places[-1]], np.ptp(amounts)))
        elif (own := slopes[places] * amounts).any():
            own -= np.sort(own)[len(own) // 2] * amounts.all()
            names = (f"{feature.name}={levels.values[index][position]}" for position in positions)
            lines += zip(names, places, own, [0.5] * len(own))
    if not (lines := [line for line in lines if line[2] * line[3]]):
        return ()
    wanted, widths = np.array([line[2:] for line in lines]).T
    sizes = np.abs(wanted)
    scales = np.geomspace(1 / sizes.max(), min(30 / sizes.min(), 1e12 / sizes.max()), 600)[:, None]
    weights = np.array([each[((each[1:] + each[:-1]) / 2).searchsorted(scales * sizes)] for each in _ROUND])
    costs = np.abs(weights / scales - sizes) @ widths / tolerance + 0.05 * np.log(scales[:, 0]) + [[0], [0.1]]
    best = weights[np.unravel_index(costs.argmin(), costs.shape)].astype(np.int64)
    best = best // max(1, math.gcd(*best.tolist())) * np.sign(wanted).astype(np.int64)
    return tuple(
        Points(key, weight, levels.spellings[place], int(place))
        for (key, place, _, _), weight in zip(lines, best.tolist())
        if weight
    )


def at_least(points: tuple[Points, ...], threshold: Rational, kinds: Kinds) -> Scorecard:
    """Written with mostly positive weights, and a whole threshold if the sum is whole."""
    if all(kinds.whole[each.place] for each in points):
        threshold = Rational(math.ceil(threshold))
    if 2 * sum(each.weight > 0 for each in points) >= len(points):
        return Scorecard(points, threshold, None)
    return Scorecard(tuple(each._replace(weight=-each.weight) for each in points), None, -threshold)


def rising(card: Scorecard, inputs: int) -> tuple[Floats, float]:
    """Weights on the inputs, and the threshold that their sum must reach."""
    weights = np.zeros(inputs)
    weights[[each.place for each in card.points]] = [each.weight for each in card.points]
    return (weights, float(card.low)) if card.low is not None else (-weights, -float(card.high or 0))
