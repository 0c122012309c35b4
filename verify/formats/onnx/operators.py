"""The operators that may act on the input's way through the graph."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from verify.errors import InputError
from verify.exact import rational
from verify.exact.arrays import exact_array
from verify.formats.onnx.constants import flatten
from verify.formats.onnx.flow import BothClasses, Flow, Trail
from verify.formats.onnx.messages import FLOAT, Array
from verify.networks.assembly import Scale, leaky
from verify.networks.operators import RELU, SIGMOID, TANH, Head, Operator, Softplus

# ONNX's defaults are float32 numbers, like all its float attributes.
_DEFAULT_SLOPE, _DEFAULT_EPSILON = float(np.float32(0.01)), float(np.float32(1e-5))


def _flow_first(left: Any, right: Any) -> tuple[Flow, Array]:
    return (left, right) if isinstance(left, Flow) else (right, left)


def _add(left: Any, right: Any) -> Flow:
    flow, constant = _flow_first(left, right)
    return flow.scaled(Scale.of(flow.width, offset=flow.per_column(constant)), constant)


def _sub(left: Any, right: Any) -> Flow:
    flow, constant = _flow_first(left, right)
    values = exact_array(flow.per_column(constant))
    factor, offset = (1, -values) if flow is left else (-1, values)
    return flow.scaled(Scale.of(flow.width, factor, offset), constant)


def _mul(left: Any, right: Any) -> Flow:
    flow, constant = _flow_first(left, right)
    return flow.scaled(Scale.of(flow.width, flow.per_column(constant)), constant)


def _div(flow: Any, divisor: Any) -> Flow:
    if not isinstance(flow, Flow):
        raise InputError("it divides by a value that depends on the input")
    return flow.scaled(Scale.standardising(flow.width, spread=flow.per_column(divisor)), divisor)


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
        raise InputError("its bias depends on the input")
    product = _mat_mul(operand(a, transA), operand(b, transB))
    bias = exact_array(product.per_column(0 if c is None else c)) * rational(beta)
    return product.then(Scale.of(product.width, alpha, bias))


def _activating(activation: Operator) -> Callable[[Flow], Flow]:
    return lambda flow: flow.then(activation)


def _leaky_relu(flow: Flow, alpha: Any = _DEFAULT_SLOPE) -> Flow:
    return flow.then(leaky(flow.per_column(alpha)))


def _clip(flow: Flow, min: Any = None, max: Any = None) -> Flow:
    if min is None or np.any(min) or (max is not None and np.min(max) != np.inf):
        raise InputError("only clipping below at zero, which is a ReLU, is supported")
    return flow.then(RELU)


def _max(left: Any, right: Any) -> Flow:
    flow, floor = _flow_first(left, right)
    return _clip(flow, floor).moved(np.broadcast_arrays(flow.cells, floor)[0])


def _normalising(head: Head, *, old: bool = False) -> Callable[..., Flow]:
    """Before opset 13, softmax spans all the axes from `axis` on; since then, that one alone."""

    def normalise(flow: Flow, axis: int = 1 if old else -1) -> Flow:
        flow.columns_along_last_axis(flatten(flow.cells, axis) if old else np.moveaxis(flow.cells, axis, -1))
        return flow.then(head)

    return normalise


def _log(flow: Flow) -> Flow:
    if flow.trail.last is not Head.SOFTMAX:
        raise InputError("a logarithm is supported only straight after softmax")
    return replace(flow, trail=replace(flow.trail, last=Head.LOG_SOFTMAX))


def _dropout(flow: Flow, ratio: Any = None, training_mode: Any = False, seed: int = 0) -> Flow:
    if training_mode and (ratio is None or ratio):
        raise InputError("it is in training mode; call model.eval() before exporting")
    return flow


def both_classes(*parts: Any, axis: int) -> BothClasses | None:
    """What joining these tensors gives, if they are 1 − p and p for a sigmoid output p."""
    match parts:
        case [Flow(trail=Trail(Scale() as scale, before)) as negative, Flow(width=1) as positive]:
            is_complement = before is positive.trail and (*scale.factor, *scale.offset) == (-1, 1)
            side_by_side = axis in (1, -1) and positive.cells.shape[1:] == (1,)
            side_by_side &= np.array_equal(negative.cells, positive.cells)
            if is_complement and side_by_side and positive.trail.last == SIGMOID:
                return BothClasses(positive)
    return None


OPERATORS: dict[str, Callable[..., Flow]] = {
    "Add": _add,
    "BatchNormalization": _batch_normalization,
    "Clip": _clip,
    "Div": _div,
    "Dropout": _dropout,
    "Gemm": _gemm,
    "LeakyRelu": _leaky_relu,
    "Log": _log,
    "LogSoftmax": _normalising(Head.LOG_SOFTMAX),
    "MatMul": _mat_mul,
    "Max": _max,
    "Mul": _mul,
    "Neg": lambda flow: flow.then(Scale.of(flow.width, -1)),
    "PRelu": _leaky_relu,
    "Relu": _activating(RELU),
    "Scaler": _scaler,
    "Sigmoid": _activating(SIGMOID),
    "Softmax": _normalising(Head.SOFTMAX),
    "Sub": _sub,
    "Sum": _add,
    "Softplus": _activating(Softplus()),
    "Tanh": _activating(TANH),
}
BEFORE_OPSET_13 = OPERATORS | {
    "LogSoftmax": _normalising(Head.LOG_SOFTMAX, old=True),
    "Softmax": _normalising(Head.SOFTMAX, old=True),
}
