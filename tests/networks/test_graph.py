"""Graphs compile into layers that compute the same function."""

import numpy as np

from verify.exact import Rational
from verify.formats.network_json import network_text, parse_network
from verify.networks.assembly import Scale
from verify.networks.evaluate import exact_scores, float_scores
from verify.networks.graph import Table
from verify.networks.network import Layer
from verify.networks.operators import RELU, TANH, Head
from verify.networks.values import concat, maximum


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
