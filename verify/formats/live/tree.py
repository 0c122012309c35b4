"""A fitted DecisionTreeClassifier as its leaves, in the table's own columns and units.

The steps before the tree and its rounding to float32 are monotone in each column. So the floats that go one
way at a node are those up to some point, which bisection finds by running the steps themselves.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from verify.core import deadline
from verify.domains.domain import Feature
from verify.errors import InputError
from verify.exact import Rational
from verify.formats.live.objects import class_in, running
from verify.formats.live.scikit import as_table, read_pipeline
from verify.formats.live.transformers import parts_of
from verify.formats.onnx.tree import Allowed, DecisionTree, End, TreeLeaf, allowed_by_both
from verify.networks.assembly import check_size, class_names
from verify.networks.network import Network

Sides = tuple[Allowed, Allowed]
"""What goes left at a node, and what goes right."""
Trial = tuple[int, Any]
"""A node, and a value of the column that it tests."""
GoesLeft = Callable[[list[Trial]], list[bool]]

_LARGEST = int(np.float64(np.finfo(np.float32).max).view(np.int64))


def fitted_tree(model: Any) -> DecisionTree:
    *steps, final = parts_of(model) or [model]
    if class_in("sklearn", final) != "DecisionTreeClassifier" or getattr(final, "n_outputs_", 1) != 1:
        raise InputError(
            f"the model ends in {type(final).__name__}, not in a DecisionTreeClassifier of one target"
        )
    encoding, sources = read_pipeline(steps, final, lambda x: x)
    features, tree = encoding.features or tuple(map(Feature, encoding.inputs)), final.tree_
    if np.isinf(tree.threshold).any():
        raise InputError("the tree branches on gaps itself; put a SimpleImputer before it")
    uses = _uses(encoding, features)
    tested = {int(node): uses(tree.feature[node]) for node in np.flatnonzero(tree.children_left >= 0)}

    def table(rows: list[dict[str, Any]]) -> Any:
        columns = [[row.get(each.name, (*each.categories, 0.0)[0]) for row in rows] for each in features]
        return as_table(columns, sources, is_frame=hasattr(model, "feature_names_in_"))

    def goes_left(trials: list[Trial]) -> list[bool]:
        deadline.check()
        if not trials:
            return []
        with running("scikit-learn can't run the steps before the tree"):
            rows = table([{tested[node].name: value} for node, value in trials])
            rows = reduce(lambda given, step: step.transform(given), steps, rows)
            values = np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows, dtype=np.float32)
        nodes = [node for node, _ in trials]
        return (values[np.arange(len(nodes)), tree.feature[nodes]] <= tree.threshold[nodes]).tolist()

    sides, names = _sides(tested, goes_left), class_names(final.classes_)
    reached = list(_reached(tree, tested, sides))
    with running("scikit-learn can't run the model"):
        theirs = model.predict(table([{name: _edge(it) for name, it in own.items()} for _, own in reached]))
    classes = [tree.value[node, 0].argmax() for node, _ in reached]
    if (final.classes_[classes] != theirs).any():
        raise InputError("scikit-learn gives another class than the tree as read, at the edge of a leaf")
    leaves = [TreeLeaf(names[index], own) for index, (_, own) in zip(classes, reached)]
    return DecisionTree(features, hasattr(model, "feature_names_in_"), leaves)


def _uses(encoding: Network, features: tuple[Feature, ...]) -> Callable[[int], Feature]:
    """Gives the one column that an input of the tree is made from."""
    owners = [feature for feature in features for _ in feature.input_names]
    paths = reduce(lambda before, own: own @ before, (each.float_weights != 0 for each in encoding.layers))

    def only(place: int) -> Feature:
        if len(used := {owners[at] for at in np.flatnonzero(paths[place])}) != 1:
            raise InputError("the tree tests a value that is more than one column, encoded or scaled")
        return used.pop()

    return only


def _sides(tested: dict[int, Feature], goes_left: GoesLeft) -> dict[int, Sides]:
    sides = _cuts([node for node, feature in tested.items() if not feature.categories], goes_left)
    gaps = [(node, math.nan) for node, feature in tested.items() if feature.missing]
    for (node, _), is_left in zip(gaps, goes_left(gaps)):
        sides[node] = replace(sides[node][0], missing=is_left), replace(sides[node][1], missing=not is_left)
    trials = [(node, name) for node, feature in tested.items() for name in feature.categories]
    ways = dict(zip(trials, goes_left(trials)))
    for node, feature in tested.items():
        if names := feature.categories:
            left, right = (tuple(it for it in names if ways[node, it] == way) for way in (True, False))
            sides[node] = Allowed(left), Allowed(right)
    return sides


def _cuts(nodes: list[int], goes_left: GoesLeft) -> dict[int, Sides]:
    """All nodes are bisected at once, over the floats in their order."""
    lows, highs = [-_LARGEST] * len(nodes), [_LARGEST] * len(nodes)
    at_lowest = goes_left([(node, _float(-_LARGEST)) for node in nodes])
    for _ in range(64):
        middles = [(low + high) // 2 for low, high in zip(lows, highs)]
        for place, way in enumerate(goes_left(list(zip(nodes, map(_float, middles))))):
            (lows if way == at_lowest[place] else highs)[place] = middles[place]
    sides = {}
    for node, low, is_rising in zip(nodes, lows, at_lowest):
        goes_up = low % 2 == 1  # of the two neighbours, the cut is the one with fewer digits
        cut = Rational(_float(low + goes_up))
        lower, upper = Allowed(high=End(cut, not goes_up)), Allowed(low=End(cut, goes_up))
        sides[node] = (lower, upper) if is_rising else (upper, lower)
    return sides


def _float(rank: int) -> float:
    return math.copysign(float(np.int64(abs(rank)).view(np.float64)), rank)


def _reached(
    tree: Any, tested: dict[int, Feature], sides: dict[int, Sides]
) -> Iterator[tuple[int, dict[str, Allowed]]]:
    waiting, size = [(0, dict[str, Allowed]())], 0
    while waiting:
        node, conditions = waiting.pop()
        check_size(size := size + len(conditions))
        if not (feature := tested.get(node)):
            yield node, conditions
            continue
        for child, side in zip((tree.children_right[node], tree.children_left[node]), reversed(sides[node])):
            if both := allowed_by_both(conditions.get(feature.name, side), side, feature):
                waiting.append((int(child), conditions | {feature.name: both}))


def _edge(allowed: Allowed) -> Any:
    """A value that only just meets the condition."""
    if allowed.categories:
        return allowed.categories[-1]
    if allowed.missing:
        return math.nan
    end, inwards = (allowed.high, -math.inf) if allowed.high else (allowed.low, math.inf)
    assert end
    return float(end.value) if end.is_included else math.nextafter(float(end.value), inwards)
