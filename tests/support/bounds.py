"""Small random networks and properties, about half of them true."""

from itertools import pairwise

import numpy as np

from verify.exact import ONE, Box, Interval, Rational
from verify.networks.condition import AllOf, AnyOf, Case, Comparison
from verify.networks.evaluate import float_scores
from verify.networks.network import Layer, Network

KINKED = [("relu", 0), ("relu", 0), ("leaky_relu", "1/10"), ("leaky_relu", "-1/3"), ("leaky_relu", 2)]
SMOOTH = [("sigmoid", 0), ("tanh", 0), ("softplus", 0)]


def at_most(bound, scores=(ONE,), inputs=(), strict=False):
    """From dense coefficients."""
    inputs, scores = (tuple((i, Rational(c)) for i, c in enumerate(each) if c) for each in (inputs, scores))
    return Comparison(inputs, scores, Rational(bound), strict)


def random_network(rng, shape, kinds, *, whole=False, decades=0):
    """With `whole` weights ties are common. `decades` spreads the weights' sizes."""

    def draw(*size):
        values = rng.integers(-2, 3, size) if whole else rng.normal(size=size).astype(np.float32)
        return values * 10.0 ** rng.integers(-decades, decades + 1, size)

    layers = []
    for depth, (before, width) in enumerate(pairwise(shape), start=2):
        kind = kinds[rng.integers(len(kinds))] if depth < len(shape) else ("linear", 0)
        layers.append(Layer.of(draw(width, before), draw(width), *kind))
    return Network(tuple(layers))


def random_box(rng, size):
    """Its ends are thirds, which floats don't hold, and some of its sides are points."""
    ends = zip(rng.integers(-3, 1, size).tolist(), rng.choice([0, 1, 2, 3, 3, 3, 4, 4, 5], size).tolist())
    return Box(Interval(Rational(low, 3), Rational(low + width, 3)) for low, width in ends)


def samples(rng, box, count):
    low, high = np.array(box, dtype=float).T
    return low + rng.uniform(-0.5, 1.5, (count, len(box))).clip(0, 1) * (high - low)


def random_case(rng, network, *, whole=False):
    """Alternatives of conjunctions, each moved to about where it stops being satisfiable."""
    box = random_box(rng, network.shape[0])
    rows = samples(rng, box, 300)
    scores = float_scores(network, rows)

    def conjunction():
        count = rng.integers(1, 4)
        on_scores = rng.integers(-1, 2, (count, network.shape[-1]))
        on_inputs = rng.integers(-1, 2, (count, len(box))) * (rng.random((count, 1)) < 0.3)
        sums = scores @ on_scores.T + rows @ on_inputs.T
        misses = (sums - sums.mean(axis=0)).max(axis=1)
        bounds = sums.mean(axis=0) + misses.min() + rng.normal(-0.1, 0.2) * misses.std()
        bounds = np.round(3 * bounds).astype(int).astype(object) / Rational(3) if whole else bounds - 1e-4
        parts = zip(bounds.tolist(), on_scores.tolist(), on_inputs.tolist(), rng.random(count) < 0.5)
        return AllOf(tuple(at_most(*part, bool(strict)) for *part, strict in parts))

    return Case(box, AnyOf(tuple(conjunction() for _ in range(rng.integers(1, 3)))))


def random_shape(rng):
    """Half of them have so many inputs that neurons are split."""
    inputs = rng.integers(1, 4) if rng.random() < 0.5 else 12
    return (int(inputs), *rng.integers(2, 5, rng.integers(1, 3)).tolist(), int(rng.integers(1, 3)))


def needle(inputs):
    """Zero, but for a dip to −1/1000 where the first two inputs are both near 0.7."""
    towards = np.eye(inputs)[[0, 0, 1, 1]] * [[1], [-1], [1], [-1]]
    distances = Layer.of(towards, ["-0.7", "0.7"] * 2, "relu")
    return Network((distances, Layer.of([[-1] * 4], ["0.001"], "relu"), Layer.of([[-1]])))


def hard_case(width, inputs=12, kinds=KINKED[:1]):
    """A network, a box and a violation that is out of reach, though not by far."""
    rng, box = np.random.default_rng(0), Box.unit(inputs)
    network = random_network(rng, (inputs, width, width, width, 1), kinds)
    scores = float_scores(network, samples(rng, box, 5000))
    return network, box, at_most(float(scores.min() - 0.3 * np.ptp(scores)))
