"""What the search is run on: a network in floats, or anything else that can bound its own scores."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

from verify.checks.properties.proof.kinds import Kinds
from verify.exact import Box, Interval, Rational
from verify.exact.arrays import Floats
from verify.exact.floats import HUGE
from verify.networks.evaluate import enclose_scores
from verify.networks.network import Network
from verify.networks.operators import Operator


class Function(Protocol):
    """From inputs to scores."""

    def scores(self, rows: Floats) -> Floats: ...

    def gradient(self, rows: Floats, weights: Floats) -> Floats:
        """Of each row's weighted sum of scores."""

    def enclose(self, point: Sequence[Rational], bits: int) -> list[Interval]:
        """Intervals that hold the true scores."""


class Subject(Function, Protocol):
    """A function with a bounding method of its own, made for one condition."""

    def bound(self, low: Floats, high: Floats) -> tuple[Floats, ...]:
        """By box and comparison: a rigorous lower bound on the excess, and its rough slopes.

        A third array, by box and input, may say what splitting is worth. Otherwise the slopes do.
        """


class FloatLayer(NamedTuple):
    weights: Floats
    bias: Floats
    operator: Operator
    columns: slice
    """Its neurons among the variables, which are the inputs and then each neuron before its activation."""


class FloatNetwork:
    """A network with its numbers rounded to floats. Raises `OverflowError` if they don't fit."""

    def __init__(self, network: Network, box: Box | None = None) -> None:
        ends = list(accumulate(network.shape))
        self.exact, self.kinds = network, Kinds(box or Box.unit(ends[0]))
        self.inputs, self.variables = ends[0], ends[-1]
        self.layers = [
            FloatLayer(layer.float_weights, layer.float_bias, layer.activation, slice(*columns))
            for layer, columns in zip(network.folded.layers, pairwise(ends))
        ]
        if not all(layer.weights.min() > -HUGE and layer.weights.max() < HUGE for layer in self.layers):
            raise OverflowError
        self.terms = max(network.shape) + 4 * len(self.layers)
        """The most roundings that any summand of a bound goes through."""

    def scores(self, rows: Floats) -> Floats:
        for layer in self.layers:
            rows = layer.operator.value(rows @ layer.weights.T + layer.bias)
        return rows

    def gradient(self, rows: Floats, weights: Floats) -> Floats:
        derivatives = []
        for layer in self.layers:
            sums = rows @ layer.weights.T + layer.bias
            derivatives.append(layer.operator.derivative(sums))
            rows = layer.operator.value(sums)
        for layer in reversed(self.layers):
            weights = (weights * derivatives.pop()) @ layer.weights
        return weights

    def enclose(self, point: Sequence[Rational], bits: int) -> list[Interval]:
        return enclose_scores(self.exact, point, bits)
