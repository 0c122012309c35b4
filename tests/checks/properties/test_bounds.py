"""Every float bound is compared with exact rationals, or with 300-bit enclosures."""

import numpy as np
import pytest

from support.bounds import KINKED, SMOOTH, random_network
from verify.checks.properties.search import dual, propagation
from verify.checks.properties.search.propagation import layer_bounds, unbounded
from verify.checks.properties.search.subject import FloatNetwork
from verify.exact.arrays import exact_array
from verify.exact.balls import Ball
from verify.networks.evaluate import enclose_scores
from verify.networks.network import Layer, Network


def escapes(seed):
    """Whether some neuron leaves its bounds, on a badly scaled network and a box of next to no width."""
    rng = np.random.default_rng(seed)
    network = random_network(rng, (3, 4, 4, 2), KINKED + SMOOTH, decades=seed % 13)
    thirds = [layer.but(weights=layer.weights / 3) for layer in network.layers]
    network, low = Network(tuple(thirds)), rng.normal(size=(1, 3))
    high = low + rng.choice([0, 1e-15, 1e-9, 1])
    floats = FloatNetwork(network)
    with np.errstate(all="ignore"):
        refined, _ = dual.refine(floats, *unbounded(floats.variables, low, high))
    plain = layer_bounds(network, low, high)
    for depth, layer in enumerate(floats.layers):
        front = Network((*thirds[:depth], thirds[depth].but(activation=thirds[-1].activation)))
        least = np.maximum(plain[depth][0], refined.low[:, layer.columns])[0].tolist()
        most = np.minimum(plain[depth][1], refined.high[:, layer.columns])[0].tolist()
        for corner in (low[0], high[0]):
            values = enclose_scores(front, exact_array(corner), 300)
            if any(value.high < first or value.low > last for value, first, last in zip(values, least, most)):
                return True
    return False


def test_bounds_hold_on_badly_scaled_weights():
    assert not any(map(escapes, range(40)))


def test_they_would_not_without_the_allowance_for_rounding(monkeypatch):
    monkeypatch.setattr("verify.exact.floats.ROUNDOFF", 0.0)
    assert any(map(escapes, range(40)))


def test_values_past_the_range_of_the_argument_are_refused():
    network = Network((Layer.of([[1e50]], [0], "relu"), Layer.of([[1e50]])))
    with pytest.raises(OverflowError):
        propagation.layer_bounds(network, np.zeros((1, 1)), np.ones((1, 1)))


@pytest.mark.parametrize("seed", range(10))
def test_balls_hold_the_exact_result(seed):
    rng = np.random.default_rng(seed)
    a, b, c = (
        exact_array(rng.normal(size=(4, 4)) * 10.0 ** rng.integers(-100, 100, (4, 4))) / 3 for _ in "abc"
    )
    x, y, z = (Ball.rounded(each.astype(float)) for each in (a, b, c))
    for exact, ball in [(a @ b - c, x @ y - z), (a * b + c, x * y + z), ((a + b - a) @ c, (x + y - x) @ z)]:
        assert (exact_array(ball.low) <= exact).all() and (exact <= exact_array(ball.high)).all()
