"""The `.nnet` format of the ACAS Xu networks: comma-separated decimals, with ReLU between the layers.

Its header says how to normalise inputs and outputs. Tools differ on whether that belongs to the network;
the published VNN-LIB properties are about the layers alone, so those are the default.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from verify.core import deadline
from verify.errors import InputError, located
from verify.exact import Box, Interval, parse_number
from verify.exact.arrays import Exact
from verify.networks.assembly import Scale, assemble, check_size
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, RELU

_NORMALISED = (
    "inputs and outputs are in the .nnet file's normalised units, (value − mean) / range; "
    "`info FILE --raw-units -o raw.json` saves the network in raw units"
)
_UNCLIPPED = "inputs are not clipped to the .nnet file's minima and maxima"

Lines = Iterator[tuple[int, str]]


def parse_nnet(text: str, raw_units: bool = False) -> Network:
    numbered = enumerate(map(str.strip, text.split("\n")), start=1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("//"))
    depth, inputs, outputs, _ = _sizes(lines, "the counts of layers, inputs, outputs and most neurons", 4)
    sizes = _sizes(lines, "the layer sizes", depth + 1)
    if (sizes[0], sizes[-1]) != (inputs, outputs):
        raise InputError(f"the layer sizes don't run from {inputs} inputs to {outputs} outputs")
    check_size(sum(map(math.prod, pairwise(sizes))))
    next(lines, None)  # an unused flag, in whose place some writers put words
    lows, highs, means, ranges = (_numbers(lines, what) for what in ("minima", "maxima", "means", "ranges"))
    layers = [_layer(lines, number, sizes) for number in range(1, depth + 1)]
    for number, _ in lines:
        raise InputError(f"line {number}: the file goes on after the last layer")
    is_ambiguous = inputs < len(means) <= len(lows)
    # The outputs share the last mean and range, if there is one to spare. Some files have unused ones too.
    means, ranges = (np.delete(each, slice(inputs, -1)) for each in (means, ranges))
    if not raw_units:
        return Network(tuple(layers), notes=(_NORMALISED,) if means.any() or (ranges != 1).any() else ())
    if not inputs <= len(means) == len(ranges) or not ranges[:inputs].all():
        raise InputError("the header needs a mean and a non-zero range for each input")
    if is_ambiguous:
        raise InputError("the header doesn't show whether its last mean and range are the outputs'")
    before = Scale.standardising(inputs, means[:inputs], ranges[:inputs])
    after = Scale.of(outputs, ranges[-1], means[-1]) if len(means) > inputs else Scale.of(outputs)
    lows, highs = lows[:inputs], highs[:inputs]
    is_bounded = len(lows) == len(highs) == inputs and (lows <= highs).all()
    box = Box(map(Interval, lows, highs)) if is_bounded else None
    return replace(assemble([before, *layers, after], inputs), notes=(_UNCLIPPED,), ranges=box)


def _layer(lines: Lines, number: int, sizes: list[int]) -> Layer:
    inputs, neurons = sizes[number - 1 : number + 1]
    weights = [_numbers(lines, f"the weights of a neuron of layer {number}", inputs) for _ in range(neurons)]
    bias = [_numbers(lines, f"a bias of layer {number}", 1) for _ in range(neurons)]
    activation = RELU if number + 1 < len(sizes) else LINEAR
    return Layer(np.array(weights), np.concatenate(bias), activation)


def _numbers(lines: Lines, what: str, count: int | None = None) -> Exact:
    deadline.check()
    number, line = next(lines, (0, ""))
    if not line:
        raise InputError(f"the file ends where {what} should be")
    with located(f"line {number}"):
        values = [parse_number(cell) for cell in line.removesuffix(",").split(",")]
        if count not in (None, len(values)):
            raise InputError(f"expected {count} numbers for {what}, not {len(values)}")
    return np.array(values, dtype=object)


def _sizes(lines: Lines, what: str, count: int) -> list[int]:
    values = _numbers(lines, what, count)
    if not all(value.denominator == 1 and 0 < value < 2**31 for value in values):
        raise InputError(f"{what} must be positive whole numbers")
    return [int(value) for value in values]
