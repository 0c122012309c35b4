"""From the steps that frameworks compute with to a network of layers.

Each scaling is multiplied into a neighbouring layer, exactly. Those that come first become the scaler.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verify import limits
from verify.core import deadline
from verify.errors import InputError
from verify.exact import ONE, ZERO, Interval, Rational, enclose_sqrt, float_above
from verify.exact.arrays import Exact, exact_array, nearest_floats
from verify.networks.network import Layer, Network, Scaler
from verify.networks.operators import LINEAR, Head, LeakyRelu, Operator, side_by_side


@dataclass(frozen=True, eq=False)
class Scale:
    """factor * x + offset, for each value on its own."""

    factor: Exact
    offset: Exact
    rounding: Rational = ZERO
    """How far any factor or offset may be from the true one."""

    @classmethod
    def of(cls, width: int, factor: Any = 1, offset: Any = 0) -> "Scale":
        """From one number for all values, or one for each."""
        return cls(_each(factor, width), _each(offset, width))

    @classmethod
    def standardising(cls, width: int, centre: Any = 0, spread: Any = 1) -> "Scale":
        """(x − centre) / spread."""
        spread = _each(spread, width)
        if not spread.all():
            raise InputError("it divides by zero")
        return cls(ONE / spread, -_each(centre, width) / spread)

    @classmethod
    def batch_norm(cls, width: int, gain: Any, shift: Any, mean: Any, variance: Any, epsilon: Any) -> "Scale":
        """gain · (x − mean) / √(variance + epsilon) + shift, with each factor rounded to a float."""
        gain, mean = _each(gain, width), _each(mean, width)
        squares = _each(variance, width) + _each(epsilon, width)
        if min(squares) <= 0:
            raise InputError("a variance is not positive")
        ends = gain / exact_array([enclose_sqrt(Interval(each, each), 80) for each in squares]).T
        factor = exact_array(nearest_floats(ends[0]))
        error = (abs(ends - factor) * np.maximum(abs(mean), ONE)).max()
        return cls(factor, _each(shift, width) - factor * mean, error)


def leaky(slopes: Any) -> Operator:
    """From one slope, or from each neuron's."""
    return side_by_side(list(map(LeakyRelu, exact_array(np.ravel(slopes)))))


Step = Layer | Scale | Operator | Head


def assemble(steps: Iterable[Step], width: int) -> Network:
    """The network that takes `width` inputs through the steps in turn."""
    layers: list[Layer] = []
    waiting: list[Scale] = []  # for the next layer, since the last has its activation already
    scaler = head = None

    def add(layer: Layer) -> None:
        nonlocal scaler, width
        if not layers:
            scaler = _take_scaler(waiting, width)
        if layer.shape[1] != width:
            raise InputError(f"layer {len(layers) + 1} takes {layer.shape[1]} values, but is given {width}")
        while waiting:
            layer = _scale_inputs(layer, waiting.pop())
        layers.append(layer)
        width = layer.shape[0]

    for step in steps:
        deadline.check()
        is_open = bool(layers) and layers[-1].activation == LINEAR
        if head:
            raise InputError(f"{head} can only be the last step of a network")
        if isinstance(step, Layer):
            add(step)
        elif isinstance(step, Head):
            head = step
        elif isinstance(step, Scale) and is_open:
            layers[-1] = _scale_outputs(layers[-1], step)
        elif isinstance(step, Scale):
            waiting += [] if _is_identity(step) else [step]
        elif step != LINEAR:
            if not is_open:
                add(_identity(width))
            layers[-1] = layers[-1].but(activation=step)
    if waiting or not layers:
        add(_identity(width))
    return Network(tuple(layers), head, scaler)


def name_classes(network: Network, labels: Sequence[Any]) -> Network:
    """Name the outputs for a classifier's labels. A binary classifier's one output is its second class."""
    is_counted, names = list(labels) == list(range(len(labels))), class_names(labels)
    if network.shape[-1] == 1 and len(names) == 2:
        network = replace(network, classes=tuple(names))
        del names[0]
    return network if is_counted else replace(network, output_names=tuple(names))


def class_names(labels: Sequence[Any]) -> list[str]:
    names = map(str, range(len(labels)) if list(labels) == list(range(len(labels))) else labels)
    return [f"class_{name}" if name.lstrip("-").replace(".", "").isdigit() else name for name in names]


def check_size(count: int) -> None:
    if count > limits.NETWORK_WEIGHTS:
        raise InputError(f"{count:,} weights are more than the limit of {limits.NETWORK_WEIGHTS:,}")


def check_cells(count: int) -> None:
    if count > limits.NETWORK_CELLS:
        raise InputError(
            f"{count:,} numbers, with the zeros, are more than the limit of {limits.NETWORK_CELLS:,}"
        )


def _each(values: Any, width: int) -> Exact:
    flat = exact_array(np.ravel(values))
    if flat.size not in (1, width):
        raise InputError(f"it has {flat.size} coefficients for {width} values")
    return np.broadcast_to(flat, width)


def _identity(width: int) -> Layer:
    check_size(width * width)
    return Layer.of(np.eye(width))


def _is_identity(scale: Scale) -> bool:
    return not scale.rounding and not scale.offset.any() and bool((scale.factor == 1).all())


def _take_scaler(scales: list[Scale], width: int) -> Scaler | None:
    """Remove the first scalings from the list, as far as they are exact and invertible, and join them."""
    joined = Scale.of(width)
    while scales and not scales[0].rounding and scales[0].factor.all():
        scale = scales.pop(0)
        joined = Scale(scale.factor * joined.factor, scale.factor * joined.offset + scale.offset)
    return None if _is_identity(joined) else Scaler(joined.factor, joined.offset)


# Both functions below bound a product's error by |a·b − ã·b̃| ≤ |ã|·|b − b̃| + |a − ã|·(|b̃| + |b − b̃|).


def _scale_inputs(layer: Layer, scale: Scale) -> Layer:
    scaled = layer.after(scale.factor, scale.offset)
    if not scale.rounding:
        return scaled
    largest_row = (abs(layer.weights) + layer.rounding).sum(axis=1).max()
    return scaled.but(rounding=_rounded_up(scaled.rounding + scale.rounding * largest_row))


def _scale_outputs(layer: Layer, scale: Scale) -> Layer:
    rounding = layer.rounding * abs(scale.factor).max()
    if scale.rounding:
        largest = max(abs(layer.weights).max(), abs(layer.bias).max()) + layer.rounding
        rounding += scale.rounding * (largest + 1)
    if (scale.factor != 1).any():
        layer = layer.but(weights=layer.weights * scale.factor[:, np.newaxis])
    return layer.but(bias=layer.bias * scale.factor + scale.offset, rounding=_rounded_up(rounding))


def _rounded_up(bound: Rational) -> Rational:
    return Rational(float_above(bound)) if 0 < bound < 1 else bound
