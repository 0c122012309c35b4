"""ONNX's own schemas and reference evaluator. Importing them takes longer than most whole jobs."""

import math
from typing import Any

import numpy as np
from onnx import ValueInfoProto, defs, helper, numpy_helper, shape_inference
from onnx.reference import ReferenceEvaluator

from verify.core import deadline
from verify.errors import InputError, located
from verify.exact.arrays import Floats
from verify.formats.agreement import check_agreement
from verify.formats.onnx.columns import Columns
from verify.formats.onnx.constants import MEASURES, flatten
from verify.formats.onnx.messages import BFLOAT16, ELEMENTS, Array, Decoder, Opsets, node_place
from verify.formats.onnx.tidying import names_read, sorted_nodes
from verify.networks.assembly import check_size
from verify.networks.network import Network

_UNPREDICTABLE = ("Random", "Bernoulli", "Multinomial", "Dropout", "Loop", "Scan", "Sequence")
_SOFTMAXES = ("Softmax", "LogSoftmax", "Hardmax")
# The evaluator gives some operators their newest meaning at every opset. It is right about these from 7 on.
_KNOWN_BEFORE_13 = (
    *_SOFTMAXES,
    *("Abs", "Add", "And", "Ceil", "Clip", "ConstantOfShape", "Div", "Equal", "Exp", "Floor", "Gemm"),
    *("Greater", "Less", "Log", "MatMul", "Max", "Min", "Mul", "Neg", "Not", "Or", "Pow", "Range"),
    *("Reciprocal", "ReduceProd", "ReduceSum", "Relu", "Sigmoid", "Sign", "Split", "Sqrt", "Sub", "Sum"),
    *("Tanh", "Tile", "Where"),
)
_BATCHES = (1, 2, 3, 64)


def check_node(node: Any, opsets: Opsets) -> Any:
    """The operator's schema, if the node's opset has the operator, with such attributes and inputs."""
    domain = _domain(node)
    if opsets[""] > defs.onnx_opset_version():
        raise InputError(f"opset {opsets['']} is newer than the installed onnx package; upgrade that")
    try:
        operator = defs.get_schema(node.op_type, opsets[domain], domain)
    except (defs.SchemaError, KeyError):
        raise InputError("the model's opsets have no such operator") from None
    for attribute in node.attribute:
        known: Any = operator.attributes.get(attribute.name)
        if known is None or known.type.value != attribute.type:
            raise InputError(f"it has no such attribute as {attribute.name!r} in opset {opsets[domain]}")
    if not operator.min_input <= len(node.input) <= operator.max_input:
        raise InputError(f"it can't take {len(node.input)} inputs in opset {opsets[domain]}")
    return operator


def fold(node: Any, inputs: list[Any], opsets: Opsets) -> list[Array]:
    """The outputs of a node whose inputs are all known."""
    if node.op_type.startswith(_UNPREDICTABLE):
        raise InputError("this operator is not supported")
    operator = check_node(node, opsets)
    is_newest = operator.since_version == defs.get_schema(node.op_type, operator.domain).since_version
    if not (is_newest or opsets[""] >= 13 or (opsets[""] >= 7 and node.op_type in _KNOWN_BEFORE_13)):
        raise InputError(f"its meaning in opset {opsets['']} is not supported; export with opset 13 or later")
    feeds = {name: value for name, value in zip(node.input, inputs) if name}
    try:
        tensors = {name: numpy_helper.from_array(value) for name, value in feeds.items()}
        types = {name: helper.make_tensor_type_proto(it.data_type, it.dims) for name, it in tensors.items()}
        results = shape_inference.infer_node_outputs(operator, node, types, tensors)
    except Exception as error:  # ONNX reports a bad node with exceptions of many kinds
        raise InputError(f"it can't be evaluated: {str(error)[:200]}") from None
    for result in results.values():
        check_size(math.prod(size.dim_value or 1 for size in result.tensor_type.shape.dim))
    return _evaluate(node, feeds, opsets)


