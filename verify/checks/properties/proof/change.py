"""Bounds on a network at two inputs, through the slopes that each neuron can have between them.

encodings/pairs-of-inputs.md has the argument. The neurons' own bounds come from the search or the checker.
"""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.problem.pairing import Pairing
from verify.checks.properties.proof.kinds import Kinds
from verify.core import deadline
from verify.exact.arrays import Flags, Floats, Indices
from verify.exact.floats import HUGE, TINY, Span, affine_image, dots, error, least_on_box, magnitude
from verify.networks.condition import Comparison, Condition, comparisons
from verify.networks.network import Layer
from verify.networks.operators import Kinked, Lines, Operator
from verify.networks.operators.gated import Elu
from verify.networks.operators.smooth import SCurve, Softplus

NeuronBounds = Callable[[Floats, Floats], Span]
"""From boxes of inputs to bounds on all variables: the inputs, then each neuron before its activation."""

_BLOCK = 256


class PairStage(NamedTuple):
    """A layer over a batch of nodes. Its lines bound f(z) in z, f(z′) in z′, and f(z′) − f(z) in z′ − z."""

    layer: Layer
    lines: list[Lines]
    gaps: list[Floats]
    is_paired: Flags
    """Where the last lines are closer than the other two together."""
    widths: Floats


class PairBound(NamedTuple):
    """By node and comparison."""

    least: Floats
    """Positive only if the comparison is false throughout the node."""
    slopes: Floats
    stages: list[PairStage]
    costs: list[Floats]
    """For each stage, by neuron too: how much its lines may lose."""


class _Change(NamedTuple):
    """Of each neuron's value, from the first input to the second. A false flag is exact."""

    low: Floats
    high: Floats
    can_fall: Flags
    can_rise: Flags


