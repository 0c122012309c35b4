"""Bound the comparisons of a question on whole boxes, by running its networks in affine arithmetic."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from verify import deadline
from verify.exact import float_above
from verify.networks.affine import Forms, Symbols
from verify.networks.affine_steps import Curve, Twin, apply
from verify.networks.cases import conjuncts
from verify.networks.condition import Comparison, Condition, comparisons
from verify.networks.network import Activation, Floats, Head, Layer, Network
from verify.networks.question import Question, score_stage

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
        parts, count = comparisons(condition), len(question.input_names)
        self._weights = np.zeros((len(parts), count + len(question.signals)))
        self._bias = np.array([-float(part.bound) for part in parts])
        for row, part in zip(self._weights, parts):
            for index, factor in (*part.inputs, *((count + index, factor) for index, factor in part.scores)):
                row[index] += float(factor)
        self._ends: dict[tuple[int, int], list[tuple[int, bool, float]]] = {}
        for part in conjuncts([condition]):
            if isinstance(part, Comparison) and len(part.scores) == 1 and not part.inputs:
                ((index, factor),) = part.scores
                number, stage, position = question.signals[index]
                end = (position, factor > 0, float_above(part.bound / abs(factor)))
                self._ends.setdefault((number, stage), []).append(end)

    def bound(self, low: Floats, high: Floats) -> Excess:
        shapes = [network.shape for network in self._question.networks]
        widest = max(len(self._bias), *(max(*shape, shape[-1] ** 2) for shape in shapes))
        step = max(1, _NUMBERS_AT_ONCE // (widest * sum(map(sum, shapes))))
        with np.errstate(all="ignore"):
            chunks = [
                self._bound(low[at : at + step], high[at : at + step]) for at in range(0, len(low), step)
            ]
        return Excess(*map(np.concatenate, zip(*chunks)))

    def _bound(self, low: Floats, high: Floats) -> Excess:
        inputs = Forms.of_boxes(low, high)
        symbols, empty = Symbols(inputs), np.zeros(len(low), dtype=bool)
        sides, influence = slice(1, low.shape[1] + 1), np.zeros_like(low)
        twins: dict[tuple[object, ...], Twin] = {}
        stages: dict[tuple[int, int], Forms] = {}
        for number, network in enumerate(self._question.networks):
            values = inputs.select(list(self._question.wiring[number]))
            for stage, function in enumerate(_functions(network)):
                deadline.check()
                if isinstance(function, Layer):
                    values = values.mapped(function.float_weights, function.float_bias)
                else:
                    key = (stage if stage <= score_stage(network) else None, function, values.radius.shape)
                    argument, values = values, apply(function, values, twins.get(key), symbols)
                    if self._paired:
                        twins.setdefault(key, Twin(argument, values))
                    noise = abs(values.terms[:, argument.terms.shape[1] :]).sum(axis=1) / argument.spread
                    influence += (abs(argument.terms[:, sides]) @ noise[..., None])[..., 0]
                values = stages[number, stage] = self._clamped(values, self._ends.get((number, stage), []))
                empty |= (values.low > values.high).any(axis=1)
        signals = [stages[signal[:2]].select([signal.position]) for signal in self._question.signals]
        excess = Forms.joined([inputs, *signals]).mapped(self._weights, self._bias)
        least = np.where(np.isfinite(excess.low), excess.low, -np.inf)
        slopes = excess.terms[:, sides].swapaxes(1, 2)
        return Excess(np.where(empty[:, None], np.inf, least), slopes, influence)

    @staticmethod
    def _clamped(values: Forms, ends: list[tuple[int, bool, float]]) -> Forms:
        """Inputs that break a bound of the condition are of no interest, so later stages may assume it."""
        if not ends:
            return values
        limits = np.full((2, values.radius.shape[1]), np.inf)
        for position, upper, end in ends:
            limits[int(upper), position] = min(limits[int(upper), position], end)
        return values.within(-limits[0], limits[1])


def _functions(network: Network) -> Iterator[Layer | Curve | Head]:
    """One for each stage."""
    for layer in network.folded.layers:
        yield layer
        yield Curve(
            layer.activation, float(layer.slope) if layer.activation is Activation.LEAKY_RELU else 0.0
        )
    if network.head in (Head.SIGMOID, Head.TANH):
        yield Curve(Activation(network.head))
    elif network.head:
        yield network.head
