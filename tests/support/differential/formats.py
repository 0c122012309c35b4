"""Reading and writing networks, against ONNX Runtime."""

import numpy as np

import verify
from support.formats import Graph, run_onnx
from verify.formats.network_json import network_text, parse_network
from verify.formats.onnx.reader import parse_onnx
from verify.formats.onnx.writer import onnx_bytes, rounded_to_floats


def _dense(graph, value, rng, width, neurons):
    weights, bias = rng.normal(size=(width, neurons)), rng.normal(size=neurons)
    scales = {"alpha": rng.normal(), "beta": rng.normal()}
    match rng.integers(5):
        case 0:
            return graph.Add(bias, graph.MatMul(value, weights))
        case 1:
            return graph.Transpose(graph.MatMul(weights.T, graph.Transpose(value)))
        case 2:
            return graph.Gemm(value, weights.T, bias, transB=1, **scales)
        case 3:
            return graph.Gemm(
                graph.Transpose(value), graph.Transpose(weights.T), bias[:1], transA=1, **scales
            )
        case _:
            return graph.Transpose(graph.Gemm(weights, value, bias[:, None], transA=1, transB=1, **scales))


def _elementwise(graph, value, rng, width):
    numbers = rng.normal(size=[(), (1,), (width,), (1, width)][rng.integers(4)])
    statistics = [*rng.normal(size=(3, width)), rng.uniform(0.5, 2, width)]
    offset, scale = (each.tolist() for each in statistics[:2])
    choices = [
        lambda: graph.Add(value, numbers),
        lambda: graph.Sub(value, numbers),
        lambda: graph.Sub(numbers, value),
        lambda: graph.Mul(numbers, value),
        lambda: graph.Div(value, abs(numbers) + 0.5),
        lambda: graph.Neg(value),
        lambda: graph.Scaler(value, offset=offset, scale=scale, domain="ai.onnx.ml"),
        lambda: graph.BatchNormalization(value, *statistics, epsilon=rng.uniform(0, 0.1)),
        lambda: graph.Dropout(value),
        lambda: graph.Relu(value),
        lambda: graph.Max(0.0, value),
        lambda: graph.Clip(value, 0.0),
        lambda: graph.LeakyRelu(value, alpha=rng.normal()),
        lambda: graph.PRelu(value, rng.normal(size=1)),
        lambda: graph.Sigmoid(value),
        lambda: graph.Tanh(value),
    ]
    return choices[rng.integers(len(choices))]()


def _random_graph(rng):
    """A chain in many spellings, and a batch for it."""
    rows, shape = int(rng.integers(1, 4)), rng.integers(1, 4, size=2).tolist()
    graph = Graph([rows if rng.integers(2) else "rows", *shape], opset=int(rng.choice([12, 13, 17])))
    value = graph.Transpose("x", perm=[0, 2, 1]) if rng.integers(2) else "x"
    if rng.integers(2):
        value = graph.Flatten(value)
    else:
        value = graph.Reshape(value, graph.Concat(graph.Slice(graph.Shape(value), [0], [1]), [-1], axis=0))
    width = shape[0] * shape[1]
    for neurons in rng.integers(1, 5, size=rng.integers(1, 4)):
        for _ in range(rng.integers(3)):
            value = _elementwise(graph, value, rng, width)
        value, width = _dense(graph, value, rng, width, neurons), neurons
    for _ in range(rng.integers(3)):
        value = _elementwise(graph, value, rng, width)
    getattr(graph, rng.choice(["Identity", "Softmax", "LogSoftmax"]))(value)
    return graph.content(), rng.normal(size=(rows, *shape)).astype(np.float32)


def _assert_agrees(network, batch, expected):
    outputs = verify.evaluate(network, batch).outputs
    np.testing.assert_allclose(outputs, expected, atol=1e-3 * max(1, abs(expected).max()))


def onnx_reader(seed):
    content, batch = _random_graph(np.random.default_rng(seed))
    _assert_agrees(parse_onnx(content), batch, run_onnx(content, batch))


def network_writers(seed):
    content, batch = _random_graph(np.random.default_rng(seed))
    network = parse_onnx(content)
    assert network_text(parse_network(network_text(network))) == network_text(network)
    written = onnx_bytes(network)
    _assert_agrees(network, batch, run_onnx(written, batch.reshape(len(batch), -1)))
    _assert_agrees(parse_onnx(written), batch, run_onnx(content, batch))
    assert onnx_bytes(rounded_to_floats(network)[0]) == written


CASES = {"onnx_reader": onnx_reader, "network_writers": network_writers}
