"""Write a network as ONNX, whose numbers are floats."""

import json
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from verify.exact import Rational
from verify.exact.arrays import Exact, exact_array, nearest_floats
from verify.formats.network_json import features_to_json
from verify.formats.onnx.messages import DOUBLE, ELEMENTS, FLOAT, INT64, NAME_KEYS, schema
from verify.networks.network import Layer, Network, Scaler
from verify.networks.operators import LINEAR, GeluTanh, Operator, Silu, side_by_side

_OPSET, _GELU_OPSET, _IR_VERSION = 17, 20, 8
_OPERATORS = {
    "relu": "Relu",
    "leaky_relu": "LeakyRelu",
    "elu": "Elu",
    "gelu": "Gelu",
    "gelu_tanh": "Gelu",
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
        abs(old.parameter - new.parameter)
        for before, after in zip(network.layers, layers)
        for old, new in zip(before.operators, after.operators)
        if old.parameter
    ]
    return result, max(changes)


def onnx_bytes(network: Network) -> bytes:
    """In float32 if that holds every number, else in float64. ONNX has every slope in float32."""
    element = FLOAT if all(map(_fits_float32, _arrays(network))) else DOUBLE
    model = schema().ModelProto(ir_version=_IR_VERSION, producer_name="nesy-verify")
    model.graph.name = "network"
    model.graph.input.add(name="input", type=_batch_type(element, network.shape[0]))
    model.graph.output.add(name="output", type=_batch_type(element, network.shape[-1]))
    _Nodes(model.graph, element).add_network(network)
    has_gelu = any(node.op_type == "Gelu" for node in model.graph.node)
    model.opset_import.add(version=_GELU_OPSET if has_gelu else _OPSET)
    metadata = {key: getattr(network, key) for key in (*NAME_KEYS, "classes")}
    metadata["ranges"] = network.ranges.to_json() if network.ranges else None
    metadata["features"] = features_to_json(network) or None
    for key, value in metadata.items():
        if value is not None:
            model.metadata_props.add(key=key, value=json.dumps(value))
    return model.SerializeToString()


def _batch_type(element: int, width: int) -> dict[str, Any]:
    shape = {"dim": [{"dim_param": "rows"}, {"dim_value": width}]}
    return {"tensor_type": {"elem_type": element, "shape": shape}}


class _Nodes:
    def __init__(self, graph: Any, element: int) -> None:
        self.graph, self.element = graph, element

    def add_network(self, network: Network) -> None:
        value = "input"
        if scaler := network.scaler:
            value = self._add("Add", self._add("Mul", value, scaler.factor), scaler.offset)
        for layer in network.layers:
            value = self._add("Gemm", value, layer.weights, layer.bias, transB=1)
            value = self._activated(layer, value)
        if network.head:
            self._add(_OPERATORS[network.head], value)
        self.graph.node[-1].output[0] = "output"

    def _activated(self, layer: Layer, sums: str) -> str:
        runs = [(operator, len(list(run))) for operator, run in groupby(layer.operators)]
        if len(runs) == 1:
            return self._apply(runs[0][0], sums)
        places = np.split(np.arange(layer.shape[0]), np.cumsum([count for _, count in runs[:-1]]))
        parts = [
            self._apply(own, self._add("Gather", sums, at, axis=1)) for (own, _), at in zip(runs, places)
        ]
        return self._add("Concat", *parts, axis=1)

    def _apply(self, operator: Operator, sums: str) -> str:
        if operator == LINEAR:
            return sums
        if isinstance(operator, Silu):
            return self._add("Mul", sums, self._add("Sigmoid", sums))
        attributes: dict[str, Any] = {"approximate": b"tanh"} if isinstance(operator, GeluTanh) else {}
        if operator.parameter is not None:
            attributes["alpha"] = _float32(operator.parameter)
        return self._add(_OPERATORS[operator.name], sums, **attributes)

    def _add(self, operator: str, *operands: Any, **attributes: Any) -> str:
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        node = self.graph.node.add(op_type=operator, input=inputs, output=[f"value_{len(self.graph.node)}"])
        for name, value in attributes.items():
            kind, field = {int: ("INT", "i"), float: ("FLOAT", "f"), bytes: ("STRING", "s")}[type(value)]
            node.attribute.add(name=name, type=kind, **{field: value})
        return node.output[0]

    def _constant(self, values: Any) -> str:
        element, name = (
            self.element if values.dtype == object else INT64,
            f"constant_{len(self.graph.initializer)}",
        )
        content = nearest_floats(values).astype(ELEMENTS[element][0]).tobytes()
        self.graph.initializer.add(name=name, data_type=element, dims=values.shape, raw_data=content)
        return name


def _arrays(network: Network) -> list[Exact]:
    scaler = [network.scaler.factor, network.scaler.offset] if network.scaler else []
    return scaler + [values for layer in network.layers for values in (layer.weights, layer.bias)]


def _rounded_layer(layer: Layer) -> Layer:
    operators = [type(it)(_float32(it.parameter)) if it.parameter else it for it in layer.operators]
    return layer.but(
        weights=layer.float_weights, bias=_rounded(layer.bias), activation=side_by_side(operators)
    )


def _rounded(values: Exact) -> Exact:
    return exact_array(nearest_floats(values))


def _fits_float32(values: Exact) -> bool:
    floats = nearest_floats(values)
    with np.errstate(over="ignore"):
        return bool((floats == floats.astype(np.float32)).all())


def _float32(value: Rational) -> float:
    return float(np.float32(nearest_floats(np.array(value))))
