"""Train a small classifier on seeded data, so that a family of trained networks needs no data set."""

from itertools import pairwise

import numpy as np

from verify.core import deadline
from verify.exact.arrays import Floats
from verify.networks.operators import SIGMOID, Operator

_ROWS, _CLUSTERS_PER_CLASS, _SPREAD = 240, 2, 0.35
_STEPS, _RATE = 600, 0.05


def clusters(rng: np.random.Generator, inputs: int, outputs: int) -> tuple[Floats, Floats]:
    """Rows from Gaussian clusters, in [0, 1], and their one-hot classes. A lone output is the second."""
    classes = max(outputs, 2)
    centres = rng.normal(0, 1, (classes * _CLUSTERS_PER_CLASS, inputs))
    cluster = np.arange(max(_ROWS, len(centres))) % len(centres)
    rows = centres[cluster] + rng.normal(0, _SPREAD * inputs**0.5, (len(cluster), inputs))
    targets = np.equal.outer(cluster % classes, np.arange(classes - outputs, classes))
    return (rows - rows.min(axis=0)) / np.ptp(rows, axis=0), targets.astype(float)


def trained_layers(shape: tuple[int, ...], seed: int, hidden: Operator) -> list[tuple[Floats, Floats]]:
    """Weights and biases from full-batch Adam on `clusters`, with a logistic loss for each output."""
    rng = np.random.default_rng(seed)
    rows, targets = clusters(rng, shape[0], shape[-1])
    layers = []
    for fan_in, width in pairwise(shape):
        weights = rng.normal(0, (2 / fan_in) ** 0.5, (width, fan_in))
        layers.append((weights, 0.1 - weights.sum(axis=1) / 2))  # so that no ReLU starts dead
    parameters = [(each, np.zeros_like(each), np.zeros_like(each)) for layer in layers for each in layer]
    for step in range(1, _STEPS + 1):
        deadline.check()
        rate = _RATE * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        for (value, mean, square), gradient in zip(parameters, _gradients(layers, hidden, rows, targets)):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            value -= rate * mean / (np.sqrt(square) + 1e-8)
    return layers


def _gradients(
    layers: list[tuple[Floats, Floats]], hidden: Operator, rows: Floats, targets: Floats
) -> list[Floats]:
    values, sums = [rows], []
    for (weights, bias), activation in zip(layers, [*[hidden] * (len(layers) - 1), SIGMOID]):
        sums.append(values[-1] @ weights.T + bias)
        values.append(activation.value(sums[-1]))
    error, gradients = (values[-1] - targets) / len(rows), list[Floats]()
    for index in reversed(range(len(layers))):
        gradients[:0] = error.T @ values[index], error.sum(axis=0)
        if index:
            error = error @ layers[index][0] * hidden.derivative(sums[index - 1])
    return gradients
