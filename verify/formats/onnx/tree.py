"""Read a decision tree as its leaves, each with the exact conditions on the table's columns that lead to it.

A runtime rounds a number to float32, scales it in float32, and compares it then. All of that is monotone,
so the numbers that go one way are those up to some point halfway between two floats.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import gmpy2
import numpy as np

from verify.core import deadline
from verify.domains.domain import Feature
from verify.errors import InputError
from verify.exact import ZERO, Rational
from verify.exact.arrays import Exact, exact_array
from verify.formats.onnx import messages
from verify.formats.onnx.columns import Column
from verify.formats.onnx.decisions import Prediction
from verify.formats.onnx.flow import Flow
from verify.formats.onnx.reader import follow
from verify.formats.onnx.run import Run
from verify.networks.assembly import Scale, check_size, class_names
from verify.networks.values import Sparse, Values

_LARGEST = 0x7F7FFFFF
"""The bits of the greatest float32."""


class End(NamedTuple):
    value: Rational
    is_included: bool


@dataclass(frozen=True)
class Allowed:
    """What a feature can be on the way to a leaf: some of its categories, or the numbers between two ends."""

    categories: tuple[str, ...] = ()
    low: End | None = None
    high: End | None = None
    missing: bool = False
    """Whether a missing number goes this way too."""


class TreeLeaf(NamedTuple):
    label: str
    """As a network's class is called."""
    conditions: dict[str, Allowed]
    """By the name of each feature that the way to it tests."""


class DecisionTree(NamedTuple):
    features: tuple[Feature, ...]
    are_named: bool
    """If not, the features' names are made up, and only their order counts."""
    leaves: list[TreeLeaf]
    """Those that some input reaches."""


def parse_tree(content: bytes, folder: Path | None = None) -> DecisionTree:
    return follow(messages.parse_model(content), folder, _TreeRun, _TreeRun.finish)


class _TreeRun(Run):
    found: tuple[Prediction, Flow, dict[str, Any]] | None = None

    def tree(self, node: Any, flow: Flow, attributes: dict[str, Any]) -> list[Any]:
        if (
            node.op_type != "TreeEnsembleClassifier"
            or len(set(attributes["nodes_treeids"])) > 1
            or self.found
        ):
            raise InputError("only a single decision tree that classifies is a set of rules")
        flow.columns_along_last_axis(flow.cells)
        self.found = Prediction("the tree", flow.values), flow.arranged(flow.cells), attributes
        return [self.found[0], Prediction("the tree")]

    def finish(self) -> DecisionTree:
        outputs = self.outputs().values()
        if not self.found or not any(each is self.found[0] for each in outputs):
            raise InputError("none of its outputs is the label that a decision tree gives")
        try:
            leaves = list(self._leaves(*self.found[1:]))
        except (LookupError, TypeError, ValueError):
            raise InputError("the attributes of its tree are not supported, or don't fit together") from None
        return DecisionTree(tuple(each.feature for each in self.columns.kept), self.columns.are_named, leaves)

    def _leaves(self, flow: Flow, tree: dict[str, Any]) -> Iterator[TreeLeaf]:
        keys = ("modes", "featureids", "values", "truenodeids", "falsenodeids")
        nodes = dict(zip(tree["nodes_nodeids"], zip(*(tree[f"nodes_{key}"] for key in keys)), strict=True))
        labels, split = _labels(tree), cache(lambda place: _Split(self, flow, place))
        waiting, size = [(tree["nodes_nodeids"][0], dict[str, Allowed]())], 0
        while waiting:
            deadline.check()
            node, conditions = waiting.pop()
            check_size(size := size + len(conditions))
            mode, place, threshold, *children = nodes.pop(node)  # so no node is met twice
            if mode == "LEAF":
                yield TreeLeaf(labels[node], conditions)
                continue
            if mode != "BRANCH_LEQ" or not 0 <= place < flow.width:
                raise InputError(f"node {node} of its tree doesn't test that a feature is at most a number")
            name = split(place).column.feature.name
            for child, side in reversed(list(zip(children, split(place).sides(Rational(threshold))))):
                if side := allowed_by_both(conditions.get(name, side), side, split(place).column.feature):
                    waiting.append((child, conditions | {name: side}))


