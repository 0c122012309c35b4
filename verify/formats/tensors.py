"""Networks saved as bare tensors, in safetensors or `.npz`. Their activations have to be given."""

import io
import json
import re
from collections.abc import Mapping
from itertools import chain, permutations
from typing import Any
from zipfile import ZipFile

import numpy as np

from verify.errors import InputError, located
from verify.formats.onnx.messages import from_bfloat16
from verify.networks.assembly import assemble, check_size
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, Operator

Pairs = dict[str, tuple[Any, Any]]
"""Each layer's weights and its bias or None, by the name of the weights."""

_WEIGHT = re.compile(r"(?<![a-z])(weights?|kernel|coefs?|w)(?![a-z])", re.IGNORECASE)
_BIAS = re.compile(r"(?<![a-z])(bias(es)?|intercepts?|b)(?![a-z])", re.IGNORECASE)
# What may follow that word: a number, or a layer's name as in `W_out`. Not `weight_v` or `weight.original`.
_ENDING = re.compile(r"(weight|kernel)[\d\W_]*|(weights|coefs?|w)(?![a-z])[\d\W_]*+\w*", re.IGNORECASE)
_NOT_DENSE = re.compile(
    r"embed|lora_|recurrent|attn|attention|(?<![a-z])(emb|mask|orig)(?![a-z])", re.IGNORECASE
)
_ACTIVATION = re.compile(r"activation|nonlinearity|(?<![a-z])act(?![a-z])", re.IGNORECASE)
_SAFETENSORS_TYPES = {"F16": "<f2", "BF16": "<u2", "F32": "<f4", "F64": "<f8", "I64": "<i8", "I32": "<i4"}
_MOST_FAMILIES = 6


def parse_safetensors(content: bytes) -> dict[str, Any]:
    from safetensors import SafetensorError, deserialize

    try:
        entries = deserialize(content)  # type: ignore[no-untyped-call]
    except SafetensorError as error:
        raise InputError(f"not a safetensors file: {error}") from None
    tensors = {}
    for name, entry in entries:
        if entry["dtype"] not in _SAFETENSORS_TYPES:
            raise InputError(f"the tensor {name!r} has the unsupported type {entry['dtype']}")
        values = np.frombuffer(entry["data"], _SAFETENSORS_TYPES[entry["dtype"]]).reshape(entry["shape"])
        tensors[name] = from_bfloat16(values) if entry["dtype"] == "BF16" else values
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    for key, value in sorted((header.get("__metadata__") or {}).items()):
        # `save_model` leaves this note for a tensor that is another, or its transpose, or a part of it.
        if value in tensors:
            raise InputError(
                f"{key!r} is tied to {value!r}, and the file doesn't say how; export ONNX instead"
            )
        if _ACTIVATION.search(key) and key not in tensors:
            tensors[key] = np.array(value)
    return tensors


