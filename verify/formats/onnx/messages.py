"""ONNX's protobuf messages, and the arrays and attributes in them."""

import math
import sys
from functools import cache
from importlib import import_module
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from verify.core import files
from verify.errors import InputError, located
from verify.networks.assembly import check_cells

Array = NDArray[Any]
Opsets = dict[str, int]

DOMAINS = ("", "ai.onnx", "ai.onnx.ml")
FLOAT, FLOAT16, DOUBLE, BFLOAT16 = 1, 10, 11, 16
INT32, INT64, STRING, BOOL = 6, 7, 8, 9
INTEGERS = (2, 3, 4, 5, INT32, INT64, 12, 13)
# For each element type, its bytes in `raw_data`, and the field that may hold its values instead.
ELEMENTS = {
    FLOAT: ("<f4", "float_data"),
    2: ("u1", "int32_data"),
    3: ("i1", "int32_data"),
    4: ("<u2", "int32_data"),
    5: ("<i2", "int32_data"),
    6: ("<i4", "int32_data"),
    7: ("<i8", "int64_data"),
    8: ("O", "string_data"),
    9: ("?", "int32_data"),
    FLOAT16: ("<f2", "int32_data"),
    DOUBLE: ("<f8", "double_data"),
    12: ("<u4", "uint64_data"),
    13: ("<u8", "uint64_data"),
    BFLOAT16: ("<u2", "int32_data"),
}
NAME_KEYS = ("input_names", "output_names")
"""The keys of a model's metadata under which a network's names are kept, as JSON lists."""
_LISTS = ("floats", "ints", "strings")
_ATTRIBUTE_FIELDS = {1: "f", 2: "i", 3: "s", 4: "t", 5: "g", 6: "floats", 7: "ints", 8: "strings"}


@cache
def schema() -> Any:
    """The message classes of the `onnx` package, whose own import takes far longer than reading a model.

    Loading its generated file alone is a short cut; without that file, the package is imported.
    """
    package: Any = find_spec("onnx")
    generated = Path(package.origin).with_name("onnx_ml_pb2.py")
    if "onnx" in sys.modules or not generated.is_file():
        return import_module("onnx")
    spec: Any = spec_from_file_location("onnx.onnx_ml_pb2", generated)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def parse_model(content: bytes) -> Any:
    try:
        model = schema().ModelProto.FromString(content)
    except DecodeError:
        raise InputError("not an ONNX model, or one that is cut short") from None
    if not model.graph.node or not model.graph.output:
        raise InputError("not an ONNX model: it holds no graph")
    return model


def opsets_of(owner: Any) -> Opsets:
    """The version of each domain that a model or a function uses."""
    opsets: Opsets = {}
    for each in owner.opset_import:
        if opsets.setdefault("" if each.domain == "ai.onnx" else each.domain, each.version) != each.version:
            raise InputError(f"it declares two opsets for the domain {each.domain!r}")
    return opsets


def node_place(node: Any, number: int) -> str:
    return f"node {repr(node.name) if node.name else number} ({node.op_type})"


def text_of(value: Any) -> Any:
    """ONNX keeps text as bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def from_bfloat16(bits: Array) -> Array:
    """A bfloat16 is the upper half of a float32."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


class Decoder:
    """For a model in `folder`, the only place where its side files may be."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._read = cache(files.read_bytes)
        self.has_widened = False
        """Whether a bfloat16 tensor was given as float32, for want of such a type in NumPy."""

    def attributes(self, node: Any) -> dict[str, Any]:
        values = {}
        for attribute in node.attribute:
            if attribute.type not in _ATTRIBUTE_FIELDS:
                raise InputError(f"its attribute {attribute.name!r} is of a type that is not supported")
            if attribute.name in values or attribute.ref_attr_name:
                raise InputError(f"its attribute {attribute.name!r} has no single value")
            field = _ATTRIBUTE_FIELDS[attribute.type]
            value = getattr(attribute, field)
            values[attribute.name] = (
                self.array(value) if field == "t" else list(map(text_of, value)) if field in _LISTS else value
            )
        return values

    def array(self, tensor: Any) -> Array:
        with located(f"tensor {tensor.name!r}"):
            if tensor.data_type not in ELEMENTS or min(tensor.dims, default=0) < 0:
                raise InputError(f"element type {tensor.data_type} with shape {tensor.dims} is not supported")
            check_cells(math.prod(tensor.dims))
            raw = self._side_bytes(tensor) if tensor.data_location == tensor.EXTERNAL else tensor.raw_data
            try:
                values = _elements(tensor, raw).reshape(tensor.dims)
            except (ValueError, OverflowError):
                raise InputError(f"its data doesn't fit its shape {tensor.dims}") from None
        self.has_widened |= tensor.data_type == BFLOAT16
        return from_bfloat16(values) if tensor.data_type == BFLOAT16 else values

    def _side_bytes(self, tensor: Any) -> memoryview:
        entries = {entry.key: str(entry.value) for entry in tensor.external_data}
        offset, length = entries.get("offset", "0"), entries.get("length")
        if not all(text.isdecimal() and len(text) < 19 for text in (offset, length or "0")):
            raise InputError("its place in the side file is malformed")
        content = memoryview(self._read(self._side_file(entries.get("location", ""))))
        return content[int(offset) :][: int(length) if length else None]

    def _side_file(self, location: str) -> Path:
        if self._folder is None:
            raise InputError(f"its data is in the side file {location!r}; give the path of the model's file")
        try:
            path = (self._folder / location).resolve()
            if not path.is_relative_to(self._folder.resolve()):
                problem = "is outside the model's own folder"
            elif path.is_file():
                return path
            else:
                problem = "is missing; keep it beside the model"
        except (OSError, ValueError, RuntimeError):
            problem = "has no usable name"
        raise InputError(f"its side file {location[:200]!r} {problem}")


def _elements(tensor: Any, raw: bytes | memoryview) -> Array:
    layout, field = ELEMENTS[tensor.data_type]
    if tensor.data_type == STRING:
        return np.array(list(map(text_of, tensor.string_data)), object)
    if raw:
        return np.frombuffer(raw, layout)
    if tensor.data_type == FLOAT16:
        return np.array(tensor.int32_data, "<u2").view(layout)
    return np.array(getattr(tensor, field), layout)
