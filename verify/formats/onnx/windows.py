"""Operators that reduce windows or whole axes: convolution, pooling, sums and extremes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from verify.errors import InputError
from verify.exact import ONE
from verify.formats.onnx.flow import ABSENT, Flow
from verify.formats.onnx.messages import Array
from verify.networks.assembly import Scale, check_cells
from verify.networks.values import Values, maximum, minimum


def _windows(
    cells: Array,
    kernel_shape: Any,
    auto_pad: bytes = b"NOTSET",
    ceil_mode: int = 0,
    dilations: Any = None,
    pads: Any = None,
    strides: Any = None,
) -> tuple[Array, Array]:
    """The cells by batch, channel, position and place in the window; and how many lie within the padding."""
    rank = cells.ndim - 2
    strides, dilations, pads = strides or [1] * rank, dilations or [1] * rank, pads or [0] * 2 * rank
    if min(*kernel_shape, *strides, *dilations) < 1 or min(pads) < 0 or len(pads) != 2 * rank:
        raise InputError("its kernel, strides, dilations or pads don't fit its input")
    if auto_pad not in (b"NOTSET", b"VALID", b"SAME_UPPER", b"SAME_LOWER"):
        raise InputError(f"auto_pad can't be {auto_pad.decode(errors='replace')!r}")
    counts = np.ones((), int)
    axes = zip(cells.shape[2:], kernel_shape, strides, dilations, pads[:rank], pads[rank:], strict=True)
    for axis, (size, kernel, stride, dilation, before, after) in enumerate(axes, start=2):
        reach = (kernel - 1) * dilation + 1
        if auto_pad != b"NOTSET":
            total = 0 if auto_pad == b"VALID" else max((size - 1) // stride * stride + reach - size, 0)
            before = (total + (auto_pad == b"SAME_LOWER")) // 2
            after = total - before
        length = (size + before + after - reach + (stride - 1) * bool(ceil_mode)) // stride + 1
        length -= bool(ceil_mode) and (length - 1) * stride >= size + before
        check_cells(cells.size // size * length * kernel)
        places = np.arange(length)[:, np.newaxis] * stride + np.arange(kernel) * dilation - before
        taken = np.moveaxis(cells.take(places, axis, mode="clip"), (axis, axis + 1), (-2, -1))
        cells = np.moveaxis(np.where((places >= 0) & (places < size), taken, ABSENT), -2, axis)
        counts = np.multiply.outer(counts, (places < size + after).sum(axis=1))
    return cells.reshape(*cells.shape[: 2 + rank], -1), counts


def _conv(flow: Flow, kernels: Any, bias: Any = None, group: int = 1, **layout: Any) -> Flow:
    if isinstance(kernels, Flow) or isinstance(bias, Flow):
        raise InputError("its weights depend on the input")
    if tuple(layout.setdefault("kernel_shape", kernels.shape[2:])) != kernels.shape[2:]:
        raise InputError("its kernel_shape is not that of its weights")
    windows, _ = _windows(flow.cells, **layout)
    (batch, _, *positions, _), channels = windows.shape, len(kernels)
    grouped = np.moveaxis(windows.reshape(batch, group, 1, kernels.shape[1], *windows.shape[2:]), 3, -2)
    ones = (1,) * len(positions)
    sums = flow.summed(
        grouped.reshape(batch, group, 1, *positions, -1),
        kernels.reshape(group, channels // group, *ones, -1),
        flow.rows_of(flow.cells.reshape(batch, 1, 1, *ones, -1)),
    )
    sums = sums.moved(sums.cells.reshape(batch, channels, *positions))
    offset = 0 if bias is None else sums.per_column(bias.reshape(channels, *ones))
    return sums.then(Scale.of(sums.width, offset=offset))


def _mean(flow: Flow, windows: Array, counts: Any = None) -> Flow:
    counts = np.asarray((windows != ABSENT).sum(axis=-1) if counts is None else counts)
    return flow.summed(windows, ONE / np.maximum(counts[..., np.newaxis], 1).astype(object))


def _average_pool(flow: Flow, count_include_pad: int = 0, **layout: Any) -> Flow:
    windows, counts = _windows(flow.cells, **layout)
    return _mean(flow, windows, counts if count_include_pad else None)


def _extreme(choose: Callable[[Values, Values], Values]) -> Callable[[Flow, Array], Flow]:
    def reduce(flow: Flow, windows: Array) -> Flow:
        """By a tournament, which takes the fewest layers. Padding repeats a value of its window."""
        flow.rows_of(windows)
        windows = np.where(windows == ABSENT, windows.max(axis=-1, keepdims=True), windows)
        flows = [flow.arranged(cells) for cells in np.moveaxis(windows, -1, 0)]
        rivals = [each.values for each in flows]
        while len(rivals) > 1:
            rivals = [*map(choose, rivals[::2], rivals[1::2]), *rivals[len(rivals) // 2 * 2 :]]
        return flows[0].holding(rivals[0])

    return reduce


def _max_pool(flow: Flow, storage_order: int = 0, **layout: Any) -> Flow:
    return _extreme(maximum)(flow, _windows(flow.cells, **layout)[0])


def _reducing(reduce: Callable[[Flow, Array], Flow]) -> Callable[..., Flow]:
    def run(flow: Flow, axes: Any = None, keepdims: int = 1, noop_with_empty_axes: int = 0) -> Flow:
        if axes is None or not len(axes):
            axes = () if noop_with_empty_axes else range(flow.cells.ndim)
        axes = tuple(map(int, axes))
        lines = np.moveaxis(flow.cells, axes, range(-len(axes), 0))
        result = reduce(flow, lines.reshape(*lines.shape[: lines.ndim - len(axes)], -1))
        return result.moved(np.expand_dims(result.cells, axes)) if keepdims else result

    return run


def _globally(reduce: Callable[[Flow, Array], Flow]) -> Callable[..., Flow]:
    return lambda flow: _reducing(reduce)(flow, range(2, flow.cells.ndim), noop_with_empty_axes=1)


def _pad(flow: Flow, pads: Any, value: Any = None, axes: Any = None, mode: bytes = b"constant") -> Flow:
    widths = np.zeros((flow.cells.ndim, 2), int)
    widths[slice(None) if axes is None else axes] = np.reshape(pads, (2, -1)).T
    check_cells(np.prod(flow.cells.shape + widths.sum(axis=1), dtype=object))
    if mode in (b"edge", b"reflect", b"wrap"):
        return flow.moved(np.pad(flow.cells, widths, mode.decode()))  # type: ignore[call-overload]
    if mode != b"constant" or (value is not None and np.any(value)):
        raise InputError("it pads with something other than zeros or the tensor's own values")
    padded = np.pad(flow.cells, widths, constant_values=ABSENT)
    return flow.summed(padded[..., np.newaxis], rows=np.pad(flow.cells // flow.width, widths, "edge"))


OVER_WINDOWS: dict[str, Callable[..., Flow]] = {
    "AveragePool": _average_pool,
    "Conv": _conv,
    "GlobalAveragePool": _globally(_mean),
    "GlobalMaxPool": _globally(_extreme(maximum)),
    "MaxPool": _max_pool,
    "Pad": _pad,
    "ReduceMax": _reducing(_extreme(maximum)),
    "ReduceMean": _reducing(_mean),
    "ReduceMin": _reducing(_extreme(minimum)),
    "ReduceSum": _reducing(Flow.summed),
}
