"""Build a network from a graph of vectors. Nothing is computed until `build` compiles it into layers.

    table = Table()                                  # declare every column, in the table's order
    age = table.number("age", integer=True)
    dose, is_missing = table.imputed("dose", fill=2.5)
    sex = table.category("sex", ["F", "M"])          # one-hot; an encoder or embedding is a matrix on it
    x = concat(concat(age, dose).then(Scale.of(2, factor, offset)).clip(0, 1), sex.take([1]))
    hidden = x.then(Layer.of(weights, bias)).then(RELU)
    network = table.network(maximum(hidden + x, x).then(Head.SOFTMAX))

Without a table, start from `x = Values(width)` and finish with `build([x], output)`.
`values` has `Values`, `concat`, `constant`, `maximum` and `minimum`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from verify.domains.domain import Feature
from verify.exact.arrays import exact_array
from verify.networks.assembly import Step, assemble
from verify.networks.network import Layer, Network
from verify.networks.units import compile_graph
from verify.networks.values import Sparse, Values

_LARGE = 1_000_000
"""A chain of more weights than this is simplified like a graph, if nearly all of them are zero."""


def build(inputs: Sequence[Values], output: Values, switches: Iterable[int] = ()) -> Network:
    """The network from `inputs`, end to end, to `output`. A plain chain keeps its own layers.

    `switches` are the places of one-hot inputs and flags, which the scaler leaves alone.
    """
    steps, start = [], output
    while isinstance(start.step, Step):
        steps.append(start.step)
        start = start.args[0]
    layers = [step for step in steps if isinstance(step, Layer)]
    size, switches = sum(layer.shape[0] * layer.shape[1] for layer in layers), set(switches)
    is_sparse = size > _LARGE and 20 * sum(layer.nonzeros for layer in layers) < size
    if _is_all_of(inputs, start) and not (is_sparse or switches):
        return assemble(reversed(steps), start.width)
    return compile_graph(inputs, output, switches)


def _is_all_of(inputs: Sequence[Values], values: Values) -> bool:
    if isinstance(step := values.step, Sparse) and step.is_pick and values.args == tuple(inputs):
        return np.array_equal(step.columns, np.arange(sum(each.width for each in inputs)))
    return list(inputs) == [values]


class Table:
    """The columns of a model that encodes them itself, in the order in which they are declared."""

    def __init__(self) -> None:
        self._columns: list[tuple[Feature, Values]] = []
        self._ignores_unknown: list[str] = []

    def add(self, feature: Feature, inputs: Values, *, ignores_unknown: bool = False) -> Values:
        self._columns.append((feature, inputs))
        self._ignores_unknown += [feature.name] * ignores_unknown
        return inputs

    def number(self, name: str, *, integer: bool = False) -> Values:
        return self.add(Feature(name, integer=integer), Values(1))

    def imputed(self, name: str, fill: Any, *, integer: bool = False) -> tuple[Values, Values]:
        """The number with `fill` where it is missing, and the flag that is 1 there."""
        inputs = self.add(Feature(name, integer=integer, missing=True), Values(2))
        return filled(inputs, fill), inputs.take([1])

    def category(self, name: str, categories: Sequence[str], *, ignores_unknown: bool = False) -> Values:
        """One-hot. List `MISSING` among the categories if the model imputes it."""
        feature = Feature(name, categories=tuple(categories))
        return self.add(feature, Values(len(categories)), ignores_unknown=ignores_unknown)

    def network(self, output: Values) -> Network:
        features, inputs = zip(*self._columns)
        is_switch = [bool(each.categories or at) for each in features for at in range(len(each.input_names))]
        return replace(
            build(inputs, output, np.flatnonzero(is_switch).tolist()),
            input_names=tuple(name for each in features for name in each.input_names),
            features=features,
            ignores_unknown=tuple(self._ignores_unknown),
        )


def filled(number_and_flag: Values, fill: Any) -> Values:
    return number_and_flag.mapped(1, Sparse(np.zeros(2, np.intp), np.arange(2), exact_array([1, fill])))
