"""Compare what a reader made of a model with the source's own evaluator, in float64 if it can be had.

This is a second line of defence: a few inputs can show that a reading is wrong, but never that it is right.
"""

import math
from typing import Any

import numpy as np

from verify.domains.domain import Feature
from verify.errors import InputError
from verify.exact.arrays import Floats, nearest_floats
from verify.networks.evaluate import float_outputs
from verify.networks.network import Network
from verify.networks.operators import Head

FLOAT32_TOLERANCE = 1e-4
"""For a source that can't be made to run in float64."""
_TOLERANCE = 1e-7
_CANCELLATION = 1e-11
_LEAST_LOGARITHM = -700  # below it, a softmax underflows before its logarithm is taken
_LEAST_ROWS = 30
_MISSING_EVERY = 4
_SIZES = (1, 0.1, 10, 0.01, 100)


def sample_rows(network: Network, count: int) -> Floats:
    """Inputs that reach the first layer at several sizes, so that no activation is saturated at them all."""
    rows = np.random.default_rng(count).normal(size=(count, network.shape[0]))
    rows *= np.resize(_SIZES, (count, 1))
    if network.scaler is None:
        return rows
    with np.errstate(all="ignore"):
        return (rows - nearest_floats(network.scaler.offset)) / nearest_floats(network.scaler.factor)


def sample_table(network: Network) -> tuple[list[list[Any]], Floats]:
    """A column of values for each feature, with each category and some NaN where a number may be missing.

    Also the same rows as the network takes them.
    """
    features = network.features or tuple(map(Feature, network.inputs))
    count = max(_LEAST_ROWS, *(2 * len(feature.categories) for feature in features))
    rows, random = sample_rows(network, count), np.random.default_rng(0)
    places = {name: place for place, name in enumerate(network.inputs)}
    columns: list[list[Any]] = []
    for feature in features:
        own = [places.get(name or "", -1) for name in feature.input_names]
        choices = random.permutation(count) % (len(feature.categories) or _MISSING_EVERY)
        if feature.categories:
            columns.append([feature.categories[choice] for choice in choices])
            for choice, place in enumerate(own):
                if place >= 0:
                    rows[:, place] = choices == choice
            continue
        values = rows[:, own[0]].round() if feature.integer else rows[:, own[0]]
        absent = feature.missing & (choices == 0)
        columns.append(np.where(absent, np.nan, values).tolist())
        rows[:, own] = np.transpose([np.where(absent, 0, values), absent][: len(own)])
    return columns, rows


def split_like(columns: list[list[Any]], shapes: list[tuple[int, ...]]) -> list[Floats]:
    """Sampled columns as a batch for each of a model's inputs. An embedding's categories are numbers."""
    parts = np.split(np.array(columns, dtype=np.float64).T, np.cumsum(list(map(math.prod, shapes[:-1]))), 1)
    return [part.reshape(-1, *shape) for part, shape in zip(parts, shapes, strict=True)]


def check_agreement(
    network: Network,
    rows: Floats,
    theirs: Floats,
    source: str,
    largest: float = 0,
    tolerance: float = _TOLERANCE,
) -> None:
    """`largest` is the greatest value that the source met on its way, which sets the size of its rounding."""
    with np.errstate(all="ignore"):
        ours = float_outputs(network, rows)
        if network.classes:
            ours = np.hstack([1 - ours, ours])
        if theirs.size != ours.size:
            raise InputError(f"{source} gives {theirs.size} values where the network as read has {ours.size}")
        theirs = theirs.reshape(ours.shape)
        if network.head is Head.LOG_SOFTMAX:
            ours, theirs = np.maximum(ours, _LEAST_LOGARITHM), np.maximum(theirs, _LEAST_LOGARITHM)
        sizes = 1 + abs(ours).max(axis=1, keepdims=True)
        allowed = tolerance * sizes + _CANCELLATION * max(largest, _largest_scaled(network, rows))
        differs = np.isfinite(ours) & ~(abs(ours - theirs) <= allowed)
    for row, column in np.argwhere(differs)[:1]:
        raise InputError(
            f"{source} gives {theirs[row, column]:.9g} where the network as read gives "
            f"{ours[row, column]:.9g}, so it is more than a chain of layers on each row"
        )


def _largest_scaled(network: Network, rows: Floats) -> float:
    """A scaler's offset cancels most of a product of this size."""
    return float(abs(rows * nearest_floats(network.scaler.factor)).max()) if network.scaler else 0