class PairBounds:
    """Raises `OverflowError` if the numbers don't fit."""

    def __init__(self, pairing: Pairing, kinds: Kinds, condition: Condition, neurons: NeuronBounds) -> None:
        self._pairing, self._kinds, self._neurons = pairing, kinds, neurons
        self._own_kinds, self._layers = Kinds(pairing.domain), pairing.network.folded.layers
        self._inputs, *_, self._width = shape = pairing.network.shape
        self._columns = [slice(*ends) for ends in pairwise(accumulate(shape))]
        self._terms = 2 * max(shape) + 12 * len(shape)
        self._partners, self._shift = list(pairing.partners), np.zeros(self._inputs)
        self._shift[pairing.columns] = float(pairing.step or 0)
        self.goal = Goal.of(condition, len(kinds.whole), 2 * self._width)
        self._forbids_fall = np.array([self._is_a_fall(part) for part in comparisons(condition)], bool)
        self._signs = [_signs(layer) for layer in self._layers]
        self._never_falls = [np.array(list(map(_never_falls, layer.operators))) for layer in self._layers]

    def bound(self, low: Floats, high: Floats) -> PairBound:
        first = low[:, : self._inputs], high[:, : self._inputs]
        second = low[:, self._partners] + self._shift, high[:, self._partners] + self._shift
        if self._pairing.step == 0:
            return self._bound([self._neurons(*first)] * 2, (low, high), per_unit=True)
        lows, highs = (np.split(ends, 2) for ends in self._neurons(*map(np.vstack, zip(first, second))))
        copies = list(zip(lows, highs))
        found = self._bound(copies, (low, high), per_unit=False)
        if self._pairing.rising is not None and self._pairing.step is None:
            # Where the two inputs can be close, the change is near zero, and only its rate has a clear sign.
            found.least[self._bound(copies, (low, high), per_unit=True).least > 0] = TINY
        return found

    def _is_a_fall(self, part: Comparison) -> bool:
        """Whether it can hold only if some weighted sum of scores is less at the second input."""
        factors = dict(part.scores)
        is_change = all(
            factors.get((index + self._width) % (2 * self._width)) == -own for index, own in part.scores
        )
        return bool(part.scores) and is_change and not part.inputs and not part.allows(-part.bound)

    def _bound(self, copies: list[Span], box: Span, *, per_unit: bool) -> PairBound:
        """With `per_unit`, each change is divided by that of the rising input."""
        stages, change = self._relax(copies, box, per_unit)
        goal, (count, variables) = self.goal, box[0].shape
        owners = np.arange(count).repeat(len(goal.bounds))
        first, second = np.split(np.tile(goal.scores, (count, 1)), 2, axis=1)
        offsets = -goal.bounds - error(self._terms, np.abs(goal.bounds))
        costs: list[Floats] = []
        slopes, rest = self._substitute(stages, owners, first, second, per_unit, costs)
        slopes = slopes.reshape(count, -1, variables) + goal.inputs
        rest = (rest.reshape(count, -1) + offsets).ravel()
        least = self._kinds.least(slopes.reshape(-1, variables), rest, box[0][owners], box[1][owners])
        least, on_change = least.reshape(count, -1), goal.scores[:, self._width :]
        if per_unit:
            least[:, goal.scores.any(axis=1) & ~(self._forbids_fall & (goal.bounds == 0))] = -np.inf
        else:
            coarse = least_on_box(on_change, offsets, change.low[:, None], change.high[:, None])
            least = np.where(self._forbids_fall, np.maximum(least, coarse), least)
        can_fall = change.can_fall @ (on_change > 0).T | change.can_rise @ (on_change < 0).T
        least = np.where(self._forbids_fall & ~can_fall, np.maximum(least, TINY), least)
        return PairBound(least, slopes, stages, [each.reshape(*least.shape, -1) for each in costs[::-1]])

    def _relax(self, copies: list[Span], box: Span, per_unit: bool) -> tuple[list[PairStage], _Change]:
        stages: list[PairStage] = []
        values = [(low[:, : self._inputs], high[:, : self._inputs]) for low, high in copies]
        change = self._input_change(values[0], values[1], per_unit)
        for depth, (layer, columns) in enumerate(zip(self._layers, self._columns)):
            deadline.check()
            sums, operator = [(low[:, columns], high[:, columns]) for low, high in copies], layer.activation
            sizes = sum(magnitude(*span) for span in (*values, change[:2]))
            reach = sizes @ np.abs(layer.float_weights).T + 2 * np.abs(layer.float_bias) + TINY
            if not (reach.max() < HUGE and np.max(sizes) < HUGE):
                raise OverflowError
            room = error(self._terms, reach)
            hull = np.minimum(sums[0][0], sums[1][0]), np.maximum(sums[0][1], sums[1][1])
            low, high = self._sum_change(layer, change, values if not (depth or per_unit) else None)
            low, high = low - room, high + room
            if not per_unit:
                low, high = _meet((low, high), _difference(sums[0], sums[1]))
            nodes, neurons = np.nonzero(operator.is_unstable(*hull) & (depth > 0))
            for start in range(0, len(nodes), _BLOCK):
                chosen = owners, own = nodes[start : start + _BLOCK], neurons[start : start + _BLOCK]
                weights, ends = layer.float_weights[own], (box[0][owners], box[1][owners])
                least, most = (
                    self._kinds.least(*self._substitute(stages, owners, -gains, gains, per_unit), *ends)
                    for gains in (weights, -weights)
                )
                narrowed = least - room[chosen], room[chosen] - most
                low[chosen], high[chosen] = _meet((low[chosen], high[chosen]), narrowed)
            slopes = operator.slope_bounds(*hull)
            stages.append(self._stage(layer, sums, (low, high), slopes, reach))
            can_fall, can_rise = self._directions(depth, change, (low, high), slopes, hull[1])
            values, span = [operator.image(*each) for each in sums], _product(slopes, (low, high))
            if not per_unit:
                span = _meet(span, _difference(values[0], values[1]))
                span = _meet(span, _centred(operator, low, high)) if isinstance(operator, SCurve) else span
            change = _Change(*span, can_fall, can_rise)
        return stages, change

    def _input_change(self, first: Span, second: Span, per_unit: bool) -> _Change:
        columns, rising = self._pairing.columns, self._pairing.rising
        differs = np.isin(np.arange(self._inputs), columns)
        low, high = (end * differs for end in _difference(first, second))
        can_fall, can_rise = differs & (second[0] < first[1]), differs & (second[1] > first[0])
        if rising is not None:
            low[:, rising], can_fall[:, rising], can_rise[:, rising] = low[:, rising].clip(0), False, True
        if per_unit or self._pairing.step:
            low[:], high[:] = 0, 0
            low[:, rising] = high[:, rising] = 1
        return _Change(low, high, can_fall, can_rise)

    def _sum_change(self, layer: Layer, change: _Change, inputs: list[Span] | None) -> Span:
        """But for rounding. Given the `inputs`, a category changes one of its weights for another."""
        weights, kinds = layer.float_weights, self._own_kinds
        if inputs is None:
            return affine_image(weights, 0 * layer.float_bias, change.low, change.high, self._terms)[:2]
        numbers = kinds.group_of < 0
        low, high, _ = affine_image(
            weights, 0 * layer.float_bias, change.low * numbers, change.high * numbers, self._terms
        )
        for group in kinds.groups:
            if group.columns[0] in self._pairing.columns:
                least, most = _difference(*(kinds.group_range(group, weights, *each) for each in inputs))
                low, high = low + least, high + most
        return low, high

    def _directions(
        self, depth: int, before: _Change, sums: Span, slopes: Span, top: Floats
    ) -> tuple[Flags, Flags]:
        """Where a neuron's value can fall, and where it can rise, by signs alone."""
        negative, positive = self._signs[depth]
        falls = (before.can_fall @ positive + before.can_rise @ negative > 0) & ~(sums[0] >= 0)
        rises = (before.can_rise @ positive + before.can_fall @ negative > 0) & ~(sums[1] <= 0)
        is_live = ~self._layers[depth].activation.vanishes(top)
        keeps, turns = is_live & ~(slopes[1] <= 0), is_live & ~(self._never_falls[depth] | (slopes[0] >= 0))
        return falls & keeps | rises & turns, rises & keeps | falls & turns

    def _stage(self, layer: Layer, sums: list[Span], change: Span, slopes: Span, reach: Floats) -> PairStage:
        lines = [*(layer.activation.lines(*each) for each in sums), _change_lines(slopes, change)]
        gaps = [layer.activation.gap(*each) for each in sums]
        gaps.append((slopes[1] - slopes[0]) * (np.abs(change[0]) + np.abs(change[1])) / 2)
        size = sum(magnitude(each[0], each[2]) * reach + magnitude(each[1], each[3]) for each in lines)
        room = error(self._terms, size + reach)
        lines = [Lines(each[0], each[1] - room, each[2], each[3] + room) for each in lines]
        widths = sum(high - low for low, high in sums)
        return PairStage(layer, lines, gaps, gaps[2] < gaps[0] + gaps[1], np.asarray(widths))

    def _substitute(
        self,
        stages: list[PairStage],
        owners: Indices,
        first: Floats,
        second: Floats,
        per_unit: bool,
        costs: list[Floats] | None = None,
    ) -> Span:
        """A linear function of the variables that is at most first · h + second · h′, at the last stage."""
        offsets, slopes = np.zeros(len(owners)), np.zeros((len(owners), len(self._kinds.whole)))
        for stage in reversed(stages):
            parts = {2: second}
            if not per_unit:
                # As much of the gains as cancels is a gain on the change.
                shared = second.clip(np.minimum(-first, 0), np.maximum(-first, 0)) * stage.is_paired[owners]
                parts = {0: first + shared, 1: second - shared, 2: shared}
            multipliers = {}
            for track, gains in parts.items():
                lower_slope, lower, upper_slope, upper = (part[owners] for part in stage.lines[track])
                positive, negative = np.maximum(gains, 0), np.minimum(gains, 0)
                offsets += dots(positive, lower) + dots(negative, upper)
                multipliers[track] = positive * lower_slope + negative * upper_slope
            if costs is not None:
                costs.append(
                    np.sum([np.abs(own) * stage.gaps[at][owners] for at, own in parts.items()], axis=0)
                )
            weights = stage.layer.float_weights
            second = (multipliers[2] + multipliers.get(1, 0)) @ weights
            if not per_unit:
                offsets += (multipliers[0] + multipliers[1]) @ stage.layer.float_bias
                first = (multipliers[0] - multipliers[2]) @ weights
        if per_unit:
            return slopes, offsets + second[:, self._pairing.rising]
        slopes[:, : self._inputs] = first
        slopes[:, self._partners] += second
        return slopes, offsets + second @ self._shift


