"""Operators on tensors that don't depend on the input, computed in their own types as a runtime would.

Here and in `operators`, a function's parameters are the operator's inputs and attributes, by ONNX's names.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from verify.errors import InputError
from verify.formats.onnx.messages import BFLOAT16, ELEMENTS, Array
from verify.networks.assembly import check_size


def _reshape(data: Array, shape: Any, allowzero: int = 0) -> Array:
    if min(shape, default=0) < -1:
        raise InputError(f"{list(map(int, shape))} is not a shape")
    sizes = [data.shape[axis] if size == 0 and not allowzero else size for axis, size in enumerate(shape)]
    return data.reshape(sizes)


def flatten(data: Array, axis: int = 1) -> Array:
    return data.reshape(math.prod(data.shape[:axis]), math.prod(data.shape[axis:]))


def _squeeze(data: Array, axes: Any = None) -> Array:
    return np.squeeze(data, None if axes is None else tuple(np.ravel(axes)))


def _slice(data: Array, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Array:
    cuts = [slice(None)] * data.ndim
    for index, axis in enumerate(range(len(starts)) if axes is None else axes):
        step = 1 if steps is None else int(steps[index])
        # Unlike Python, ONNX clamps a start before the beginning to the first element when stepping back.
        cuts[axis] = slice(max(int(starts[index]), -data.shape[axis]), int(ends[index]), step)
    return data[tuple(cuts)]


def _gather(data: Array, indices: Array, axis: int = 0) -> Array:
    check_size(data.size // max(data.shape[axis], 1) * indices.size)
    return np.take(data, indices, axis)


def _expand(data: Array, shape: Array) -> Array:
    sizes = np.broadcast_shapes(data.shape, tuple(shape))
    check_size(math.prod(sizes))
    return np.broadcast_to(data, sizes)


def _tile(data: Array, repeats: Array) -> Array:
    check_size(data.size * math.prod(repeats.tolist()))
    return np.tile(data, repeats)


def split(data: Array, count: int, split: Any = None, axis: int = 0, num_outputs: int = 0) -> list[Array]:
    """Into `count` parts."""
    length = data.shape[axis]
    if split is not None and (len(split) != count or sum(split) != length or min(split) < 0):
        raise InputError(f"its parts don't add up to {length}")
    ends = np.arange(1, count) * -(-length // count) if split is None else np.cumsum(split)[:-1]
    return np.split(data, ends, axis)


def _shape(data: Array, start: int = 0, end: int | None = None) -> Array:
    return np.array(data.shape[start:end], np.int64)


MOVES: dict[str, Callable[..., Array]] = {
    "ArrayFeatureExtractor": lambda data, indices: _gather(np.atleast_2d(data), indices.ravel(), -1),
    "Expand": _expand,
    "Flatten": flatten,
    "Gather": _gather,
    "Identity": lambda data: data,
    "Reshape": _reshape,
    "Slice": _slice,
    "Squeeze": _squeeze,
    "Tile": _tile,
    "Transpose": lambda data, perm=None: np.transpose(data, perm),
    "Unsqueeze": lambda data, axes: np.expand_dims(data, tuple(np.ravel(axes))),
}
"""The operators that only move the elements of their first input."""

MEASURES: dict[str, Callable[..., Array]] = {
    "Shape": _shape,
    "Size": lambda data: np.array(data.size, np.int64),
}


def _constant(**value: Any) -> Array:
    [(kind, content)] = value.items()
    return np.asarray(content, np.float32 if kind.startswith("value_float") else None)


def cast(data: Array, to: int, saturate: int = 1, round_mode: bytes = b"") -> Array:
    if to not in ELEMENTS or to == BFLOAT16:
        raise InputError(f"a cast to element type {to} is not supported")
    return data.astype(ELEMENTS[to][0])


def _concat(*parts: Array, axis: int) -> Array:
    check_size(sum(part.size for part in parts))
    return np.concatenate(parts, axis)


# Importing the reference evaluator takes longer than most whole jobs, so the usual operators do without it.
COMMON: dict[str, Callable[..., Array]] = {
    **MOVES,
    **MEASURES,
    "Cast": cast,
    "CastLike": lambda data, like, saturate=1: data.astype(like.dtype),
    "Concat": _concat,
    "Constant": _constant,
}
