"""A stack of fully connected layers, meaning the real-valued function of its exact numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from verify.core.settings import standard_arithmetic
from verify.domains.domain import Feature
from verify.errors import InputError
from verify.exact import ZERO, Box, Interval, Number, Rational
from verify.exact.arrays import Exact, Floats, Indices, exact_array, is_finite_floats, nearest_floats
from verify.networks.operators import LINEAR, Head, Kinked, Operator


class _ExactOnDemand:
    """A field that takes rationals or floats and gives rationals, converting only if it is ever read."""

    def __set__(self, layer: "Layer", weights: Exact | Floats) -> None:
        vars(layer)["_given"] = weights

    def __get__(self, layer: "Layer", owner: type | None = None) -> Exact:
        if layer is None:
            raise AttributeError("the field has no default")
        return layer._exact


@dataclass(frozen=True, eq=False)
class Layer:
    """activation(weights @ x + bias), with one row of weights per neuron."""

    weights: _ExactOnDemand = _ExactOnDemand()
    bias: Exact  # type: ignore[misc]  # mypy takes the descriptor above for a default
    activation: Operator = LINEAR
    rounding: Rational = ZERO
    """How far any weight or bias may be from the file's own, where reading had to round (BatchNorm)."""

    @classmethod
    @standard_arithmetic()
    def of(
        cls, weights: Any, bias: Any = None, activation: str | Operator = LINEAR, slope: Number = 0
    ) -> "Layer":
        """A layer from arrays or lists of any kind of number. `slope` is a leaky ReLU's."""
        if isinstance(activation, str):
            kind = Operator.kind_named(activation)
            activation = kind(slope if kind.parameter_name else None)
        matrix = weights.astype(np.float64) if is_finite_floats(weights) else exact_array(weights)
        offsets = exact_array([0] * len(np.atleast_1d(matrix)) if bias is None else bias)
        return cls(matrix, offsets, activation)

    def __post_init__(self) -> None:
        if np.ndim(self._stored) != 2 or not self._stored.size:
            raise InputError("weights must be a matrix with one row per neuron")
        if np.shape(self.bias) != self.shape[:1]:
            raise InputError(f"{self.shape[0]} rows of weights, but {np.size(self.bias)} biases")

    def but(self, **changes: Any) -> "Layer":
        """Like `dataclasses.replace`, without converting the weights."""
        return replace(self, **{"weights": self._stored, **changes})

    def after(self, factor: Exact, offset: Exact) -> "Layer":
        """The layer that takes x where this one takes factor * x + offset."""
        return self.but(
            weights=self.weights * factor,
            bias=self.weights @ offset + self.bias,
            rounding=self.rounding * max(*abs(factor), 1 + abs(offset).sum()),
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of neurons, and of their inputs."""
        return self._stored.shape

    @property
    def operators(self) -> tuple[Operator, ...]:
        """Each neuron's own activation."""
        return self.activation.each(self.shape[0])

    @property
    def nonzeros(self) -> int:
        return int(np.count_nonzero(self._stored))

    @cached_property
    def sparse_rows(self) -> list[tuple[Indices, Exact]] | None:
        """The places and values of each neuron's other weights, if it is large and mostly zeros."""
        if self._stored.size < 10_000 or 5 * self.nonzeros > self._stored.size:
            return None
        return [(places := np.flatnonzero(row), exact_array(row[places])) for row in self._stored]

    def times(self, values: Exact, *, absolute: bool = False) -> Exact:
        """weights @ values, or with the weights' absolute values."""
        if self.sparse_rows is None:
            return (abs(self.weights) if absolute else self.weights) @ values
        sums = [sum((abs(own) if absolute else own) * values[at], ZERO) for at, own in self.sparse_rows]
        return np.array(sums, dtype=object)

    @property
    def floats_are_exact(self) -> bool:
        """Whether `float_weights` are known to be the weights themselves."""
        return self._stored.dtype == np.float64

    @property
    def _stored(self) -> Exact | Floats:
        return vars(self)["_given"]

    @cached_property
    def _exact(self) -> Exact:
        return exact_array(self._stored) if self.floats_are_exact else vars(self)["_given"]

    @cached_property
    def float_weights(self) -> Floats:
        """The nearest floats, which need not be the weights themselves."""
        return nearest_floats(self._stored)

    @cached_property
    def float_bias(self) -> Floats:
        return nearest_floats(self.bias)


@dataclass(frozen=True, eq=False)
class Scaler:
    """factor * x + offset for each input, from the user's units to the first layer's. No factor is zero."""

    factor: Exact
    offset: Exact

    def unscale(self, scaled: Sequence[Rational]) -> tuple[Rational, ...]:
        return tuple((exact_array(scaled) - self.offset) / self.factor)

    def unit_preimage(self) -> Box:
        """The inputs that scale into [0, 1]."""
        size = len(self.factor)
        return Box(
            Interval(*sorted(ends)) for ends in zip(self.unscale([0] * size), self.unscale([1] * size))
        )


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """outputs = head(scores), where scores = layers(scaler(inputs)).

    A final sigmoid or tanh always becomes the head, so the last layer is never smooth.
    """

    layers: tuple[Layer, ...]
    head: Head | None = None
    scaler: Scaler | None = None
    input_names: tuple[str, ...] | None = None
    """The user's names, if there are any; `inputs` always has some."""
    output_names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    """What reading the file had to decide, which every result repeats."""
    ranges: Box | None = None
    """The inputs that the model says it is for, in its own units."""
    classes: tuple[str, ...] | None = None
    """The labels of a source's two columns, where the network has only the second one's logit.

    Empty for a regressor, and None if the source doesn't say.
    """
    features: tuple[Feature, ...] | None = None
    """The table's columns, if the model encodes them itself. Its inputs are then their `input_names`.

    If the network has no `input_names`, the features' names are made up, and only their order counts.
    """
    ignores_unknown: tuple[str, ...] = ()
    """The features whose encoder lets a category pass that it doesn't know."""

    def __post_init__(self) -> None:
        layers = tuple(self.layers)
        if not layers:
            raise InputError("a network needs at least one layer")
        for number, (before, layer) in enumerate(pairwise(layers), start=2):
            if layer.shape[1] != len(before.bias):
                raise InputError(
                    f"layer {number} takes {layer.shape[1]} values, "
                    f"but layer {number - 1} has {len(before.bias)} neurons"
                )
        last = layers[-1]
        if self.head is None and (head := Head.of(last.activation)):
            object.__setattr__(self, "head", head)
            layers = (*layers[:-1], last.but(activation=LINEAR))
        elif not isinstance(last.activation, Kinked):
            layers = (*layers, Layer.of(np.eye(len(last.bias))))
        object.__setattr__(self, "layers", layers)
        _check_names(self.input_names, self.shape[0], "input")
        self._check_features()
        _check_names(self.output_names, self.shape[-1], "output")
        if self.classes:
            if len(self.classes) != 2 or self.shape[-1] != 1:
                raise InputError("classes are the two labels of a binary classifier with one logit")
            _check_names(self.classes, 2, "class")
        if self.ranges is not None:
            if len(self.ranges) != self.shape[0]:
                raise InputError(f"{len(self.ranges)} ranges for {self.shape[0]} inputs")
            for name, side in zip(self.inputs, self.ranges):
                if side.width < 0:
                    raise InputError(f"the range {side} is empty for the input {name!r}")

    def _check_features(self) -> None:
        if self.features is not None:
            _check_names(tuple(each.name for each in self.features), len(self.features), "feature")
            _check_names(self._encoded_names, self.shape[0], "input")
            if self.inputs != self._encoded_names:
                raise InputError("the inputs must be those of the features, in their order")
        if set(self.ignores_unknown) - {each.name for each in self.features or () if each.categories}:
            raise InputError("only a categorical feature can ignore unknown values")

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of inputs, then each layer's width."""
        return (self.layers[0].shape[1], *(len(layer.bias) for layer in self.layers))

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.input_names or self._encoded_names or tuple(f"x{at}" for at in range(self.shape[0]))

    @property
    def _encoded_names(self) -> tuple[str, ...]:
        return tuple(name for each in self.features or () for name in each.input_names if name is not None)

    @property
    def outputs(self) -> tuple[str, ...]:
        """A binary classifier's one output is its second class."""
        numbered = tuple(f"y{index}" for index in range(self.shape[-1]))
        return self.output_names or (self.classes or ())[1:] or numbered

    @property
    def is_piecewise_linear(self) -> bool:
        """Whether the scores are; the head doesn't count."""
        return all(isinstance(layer.activation, Kinked) for layer in self.layers)

    @cached_property
    def folded(self) -> "Network":
        """The same function, with the scaler multiplied into the first layer."""
        if self.scaler is None:
            return self
        merged = self.layers[0].after(self.scaler.factor, self.scaler.offset)
        return replace(self, layers=(merged, *self.layers[1:]), scaler=None)

    @cached_property
    def shared(self) -> "Network":
        """The same function, with each set of equal hidden neurons as one."""
        layers = list(self.layers)
        for depth in range(len(layers) - 1):
            layers[depth : depth + 2] = _sharing(*layers[depth : depth + 2])
        return self if layers == list(self.layers) else replace(self, layers=tuple(layers))

    def __repr__(self) -> str:
        activations = dict.fromkeys(each.name for layer in self.layers[:-1] for each in layer.operators)
        parts = ["-".join(map(str, self.shape)), *activations, *([f"{self.head} head"] if self.head else [])]
        return f"<Network {', '.join(parts)}>"


def _sharing(layer: Layer, after: Layer) -> tuple[Layer, Layer]:
    first: dict[tuple[object, ...], int] = {}
    rows = (row.tobytes() for row in layer.float_weights + 0.0)  # which turns −0 into 0
    twins = [first.setdefault(key, at) for at, key in enumerate(zip(rows, layer.bias, layer.operators))]
    if len(first) == len(twins):
        return layer, after
    stored = layer._stored
    kept, places = np.unique(
        np.where((stored == stored[twins]).all(axis=1), twins, range(len(twins))), return_inverse=True
    )
    merged = np.full((after.shape[0], len(kept)), ZERO, object)
    rows_at, columns = np.nonzero(after._stored)
    np.add.at(merged, (rows_at, places[columns]), exact_array(after._stored[rows_at, columns]))
    fewer = layer.but(weights=stored[kept], bias=layer.bias[kept], activation=layer.activation.take(kept))
    return fewer, after.but(weights=merged)


def _check_names(names: tuple[str, ...] | None, count: int, what: str) -> None:
    if names is None:
        return
    if len(names) != count:
        raise InputError(f"{len(names)} {what} names for {count} {what}s")
    if unusable := [name for name in names if not name or name.encode(errors="replace").decode() != name]:
        raise InputError(f"the {what} name {unusable[0]!r} is empty or not valid Unicode")
    if len(set(names)) != count:
        repeated = next(name for name in names if names.count(name) > 1)
        raise InputError(f"the {what} name {repeated!r} occurs twice")
