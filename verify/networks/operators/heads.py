"""The final function of a network, which turns its scores into outputs."""

from enum import StrEnum

import numpy as np

from verify.exact import ZERO, Interval, Rational, enclose_exp, enclose_log
from verify.exact.arrays import Floats
from verify.networks.operators.base import Operator
from verify.networks.operators.smooth import SIGMOID, TANH, SCurve


class Head(StrEnum):
    SIGMOID = "sigmoid"
    TANH = "tanh"
    SOFTMAX = "softmax"
    LOG_SOFTMAX = "log_softmax"

    @classmethod
    def of(cls, operator: Operator) -> "Head | None":
        return next((head for head, curve in _CURVES.items() if curve == operator), None)

    @property
    def curve(self) -> SCurve | None:
        """The activation, if the head takes each score on its own. Otherwise the scores compete."""
        return _CURVES.get(self)

    def outputs(self, scores: Floats) -> Floats:
        if self.curve:
            return self.curve.value(scores)
        logs = scores - np.logaddexp.reduce(scores, axis=-1, keepdims=True)
        return logs if self is Head.LOG_SOFTMAX else np.exp(logs)

    def gradient(self, scores: Floats, weights: Floats) -> Floats:
        """By the scores, of each row's weighted sum of outputs."""
        if self.curve:
            return weights * self.curve.derivative(scores)
        shares = Head.SOFTMAX.outputs(scores)
        weights = weights if self is Head.LOG_SOFTMAX else weights * shares
        return weights - shares * weights.sum(axis=1, keepdims=True)

    def enclose(self, scores: list[Interval], bits: int) -> list[Interval]:
        """Intervals that hold the outputs, for all scores within the given ones."""
        if self.curve:
            return [self.curve.enclose(score, bits) for score in scores]
        logs = [_enclose_log_softmax(scores, index, bits) for index in range(len(scores))]
        return logs if self is Head.LOG_SOFTMAX else [enclose_exp(log, bits) for log in logs]


_CURVES = {Head.SIGMOID: SIGMOID, Head.TANH: TANH}


def _enclose_log_softmax(scores: list[Interval], index: int, bits: int) -> Interval:
    """−ln Σ exp(score − own score), which falls as any other score rises."""
    own, others = scores[index], scores[:index] + scores[index + 1 :]
    low = -_enclose_log_sum_exp([ZERO, *(other.high - own.low for other in others)], bits).high
    high = -_enclose_log_sum_exp([ZERO, *(other.low - own.high for other in others)], bits).low
    return Interval(low, min(high, ZERO))


def _enclose_log_sum_exp(values: list[Rational], bits: int) -> Interval:
    top = max(values)
    terms = [enclose_exp(Interval(value - top, value - top), bits) for value in values]
    low, high = enclose_log(Interval(*map(sum, zip(*terms))), bits)
    return Interval(top + low, top + high)
