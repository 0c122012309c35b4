"""What the search is run on: a network in floats, or anything else that can bound its own scores."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

from verify.bounds.relaxation import Curve, curve_of
from verify.exact import Interval, Rational
from verify.networks.evaluate import enclose_scores
from verify.networks.float_error import HUGE
from verify.networks.network import Floats, Network


class Function(Protocol):
    """From inputs to scores."""

    def scores(self, rows: Floats) -> Floats: ...

    def gradient(self, rows: Floats, weights: Floats) -> Floats:
        """Of each row's weighted sum of scores."""

    def enclose(self, point: Sequence[Rational], bits: int) -> list[Interval]:
        """Intervals that hold the true scores."""


class Subject(Function, Protocol):
    """A function with a bounding method of its own, made for one condition."""

    def bound(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """By box and comparison: a rigorous lower bound on the excess, and its rough slopes."""


class FloatLayer(NamedTuple):
    weights: Floats
    bias: Floats
    curve: Curve
    columns: slice
    """Its neurons among the variables, which are the inputs and then each neuron before its activation."""


class FloatNetwork:
    """A network with its numbers rounded to floats. Raises `OverflowError` if they don't fit."""

    def __init__(self, network: Network) -> None:
        ends = list(accumulate(network.shape))
        self.exact = network
        self.inputs, self.variables = ends[0], ends[-1]
        self.layers = [
            FloatLayer(
                layer.float_weights,
                layer.float_bias,
                curve_of(layer),
                slice(*columns),
            )
            for layer, columns in zip(network.folded.layers, pairwise(ends))
        ]
        for layer, exact in zip(self.layers, network.layers):
            leak_fits = not exact.slope or 1 / HUGE < abs(exact.slope) < HUGE
            if not (leak_fits and layer.weights.min() > -HUGE and layer.weights.max() < HUGE):
                raise OverflowError
        self.terms = max(network.shape) + 4 * len(self.layers)
        """The most roundings that any summand of a bound goes through."""

    def scores(self, rows: Floats) -> Floats:
        for layer in self.layers:
            rows = layer.curve.value(rows @ layer.weights.T + layer.bias)
        return rows

    def gradient(self, rows: Floats, weights: Floats) -> Floats:
        derivatives = []
        for layer in self.layers:
            sums = rows @ layer.weights.T + layer.bias
            derivatives.append(layer.curve.derivative(sums))
            rows = layer.curve.value(sums)
        for layer in reversed(self.layers):
            weights = (weights * derivatives.pop()) @ layer.weights
        return weights

    def enclose(self, point: Sequence[Rational], bits: int) -> list[Interval]:
        return enclose_scores(self.exact, point, bits)