def cross_check(
    network: Network,
    graph: Any,
    columns: Columns,
    output: str,
    is_open: bool,
    decoder: Decoder,
    opsets: Opsets,
) -> None:
    """Refuse unless the graph computes what the network does. `is_open` says that it takes any batch."""
    rows = columns.ledger.rows
    for count in _BATCHES if is_open else (rows,):
        batch, feeds = columns.samples(network, count)
        run = _WideRun(decoder, opsets)
        try:
            theirs = run.result(graph, columns, feeds, output)
        except InputError:
            if count == rows:
                raise
            continue  # it takes no batch of this size, so it gives no other answer for one
        if network.classes and theirs.size == count:
            theirs = np.stack([1 - theirs.ravel(), theirs.ravel()], axis=1)
        within = f", in a batch of {count} rows," if count > 1 else ""
        check_agreement(network, batch, theirs, f"ONNX's reference evaluator{within}", run.largest())


class _WideRun:
    """Each node in its own types, and again in float64 if it acts on the input.

    So constants are rounded as a runtime rounds them, but the rounding of float32 sums is no mismatch.
    """

    def __init__(self, decoder: Decoder, opsets: Opsets) -> None:
        self.decoder, self.opsets = decoder, opsets
        self.own: dict[str, Array] = {}
        self.wide: dict[str, Array] = {}

    def result(self, graph: Any, columns: Columns, feeds: dict[str, Array], output: str) -> Floats:
        with np.errstate(all="ignore"):
            for name, batch in feeds.items():
                element = columns.flows[name].element
                self.own[name] = batch.astype(np.float32 if element == BFLOAT16 else ELEMENTS[element][0])
                self.wide[name] = batch if self.own[name].dtype.kind == "f" else self.own[name]
            self._inputs = len(feeds)
            self._run(graph, [output])
        return self.wide[output]

    def largest(self) -> float:
        """Of the values that were computed from the input."""
        computed = [each for each in list(self.wide.values())[self._inputs :] if each.dtype.kind == "f"]
        return max((float(abs(each[np.isfinite(each)]).max(initial=0)) for each in computed), default=0)

    def _run(self, graph: Any, outputs: list[str]) -> None:
        self.own.update((tensor.name, self.decoder.array(tensor)) for tensor in graph.initializer)
        for number, node in _needed(graph, outputs):
            deadline.check()
            with located(node_place(node, number)):
                self._step(node)

    def _step(self, node: Any) -> None:
        attributes = self.decoder.attributes(node)
        names = list(filter(None, node.input))
        if node.op_type == "If":
            branch = attributes["then_branch" if self.own[names[0]].item() else "else_branch"]
            self._run(branch, results := [each.name for each in branch.output])
            self._copy(results, node.output, self.own, self.wide)
        elif node.op_type == "Constant" and "value" in attributes:  # which may be in a side file
            self.own[node.output[0]] = attributes["value"]
        elif node.op_type == "ZipMap":  # which the evaluator lacks
            self._copy(names, node.output, self.own, self.wide)
        else:
            self.own.update(zip(node.output, _evaluate(node, {n: self.own[n] for n in names}, self.opsets)))
            if node.op_type in ("Cast", "CastLike"):
                if (wide := self.wide.get(names[0])) is not None:
                    own = self.own[node.output[0]]
                    self.wide[node.output[0]] = wide.astype(np.float64) if own.dtype.kind == "f" else own
            elif node.op_type not in MEASURES and any(name in self.wide for name in names):
                feeds = {name: self.wide.get(name, _widened(self.own[name])) for name in names}
                self.wide.update(zip(node.output, map(_widened, _evaluate(node, feeds, self.opsets))))

    @staticmethod
    def _copy(sources: list[str], targets: list[str], *tables: dict[str, Array]) -> None:
        for table in tables:
            table.update({target: table[name] for name, target in zip(sources, targets) if name in table})


