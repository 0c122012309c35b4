"""Every float bound is compared with exact rationals, or with 300-bit enclosures."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.bounds import KINKED, SMOOTH, random_network
from verify.bounds import dual, propagation
from verify.bounds.propagation import layer_bounds, unbounded
from verify.bounds.relaxation import curve_of
from verify.bounds.subject import FloatNetwork
from verify.evidence.balls import Ball
from verify.evidence.duality import BallLayer
from verify.exact import Interval, Rational, enclose_sigmoid, enclose_tanh
from verify.networks import float_error
from verify.networks.evaluate import enclose_scores
from verify.networks.float_tanh import TANH_ERROR, float_tanh
from verify.networks.network import Layer, Network, exact_array

NUMBERS = st.floats(-8, 8) | st.floats(-1e-9, 1e-9) | st.floats(-1e12, 1e12)
LAYERS = st.sampled_from([*KINKED, *SMOOTH, ("linear", 0)]).map(lambda kind: Layer.of([[1]], [0], *kind))


def true_value(layer, z):
    if layer.activation.is_smooth:
        return (enclose_tanh if layer.activation == "tanh" else enclose_sigmoid)(Interval(z, z), 300)
    value = z if z > 0 or layer.activation == "linear" else z * layer.slope
    return Interval(value, value)


def probes(layer, slope, low, high):
    """A grid, and the points where a line of this slope would touch."""
    curve = curve_of(layer)
    contacts = [curve.contact(np.array(slope), np.array(side), low, high) for side in (0, 1)]
    return map(Rational, np.clip([*np.linspace(low, high, 7), 0, *contacts], low, high).tolist())


@settings(max_examples=200)
@given(LAYERS, NUMBERS, NUMBERS)
def test_lines_and_images_enclose_the_activation(layer, first, second):
    low, high = map(np.array, sorted((first, second)))
    curve = curve_of(layer)
    lower_slope, lower, upper_slope, upper = (Rational(float(part)) for part in curve.lines(low, high))
    least, most = (Rational(float(end)) for end in curve.image(low, high))
    for z in probes(layer, float(lower_slope), low, high):
        value = true_value(layer, z)
        assert max(least, lower_slope * z + lower) <= value.low
        assert value.high <= min(most, upper_slope * z + upper)


@settings(max_examples=200)
@given(LAYERS, NUMBERS, NUMBERS, NUMBERS, st.floats(-0.5, 1.5))
def test_engine_and_checker_bound_any_tilted_activation_tightly(layer, first, second, gain, slope):
    low, high = sorted((first, second))
    arguments = [np.array([value]) for value in (gain, gain * slope, low, high)]
    with np.errstate(all="ignore"):
        engine = curve_of(layer).least(*arguments)
        checker = BallLayer(layer, 0).least(*arguments)
    least = min(
        Rational(gain) * end - Rational(gain * slope) * z
        for z in probes(layer, slope, low, high)
        for end in true_value(layer, z)
    )
    for bound in (float(engine[0]), float(checker[0])):
        assert 0 <= least - Rational(bound) <= 1e-6 * (abs(gain) + 1e-100) * (1 + abs(low) + abs(high))


def test_tanh_keeps_within_half_its_stated_error():
    points = np.concatenate([np.linspace(-20, 20, 801), 10.0 ** np.arange(-320, 300, 7)])
    for z, value in zip(exact_array(points), exact_array(float_tanh(points))):
        assert all(abs(value - end) < TANH_ERROR / 2 for end in enclose_tanh(Interval(z, z), 300))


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
    monkeypatch.setattr(float_error, "UNIT", 0.0)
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
