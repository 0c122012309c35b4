"""The operators that may act on the input's way through the graph."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from verify.errors import InputError
from verify.exact import rational
from verify.exact.arrays import exact_array
from verify.formats.onnx.constants import flatten
from verify.formats.onnx.decisions import is_mirrored
from verify.formats.onnx.flow import Flow, joined, paired
from verify.formats.onnx.messages import FLOAT, Array
from verify.formats.onnx.spellings import erf, power, product
from verify.formats.onnx.windows import OVER_WINDOWS
from verify.networks.assembly import Scale, leaky
from verify.networks.operators import RELU, SIGMOID, TANH, Elu, Gelu, GeluTanh, Head, Operator, Silu, Softplus
from verify.networks.values import ABS, Sparse, Values, maximum, minimum

# ONNX's defaults are float32 numbers, like all its float attributes.
_DEFAULT_SLOPE, _DEFAULT_EPSILON, _DEFAULT_RAMP = (float(np.float32(each)) for each in (0.01, 1e-5, 0.2))
_SELU_ALPHA, _SELU_GAMMA = 1.67326319217681884765625, 1.05070102214813232421875


def _flow_first(left: Any, right: Any) -> tuple[Flow, Array]:
    if isinstance(left, Flow) and isinstance(right, Flow):
        raise InputError("it multiplies two matrices that depend on the input, as attention does")
    return (left, right) if isinstance(left, Flow) else (right, left)


def _with_constant(left: Any, right: Any) -> tuple[Flow, Array]:
    """The flow, broadcast, and the number for each of its columns."""
    flow, constant = _flow_first(left, right)
    flow = flow.spread_over(constant)
    return flow, flow.per_column(constant)


def _joining(join: Callable[[Values, Values], Values], left: Any, right: Any) -> Flow:
    flow, first, second = paired(left, right)
    return flow.holding(join(first, second))


def _add(left: Any, right: Any) -> Flow:
    if isinstance(left, Flow) and isinstance(right, Flow):
        return _joining(Values.__add__, left, right)
    flow, numbers = _with_constant(left, right)
    return flow.then(Scale.of(flow.width, offset=numbers))


def _sub(left: Any, right: Any) -> Flow:
    if isinstance(left, Flow) and isinstance(right, Flow):
        return _joining(Values.__sub__, left, right)
    flow, numbers = _with_constant(left, right)
    factor, offset = (1, -exact_array(numbers)) if isinstance(left, Flow) else (-1, numbers)
    return flow.then(Scale.of(flow.width, factor, offset))


def _mul(left: Any, right: Any) -> Flow:
    if isinstance(left, Flow) and isinstance(right, Flow):
        return product(left, right)
    flow, numbers = _with_constant(left, right)
    return flow.then(Scale.of(flow.width, numbers))


def _div(flow: Any, divisor: Any) -> Flow:
    if isinstance(divisor, Flow):
        if isinstance(flow, Flow) and _is_total_of(flow, divisor):
            return _normalizer(flow, b"L1")
        raise InputError("it divides by a value that depends on the input, as LayerNorm does")
    flow, numbers = _with_constant(flow, divisor)
    return flow.then(Scale.standardising(flow.width, spread=numbers))


def _is_total_of(flow: Flow, total: Flow) -> bool:
    """Whether it is each row's sum of absolute values."""
    match total.values:
        case Values(1, Sparse(_, columns, weights, 0), [Values(_, step, [source])]) if step == ABS:
            is_sum = np.array_equal(np.sort(columns), np.arange(flow.width)) and np.all(weights == 1)
            return bool(
                is_sum
                and source is flow.values
                and np.array_equal(total.cells, flow.cells[..., :1] // flow.width)
            )
    return False


def _of_many(binary: Callable[[Any, Any], Flow]) -> Callable[..., Flow]:
    return lambda *parts: reduce(binary, sorted(parts, key=lambda part: not isinstance(part, Flow)))


def _scaler(flow: Flow, offset: Any = 0.0, scale: Any = 1.0) -> Flow:
    """(x − offset) · scale."""
    if flow.cells.ndim > 2 and max(np.size(offset), np.size(scale)) > 1:
        raise InputError("runtimes differ on which axis it scales, if there are more than two")
    centred = _sub(flow, np.asarray(offset))
    return replace(_mul(centred, np.asarray(scale)), element=FLOAT)


def _batch_normalization(
    flow: Flow,
    *statistics: Array,
    epsilon: float = _DEFAULT_EPSILON,
    momentum: float = 0.0,
    spatial: int = 1,
    training_mode: int = 0,
) -> Flow:
    if training_mode:
        raise InputError("it is in training mode; call model.eval() before exporting")
    # The statistics line up with the channel axis, which is the second.
    aligned = (each.reshape(each.shape + (1,) * (flow.cells.ndim - 1 - each.ndim)) for each in statistics)
    gain, shift, mean, variance = map(flow.per_column, aligned)
    return flow.then(Scale.batch_norm(flow.width, gain, shift, mean, variance, epsilon))


def _mat_mul(left: Any, right: Any) -> Flow:
    flow, matrix = _flow_first(left, right)
    if matrix.ndim == 1:
        upright = flow if flow is left or flow.cells.ndim == 1 else flow.transposed()
        product = upright.times(matrix[:, np.newaxis])
        return product.moved(product.cells[..., 0])
    if flow is left:
        return flow.times(matrix)
    return flow.times(matrix.T) if flow.cells.ndim == 1 else flow.transposed().times(matrix.T).transposed()


def _gemm(
    a: Any, b: Any, c: Any = None, alpha: float = 1.0, beta: float = 1.0, transA: int = 0, transB: int = 0
) -> Flow:
    """alpha · a @ b + beta · c."""

    def operand(matrix: Any, transpose: int) -> Any:
        if np.ndim(matrix.cells if isinstance(matrix, Flow) else matrix) != 2:
            raise InputError("it needs two matrices")
        if not transpose:
            return matrix
        return matrix.transposed() if isinstance(matrix, Flow) else matrix.T

    if isinstance(c, Flow):
        if not (isinstance(a, Flow) or isinstance(b, Flow)):
            raise InputError("only its bias depends on the input")
        return _add(_gemm(a, b, None, alpha, beta, transA, transB), _mul(c, beta))
    product = _mat_mul(operand(a, transA), operand(b, transB))
    bias = exact_array(product.per_column(0 if c is None else c)) * rational(beta)
    return product.then(Scale.of(product.width, alpha, bias))


def _activating(activation: Operator) -> Callable[[Flow], Flow]:
    return lambda flow: flow.then(activation)


def _leaky_relu(flow: Flow, alpha: Any = _DEFAULT_SLOPE) -> Flow:
    return flow.then(leaky(flow.per_column(alpha)))


def _clip(flow: Flow, min: Any = None, max: Any = None) -> Flow:
    low, high = (
        None if end is None or np.all(end == side) else flow.per_column(end)
        for end, side in ((min, -np.inf), (max, np.inf))
    )
    return flow.holding(flow.values.clip(low, high))


def _max(left: Flow, right: Any) -> Flow:
    return (
        _joining(maximum, left, right) if isinstance(right, Flow) else _clip(left.spread_over(right), right)
    )


def _min(left: Flow, right: Any) -> Flow:
    if isinstance(right, Flow):
        return _joining(minimum, left, right)
    return _clip(left.spread_over(right), None, right)


def _hard_sigmoid(flow: Flow, alpha: float = _DEFAULT_RAMP, beta: float = 0.5) -> Flow:
    return _clip(flow.then(Scale.of(flow.width, alpha, beta)), 0, 1)


def _gelu(flow: Flow, approximate: bytes = b"none") -> Flow:
    return flow.then({b"none": Gelu(), b"tanh": GeluTanh()}[approximate])


def _elu(flow: Flow, alpha: float = 1.0) -> Flow:
    return flow.then(Elu(alpha))


def _selu(flow: Flow, alpha: float = _SELU_ALPHA, gamma: float = _SELU_GAMMA) -> Flow:
    return _mul(_elu(flow, alpha), gamma)


def _swish(flow: Flow, alpha: float = 1.0) -> Flow:
    return _div(_mul(flow, alpha).then(Silu()), alpha)


def linear_scores(flow: Flow, coefficients: Any, intercepts: Any, count: int) -> Flow:
    scores = flow.times(np.reshape(coefficients, (count, -1)).T)
    return replace(_add(scores, np.asarray(intercepts)), element=FLOAT)


def post_transformed(scores: Flow, name: bytes) -> Flow:
    if name not in (b"NONE", b"LOGISTIC", b"SOFTMAX"):
        raise InputError(f"the transform {name.decode(errors='replace')} is not supported")
    return scores if name == b"NONE" else scores.then(SIGMOID if name == b"LOGISTIC" else Head.SOFTMAX)


def _linear_regressor(
    flow: Flow, coefficients: Any, intercepts: Any = 0.0, targets: int = 1, post_transform: bytes = b"NONE"
) -> Flow:
    if post_transform != b"NONE":
        raise InputError("runtimes differ on a regressor's post_transform")
    return linear_scores(flow, coefficients, intercepts, targets)


def _normalizer(flow: Flow, norm: bytes = b"MAX") -> Flow:
    flow.columns_along_last_axis(flow.cells)
    step = flow.values.step
    if norm != b"L1" or not (step is Head.SOFTMAX or (step == SIGMOID and is_mirrored(flow.values.args[0]))):
        raise InputError("it divides by a value that depends on the input")
    return flow  # the probabilities add up to 1 already


def _normalising(head: Head, *, old: bool = False) -> Callable[..., Flow]:
    """Before opset 13, softmax spans all the axes from `axis` on; since then, that one alone."""

    def normalise(flow: Flow, axis: int = 1 if old else -1) -> Flow:
        flow.columns_along_last_axis(flatten(flow.cells, axis) if old else np.moveaxis(flow.cells, axis, -1))
        return flow.then(head)

    return normalise


def _log(flow: Flow) -> Flow:
    if flow.values.step is not Head.SOFTMAX:
        raise InputError("a logarithm is supported only straight after softmax")
    return flow.holding(flow.values.args[0].then(Head.LOG_SOFTMAX))


def _dropout(flow: Flow, ratio: Any = None, training_mode: Any = False, seed: int = 0) -> Flow:
    if training_mode and (ratio is None or ratio):
        raise InputError("it is in training mode; call model.eval() before exporting")
    return flow


OPERATORS: dict[str, Callable[..., Flow]] = {
    **OVER_WINDOWS,
    "Abs": _activating(ABS),
    "Add": _add,
    "BatchNormalization": _batch_normalization,
    "Clip": _clip,
    "Concat": joined,
    "Div": _div,
    "Dropout": _dropout,
    "Elu": _elu,
    "Erf": erf,
    "Gelu": _gelu,
    "Gemm": _gemm,
    "HardSigmoid": _hard_sigmoid,
    "LeakyRelu": _leaky_relu,
    "LinearRegressor": _linear_regressor,
    "Log": _log,
    "LogSoftmax": _normalising(Head.LOG_SOFTMAX),
    "MatMul": _mat_mul,
    "Max": _of_many(_max),
    "Mean": lambda *parts: _div(_of_many(_add)(*parts), len(parts)),
    "Min": _of_many(_min),
    "Mul": _mul,
    "Neg": lambda flow: flow.then(Scale.of(flow.width, -1)),
    "Normalizer": _normalizer,
    "Pow": power,
    "PRelu": _leaky_relu,
    "Relu": _activating(RELU),
    "Scaler": _scaler,
    "Selu": _selu,
    "Sigmoid": _activating(SIGMOID),
    "Softmax": _normalising(Head.SOFTMAX),
    "Sub": _sub,
    "Sum": _of_many(_add),
    "Softplus": _activating(Softplus()),
    "Swish": _swish,
    "Tanh": _activating(TANH),
}
BEFORE_OPSET_13 = OPERATORS | {
    "LogSoftmax": _normalising(Head.LOG_SOFTMAX, old=True),
    "Softmax": _normalising(Head.SOFTMAX, old=True),
}
