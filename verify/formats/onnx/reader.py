"""Read an ONNX model by running its graph on a symbolic input."""

import json
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from verify.core import deadline
from verify.errors import InputError, located
from verify.exact import Box
from verify.formats.onnx import constants, messages, operators
from verify.formats.onnx.flow import BothClasses, Decision, Flow, Trail
from verify.formats.onnx.messages import Array
from verify.networks.assembly import assemble, check_size, name_classes
from verify.networks.network import Network
from verify.networks.operators import Head

Value = Array | Flow | BothClasses | Decision | None

_DECIDING = ("ArgMax", "ArgMin", "Binarizer", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
_WIDE_FLOATS = (messages.FLOAT, messages.DOUBLE)
_FLOAT_TYPES = (*_WIDE_FLOATS, messages.FLOAT16, messages.BFLOAT16)
_OPEN_BATCH = 3
_PLAIN_OPSETS = range(7, 25)
_PLAIN: dict[tuple[str, str], tuple[str, ...]] = {
    **{
        ("", name): ()
        for name in ("Add", "Div", "Identity", "MatMul", "Mul", "Relu", "Sigmoid", "Sub", "Tanh")
    },
    **{("", name): ("axis",) for name in ("Concat", "Flatten", "LogSoftmax", "Softmax")},
    ("", "ArgMax"): ("axis", "keepdims"),
    ("", "BatchNormalization"): ("epsilon", "momentum", "training_mode"),
    ("", "Cast"): ("to",),
    ("", "Constant"): ("value",),
    ("", "Gemm"): ("alpha", "beta", "transA", "transB"),
    ("", "LeakyRelu"): ("alpha",),
    ("", "Reshape"): ("allowzero",),
    ("ai.onnx.ml", "ArrayFeatureExtractor"): (),
    ("ai.onnx.ml", "Binarizer"): ("threshold",),
    ("ai.onnx.ml", "Scaler"): ("offset", "scale"),
    ("ai.onnx.ml", "ZipMap"): ("classlabels_int64s", "classlabels_strings"),
}
"""The commonest operators and their attributes. A chain of only these is not cross-checked, which is slow."""


def parse_onnx(content: bytes, folder: Path | None = None) -> Network:
    """`folder` is where the model's side files are."""
    model = messages.parse_model(content)
    if has_functions := bool(model.functions):
        from verify.formats.onnx.functions import inlined

        model = inlined(model)
    network = _follow(model, messages.Decoder(folder), is_plain=not has_functions)
    for entry in model.metadata_props:
        if entry.key in messages.NAME_KEYS:
            with suppress(ValueError, RecursionError):  # another tool's use of the same key
                if isinstance(listed := json.loads(entry.value), list):
                    names: dict[str, Any] = {entry.key: tuple(map(str, listed))}
                    network = replace(network, **names)
        elif entry.key == "ranges" and model.producer_name == "nesy-verify":
            try:
                network = replace(network, ranges=Box.from_json(json.loads(entry.value)))
            except (ValueError, TypeError, RecursionError):
                raise InputError("its metadata 'ranges' is not a pair [low, high] for each input") from None
    return network


def _follow(model: Any, decoder: messages.Decoder, is_plain: bool) -> Network:
    source = _only_input(model.graph)
    declared = source.type.tensor_type
    first, *others = (size.dim_value for size in declared.shape.dim)
    if first < 1:  # several rows show whether they affect each other, but some graphs only ever take one
        readings = [(_OPEN_BATCH, _OPEN_BATCH), (1, 1)]
    else:  # a fixed first axis need not be a batch: the input may be a column, or one image
        readings = [(first, first), (first, 1)] if others and first > 1 else [(first, 1)]
    refusals: list[InputError] = []
    for length, rows in readings:
        check_size(size := length * math.prod(others))
        run = _Run(model, source, decoder, is_plain and not refusals)
        try:
            network, output = run.network(
                Flow(np.arange(size).reshape(length, *others), size // rows, declared.elem_type)
            )
            if not run.is_plain:
                from verify.formats.onnx.reference import cross_check

                cross_check(network, model.graph, source, output, rows, decoder, run.opsets)
        except InputError as refusal:
            refusals.append(refusal)
        else:
            return network
    raise refusals[-1 if first < 1 else 0]


def _only_input(graph: Any) -> Any:
    weights = {tensor.name for tensor in graph.initializer}
    inputs = [each for each in graph.input if each.name not in weights]
    if len(inputs) != 1:
        names = "".join(f", {each.name!r}" for each in inputs[:8])
        raise InputError(
            f"the graph has {len(inputs)} inputs{names}; only a chain from one input is supported"
        )
    name, declared = inputs[0].name, inputs[0].type.tensor_type
    if declared.elem_type not in _FLOAT_TYPES:
        raise InputError(f"the input {name!r} is not a tensor of floats; export with a float example")
    sizes = declared.shape.dim
    if not sizes or any(size.dim_value < 1 for size in sizes[1:]):
        raise InputError(f"the input {name!r} has no fixed size; only its first axis may be left open")
    return inputs[0]


def _flow_in(value: Value) -> Flow | None:
    return value.positive if isinstance(value, BothClasses) else value if isinstance(value, Flow) else None


class _Run:
    """One pass over a graph, which gives each tensor a `Value`."""

    def __init__(self, model: Any, source: Any, decoder: messages.Decoder, is_plain: bool) -> None:
        self.model, self.source, self.decoder = model, source, decoder
        self.opsets = messages.opsets_of(model)
        if "" not in self.opsets:
            raise InputError("it declares no opset, so its operators have no definite meaning")
        self.is_plain = is_plain
        self.values: dict[str, Value] = {"": None}
        self.labellings: list[tuple[list[Any], Trail | None]] = []
        """Each list of class labels, and the values that it labels."""

    def network(self, start: Flow) -> tuple[Network, str]:
        """With the name of the output that has its values."""
        self.values[self.source.name] = start
        with np.errstate(all="ignore"):
            results = self._run(self.model.graph)
        output, flow = self._only_flow(results)
        network = assemble(flow.trail.steps(), start.width)
        is_binary = isinstance(self.values[output], BothClasses)
        if labels := self._labels(flow, 2 if is_binary else flow.width) or ([0, 1] if is_binary else []):
            return name_classes(network, labels), output
        decides = network.head or any(isinstance(each, Decision) for each in results)
        is_regressor = self.model.producer_name == "skl2onnx" and not decides
        return replace(network, classes=()) if is_regressor else network, output

    def _labels(self, flow: Flow, count: int) -> list[Any]:
        scores = flow.trail.before if isinstance(flow.trail.last, Head) else flow.trail
        lists = set()
        for labels, trail in self.labellings:
            if len(labels) != count or trail not in (flow.trail, scores):
                raise InputError(
                    "its class labels are not those of its output's columns, the greatest winning"
                )
            lists.add(
                tuple(each.decode(errors="replace") if isinstance(each, bytes) else each for each in labels)
            )
        if len(lists) > 1:
            raise InputError("it has two lists of class labels that differ")
        return list(next(iter(lists), ()))

    def _only_flow(self, results: list[Value]) -> tuple[str, Flow]:
        outputs = {out.name: each for out, each in zip(self.model.graph.output, results)}
        flows = {name: flow for name, each in outputs.items() if (flow := _flow_in(each))}
        if not flows:
            origins = (f"comes from {each.origin}" for each in results if isinstance(each, Decision))
            raise InputError(f"the graph gives no scores: its output {next(origins, 'ignores the input')}")
        (name, flow), *others = flows.items()
        if len({type(outputs[each]) for each in flows}) > 1 or any(
            it.trail is not flow.trail for _, it in others
        ):
            raise InputError(f"the graph has several outputs, {', '.join(map(repr, flows))}; export only one")
        if (flow.cells.ravel() != np.arange(flow.cells.size)).any():
            raise InputError(f"the output {name!r} is reordered after the last layer")
        return name, flow

    def _run(self, graph: Any) -> list[Value]:
        for tensor in graph.initializer:
            self._define(tensor.name, self.decoder.array(tensor))
        for number, node in enumerate(graph.node, start=1):
            deadline.check()
            with located(place := messages.node_place(node, number)):
                try:
                    results = self._results(node, place)
                except InputError:
                    raise
                except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
                    raise InputError(f"its inputs or attributes are not supported: {error}") from None
                for name, result in zip(node.output, results):
                    self._define(name, result)
        return [self._value(output.name) for output in graph.output]

    def _define(self, name: str, value: Value) -> None:
        if name and name in self.values:
            raise InputError(f"the value {name!r} is defined twice")
        self.values[name] = value if name else None

    def _value(self, name: str) -> Value:
        if name not in self.values:
            raise InputError(f"the value {name!r} is used, but nothing that is supported computes it")
        return self.values[name]

    def _results(self, node: Any, place: str) -> list[Any]:
        if node.domain not in messages.DOMAINS:
            raise InputError(f"operators of the domain {node.domain!r} are not supported")
        inputs: list[Any] = [self._value(name) for name in node.input]
        attributes = self.decoder.attributes(node)
        if not self._is_plain(node, inputs):
            from verify.formats.onnx.reference import check_node

            self.is_plain = False
            check_node(node, self.opsets)
        varying = [each for each in inputs if isinstance(each, Flow | BothClasses | Decision)]
        if not varying:
            return self._fold(node, inputs, attributes)
        if all(isinstance(each, Decision) for each in varying):
            decision: Any = varying[0]
            if node.op_type in ("ArrayFeatureExtractor", "Gather") and isinstance(inputs[0], np.ndarray):
                self.labellings.append((inputs[0].ravel().tolist(), decision.greatest_of))
            is_kept = node.op_type in ("Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")
            return [decision if is_kept else Decision(decision.origin)] * len(node.output)
        if node.op_type in _DECIDING:
            flow = _flow_in(inputs[0])
            in_order = flow and (flow.cells.ravel() == np.arange(flow.cells.size)).all()
            return [Decision(place, flow.trail if flow and in_order and node.op_type == "ArgMax" else None)]
        if node.op_type == "Concat" and (pair := operators.both_classes(*inputs, **attributes)):
            return [pair]
        if len(varying) > 1:
            raise InputError(
                "it joins two values that depend on the input, as a skip connection or a gate does; "
                "only a plain chain of layers is supported"
            )
        if node.op_type == "BatchNormalization" and any(node.output[1:]):
            attributes["training_mode"] = 1  # how it is said before opset 14
        if node.op_type in ("BatchNormalization", "Dropout") and self.opsets[""] < 7:
            raise InputError("before opset 7 it is in training mode by default; export with a later opset")
        return [self._advance(node.op_type, inputs, attributes)]

    def _is_plain(self, node: Any, inputs: list[Any]) -> bool:
        allowed = _PLAIN.get((node.domain, node.op_type))
        if allowed is None or self.opsets[""] not in _PLAIN_OPSETS:
            return False
        is_open = self.source.type.tensor_type.shape.dim[0].dim_value < 1
        if node.op_type == "Reshape" and is_open and isinstance(inputs[0], Flow) and inputs[1][0] > 0:
            return False  # what it does depends on the size of the batch
        return all(attribute.name in allowed for attribute in node.attribute)

    def _fold(self, node: Any, inputs: list[Any], attributes: dict[str, Any]) -> list[Any]:
        """The results of a node whose inputs are all known."""
        if node.op_type == "If":
            outer = dict(self.values)
            results = self._run(attributes["then_branch" if inputs[0].item() else "else_branch"])
            self.values = outer
            return results
        if self.decoder.has_widened and (node.op_type == "CastLike" or node.op_type not in constants.COMMON):
            raise InputError("computing with constants is not supported in a model with bfloat16 tensors")
        if node.op_type in constants.COMMON:
            return [np.asarray(constants.COMMON[node.op_type](*inputs, **attributes))]
        from verify.formats.onnx.reference import fold

        self.is_plain = False
        return fold(node, inputs, self.opsets)

    def _advance(self, operator: str, inputs: list[Any], attributes: dict[str, Any]) -> Value:
        """The result of an operator with exactly one input that depends on the model's."""
        first = inputs[0]
        if operator == "ZipMap":
            labels = attributes.get("classlabels_strings") or attributes["classlabels_int64s"]
            self.labellings.append((labels, getattr(first, "positive", first).trail))
            return first
        if operator == "Cast":
            if attributes["to"] not in (*_WIDE_FLOATS, self.source.type.tensor_type.elem_type):
                raise InputError("it casts to a type that loses precision")
            return replace(first, element=attributes["to"]) if isinstance(first, Flow) else first
        if operator == "CastLike" and isinstance(first, np.ndarray):
            return constants.cast(first, inputs[1].element)
        if operator == "Identity":
            return first
        if any(isinstance(each, BothClasses) for each in inputs):
            raise InputError("it computes on after the class probabilities, which have to come last")
        if operator in constants.MEASURES:
            return constants.MEASURES[operator](first.cells, **attributes)
        if operator in constants.MOVES:
            return first.moved(constants.MOVES[operator](first.cells, *inputs[1:], **attributes))
        table = operators.OPERATORS if self.opsets[""] >= 13 else operators.BEFORE_OPSET_13
        if operator not in table:
            raise InputError("this operator is not supported; only fully connected networks are")
        return table[operator](*inputs, **attributes)
