"""Affine arithmetic in floats must hold what exact and 256-bit arithmetic give, with no tolerance."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.queries import perturbed, small_network
from verify import Network
from verify.checks.properties.problem.pairs import closeness
from verify.checks.properties.problem.question import Question, signals_at
from verify.checks.properties.proof.affine.enclosure import Enclosure
from verify.checks.properties.proof.affine.steps import _band
from verify.checks.properties.search.difference import QuestionSubject
from verify.exact import ONE, ZERO, Box, Interval, Rational
from verify.networks.condition import AllOf, AnyOf, Comparison, comparisons
from verify.networks.operators import SIGMOID, TANH

ACTIVATIONS = st.sampled_from(["relu", "leaky_relu", "sigmoid", "tanh"])
HEADS = st.sampled_from([None, "sigmoid", "tanh", "softmax", "log_softmax"])


def badly_scaled(rng, network, decades):
    layers = (
        layer.but(weights=layer.float_weights * 10 ** rng.uniform(-decades, decades, layer.shape))
        for layer in network.layers
    )
    return Network(tuple(layers), network.head)


@settings(max_examples=40)
@given(
    st.integers(0, 2**32), ACTIVATIONS, HEADS, st.sampled_from([0, 1, 8]), st.sampled_from([0, 1e-9, 1e-2, 1])
)
def test_bounds_hold_the_true_values(seed, activation, head, decades, distance):
    rng = np.random.default_rng(seed)
    first = badly_scaled(rng, small_network(rng, (2, 3, 3, 3), activation, head), decades)
    question = closeness(first, perturbed(rng, first, distance), Box.unit(2), ZERO)
    alone = (Comparison((), ((index, sign),), ZERO) for index in range(6) for sign in (ONE, -ONE))
    condition = AnyOf((question.cases[0].condition, *alone))
    low = rng.normal(size=(4, 2))
    high = low + np.array([[0], [1e-7], [0.05], [3]])
    least = Enclosure(question, condition).bound(low, high).least
    assert np.isfinite(least).all()
    for own, start, end in zip(least, low, high):
        for row in (start, end, np.array([start[0], end[1]]), np.clip(rng.uniform(start, end), start, end)):
            point = list(map(Rational, row.tolist()))
            signals = question.enclose(point, 256)
            for bound, part in zip(own.tolist(), comparisons(condition), strict=True):
                assert bound <= part.excess(point, signals).high


@pytest.mark.parametrize("activation", [SIGMOID, TANH])
def test_a_band_holds_the_curve(activation):
    enclose = activation.enclose
    low, high = np.array([[[-1, -5, 0.3, -300, 20, 1]], [[2, 0.7, 4, 77, 50, 1 + 1e-9]]])
    for start, end, *band in zip(low[0], high[0], *(each[0] for each in _band(activation, low, high))):
        slope, offset, error = map(Rational, band)
        for point in map(Rational, np.linspace(start, end, 101)):
            assert all(
                abs(value - slope * point - offset) <= error for value in enclose(Interval(point, point), 128)
            )


@settings(max_examples=20)
@given(st.integers(0, 2**32), ACTIVATIONS)
def test_assumed_bounds_never_exclude_an_input_that_meets_them(seed, activation):
    rng = np.random.default_rng(seed)
    network = small_network(rng, (2, 3, 3, 1), activation)
    signals = [signal for stage in range(6) for signal in signals_at(0, network, stage)]
    question, point = Question.on_same_inputs([network], signals, [], ""), [Rational(1, 3), Rational(3, 4)]
    values = question.enclose(point, 256)
    parts = [
        Comparison((), ((index, ONE),), high)
        if rng.random() < 0.5
        else Comparison((), ((index, -ONE),), -low)
        for index, (low, high) in enumerate(values)
    ]
    assert (
        Enclosure(question, AllOf(tuple(parts))).bound(np.zeros((1, 2)), np.ones((1, 2))).least <= 0
    ).all()


@settings(max_examples=20)
@given(st.integers(0, 2**32), HEADS)
def test_gradients_match_finite_differences(seed, head):
    rng = np.random.default_rng(seed)
    question = closeness(*(small_network(rng, (2, 3, 3), "tanh", head) for _ in "fg"), Box.unit(2), ZERO)
    subject, row, weights = QuestionSubject(question, AnyOf(())), rng.random((1, 2)), rng.normal(size=(1, 6))
    changes = subject.scores(row + 1e-6 * np.eye(2)) - subject.scores(row - 1e-6 * np.eye(2))
    assert np.allclose(subject.gradient(row, weights), weights @ changes.T / 2e-6, atol=1e-6)
