"""Graphs compile into layers that compute the same function."""

import json

import numpy as np
import pytest

from support import DATA
from verify import InputError
from verify.checks.properties.proof.duality import BallLayer
from verify.exact import Interval, Rational
from verify.formats.network_json import network_text, parse_network
from verify.networks.assembly import Scale
from verify.networks.evaluate import enclose_on_box, exact_scores, float_scores
from verify.networks.graph import Table
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, RELU, TANH, Gelu, Head, LeakyRelu, side_by_side
from verify.networks.values import ABS, concat, maximum


def _table_network(activation):
    table = Table()
    age = table.number("age", integer=True)
    dose, is_missing = table.imputed("dose", 2.5)
    table.number("dropped")
    sex = table.category("sex", ["F", "M"], ignores_unknown=True)
    x = concat(concat(age, dose).then(Scale.of(2, [0.5, 2], [-1, 0])).clip(0, 6), sex.take([1]), is_missing)
    hidden = x.then(Layer.of([[1, -1, 2, 0], [0, 1, -3, 1], [-1, 0, 0, 0], [1, 1, 1, 1]])).then(activation)
    return table.network(maximum(hidden - x, x).then(Head.SOFTMAX))


def test_a_table_keeps_its_columns_its_scaler_and_its_function():
    network = parse_network(network_text(_table_network(RELU)))
    assert network.inputs == ("age", "dose", "dose=missing", "dropped", "sex=F", "sex=M")
    assert network.features == _table_network(RELU).features
    assert network.ignores_unknown == ("sex",)
    assert list(network.scaler.factor) == [0.5, 2, 1, 1, 1, 1]
    assert exact_scores(network, list(map(Rational, [20, 0, 1, 7, 0, 1]))) == [6, 5, 1, 12]


def test_curves_stand_beside_carried_values():
    network = parse_network(network_text(_table_network(TANH)))
    scores = float_scores(network, np.array([[2.0, 0.25, 0, 7, 1, 0]]))
    assert np.allclose(scores, [[0, 0.5, 0, np.tanh(0.5)]])


def test_a_stored_network_with_features_and_mixed_layers_keeps_its_meaning():
    stored = parse_network((DATA / "stored" / "network-table.json").read_text())
    assert (stored.features, stored.ignores_unknown) == (_table_network(RELU).features, ("sex",))
    assert exact_scores(stored, list(map(Rational, [20, 0, 1, 7, 0, 1]))) == [6, 5, 1, 12]


@pytest.mark.parametrize("kinds", [(RELU, LINEAR), (RELU, ABS, LeakyRelu(2), LINEAR), (TANH, RELU, Gelu())])
def test_a_mixed_layer_bounds_each_neuron_as_its_own_operator_does(kinds):
    random, count = np.random.default_rng(0), 2 * len(kinds)
    low, high = np.sort(random.normal(size=(2, 9, count)), axis=0)
    gain, slope = random.normal(size=(2, 9, count))
    chosen = random.permutation(count)
    mixed = side_by_side(kinds * 2).take(chosen)

    def answers(operator):
        checker = BallLayer(Layer.of(np.eye(count), activation=operator), 0)
        lower, upper = operator.slope_ranges(low, high)
        return np.array(
            [
                *(operator.value(low), operator.derivative(low), *operator.lines(low, high), *lower, *upper),
                *(*operator.image(low, high), *operator.slope_bounds(low, high), operator.gap(low, high)),
                *(operator.vanishes(high), operator.is_unstable(low, high), operator.cut(low, high)),
                *(operator.least(gain, slope, low, high), checker.least(gain, slope, low, high)),
                checker.envelope(low, high).radius,
            ]
        )

    for neuron, place in enumerate(chosen):
        assert np.allclose(answers(mixed)[..., neuron], answers(kinds[place % len(kinds)])[..., neuron])


@pytest.mark.parametrize(
    "change",
    [
        {"layers": [{"weights": [[1, 1]], "activation": [{"neurons": 2, "activation": "relu"}]}]},
        {"layers": [{"weights": [[1, 1]], "activation": ["relu"]}]},
        {"layers": [{"weights": [[1, 1]], "columns": 3, "places": [[2, 2]]}]},
        {"layers": [{"weights": [[1, 1]], "columns": 3, "places": [[-1, 0]]}]},
        {"layers": [{"weights": [[1, 1]], "columns": 10**12, "places": [[0, 1]]}]},
        {"features": [{"name": "a"}]},
        {"features": [{"name": "a", "categories": ["x", "x"]}]},
        {"features": [{"name": "a", "missing": True, "ignores_unknown": True}]},
        {"features": [{"name": "a"}, {"name": "b"}], "inputs": ["b", "a"]},
    ],
)
def test_activations_and_features_must_fit_the_network(change):
    with pytest.raises(InputError):
        parse_network(json.dumps({"layers": [{"weights": [[1, 1]]}]} | change))


@pytest.mark.parametrize("weight", [Rational(-1, 2), Rational(-1, 3)])
def test_a_layer_of_mostly_zeros_is_stored_and_evaluated_without_them(weight):
    text = network_text(Network((Layer.of(np.eye(200, k=1, dtype=object) * weight),)))
    network, box = parse_network(text), [Interval(Rational(0), Rational(at)) for at in range(200)]
    assert len(text) < 10_000
    assert enclose_on_box(network, box) == [(weight * at, 0) for at in (*range(1, 200), 0)]
