"""One output of a network, as a rising function of the one score of another network."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.rules import spellings_of
from verify.errors import InputError, unknown_name
from verify.exact import ONE, Interval, Rational
from verify.networks.evaluate import enclose_on_box, enclose_outputs, enclose_scores
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, SIGMOID, Head, Operator, side_by_side

_SOFTPLUS = Operator.kind_named("softplus")()
_BITS = 1200
"""Enough to tell the least probability that a float holds from zero."""


class Readout(NamedTuple):
    model: Network
    place: int
    is_opposite: bool
    """Whether it is a binary classifier's first class, which has no output of its own."""
    before_head: bool

    @classmethod
    def named(cls, model: Network, name: str | None, before_head: bool) -> "Readout":
        (inputs, *_, width), (places, refused) = model.shape, spellings_of(model)
        if name is None:
            if width > 2 or (width == 2 and model.head not in (Head.SOFTMAX, Head.LOG_SOFTMAX)):
                raise InputError(f"the model has {width} outputs; pick one with --output")
            return cls(model, width - 1, False, before_head)
        own = [*model.outputs, *(model.classes or ())[:1]]
        index = own.index(name) if name in own else places.get(name, -1) - inputs
        if index < 0:
            raise InputError(refused[name]) if name in refused else unknown_name("output", name, own)
        return cls(model, index % width, index == width, before_head)

    @property
    def head(self) -> Head | None:
        return None if self.before_head else self.model.head

    def __str__(self) -> str:
        name = (
            (self.model.classes or self.model.outputs)[0]
            if self.is_opposite
            else self.model.outputs[self.place]
        )
        words = {None: "score", Head.TANH: "output", Head.LOG_SOFTMAX: "log-probability"}
        if self.model.head is None:
            return f"the output {name}"
        return f"the {words.get(self.head, 'probability')} of {name}"

    def at(self, point: Sequence[Rational], bits: int = _BITS) -> Interval:
        """On the model itself."""
        low, high = (enclose_outputs if self.head else enclose_scores)(self.model, point, bits)[self.place]
        whole = ONE * (self.head is Head.SIGMOID)
        return Interval(whole - high, whole - low) if self.is_opposite else Interval(low, high)

    def score(self, sign: int = 1) -> Network:
        """It rises and falls with the output, or with the sign −1 against it. For a softmax, the log-odds."""
        rows = np.eye(self.model.shape[-1])
        own, layers = rows[self.place], self.model.folded.layers
        if self.head is None or self.head.curve:
            return _chain(layers, Layer.of([own * (-sign if self.is_opposite else sign)]))
        if len(rows) == 1:
            raise InputError("a softmax over one logit is constant; --scores means the logit")
        rivals = Layer.of(np.delete(rows, self.place, axis=0) - own)
        return _chain(layers, rivals, *_log_sum_exp(len(rows) - 1), Layer.of([[-sign]]))

    def network(self) -> Network:
        """Its one score is the output."""
        return _chain(self.score().layers, *self._tail())

    def of_score(self, score: Rational) -> Interval:
        """The output, where `score()` has this value."""
        return enclose_on_box(Network(self._tail()), [Interval(score, score)], _BITS)[0]

    def _tail(self) -> tuple[Layer, ...]:
        if self.head is Head.LOG_SOFTMAX:
            return Layer.of([[-1]], activation=_SOFTPLUS), Layer.of([[-1]])
        curve = (self.head.curve or SIGMOID) if self.head else LINEAR
        return Layer.of([[1]], activation=curve), Layer.of([[1]])


def _log_sum_exp(count: int) -> list[Layer]:
    """A knockout of ln(eᵃ + eᵇ) = a + softplus(b − a)."""
    layers = []
    while count > 1:
        rows, matches = np.eye(count), count // 2
        count -= matches
        operator = side_by_side([LINEAR] * count + [_SOFTPLUS] * matches)
        layers.append(Layer.of(np.vstack([rows[:count], rows[count:] - rows[:matches]]), None, operator))
        layers.append(Layer.of(np.hstack([np.eye(count), np.eye(count, matches)])))
    return layers


def _chain(layers: Sequence[Layer], *more: Layer) -> Network:
    """A linear layer is multiplied into the next."""
    *chain, last = layers
    for layer in more:
        if last.activation == LINEAR:
            last = layer.but(
                weights=layer.weights @ last.weights, bias=layer.weights @ last.bias + layer.bias
            )
        else:
            chain, last = [*chain, last], layer
    return Network((*chain, last))