def parse_npz(content: bytes) -> dict[str, Any]:
    try:
        check_size(sum(member.file_size for member in ZipFile(io.BytesIO(content)).infolist()) // 8)
        with np.lib.npyio.NpzFile(io.BytesIO(content), allow_pickle=False) as archive:
            return {name: np.asarray(archive[name]) for name in archive.files}
    except InputError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy each have their own
        raise InputError(f"not a .npz file of plain arrays: {error}") from None


def network_from_tensors(tensors: Mapping[str, Any], activation: str | None) -> Network:
    """From named weights and biases, such as a state dictionary. Layers go by the numbers in their names."""
    stated = {name for name, each in tensors.items() if _ACTIVATION.search(name) and each.dtype.kind == "U"}
    pairs = _in_order(_paired({name: each for name, each in tensors.items() if name not in stated}))
    network = network_from_pairs(pairs, activation)
    for name in sorted(stated):
        with located(repr(name)):
            text = ",".join(tensors[name].ravel())
            if _activations(text, len(pairs)) != _activations(activation, len(pairs)):
                raise InputError(f"the file says {text[:80]!r}, which is not what --activation gives")
    return network


def network_from_pairs(pairs: Pairs, activation: str | None) -> Network:
    if not pairs:
        raise InputError("it holds no weights")
    for name, (weights, bias) in pairs.items():
        if weights.ndim != 2 or any(np.asarray(each).dtype.kind not in "fiuO" for each in (weights, bias)):
            raise InputError(f"{name!r} is not the matrix of a fully connected layer; export ONNX instead")
    check_size(sum(weights.size for weights, _ in pairs.values()))
    if re.search(r"leaky.?relu\s*(,|$)", activation or "", re.IGNORECASE) and "kernel" in "".join(pairs):
        raise InputError("Keras has several default slopes for a leaky ReLU; give it, as in leaky_relu:0.2")
    transposed = _is_transposed(pairs)
    steps: list[Any] = []
    for (name, (weights, bias)), after in zip(pairs.items(), _activations(activation, len(pairs))):
        with located(repr(name)):
            steps += [
                Layer.of(weights.T if transposed else weights, bias if bias is None else bias.ravel()),
                after,
            ]
    return assemble(steps, steps[0].shape[1])


def _activations(text: str | None, depth: int) -> list[Operator]:
    """One name for all hidden layers, or a list with one for each; `leaky_relu:0.2` has a slope."""
    if text is None and depth > 1:
        raise InputError(
            "weights alone don't record the activations; give the hidden layers', as in --activation relu, "
            "and any final function with --head"
        )
    steps = []
    for item in (text or "linear").split(","):
        name, _, slope = item.partition(":")
        kind = Operator.kind_named(name)
        steps.append(kind(slope or kind.usual_parameter))
    if len(steps) == 1:
        steps *= depth - 1
    if len(steps) not in (depth - 1, depth):
        raise InputError(f"{len(steps)} activations for {depth} layers")
    return [*steps, LINEAR][:depth]


def _paired(tensors: Mapping[str, Any]) -> Pairs:
    if all(re.fullmatch(r"arr_\d{1,9}", name) for name in tensors):
        return pair_in_turn({name: tensors[name] for name in sorted(tensors, key=_numbers_in)})
    matrices = {name: _WEIGHT.sub("*", name) for name in tensors if _is_dense(name)}
    if len(set(matrices.values())) < len(matrices):
        raise InputError("it has two matrices for one layer; export ONNX instead")
    biases = {_BIAS.sub("*", name): name for name in tensors if name not in matrices}
    used = {*matrices, *(biases.get(stem) for stem in matrices.values())}
    if stray := [name for name in tensors if name not in used]:
        raise InputError(
            f"{min(stray)!r} is no weight or bias of a fully connected layer; export ONNX instead"
        )
    return {name: (tensors[name], tensors.get(biases.get(stem, ""))) for name, stem in matrices.items()}


def _is_dense(name: str) -> bool:
    starts = [word.start() for word in _WEIGHT.finditer(name)]  # the layer may be called `w1`, too
    return bool(starts and _ENDING.fullmatch(name, starts[-1]) and not _NOT_DENSE.search(name))


def pair_in_turn(arrays: Mapping[str, Any]) -> Pairs:
    """Each matrix with the vector that follows it, if one does."""
    pairs: Pairs = {}
    waiting = None
    for name, values in arrays.items():
        if values.ndim == 1 and waiting:
            pairs[waiting], waiting = (arrays[waiting], values), None
        else:
            pairs[name], waiting = (values, None), name
    return pairs


def _numbers_in(name: str) -> list[tuple[int, str]]:
    """So that layer 10 comes after layer 2."""
    return [(len(digits), digits) for digits in re.findall(r"0*([0-9]+)", name)]


def _family(name: str) -> str:
    """`fc` may come before `fc1` or after it, so it stands apart. Keras counts `dense`, `dense_1`, …"""
    return re.sub(r"_?[0-9]+", "#", re.sub(r"_[0-9]+", "", name) if "kernel" in name else name)


def _in_order(pairs: Pairs) -> Pairs:
    """Numbers order a family of layers, such as fc1 and fc2; only their shapes can order the families."""
    families: dict[str, list[str]] = {}
    for name in sorted(pairs, key=_numbers_in):
        families.setdefault(_family(name), []).append(name)
    arrangements = permutations(families.values()) if len(families) <= _MOST_FAMILIES else ()
    orders = [{name: pairs[name] for name in chain(*arrangement)} for arrangement in arrangements]
    if len(orders) != 1:
        orders = list(filter(_layouts, orders))
    if len(orders) != 1:
        raise InputError("the names and shapes don't show one order of the layers; export ONNX instead")
    return orders[0]


def _layouts(pairs: Pairs) -> list[bool]:
    """Which readings fit the shapes: False for a row per neuron, True for a column per neuron."""

    def fits(transposed: bool) -> bool:
        width = None
        for weights, bias in pairs.values():
            neurons, inputs = weights.T.shape if transposed else weights.shape
            if width not in (None, inputs) or (bias is not None and bias.size != neurons):
                return False
            width = neurons
        return True

    is_dense = all(weights.ndim == 2 for weights, _ in pairs.values())
    return [transposed for transposed in (False, True) if is_dense and fits(transposed)]


def _is_transposed(pairs: Pairs) -> bool:
    layouts = _layouts(pairs)
    if not layouts:
        shapes = ", ".join(f"{name} {list(weights.shape)}" for name, (weights, _) in list(pairs.items())[:8])
        raise InputError(f"the weights and biases don't form a chain of layers: {shapes}")
    if len(layouts) == 1:
        return layouts[0]
    if all(re.search("kernel|coef", name) for name in pairs):
        return True
    if all(name.endswith("weight") for name in pairs):
        return False
    raise InputError(
        "the shapes don't tell whether a neuron is a row or a column of its matrix; name the matrices "
        "`0.weight`, `1.weight`, … for rows, or `0.kernel`, `1.kernel`, … for columns"
    )
