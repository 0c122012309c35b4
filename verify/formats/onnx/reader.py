"""Read an ONNX model by running its graph on symbolic inputs."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from verify.errors import InputError, located
from verify.exact import Box
from verify.formats.network_json import with_features
from verify.formats.onnx import messages
from verify.formats.onnx.columns import Columns
from verify.formats.onnx.decisions import BothClasses, Prediction, class_labels
from verify.formats.onnx.flow import Flow, Ledger
from verify.formats.onnx.run import Run, Value
from verify.formats.onnx.tidying import upgrade
from verify.networks.assembly import Scale, name_classes
from verify.networks.network import Network
from verify.networks.values import Sparse

T = TypeVar("T")

_FLOATS = (messages.FLOAT, messages.DOUBLE, messages.FLOAT16, messages.BFLOAT16)
_OPEN_BATCH = 3


def parse_onnx(content: bytes, folder: Path | None = None) -> Network:
    """`folder` is where the model's side files are."""
    model = messages.parse_model(content)
    network = follow(model, folder, Run, _network)
    for entry in model.metadata_props:
        if entry.key in messages.NAME_KEYS and not (network.features and entry.key == "input_names"):
            with suppress(ValueError, RecursionError):  # another tool's use of the same key
                if isinstance(listed := json.loads(entry.value), list):
                    names: dict[str, Any] = {entry.key: tuple(map(str, listed))}
                    network = replace(network, **names)
        elif entry.key in _OWN_KEYS and model.producer_name == "nesy-verify":
            try:
                network = _OWN_KEYS[entry.key](network, json.loads(entry.value))
            except (ValueError, TypeError, RecursionError):
                raise InputError(f"its metadata {entry.key!r} doesn't fit the network") from None
    return network


_OWN_KEYS: dict[str, Callable[[Network, Any], Network]] = {
    "ranges": lambda network, content: replace(network, ranges=Box.from_json(content)),
    "classes": lambda network, content: replace(network, classes=tuple(map(str, content))),
    "features": with_features,
}


def follow(model: Any, folder: Path | None, kind: type[Run], finish: Callable[[Any], T]) -> T:
    """Finish a run of this kind, under the first reading of the inputs' shapes with which that works."""
    if has_functions := bool(model.functions):
        from verify.formats.onnx.functions import inlined

        model = inlined(model)
    upgrade(model)
    sources, decoder = _inputs(model.graph), messages.Decoder(folder)
    shapes = [each.type.tensor_type.shape.dim for each in sources]
    first, *others = {max(shape[0].dim_value, 0) for shape in shapes}
    if is_open := not (first or others):
        readings = [
            _OPEN_BATCH,
            1,
        ]  # several rows show whether they affect each other, but some take only one
    else:  # a fixed first axis need not be a batch: the input may be a column, or one image
        readings = [first, 1] if first > 1 and not others and max(map(len, shapes)) > 1 else [1]
    refusals: list[InputError] = []
    for rows in readings:
        try:
            run = kind(model, Columns(sources, rows, Ledger(rows)), decoder, is_open)
            run.is_plain = not (has_functions or refusals)
            return finish(run)
        except InputError as refusal:
            refusals.append(refusal)
    raise refusals[-1 if is_open else 0]


def _inputs(graph: Any) -> list[Any]:
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    if not inputs or len({each.name for each in inputs}) < len(inputs):
        raise InputError("the graph has no input, or two of one name")
    for source in inputs:
        declared = source.type.tensor_type
        if declared.elem_type not in (*_FLOATS, *messages.INTEGERS, messages.STRING):
            raise InputError(f"the input {source.name!r} is not a tensor of numbers or of text")
        sizes = declared.shape.dim
        if not sizes or any(size.dim_value < 1 for size in sizes[1:]):
            raise InputError(f"the input {source.name!r} has no fixed size; only its first axis may be open")
    return inputs


def _network(run: Run) -> Network:
    outputs = run.outputs()
    name, flow = _only_flow(outputs)
    decisions = [each for each in outputs.values() if isinstance(each, Prediction)]
    values, labels = class_labels(flow.values, isinstance(outputs[name], BothClasses), decisions, run.mapped)
    network = run.columns.network(values)
    if decisions and network.head and isinstance(values.step, Scale):
        raise InputError(
            f"{decisions[0].origin}: it decides on values that are scaled after the {network.head}"
        )
    if labels:
        network = name_classes(network, labels)
    elif run.model.producer_name == "skl2onnx" and not (network.head or decisions):
        network = replace(network, classes=())
    is_chain = not any(
        isinstance(it.step, Sparse) and any(arg.args for arg in it.args) for it in values.upstream()
    )
    if not (run.is_plain and is_chain):
        from verify.formats.onnx.reference import cross_check

        cross_check(network, run.model.graph, run.columns, name, run.is_open, run.decoder, run.opsets)
    return network


def _only_flow(outputs: dict[str, Value]) -> tuple[str, Flow]:
    flows = {
        name: it for name, each in outputs.items() if isinstance(it := getattr(each, "positive", each), Flow)
    }
    if not flows:
        origins = (f"comes from {each.origin}" for each in outputs.values() if isinstance(each, Prediction))
        raise InputError(f"the graph gives no scores: its output {next(origins, 'ignores the input')}")
    (name, flow), *others = flows.items()
    if len({type(outputs[each]) for each in flows}) > 1 or any(
        it.values is not flow.values for _, it in others
    ):
        raise InputError(f"the graph has several outputs, {', '.join(map(repr, flows))}; export only one")
    with located(f"the output {name!r}"):
        flow = flow.arranged(flow.cells)
        if not flow.is_in_order:
            raise InputError("it doesn't keep the rows of a batch in order")
    return name, flow
