"""The `.nnet` format of the ACAS Xu networks: comma-separated decimals, with ReLU between the layers.

The layers alone are the network, as in its ONNX conversions and the VNN-LIB properties written for it.
The header's normalisation is reported, not applied.
"""

from collections.abc import Iterator

import numpy as np

from verify import deadline
from verify.errors import InputError, located
from verify.exact import parse_number
from verify.networks.assembly import check_size
from verify.networks.network import Activation, Exact, Layer, Network

_NOT_NORMALISED = (
    "inputs and outputs are in the .nnet file's normalised units, (value − mean) / range; "
    "its header's normalisation and clipping are not applied"
)

Lines = Iterator[tuple[int, str]]


def parse_nnet(text: str) -> Network:
    numbered = enumerate(map(str.strip, text.split("\n")), start=1)
    lines = ((number, line) for number, line in numbered if line and not line.startswith("//"))
    depth, inputs, outputs, _ = _sizes(lines, "the counts of layers, inputs, outputs and the widest layer", 4)
    sizes = _sizes(lines, "the layer sizes", depth + 1)
    if (sizes[0], sizes[-1]) != (inputs, outputs):
        raise InputError(f"the layer sizes don't run from {inputs} inputs to {outputs} outputs")
    _, _, _, means, ranges = (
        _numbers(lines, what) for what in ("a flag", "minima", "maxima", "means", "ranges")
    )
    layers = []
    for index in range(depth):
        check_size(sizes[index] * sizes[index + 1])
        neurons = range(sizes[index + 1])
        weights = [_numbers(lines, f"weights of layer {index + 1}", sizes[index]) for _ in neurons]
        bias = [_numbers(lines, f"a bias of layer {index + 1}", 1) for _ in neurons]
        activation = Activation.RELU if index + 1 < depth else Activation.LINEAR
        layers.append(Layer(np.array(weights), np.concatenate(bias), activation))
    for number, _ in lines:
        raise InputError(f"line {number}: the file goes on after the last layer")
    normalises = means.any() or (ranges != 1).any()
    return Network(tuple(layers), notes=(_NOT_NORMALISED,) if normalises else ())


def _numbers(lines: Lines, what: str, count: int | None = None) -> Exact:
    deadline.check()
    number, line = next(lines, (0, ""))
    if not line:
        raise InputError(f"the file ends where {what} should be")
    with located(f"line {number}"):
        values = [parse_number(cell) for cell in line.removesuffix(",").split(",")]
        if count not in (None, len(values)):
            raise InputError(f"expected {count} for {what}, but it has {len(values)} numbers")
    return np.array(values, dtype=object)


def _sizes(lines: Lines, what: str, count: int) -> list[int]:
    values = _numbers(lines, what, count)
    if not all(value.denominator == 1 and 0 < value < 2**31 for value in values):
        raise InputError(f"{what} must be positive whole numbers")
    return [int(value) for value in values]