def _labels(tree: dict[str, Any]) -> dict[int, str]:
    """Of each leaf. A binary tree may list only the share of its second class."""
    names = class_names(tree.get("classlabels_strings") or tree["classlabels_int64s"])
    if tree.get("base_values") or min(tree["class_weights"]) < 0 or min(tree["class_ids"]) < 0:
        raise InputError("its leaves don't hold the shares of the classes")
    shares: dict[int, Any] = {}
    for node, index, share in zip(
        tree["class_nodeids"], tree["class_ids"], tree["class_weights"], strict=True
    ):
        shares.setdefault(node, np.zeros(len(names), np.float32))[index] += share
    if len(names) != 2:
        return {node: names[own.argmax()] for node, own in shares.items()}
    if any(tree["class_ids"]):
        raise InputError("runtimes differ on the label of a binary tree that lists both classes")
    return {node: names[int(own[0] > 0.5)] for node, own in shares.items()}


class _Split:
    """One of the values that the tree tests, as a function of its column."""

    def __init__(self, run: Run, flow: Flow, place: int) -> None:
        *self._steps, start = self._path(flow.values.take([place]))
        owners: list[Column] = [each for each in run.columns.kept if each.inputs is start]
        if not owners or not all(isinstance(each.step, Scale | Sparse) for each in self._steps):
            raise InputError("its tree tests a value that is more than one column, encoded or scaled")
        [self.column] = owners
        elements = {getattr(each, "element", messages.FLOAT) for each in run.values.values()}
        is_scaled = any(isinstance(each.step, Scale) for each in self._steps)
        if flow.element != messages.FLOAT or (is_scaled and messages.DOUBLE in elements):
            raise InputError("its tree doesn't work in float32 throughout; export it with float32 inputs")

    @staticmethod
    def _path(values: Values) -> list[Values]:
        path = list(values.upstream())[::-1]
        return path if all(len(each.args) < 2 for each in path) else [values]

    def sides(self, threshold: Rational) -> tuple[Allowed, Allowed]:
        """What takes the value to at most the threshold, and what takes it above."""
        feature = self.column.feature
        if feature.categories:
            hot = exact_array(np.eye(len(feature.categories)))
            lesser = {name for name, inputs in zip(feature.categories, hot) if self._at(inputs) <= threshold}
            first, second = (
                [it for it in feature.categories if (it in lesser) == side] for side in (True, False)
            )
            return Allowed(tuple(first)), Allowed(tuple(second))

        def is_below(rank: int) -> bool:
            return self._at(exact_array([_float32(rank), 0][: 1 + feature.missing])) <= threshold

        at_first = is_below(-_LARGEST)
        rank = (
            bisect_left(range(-_LARGEST, _LARGEST), True, key=lambda it: is_below(it) != at_first) - _LARGEST
        )
        cut, goes_up = (_float32(rank - 1) + _float32(rank)) / 2, rank % 2 == 0  # a tie is rounded to even
        lower, upper = Allowed(high=End(cut, not goes_up)), Allowed(low=End(cut, goes_up))
        below, above = (lower, upper) if at_first else (upper, lower)
        if not feature.missing:
            return below, above
        gap_is_below = self._at(exact_array([0, 1])) <= threshold
        return replace(below, missing=gap_is_below), replace(above, missing=not gap_is_below)

    def _at(self, values: Exact) -> Any:
        for node in reversed(self._steps):
            if isinstance(step := node.step, Sparse):
                sums = np.full(node.width, ZERO, object) + exact_array(np.ravel(step.bias))
                np.add.at(sums, step.rows, exact_array(np.ravel(step.weights)) * values[step.columns])
            elif isinstance(step, Scale):
                sums = step.factor * values + step.offset
            values = np.array([Rational(gmpy2.mpfr(each, 24)) for each in sums], object)
        return values[0]


def _float32(rank: int) -> Rational:
    """The floats in their order, counted from zero."""
    return Rational(float(np.int32(abs(rank)).view(np.float32))) * (-1 if rank < 0 else 1)


def allowed_by_both(first: Allowed, second: Allowed, feature: Feature) -> Allowed | None:
    if feature.categories:
        both = tuple(name for name in first.categories if name in second.categories)
        return Allowed(both) if both else None
    low = max(
        filter(None, (first.low, second.low)), key=lambda it: (it.value, not it.is_included), default=None
    )
    high = min(filter(None, (first.high, second.high)), default=None)
    missing = first.missing and second.missing
    return (
        None if low and high and low.value >= high.value and not missing else Allowed((), low, high, missing)
    )
