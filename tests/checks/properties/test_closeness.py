import base64
from dataclasses import replace

import numpy as np
import pytest

import verify
from support import EXPORTS, ROOT
from support.queries import grid, perturbed, plain_outputs, small_network, tampered, witness_row
from verify import InputError, Layer, Network
from verify.checks.properties.problem.encoding import encode_question
from verify.checks.properties.problem.pairs import closeness
from verify.checks.properties.search.closeness import check_close, check_same_class
from verify.exact import Box, Rational, as_typed
from verify.solvers.smt import solve
from verify.translations.simplification import simplify

BATCH_NORM = [EXPORTS / f"cancer_torch_relu_batchnorm_30-16-8-1_{kind}.onnx" for kind in ("dynamo", "legacy")]


def shifted(network, amount):
    *hidden, last = network.layers
    return replace(network, layers=(*hidden, last.but(bias=last.bias + Rational(amount))))


def test_the_batch_norm_exports_are_close_but_not_equal():
    close = verify.equiv(*BATCH_NORM, epsilon=1e-4, box=(0, 1))
    assert close.proved
    assert "BatchNorm" in str(close)
    assert verify.replay(close).proved
    assert verify.equiv(*BATCH_NORM, box=(0, 1)).refuted


def test_a_distance_of_exactly_epsilon_is_allowed():
    network = small_network(np.random.default_rng(0), (2, 3, 2))
    assert check_close(network, shifted(network, "1/10"), Box.unit(2), as_typed(0.1)).proved
    assert check_close(network, shifted(network, "0.100000000001"), Box.unit(2), as_typed(0.1)).refuted


def test_epsilon_is_about_the_outputs_after_the_head():
    network = small_network(np.random.default_rng(0), (2, 3, 3), head="softmax")
    assert check_close(network, shifted(network, 5), Box.unit(2), as_typed(1e-9)).proved
    logits = replace(network, head=None)
    assert check_close(logits, shifted(logits, 5), Box.unit(2), as_typed(4)).refuted


def test_a_sliver_between_two_class_boundaries_is_found():
    first = Network((Layer.of([[1, 1], [-1, -1]], ["-1/3", "1/3"]),))
    second = Network((Layer.of([[1, 1], [-1, -1]], ["-1/3", Rational(1, 3) + Rational(1, 10**12)]),))
    verdict = check_same_class(first, second, Box.unit(2))
    assert 0 <= sum(verdict.counterexample.point) - Rational(1, 3) < Rational(1, 10**12)
    assert check_same_class(first, second, Box.from_json([["0.2", "1"]] * 2)).proved


def test_each_label_of_a_sigmoid_head_counts():
    first = verify.load(Network((Layer.of([[1], [1]], [5, "-1/2"]),)), head="sigmoid")
    verdict = check_same_class(first, shifted(first, "1/4"), Box.unit(1))
    assert 0.25 < witness_row(verdict)[0, 0] <= 0.5
    with pytest.raises(InputError, match="highest score"):
        check_same_class(first, replace(first, head=None), Box.unit(1))


def without_a_cut(saved):
    step = saved["trees"][0]["steps"][0]
    step["variables"] = base64.b64encode(np.array([-1], "<i8").tobytes()).decode()
    saved["trees"][0]["steps"] = [step]


def with_another_weight(saved):
    saved["question"]["networks"][1]["layers"][-1]["weights"][0] = [9] * 4


@pytest.mark.parametrize("size", [1e-3, 1])
@pytest.mark.parametrize(
    "change",
    [
        without_a_cut,
        with_another_weight,
        lambda saved: saved["trees"][0]["steps"].pop(),
        lambda saved: saved["trees"].pop(),
        lambda saved: saved["question"].update(epsilon="1e-9"),
        lambda saved: saved["question"].update(box=[["1", "0"]] * 2),
        lambda saved: saved["question"].update(claim="anything"),
    ],
)
def test_a_changed_certificate_is_rejected(change, size, tmp_path):
    rng = np.random.default_rng(3)
    first = small_network(rng, (2, 4, 4, 1), "tanh")
    second, rows = perturbed(rng, first, size), grid(2, 101)
    epsilon = 1.02 * abs(plain_outputs(first, rows) - plain_outputs(second, rows)).max()
    verdict = check_close(first, second, Box.unit(2), as_typed(float(epsilon)))
    assert verdict.evidence().joined == (size == 1)
    assert verify.replay(tampered(verdict, tmp_path / "saved.json", lambda saved: None)).proved
    assert verify.replay(tampered(verdict, tmp_path / "saved.json", change)).refuted


@pytest.mark.parametrize("name", ["iris_torch_relu_logits_4-8-3_legacy", "iris_keras_relu_softmax_4-8-6-3"])
def test_simplifying_gives_small_fractions_within_the_bound(name):
    network, rows = verify.load(EXPORTS / f"{name}.onnx"), grid(4, 9)
    simple, verdict = simplify(network, Box.unit(4), as_typed(0.1))
    weights = np.concatenate([layer.weights.ravel() for layer in simple.layers])
    assert verify.replay(verdict).proved
    assert abs(plain_outputs(network, rows) - plain_outputs(simple, rows)).max() <= 0.1
    assert max(weight.denominator for weight in weights) <= 128
    assert (weights == 0).any()


def test_simplifying_needs_room():
    with pytest.raises(InputError, match="must be positive"):
        simplify(verify.load(BATCH_NORM[0]), Box.unit(30), Rational(0))


def test_the_instance_in_encodings_is_current():
    absolute = Network((Layer.of([[1], [-1]], activation="relu"), Layer.of([[1, 1]])))
    steep = Network((Layer.of([[1]], activation="relu"), Layer.of([[2]], ["-1/2"])))
    script = encode_question(closeness(absolute, steep, Box.unit(1), Rational(1, 2)))
    assert (ROOT / "encodings" / "questions.smt2").read_text() == script
    assert solve(script) is None
