"""Bound the comparisons of a question on whole boxes, by running its networks in affine arithmetic."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.problem.question import Question, score_stage
from verify.checks.properties.problem.rewriting import conjuncts
from verify.checks.properties.proof.affine.forms import Forms, Symbols
from verify.checks.properties.proof.affine.steps import Twin, apply
from verify.core import deadline
from verify.exact import float_above, float_below
from verify.exact.arrays import Floats
from verify.exact.floats import HUGE
from verify.networks.condition import Comparison, Condition
from verify.networks.network import Layer, Network
from verify.networks.operators import Head, Operator

_NUMBERS_AT_ONCE = 2**19


class Excess(NamedTuple):
    """For each box and comparison: how far its left side lies above its bound."""

    least: Floats
    """At any input of the box at which the condition holds. Infinite if there is none."""
    slopes: Floats
    """Estimates of its growth from the middle to the end of each side of the box."""
    influence: Floats
    """For each box and side alone: an estimate of how much of the bounds' looseness is due to it."""


class Enclosure:
    def __init__(self, question: Question, condition: Condition, *, paired: bool = True) -> None:
        """Unless `paired`, each network is bounded on its own."""
        self._question, self._paired = question, paired
        goal = Goal.of(condition, len(question.input_names), len(question.signals))
        self._weights, self._bias = np.hstack([goal.inputs, goal.scores]), -goal.bounds
        self._ends = _assumed_ends(question, condition)
        self._assumes_hidden = any(
            stage < score_stage(question.networks[number]) for number, stage in self._ends
        )

    def bound(self, low: Floats, high: Floats) -> Excess:
        """Raises `OverflowError` if the networks' values are too large."""
        shapes = [network.shape for network in self._question.networks]
        widest = max(len(self._bias), *(max(*shape, shape[-1] ** 2) for shape in shapes))
        step = max(1, _NUMBERS_AT_ONCE // (widest * sum(map(sum, shapes))))
        chunks = []
        with np.errstate(all="ignore"):
            for start in range(0, len(low), step):
                inputs = Forms.of_boxes(low[start : start + step], high[start : start + step])
                excess = self._bound(inputs, forget=False)
                if self._assumes_hidden:
                    excess.least[:] = np.maximum(excess.least, self._bound(inputs, forget=True).least)
                chunks.append(excess)
        return Excess(*map(np.concatenate, zip(*chunks)))

    def _bound(self, inputs: Forms, *, forget: bool) -> Excess:
        """To `forget` is to keep only the neurons' ends, which helps where the condition sets them."""
        symbols, empty = Symbols(inputs), np.zeros(len(inputs.low), dtype=bool)
        sides, influence = slice(1, inputs.terms.shape[1]), np.zeros_like(inputs.low)
        twins: dict[tuple[object, ...], Twin] = {}
        stages: dict[tuple[int, int], Forms] = {}
        for number, network in enumerate(self._question.networks):
            values = inputs.select(list(self._question.wiring[number]))
            for stage, function in enumerate(_functions(network)):
                deadline.check()
                if isinstance(function, Layer):
                    values = symbols.afresh(values) if forget else values
                    values = values.mapped(function.float_weights, function.float_bias)
                else:
                    key = (stage if stage <= score_stage(network) else None, function, values.radius.shape)
                    argument, values = values, apply(function, values, twins.get(key), symbols)
                    if self._paired:
                        twins.setdefault(key, Twin(argument, values))
                    noise = abs(values.terms[:, argument.terms.shape[1] :]).sum(axis=1) / argument.spread
                    influence += (abs(argument.terms[:, sides]) @ noise[..., None])[..., 0]
                if not (values.size < HUGE).all():  # an end that overflows could empty a box
                    raise OverflowError
                if (number, stage) in self._ends:
                    values = values.within(*self._ends[number, stage])
                    empty |= (values.low > values.high).any(axis=1)
                stages[number, stage] = values
        signals = [stages[signal[:2]].select([signal.position]) for signal in self._question.signals]
        excess = Forms.joined([inputs, *signals]).mapped(self._weights, self._bias)
        least = np.where(empty[:, None], np.inf, np.where(np.isfinite(excess.low), excess.low, -np.inf))
        return Excess(least, excess.terms[:, sides].swapaxes(1, 2), influence)


def _assumed_ends(question: Question, condition: Condition) -> dict[tuple[int, int], Floats]:
    """The floors and ceilings that the condition sets, by network and stage.

    An input that breaks one is of no interest, so later stages may assume them.
    """
    ends: dict[tuple[int, int], Floats] = {}
    for part in conjuncts([condition]):
        if isinstance(part, Comparison) and len(part.scores) == 1 and not part.inputs:
            ((index, factor),) = part.scores
            number, stage, position = question.signals[index]
            width = question.sources[number, stage].shape[-1]
            floor, ceiling = ends.setdefault(
                (number, stage), np.array([[-np.inf], [np.inf]]).repeat(width, 1)
            )
            if factor > 0:
                ceiling[position] = min(ceiling[position], float_above(part.bound / factor))
            else:
                floor[position] = max(floor[position], float_below(part.bound / factor))
    return ends


def _functions(network: Network) -> Iterator[Layer | Operator | Head]:
    """One for each stage."""
    for layer in network.folded.layers:
        yield from (layer, layer.activation)
    if network.head:
        yield network.head.curve or network.head
