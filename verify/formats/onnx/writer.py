"""Write a network as ONNX, whose numbers are floats."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from verify.exact import Rational
from verify.exact.arrays import Exact, exact_array, nearest_floats
from verify.formats.onnx.messages import DOUBLE, ELEMENTS, FLOAT, NAME_KEYS, schema
from verify.networks.network import Layer, Network, Scaler
from verify.networks.operators import LINEAR

_OPSET, _IR_VERSION = 17, 8
_OPERATORS = {
    "relu": "Relu",
    "leaky_relu": "LeakyRelu",
    "softplus": "Softplus",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softmax": "Softmax",
    "log_softmax": "LogSoftmax",
}


def rounded_to_floats(network: Network) -> tuple[Network, Rational]:
    """The network that `onnx_bytes` really writes, and the most by which any number in it has changed."""
    layers = tuple(map(_rounded_layer, network.layers))
    scaler = network.scaler and Scaler(_rounded(network.scaler.factor), _rounded(network.scaler.offset))
    result = replace(network, layers=layers, scaler=scaler)
    changes = [abs(old - new).max() for old, new in zip(_arrays(network), _arrays(result))]
    changes += [
        abs(old.activation.parameter - new.activation.parameter)
        for old, new in zip(network.layers, layers)
        if old.activation.parameter
    ]
    return result, max(changes)


def onnx_bytes(network: Network) -> bytes:
    """In float32 if that holds every number, else in float64. ONNX has every slope in float32."""
    element = FLOAT if all(map(_fits_float32, _arrays(network))) else DOUBLE
    model = schema().ModelProto(ir_version=_IR_VERSION, producer_name="nesy-verify")
    model.opset_import.add(version=_OPSET)
    model.graph.name = "network"
    model.graph.input.add(name="input", type=_batch_type(element, network.shape[0]))
    model.graph.output.add(name="output", type=_batch_type(element, network.shape[-1]))
    _add_nodes(model.graph, network, element)
    for key in NAME_KEYS:
        if names := getattr(network, key):
            model.metadata_props.add(key=key, value=json.dumps(names))
    if network.ranges:
        model.metadata_props.add(key="ranges", value=json.dumps(network.ranges.to_json()))
    return model.SerializeToString()


def _batch_type(element: int, width: int) -> dict[str, Any]:
    shape = {"dim": [{"dim_param": "rows"}, {"dim_value": width}]}
    return {"tensor_type": {"elem_type": element, "shape": shape}}


def _add_nodes(graph: Any, network: Network, element: int) -> None:
    previous = "input"
    for index, (operator, operands, attributes) in enumerate(_nodes(network)):
        node = graph.node.add(
            op_type=operator, input=[previous], output=[f"value_{index}"], attribute=attributes
        )
        for operand in operands:
            node.input.append(name := f"constant_{len(graph.initializer)}")
            content = nearest_floats(operand).astype(ELEMENTS[element][0]).tobytes()
            graph.initializer.add(name=name, data_type=element, dims=operand.shape, raw_data=content)
        previous = node.output[0]
    graph.node[-1].output[0] = "output"


def _nodes(network: Network) -> Iterator[tuple[str, list[Exact], list[dict[str, Any]]]]:
    """Each operator in turn, with its constant operands and its attributes."""
    if network.scaler:
        yield "Mul", [network.scaler.factor], []
        yield "Add", [network.scaler.offset], []
    for layer in network.layers:
        yield "Gemm", [layer.weights, layer.bias], [{"name": "transB", "type": "INT", "i": 1}]
        if (activation := layer.activation) != LINEAR:
            alphas = [] if activation.parameter is None else [_float32(activation.parameter)]
            yield (
                _OPERATORS[activation.name],
                [],
                [{"name": "alpha", "type": "FLOAT", "f": each} for each in alphas],
            )
    if network.head:
        yield _OPERATORS[network.head], [], []


def _arrays(network: Network) -> list[Exact]:
    return [operand for _, operands, _ in _nodes(network) for operand in operands]


def _rounded_layer(layer: Layer) -> Layer:
    activation = layer.activation
    if activation.parameter:
        activation = type(activation)(_float32(activation.parameter))
    return layer.but(weights=layer.float_weights, bias=_rounded(layer.bias), activation=activation)


def _rounded(values: Exact) -> Exact:
    return exact_array(nearest_floats(values))


def _fits_float32(values: Exact) -> bool:
    floats = nearest_floats(values)
    with np.errstate(over="ignore"):
        return bool((floats == floats.astype(np.float32)).all())


def _float32(value: Rational) -> float:
    return float(np.float32(nearest_floats(np.array(value))))
