"""Choose the split that does most against the linear program's optimum."""

import numpy as np

from verify.checks.soundness.problem.claim import Decision
from verify.checks.soundness.proof.failure import Failure
from verify.checks.soundness.proof.region import AMBIGUOUS_ROW, Region
from verify.checks.soundness.proof.steps import Monotone, SplitRange, SplitState, Vertex
from verify.checks.soundness.search.relaxation import TOLERANCE, Optimum
from verify.exact import ONE, ZERO, Interval, Rational
from verify.exact.arrays import Floats
from verify.extraction.margins import ACTIVE

BEND = 5.5
"""Ranges are halved on the scale tanh(z / BEND). A first split near 3 leaves σ close to its hull."""
NEGLIGIBLE = 1e-11


def split_state(region: Region, shares: Floats, least: float = TOLERANCE) -> SplitState | None:
    """Of the open states whose share is at least `least` from 0 and 1, that of the most contested input."""
    doubt = np.minimum(shares, 1 - shares)
    open_states = region.states & (region.states.sum(axis=0) > 1) & (doubt >= least)
    if not open_states.any():
        return None
    stakes = state_stakes(region.question.goal)
    row, column = np.unravel_index(np.where(open_states, (doubt + 1e-3) * stakes, -1).argmax(), shares.shape)
    return SplitState(int(column), int(row), bool(shares[row, column] > 0.5))


def state_stakes(goal: Decision) -> Floats:
    """What each input can do for the goal if it is active, if it is inactive, and in either case."""
    layers = goal.layers
    useful = layers[1].by_literal.sum(axis=1) if len(layers) > 1 else np.ones(len(layers[0]))
    gains = (layers[0].by_literal @ useful).reshape(2, -1)
    return np.concatenate([gains, [gains.min(axis=0)]])


def split_mixed(region: Region, candidate: Optimum) -> SplitState | None:
    """Only ambiguous inputs can mislead, so those that are partly so come first."""
    ambiguity = candidate.shares * (np.arange(3) == AMBIGUOUS_ROW)[:, None]
    return split_state(region, ambiguity) or split_state(region, candidate.shares)


def prune(region: Region, candidate: Optimum, *, narrowed: bool) -> Monotone | Vertex | None:
    """A rule about the worst counterexample, if one helps. Slopes change only with `narrowed` ranges."""
    question = region.question
    loose = region.states[AMBIGUOUS_ROW] & question.inputs.free
    if narrowed and loose.any() and question.failure.monotone_inputs(region.low, region.high)[loose].any():
        return Monotone()
    is_excessive = candidate.shares[AMBIGUOUS_ROW, loose].sum() > Vertex.most_ambiguous(region) + 0.6
    return Vertex() if is_excessive and candidate.slack > TOLERANCE else None


def split_rival(region: Region) -> SplitRange | None:
    """A class fails to be inactive only if every rival is below the limit, where its curve is convex."""
    failure = region.question.failure
    if region.question.goal.state == ACTIVE:
        return None
    straddling = failure.is_rival & ((region.low < 0) & (region.high > 0))[failure.inputs :]
    return SplitRange(failure.inputs + int(straddling.argmax()), 0.0, True) if straddling.any() else None


def split_whole(region: Region, inputs: Floats, values: Floats) -> SplitRange | None:
    """If the network fails between two values of an integer, part them."""
    kinds = region.question.goal.claim.reading.inputs
    for place in (
        np.flatnonzero(kinds.whole).tolist() if region.question.failure.shortfall(values) > 0 else ()
    ):
        value = Rational(inputs[place])
        sides = (kinds.values_in(place, Interval(*ends)) for ends in ((ZERO, value), (value, ONE)))
        below, above = (kinds.scaled(place, side) for side in sides)
        if min(value - below.high, above.low - value) > TOLERANCE * (above.low - below.high) and (
            step := _split_at(region, place, float(below.high + above.low) / 2, inputs[place])
        ):
            return step
    return None


def split_curve(region: Region, candidate: Optimum, values: Floats) -> SplitRange | SplitState | None:
    """Split the unit that strays furthest from its curve, or an input that narrows many such units."""
    failure = region.question.failure
    errors = _strays(failure, candidate, values)
    if candidate.slack <= TOLERANCE:
        errors = _excesses(region, candidate) + (candidate.bound.on_margin + TOLERANCE) * errors
    if errors.max(initial=0) < NEGLIGIBLE:
        return None
    spans = abs(failure.stages[0].weights) * (region.high - region.low)[: failure.inputs]
    reach = errors[: len(spans)] @ (spans / (spans.sum(axis=1, keepdims=True) + NEGLIGIBLE))
    if reach.max() > errors.max():
        return _split_input(region, candidate, int(reach.argmax()))
    return _split_unit(region, candidate, int(errors.argmax()))


def _strays(failure: Failure, candidate: Optimum, values: Floats) -> Floats:
    """Each unit's distance from its curve, weighted by its pull on the margin."""
    pulls, sums = abs(failure.margin), failure.weights @ values + failure.bias
    start, end = np.minimum(sums, candidate.sums) - 1, np.maximum(sums, candidate.sums) + 1
    slopes = (failure.curves(end) - failure.curves(start)) / (end - start)
    for stage in reversed(failure.stages):
        pulls[stage.parents] += (pulls[stage.units] * slopes[stage.sums]) @ abs(stage.weights)
    units = slice(failure.inputs, None)
    return abs(candidate.values[units] - failure.curves(candidate.sums)) * pulls[units]


def _excesses(region: Region, candidate: Optimum) -> Floats:
    """How much more each unit adds to the rigorous bound than to the program, which sees only some points."""
    failure, on_units = region.question.failure, np.array(candidate.bound.on_units)
    units = slice(failure.inputs, None)
    on_values = (candidate.bound.on_margin * failure.margin + on_units @ failure.weights)[units]
    peaks = failure.peaks(-on_units, on_values, region.low[units], region.high[units])
    return peaks - (on_values * candidate.values[units] - on_units * candidate.sums)


def _split_input(region: Region, candidate: Optimum, index: int) -> SplitRange | SplitState | None:
    if region.states[:, index].sum() > 1:
        state = int(region.states[:, index].argmax())
        return SplitState(index, state, bool(candidate.shares[state, index] > 0.5))
    return _split_at(region, index, (region.low[index] + region.high[index]) / 2, candidate.values[index])


def _split_unit(region: Region, candidate: Optimum, unit: int) -> SplitRange | None:
    failure = region.question.failure
    position = failure.inputs + unit
    low, high, current = region.low[position], region.high[position], candidate.sums[unit]
    if failure.is_rival[unit]:
        # A class is active if no rival has more than an equal share of the limit. Above 0 the curve is flat.
        fair = -np.log(2 * failure.is_rival.sum()) - TOLERANCE if region.question.goal.state == ACTIVE else 0
        for cut in (fair, 0):
            if low < cut < high:
                return _split_at(region, position, cut, current)
    elif low < 0 < high:
        # The hull is loose below the curve where that is concave, and above it where it is convex.
        below = candidate.values[position] < failure.curves(candidate.sums)[unit]
        low, high = (0, high) if below else (low, 0)
    start, end = np.tanh([low / BEND, high / BEND])
    middle = BEND * np.arctanh((start + end) / 2) if end - start > TOLERANCE else (low + high) / 2
    return _split_at(region, position, middle, current)


def _split_at(region: Region, position: int, value: float, current: float) -> SplitRange | None:
    if not region.low[position] + NEGLIGIBLE < value < region.high[position] - NEGLIGIBLE:
        return None
    return SplitRange(position, float(value), bool(current < value))
