"""Follow how a Keras model wires its layers: in sequence, as a graph, or one model within another."""

from collections import defaultdict
from graphlib import TopologicalSorter
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from verify.core import deadline
from verify.errors import InputError, located
from verify.formats.keras.archive import Config, is_operation, layers_of, saved_model
from verify.formats.keras.layers import RANDOM_IN_TRAINING, KerasTensor, NodeWriter, write_layer
from verify.formats.onnx.reader import parse_onnx
from verify.networks.network import Network

_OPSET = 20
_GRAPHS = ("Functional", "Model")
_MODELS = ("Sequential", *_GRAPHS)
_PRECISIONS = (None, "float16", "bfloat16", "float32", "float64", "mixed_float16", "mixed_bfloat16")

Source = tuple[str, int, int]
"""A layer's name, which of its calls, and which of that call's results."""


def parse_keras(content: bytes) -> Network:
    model = saved_model(content)
    try:
        with np.errstate(all="ignore"):
            graph = _as_onnx(model)
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        raise InputError(f"its description of the layers is not understood: {error!r:.200}") from None
    return parse_onnx(graph)


def _as_onnx(model: Config) -> bytes:
    _check_known(model)
    if model["class_name"] not in _MODELS:
        raise InputError(f"a {model['class_name']} is defined by its code, which is never run")
    node, declared, inputs = NodeWriter(), [], []
    for name, config in _inputs(model).items():
        shape = config.get("batch_shape") or config.get("batch_input_shape")
        if not shape:
            raise InputError("it doesn't record the shape of its input; begin the model with keras.Input")
        is_whole = "int" in str(config.get("dtype"))
        element = TensorProto.INT64 if is_whole else TensorProto.DOUBLE
        declared.append(helper.make_tensor_value_info(name, element, [None, *shape[1:]]))
        inputs.append(KerasTensor(name, len(shape), is_whole))
    results = _call(node, model, inputs, {})
    if len(results) != 1:
        raise InputError(f"the model has {len(results)} outputs; save one that has a single output")
    output = helper.make_tensor_value_info(results[0].name, TensorProto.DOUBLE, None)
    graph = helper.make_graph(node.nodes, "keras", declared, [output], node.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", _OPSET)]).SerializeToString()


def _inputs(model: Config) -> dict[str, Config]:
    """The settings that hold each input's shape and type."""
    layers = layers_of(model)
    if model["class_name"] in _GRAPHS:
        configs = {layer["name"]: layer["config"] for layer in layers}
        return {name: configs[name] for name, _, _ in _sources(model["config"]["input_layers"])}
    if layers_of(layers[0]):
        return _inputs(layers[0])
    built = model["config"].get("build_input_shape") if isinstance(model["config"], dict) else None
    first = layers[0]["config"]
    return {"input": {"batch_input_shape": built} | first}


def _check_known(layer: Config) -> None:
    kind, module = layer["class_name"], layer.get("module", "keras") or ""
    is_own = module.split(".")[0] not in ("keras", "tf_keras") or layer.get("registered_name") not in (
        None,
        kind,
    )
    if is_own or kind in ("Lambda", "TFOpLambda", "SlicingOpLambda", "TorchModuleWrapper"):
        raise InputError(f"a {kind} is defined by its code, which is never run; export ONNX instead")


def _call(node: NodeWriter, layer: Config, inputs: list[Any], options: Config) -> list[KerasTensor]:
    deadline.check()
    _check_known(layer)
    kind, config = layer["class_name"], layer["config"]
    if options.get("training") and kind in (*RANDOM_IN_TRAINING, "BatchNormalization", *_MODELS):
        raise InputError("it is called with training=True, so a row's result is not fixed")
    if unknown := [key for key, value in options.items() if key != "training" and np.any(value)]:
        raise InputError(f"its argument {unknown[0]!r} is not supported")
    if kind in _GRAPHS:
        return _follow_graph(node, layer, inputs)
    if kind == "Sequential":
        for inner in layers_of(layer):
            with located(_place(inner)):
                inputs = inputs if inner["class_name"] == "InputLayer" else _call(node, inner, inputs, {})
        return inputs
    policy = config.get("dtype")
    if (policy["config"].get("name", "") if isinstance(policy, dict) else policy) not in _PRECISIONS:
        raise InputError("it is quantised, or doesn't compute in floats")
    node.place = config["name"]
    if kind == "GetItem" and is_operation(layer):
        return [_sliced(node, *inputs)]
    return [write_layer(node, kind, config, layer.get("weights", []), inputs)]


def _sliced(node: NodeWriter, x: KerasTensor, *parts: Config) -> KerasTensor:
    """x[:, 2:5], which Keras records as a slice for each axis."""
    for axis, part in enumerate(parts):
        if (
            not isinstance(part, dict)
            or part["class_name"] != "__slice__"
            or (part["config"]["step"] or 1) < 0
        ):
            raise InputError("only forward slices are supported, as in x[:, 2:5]")
        start, stop, step = map(part["config"].get, ("start", "stop", "step"))
        if (start, stop, step) != (None, None, None):
            x = node("Slice", x, (start or 0,), (2**62 if stop is None else stop,), (axis,), (step or 1,))
    return x


def _place(layer: Config) -> str:
    return f"layer {layer['config']['name']!r} ({layer['class_name']})"


def _follow_graph(node: NodeWriter, model: Config, inputs: list[Any]) -> list[KerasTensor]:
    layers = {layer["name"]: layer for layer in layers_of(model)}
    calls = {
        (name, index): _arguments(call)
        for name, layer in layers.items()
        for index, call in enumerate(layer["inbound_nodes"])
    }
    # Versions differ on whether a nested model's calls count from 0 or from 1. Keras 3 does both.
    is_mixed = any(isinstance(call, dict) for layer in layers.values() for call in layer["inbound_nodes"])
    outputs = [
        (name, index - (is_mixed and layers[name]["class_name"] in _GRAPHS), part)
        for name, index, part in _sources(model["config"]["output_layers"])
    ]
    used = defaultdict(set)
    for name, index, _ in outputs + [
        each for given, _ in calls.values() for each in given if isinstance(each, tuple)
    ]:
        used[name].add(index)
    for name, indices in used.items():
        if not len(indices) == max(indices) - min(indices) + 1 == (len(layers[name]["inbound_nodes"]) or 1):
            raise InputError(f"it is unclear which call of the layer {name!r} is used where")

    def call_of(source: Source) -> tuple[str, int]:
        return source[0], source[1] - min(used[source[0]])

    names = [name for name, _, _ in _sources(model["config"]["input_layers"])]
    results = {(name, 0): [tensor] for name, tensor in zip(names, inputs, strict=True)}
    needs = {call: [call_of(x) for x in given if isinstance(x, tuple)] for call, (given, _) in calls.items()}
    for call in TopologicalSorter(needs).static_order():
        if call not in results:
            given, options = calls[call]
            values = [results[call_of(x)][x[2]] if isinstance(x, tuple) else x for x in given]
            with located(_place(layers[call[0]])):
                results[call] = _call(node, layers[call[0]], values, options)
    return [results[call_of(source)][source[2]] for source in outputs]


def _arguments(call: Any) -> tuple[list[Any], Config]:
    """A call's sources and constants in order, and its options."""
    if isinstance(call, dict):
        return _sources(call["args"]), call["kwargs"]
    parts = [call] if isinstance(call[0], str) else call
    return _sources(call), {
        key: value for part in parts for given in part[3:] for key, value in given.items()
    }


def _sources(nested: Any) -> list[Any]:
    """Flattened as Keras does it, with a dictionary's values in the order of their keys."""
    match nested:
        case {"class_name": "__keras_tensor__", "config": {"keras_history": history}}:
            return _sources(history)
        case {"class_name": "__tuple__", "config": {"value": items}}:
            return _sources(items)
        case {"class_name": "__tensor__" | "__numpy__", "config": {"value": values}}:
            return [np.array(values, dtype=np.float32)]
        case [str(name), int(call), int(part), *_]:
            return [(name, call, part)]
        case list():
            return [source for item in nested for source in _sources(item)]
        case dict() if "class_name" not in nested:
            return _sources([nested[key] for key in sorted(nested)])
    return [nested]