def _change_lines(slopes: Span, change: Span) -> Lines:
    """Around s · d, for any slope s and change d. That is bilinear, so the corners decide."""
    (flattest, steepest), (low, high) = slopes, change
    share = np.maximum(high, 0) / (np.maximum(high, 0) - np.minimum(low, 0) + TINY)
    lower, upper = steepest - share * (steepest - flattest), flattest + share * (steepest - flattest)
    room = error(2, magnitude(*slopes) * magnitude(*change))
    least, most = (_product((flattest - own, steepest - own), change) for own in (lower, upper))
    return Lines(lower, least[0] - room, upper, most[1] + room)


def _centred(curve: SCurve, low: Floats, high: Floats) -> Span:
    """A change of the argument moves an S-curve most if it lies evenly about the middle."""
    ends = np.array([np.minimum(low, 0), np.maximum(high, 0)]) / 2
    least, most = _difference(curve.image(-ends, -ends), curve.image(ends, ends))
    return least[0], most[1]


def _product(first: Span, second: Span) -> Span:
    corners = np.array([one * other for one in first for other in second])
    room = error(1, np.abs(corners).max(axis=0))
    return corners.min(axis=0) - room, corners.max(axis=0) + room


def _difference(first: Span, second: Span) -> Span:
    """The second less the first."""
    room = error(1, magnitude(*first) + magnitude(*second))
    return second[0] - first[1] - room, second[1] - first[0] + room


def _meet(first: Span, second: Span) -> Span:
    return np.maximum(first[0], second[0]), np.minimum(first[1], second[1])


def _signs(layer: Layer) -> tuple[Floats, Floats]:
    """By input and neuron, 1 where the exact weight is negative; and where it is positive."""
    weights = layer.float_weights if layer.floats_are_exact else layer.weights
    return (weights < 0).T.astype(np.float32), (weights > 0).T.astype(np.float32)


def _never_falls(operator: Operator) -> bool:
    """`slope_bounds` can't tell, as they are rounded outwards."""
    if isinstance(operator, Kinked):
        return bool(operator.leak >= 0)
    return isinstance(operator, SCurve | Softplus) or (isinstance(operator, Elu) and operator.parameter >= 0)
