"""The numbers that a constraint compares, as further layers of its network."""

from collections.abc import Iterable, Sequence
from functools import reduce

import numpy as np

from verify.exact import HALF, ONE, ZERO, Rational
from verify.exact.arrays import exact_array
from verify.networks.graph import build
from verify.networks.network import Layer, Network
from verify.networks.operators import HUBER, LINEAR, SIGMOID, Head, Softplus
from verify.networks.values import Sparse, Values, concat, constant

_SOFTPLUS = Softplus()


class ScoreGraph:
    """The graph starts at the last hidden layer, so that a large network needn't be compiled."""

    def __init__(self, network: Network) -> None:
        *self._body, last = (layer.but(rounding=ZERO) for layer in network.folded.layers)
        self.inputs, self._hidden = Values(network.shape[0]), Values(network.shape[-2])
        scores = _through(self._hidden, [last])
        self.scores = [scores.take([place]) for place in range(scores.width)]
        self._compete = network.head is Head.SOFTMAX
        self._logits: dict[int, Values] = {}

    def logit(self, output: int) -> Values:
        """The output is the sigmoid of this. A softmax must have two outputs or more."""
        if self._compete and output not in self._logits:
            others = self.scores[:output] + self.scores[output + 1 :]
            self._logits[output] = self.scores[output] - log_sum_exp(others)
        return self._logits.get(output, self.scores[output])

    def output(self, output: int) -> Values:
        return self.logit(output).then(SIGMOID)

    def network(self, scores: Sequence[Values]) -> Network:
        """From the model's inputs to these."""
        first, *rest = build([self._hidden, self.inputs], concat(*scores, constant(0, 1))).layers
        if first.weights[:, self._hidden.width :].any():
            both = concat(_through(self.inputs, self._body), self.inputs)
            return build([self.inputs], concat(_through(both, [first, *rest]), constant(0, 1)))
        return Network((*self._body, first.but(weights=first.weights[:, : self._hidden.width]), *rest))


def _through(values: Values, layers: Iterable[Layer]) -> Values:
    return reduce(
        lambda it, layer: it.then(layer.but(activation=LINEAR)).then(layer.activation), layers, values
    )


def weighted_sum(terms: Sequence[tuple[Rational, Values]], offset: Rational = ZERO) -> Values:
    if not terms:
        return constant(offset, 1)
    weights, parts = zip(*terms)
    return Values(
        1, Sparse(np.zeros(len(parts), np.intp), np.arange(len(parts)), exact_array(weights), offset), parts
    )


def product(first: Values, second: Values) -> Values:
    """Of two numbers in [0, 1]: ab = ((a + b) / 2)² − ((a − b) / 2)²."""
    mean, gap = (weighted_sum([(HALF, first), (sign * HALF, second)]).then(HUBER) for sign in (ONE, -ONE))
    return weighted_sum([(2 * ONE, mean), (-2 * ONE, gap)])


def log_sum_exp(parts: Sequence[Values]) -> Values:
    """ln(exp a + exp b) = b + softplus(a − b), in a balanced tree."""
    while len(parts) > 1:
        first, second, *rest = parts
        parts = [*rest, second + (first - second).then(_SOFTPLUS)]
    return parts[0]


def surprisal(logit: Values) -> Values:
    """−ln σ(logit), which keeps its precision where the sigmoid has none left."""
    return weighted_sum([(-ONE, logit)]).then(_SOFTPLUS)
