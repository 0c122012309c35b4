"""What each Keras layer computes, as ONNX nodes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from verify.errors import InputError
from verify.formats.keras.archive import Config

_MOST_NODES = 100_000
_LEAST_SPREAD = 1e-7  # Keras's epsilon
_ACTIVATIONS = {
    "relu": "Relu", "sigmoid": "Sigmoid", "tanh": "Tanh", "softplus": "Softplus", "elu": "Elu",
    "gelu": "Gelu", "softmax": "Softmax", "log_softmax": "LogSoftmax", "linear": "Identity",
}  # fmt: skip
_MERGES = {
    "Add": "Add", "Subtract": "Sub", "Multiply": "Mul", "TrueDivide": "Div", "Maximum": "Max",
    "Minimum": "Min",
}  # fmt: skip
RANDOM_IN_TRAINING = (
    "Dropout", "AlphaDropout", "GaussianDropout", "GaussianNoise", "SpatialDropout1D", "SpatialDropout2D",
)  # fmt: skip


class KerasTensor(NamedTuple):
    name: str
    rank: int
    is_whole: bool = False


@dataclass
class NodeWriter:
    nodes: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)
    place: str = ""
    """The layer that is being written. Its nodes are named for it, so that a refusal is."""

    def __call__(self, operator: str, *operands: Any, rank: int = 0, **attributes: Any) -> KerasTensor:
        """Add a node. Operands that are no tensors are constants; the rank is theirs unless it is given."""
        if len(self.nodes) > _MOST_NODES:
            raise InputError(f"the model has more than {_MOST_NODES:,} steps")
        names = [each.name if isinstance(each, KerasTensor) else self._constant(each) for each in operands]
        result = f"node:{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], self.place, **attributes))
        return KerasTensor(
            result, rank or max(each.rank for each in operands if isinstance(each, KerasTensor))
        )

    def _constant(self, values: Any) -> str:
        """A tuple holds indices, and anything else reals."""
        array = np.array(values, dtype=np.int64 if isinstance(values, tuple) else np.float64)
        self.constants.append(numpy_helper.from_array(array, f"constant:{len(self.constants)}"))
        return self.constants[-1].name


def write_layer(
    node: NodeWriter, kind: str, config: Config, weights: list[Any], inputs: list[Any]
) -> KerasTensor:
    if kind not in (*_LAYERS, *_MERGES, "Average", "Concatenate"):
        raise InputError("this layer is not supported")
    if kind != "Embedding":
        inputs = [node("Cast", x, to=TensorProto.DOUBLE) if getattr(x, "is_whole", 0) else x for x in inputs]
    if kind in _LAYERS:
        (x,) = inputs
        return _LAYERS[kind](node, x, config, weights)
    if len({x.rank for x in inputs if isinstance(x, KerasTensor)}) > 1:
        raise InputError("it joins tensors with different numbers of axes")
    if kind == "Concatenate":
        return node("Concat", *inputs, axis=config["axis"])
    merged = reduce(partial(node, _MERGES.get(kind, "Add")), inputs)
    return node("Div", merged, len(inputs)) if kind == "Average" else merged


def _taken(weights: list[Any], *wanted: bool) -> list[Any]:
    """The weights in turn, with None for each that the layer is built without."""
    if len(weights) != sum(wanted) or any(each.dtype.kind != "f" for each in weights):
        raise InputError(
            f"it needs {sum(wanted)} arrays of floats, and the file has {len(weights)} arrays for it"
        )
    remaining = iter(weights)
    return [next(remaining) if is_wanted else None for is_wanted in wanted]


def _activate(node: NodeWriter, x: KerasTensor, name: Any) -> KerasTensor:
    match name:
        case "silu" | "swish":
            return node("Mul", x, node("Sigmoid", x))
        case "relu6":
            return node("Clip", x, 0, 6)
        case "hard_tanh":
            return node("Clip", x, -1, 1)
        case "leaky_relu":
            return node("LeakyRelu", x, alpha=0.2)
        case str() if name in _ACTIVATIONS:
            return node(_ACTIVATIONS[name], x)
        case {"module": "keras.layers", "class_name": str(kind), "config": dict(config)}:
            return write_layer(node, kind, config, [], [x])
    shown = name.get("config") if isinstance(name, dict) else name
    raise InputError(f"the activation {str(shown)[:80]!r} is not supported")


def _biased(node: NodeWriter, x: KerasTensor, bias: Any, config: Config) -> KerasTensor:
    return _activate(node, x if bias is None else node("Add", x, bias), config["activation"])


def _dense(node: NodeWriter, x: KerasTensor, config: Config, weights: list[Any]) -> KerasTensor:
    kernel, bias = _taken(weights, True, config["use_bias"])
    if kernel.shape[1:] != (config["units"],) or (bias is not None and bias.shape != kernel.shape[1:]):
        raise InputError(f"its weights are not those of {config['units']} units")
    return _biased(node, node("MatMul", x, kernel), bias, config)


def _relu(node: NodeWriter, x: KerasTensor, config: Config, _: Any) -> KerasTensor:
    if config.get("threshold"):
        raise InputError("a ReLU with a threshold jumps there, and is not supported")
    slope, top = config.get("negative_slope"), config.get("max_value")
    if top is not None and not slope:
        return node("Clip", x, 0, np.float32(top))
    x = node("LeakyRelu", x, alpha=float(slope)) if slope else node("Relu", x)
    return x if top is None else node("Min", x, np.float32(top))


def _with_channels_first(
    node: NodeWriter, x: KerasTensor, axis: int, step: Callable[[KerasTensor], KerasTensor]
) -> KerasTensor:
    order = [0, axis % x.rank, *(each for each in range(1, x.rank) if each != axis % x.rank)]
    if order == sorted(order):
        return step(x)
    return node("Transpose", step(node("Transpose", x, perm=order)), perm=np.argsort(order).tolist())


def _batch_norm(node: NodeWriter, x: KerasTensor, config: Config, weights: list[Any]) -> KerasTensor:
    gain, shift, mean, variance = _taken(weights, config["scale"], config["center"], True, True)
    gain = np.ones_like(mean) if gain is None else gain
    shift = np.zeros_like(mean) if shift is None else shift
    (axis,) = np.ravel(config["axis"]).tolist()
    epsilon = float(config["epsilon"])
    return _with_channels_first(
        node, x, axis, lambda x: node("BatchNormalization", x, gain, shift, mean, variance, epsilon=epsilon)
    )


def _normalization(node: NodeWriter, x: KerasTensor, config: Config, weights: list[Any]) -> KerasTensor:
    if [axis % x.rank for axis in np.ravel(config["axis"] or []).tolist()] not in ([], [x.rank - 1]):
        raise InputError("only the last axis, or all values together, can be normalised")
    if config.get("mean") is None:
        mean, variance = _taken(weights[:2], True, True)  # the third counts the rows
    else:
        mean, variance = (np.array(_numbers(config[key]), np.float32) for key in ("mean", "variance"))
    spread = np.maximum(np.sqrt(variance), _LEAST_SPREAD)  # a constant, in the precision that Keras has it in
    if config.get("invert"):
        return node("Add", node("Mul", x, spread), mean)
    return node("Div", node("Sub", x, mean), spread)


def _numbers(stored: Any) -> Any:
    return stored["config"]["value"] if isinstance(stored, dict) else stored


def _rescaling(node: NodeWriter, x: KerasTensor, config: Config, _: Any) -> KerasTensor:
    scale, offset = (np.array(_numbers(config[key]), np.float32) for key in ("scale", "offset"))
    if x.rank > 2 and max(scale.size, offset.size) > 1:
        raise InputError("the file doesn't say which axis its several scales are for")
    return node("Add", node("Mul", x, scale), offset)


def _embedding(node: NodeWriter, x: KerasTensor, config: Config, weights: list[Any]) -> KerasTensor:
    if config.get("mask_zero"):
        raise InputError("mask_zero is not supported")
    codes = x if x.is_whole else node("Cast", x, to=TensorProto.INT64)
    return node("Gather", *_taken(weights, True), codes, rank=x.rank + 1)


def _channel_axis(config: Config) -> int:
    return 1 if config.get("data_format") == "channels_first" else -1


def _window(config: Config) -> dict[str, Any]:
    if config["padding"] not in ("valid", "same"):
        raise InputError(f"the padding {config['padding']!r} is not supported")
    return {
        "strides": config["strides"],
        **({"auto_pad": "SAME_UPPER"} if config["padding"] == "same" else {}),
    }


def _convolution(node: NodeWriter, x: KerasTensor, config: Config, weights: list[Any]) -> KerasTensor:
    kernel, bias = _taken(weights, True, config["use_bias"])
    operands = [np.moveaxis(kernel, (-1, -2), (0, 1)), *([] if bias is None else [bias])]
    window = _window(config) | {"dilations": config["dilation_rate"], "group": config.get("groups", 1)}
    x = _with_channels_first(node, x, _channel_axis(config), lambda x: node("Conv", x, *operands, **window))
    return _activate(node, x, config["activation"])


def _pooling(operator: str, node: NodeWriter, x: KerasTensor, config: Config, _: Any) -> KerasTensor:
    window = _window(config) | {"kernel_shape": config["pool_size"]}
    return _with_channels_first(node, x, _channel_axis(config), lambda x: node(operator, x, **window))


def _global_pooling(operator: str, node: NodeWriter, x: KerasTensor, config: Config, _: Any) -> KerasTensor:
    x = _with_channels_first(node, x, _channel_axis(config), partial(node, operator))
    return x if config.get("keepdims") else node("Flatten", x, rank=2)


def _flatten(node: NodeWriter, x: KerasTensor, config: Config, _: Any) -> KerasTensor:
    if _channel_axis(config) == 1:
        x = node("Transpose", x, perm=[0, *range(2, x.rank), 1])
    return node("Flatten", x, rank=2)


def _softmax(node: NodeWriter, x: KerasTensor, config: Config, _: Any) -> KerasTensor:
    (axis,) = np.ravel(config["axis"]).tolist()
    return node("Softmax", x, axis=axis)


_LAYERS: dict[str, Callable[[NodeWriter, KerasTensor, Config, list[Any]], KerasTensor]] = {
    "Dense": _dense,
    "Activation": lambda node, x, config, _: _activate(node, x, config["activation"]),
    "ReLU": _relu,
    "LeakyReLU": lambda node, x, config, _: node(
        "LeakyRelu", x, alpha=float(config["alpha" if "alpha" in config else "negative_slope"])
    ),
    "PReLU": lambda node, x, _, weights: node("PRelu", x, *_taken(weights, True)),
    "ELU": lambda node, x, config, _: node("Elu", x, alpha=float(config["alpha"])),
    "Softmax": _softmax,
    "BatchNormalization": _batch_norm,
    "Normalization": _normalization,
    "Rescaling": _rescaling,
    "Embedding": _embedding,
    "Flatten": _flatten,
    "Reshape": lambda node, x, config, _: node(
        "Reshape", x, (0, *config["target_shape"]), rank=1 + len(config["target_shape"])
    ),
    "Permute": lambda node, x, config, _: node("Transpose", x, perm=[0, *config["dims"]]),
    **dict.fromkeys(("Conv1D", "Conv2D"), _convolution),
    **dict.fromkeys(("MaxPooling1D", "MaxPooling2D"), partial(_pooling, "MaxPool")),
    **dict.fromkeys(("AveragePooling1D", "AveragePooling2D"), partial(_pooling, "AveragePool")),
    **dict.fromkeys(("GlobalMaxPooling1D", "GlobalMaxPooling2D"), partial(_global_pooling, "GlobalMaxPool")),
    **dict.fromkeys(
        ("GlobalAveragePooling1D", "GlobalAveragePooling2D"), partial(_global_pooling, "GlobalAveragePool")
    ),
    **dict.fromkeys((*RANDOM_IN_TRAINING, "Identity", "ActivityRegularization"), lambda _, x, *__: x),
    # Operations, which are written without a layer, as in `keras.ops.abs(x)`.
    **dict.fromkeys(("Abs", "Absolute"), lambda node, x, *_: node("Abs", x)),
    "Negative": lambda node, x, *_: node("Neg", x),
    "Relu": lambda node, x, *_: node("Relu", x),
    "Clip": lambda node, x, config, _: node(
        "Clip", x, *np.array([config["x_min"], config["x_max"]], np.float32)
    ),
}
