"""Turn a float input at which the network seems to fail into a striking, simple and exact counterexample."""

import numpy as np

from verify.checks.soundness.problem.claim import Decision
from verify.checks.soundness.problem.premises import literals_of, states_of
from verify.checks.soundness.proof.witness import SoundnessWitness
from verify.checks.soundness.search.cases import Met, decide
from verify.core import deadline
from verify.domains.witness import Point, simplify_point
from verify.exact import ZERO, Box, Interval, Rational
from verify.exact.arrays import Flags, Floats
from verify.extraction.margins import UNDECIDED, States
from verify.extraction.states import input_states_at, network_states_at
from verify.networks.evaluate import float_outputs

_TRIED_SHARES = np.linspace(0, 1, 17)
_SNAP = 1e-9


def witness_at(goal: Decision, point: Point) -> SoundnessWitness:
    """For an input whose pattern meets the goal, and at which the network disagrees."""
    outcome = decide(goal, literals_of(input_states_at(goal.claim.reading, point)))
    assert isinstance(outcome, Met)
    witness = SoundnessWitness(goal, point, outcome.splits)
    witness.check()
    return witness


def witness_near(goal: Decision, pattern: Flags, scaled: Floats) -> SoundnessWitness | None:
    """Stays in the closed box of a pattern that meets the goal, since every input there has its literals."""
    point = failing_point(goal, states_of(pattern), scaled)
    return None if point is None else witness_at(goal, point)


def failing_point(goal: Decision, pattern: States, scaled: Floats, gap: Rational = ZERO) -> Point | None:
    """An input in a pattern's box where the network disagrees. Ambiguous values keep `gap` to their ends."""
    claim, inputs = goal.claim, goal.claim.reading.inputs
    if not inputs.admit(pattern):
        return None
    box, scaler = inputs.box_of(pattern), claim.network.scaler
    gaps = np.where((pattern == UNDECIDED) & ~inputs.whole, gap, ZERO) * [side.width for side in box]
    box = box.within([Interval(low + own, high - own) for (low, high), own in zip(box, gaps)])
    scaled_box = Box(map(inputs.scaled, range(len(box)), box))
    steps = np.where(inputs.whole, [float(side.width) for side in box], 0)
    worst = _worsened(goal, scaled_box, scaled, steps)
    point = tuple(map(_snapped, worst.tolist(), scaled_box))
    point = scaler.unscale(point) if scaler else point
    point = tuple(Rational(round(each)) if whole else each for each, whole in zip(point, inputs.whole))

    def disagrees(point: Point) -> bool:
        return network_states_at(claim.reading, point)[goal.output] != goal.state

    def fails_as_clearly(point: Point) -> bool:
        floats = np.array(scaler.factor * point + scaler.offset if scaler else point, dtype=float)
        return bool(_shortfalls(goal, floats) >= 0.9 * _shortfalls(goal, worst)) and disagrees(point)

    return simplify_point(point, box, fails_as_clearly) if disagrees(point) else None


def _shortfalls(goal: Decision, scaled: Floats) -> Floats:
    outputs = float_outputs(goal.claim.reading.logistic, scaled)[..., goal.output]
    return 0.5 - float(goal.claim.tau) - goal.state * (outputs - 0.5)


def _worsened(goal: Decision, box: Box, scaled: Floats, steps: Floats) -> Floats:
    """Move each input in turn to where the network disagrees most. An integer's range has so many `steps`."""
    low, high = np.array(box, dtype=float).T
    best = np.clip(scaled, low, high)
    for index in range(len(best)):
        deadline.check()
        tried = np.tile(best, (1 + len(_TRIED_SHARES), 1))
        tried[1:, index] = low[index] + _TRIED_SHARES * (high - low)[index]
        if steps[index]:
            unit = (high - low)[index] / steps[index]
            tried[:, index] = low[index] + np.rint((tried[:, index] - low[index]) / unit) * unit
        best = tried[_shortfalls(goal, tried).argmax()]
    return best


def _snapped(value: float, side: Interval) -> Rational:
    return next((end for end in side if abs(value - end) < _SNAP), Rational(value))