def _needed(graph: Any, outputs: list[str]) -> list[tuple[int, Any]]:
    """The numbered nodes that lead to these outputs."""
    wanted, nodes = set(outputs), []
    for number, node in reversed(sorted_nodes(graph)):
        if wanted.intersection(node.output):
            nodes.append((number, node))
            wanted.update(filter(None, names_read(node)))
    return nodes[::-1]


def _widened(values: Array) -> Array:
    return values.astype(np.float64) if values.dtype.kind == "f" else values


def _domain(node: Any) -> str:
    return "" if node.domain == "ai.onnx" else node.domain


def _in_full_precision(node: Any, x: Floats) -> Floats:
    erf = np.vectorize(math.erf, otypes="d")
    if node.op_type == "Erf":
        return erf(x)
    if any(each.s == b"tanh" for each in node.attribute):
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))
    return x / 2 * (1 + erf(x / math.sqrt(2)))


def _padded(values: Array, attributes: dict[str, Any]) -> Array:
    """Take a max pool's padding out of its attributes, where the evaluator gets it wrong."""
    given = {name: helper.get_attribute_value(each) for name, each in attributes.items()}
    sizes, strides = np.array(values.shape[2:]), np.array(given.get("strides", 1))
    pads = np.reshape(given.get("pads", [0] * 2 * len(sizes)), (2, -1))
    if given.get("auto_pad", b"").startswith(b"SAME"):
        reach = (np.array(given["kernel_shape"]) - 1) * given.get("dilations", 1) + 1
        total = np.maximum((np.ceil(sizes / strides).astype(int) - 1) * strides + reach - sizes, 0)
        pads = np.array([total // 2, total - total // 2])[:: 1 if given["auto_pad"] == b"SAME_UPPER" else -1]
    elif given.get("ceil_mode") and strides.max() > 1:
        return values
    for name in ("pads", "auto_pad"):
        attributes.pop(name, None)
    return np.pad(values, [(0, 0), (0, 0), *pads.T], constant_values=-np.inf)


def _evaluate(node: Any, feeds: dict[str, Array], opsets: Opsets) -> list[Array]:
    """One node. Where the evaluator is known to mistake an old operator, it gets the newer equivalent."""
    attributes, shape = {each.name: each for each in node.attribute}, None
    if node.op_type in ("Erf", "Gelu"):  # which the evaluator computes in float32, whatever it is given
        [values] = feeds.values()
        return [_in_full_precision(node, values.astype(np.float64)).astype(values.dtype)]
    if node.op_type in ("LinearClassifier", "LinearRegressor", "Scaler"):  # it would give whole numbers
        feeds = {name: it if it.dtype.kind == "f" else it.astype(np.float64) for name, it in feeds.items()}
    try:
        if node.op_type in _SOFTMAXES and opsets[""] < 13:
            [(name, values)] = feeds.items()
            axis = attributes.pop("axis").i if "axis" in attributes else 1
            feeds, shape, opsets = {name: flatten(values, axis)}, values.shape, {"": 13}
        elif node.op_type == "BatchNormalization" and opsets[""] < 14 and not any(node.output[1:]):
            attributes, opsets = {key: attributes[key] for key in attributes if key != "spatial"}, {"": 15}
        elif node.op_type == "LinearRegressor":
            attributes.setdefault("intercepts", helper.make_attribute("intercepts", [0.0]))
        elif node.op_type == "MaxPool":
            feeds = {name: _padded(values, attributes) for name, values in feeds.items()}
        plain = helper.make_node(node.op_type, node.input, node.output, domain=_domain(node))
        plain.attribute.extend(attributes.values())
        # Given a bare node, the evaluator would ignore the opsets.
        inputs, outputs = ([ValueInfoProto(name=n) for n in names if n] for names in (feeds, node.output))
        graph = helper.make_graph([plain], "node", inputs, outputs)
        results: Any = ReferenceEvaluator(graph, opsets=opsets).run(None, feeds)
    except Exception as error:  # ONNX reports a bad node with exceptions of many kinds
        raise InputError(f"it can't be evaluated: {str(error)[:200]}") from None
    return [np.asarray(result) if shape is None else result.reshape(shape) for result in results]
