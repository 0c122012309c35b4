"""One pass over a graph, on symbolic inputs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from verify.core import deadline
from verify.errors import InputError, located
from verify.formats.onnx import constants, decisions, messages, operators
from verify.formats.onnx.columns import Columns, IsMarker
from verify.formats.onnx.decisions import BothClasses, Prediction
from verify.formats.onnx.flow import Flow
from verify.formats.onnx.messages import Array
from verify.formats.onnx.tidying import sorted_nodes
from verify.networks.values import Values

Value = Array | Flow | BothClasses | Prediction | IsMarker | None

_ON_INTEGERS = (
    "Abs",
    "Add",
    "Clip",
    "Concat",
    "Max",
    "Min",
    "Mul",
    "Neg",
    "Scaler",
    "Sub",
    "LinearRegressor",
)
"""The operators that don't round a result to a whole number."""
_ON_COLUMNS: dict[str, Callable[..., Any]] = {
    "Cast": Columns.cast,
    "Imputer": Columns.imputer,
    "LabelEncoder": Columns.label_encoder,
    "OneHot": Columns.one_hot,
    "OneHotEncoder": Columns.one_hot_encoder,
    "Where": Columns.where,
}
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


class Run:
    """It gives each tensor a `Value`."""

    def __init__(self, model: Any, columns: Columns, decoder: messages.Decoder, is_open: bool) -> None:
        self.model, self.columns, self.decoder, self.is_open = model, columns, decoder, is_open
        self.opsets = messages.opsets_of(model)
        if "" not in self.opsets:
            raise InputError("it declares no opset, so its operators have no definite meaning")
        self.is_plain = True
        self.values: dict[str, Value] = {"": None, **columns.flows}
        self.mapped: list[tuple[list[Any], Values]] = []
        """The labels of each `ZipMap`, and the values that it labels."""

    @np.errstate(all="ignore")
    def outputs(self) -> dict[str, Value]:
        return dict(zip((each.name for each in self.model.graph.output), self._run(self.model.graph)))

    def _run(self, graph: Any) -> list[Value]:
        for tensor in graph.initializer:
            self._define(tensor.name, self.decoder.array(tensor))
        for number, node in sorted_nodes(graph):
            deadline.check()
            with located(place := messages.node_place(node, number)):
                self.columns.ledger.place = place
                try:
                    results = self._results(node, place)
                except InputError:
                    raise
                except (
                    ValueError,
                    TypeError,
                    LookupError,
                    AttributeError,
                    ArithmeticError,
                    RecursionError,
                ) as error:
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
        varying = [each for each in inputs if not isinstance(each, np.ndarray | None)]
        if not varying:
            return self._fold(node, inputs, attributes)
        if decided := [each for each in varying if isinstance(each, Prediction)]:
            if len(decided) < len(varying):
                raise InputError("it computes with the result of a comparison, as a gate does")
            return [decided[0].after(node.op_type, inputs, attributes)] * len(node.output)
        if node.op_type in decisions.DECIDING:
            return [decisions.decide(place, node.op_type, inputs, attributes)]
        if node.op_type == "Concat" and (pair := decisions.both_classes(*inputs, **attributes)):
            return [pair]
        if node.op_type == "Split":
            parts = constants.split(inputs[0].cells, len(node.output), *inputs[1:], **attributes)
            return list(map(inputs[0].moved, parts))
        if node.op_type == "LinearClassifier":
            return self._linear_classifier(place, *inputs, **attributes)
        if node.op_type.startswith("TreeEnsemble"):
            return self.tree(node, inputs[0], attributes)
        if node.op_type == "BatchNormalization" and any(node.output[1:]):
            attributes["training_mode"] = 1  # how it is said before opset 14
        return [self._advance(node.op_type, inputs, attributes)]

    def tree(self, node: Any, flow: Flow, attributes: dict[str, Any]) -> list[Any]:
        raise InputError(
            "a decision tree is rules, not a network; `check NET --rules FILE` checks a network against them"
        )

    def _linear_classifier(
        self,
        place: str,
        flow: Flow,
        coefficients: Any,
        intercepts: Any = 0.0,
        multi_class: int = 0,
        post_transform: bytes = b"NONE",
        **labels: Any,
    ) -> list[Any]:
        [names] = labels.values()
        scores = operators.linear_scores(flow, coefficients, intercepts, len(names))
        label = Prediction(place, scores.values, labels=tuple(names))
        return [label, operators.post_transformed(scores, post_transform)]

    def _is_plain(self, node: Any, inputs: list[Any]) -> bool:
        allowed = _PLAIN.get((node.domain, node.op_type))
        if allowed is None or self.opsets[""] not in _PLAIN_OPSETS:
            return False
        if node.op_type == "Reshape" and self.is_open and isinstance(inputs[0], Flow) and inputs[1][0] > 0:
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
        """The result of an operator of which some input depends on the model's."""
        first, columns = inputs[0], self.columns
        if operator == "ZipMap":
            labels = attributes.get("classlabels_strings") or attributes["classlabels_int64s"]
            if not (flow := getattr(first, "positive", first)).is_in_order:
                raise InputError("its class labels are not those of its output's columns")
            self.mapped.append((labels, flow.values))
            return first
        if operator == "CastLike" and isinstance(first, np.ndarray):
            return constants.cast(first, inputs[1].element)
        if operator == "Identity":
            return first
        if operator == "Cast" and isinstance(first, BothClasses):
            return BothClasses(columns.cast(first.positive, **attributes))  # type: ignore[arg-type]
        if any(isinstance(each, BothClasses) for each in inputs):
            raise InputError("it computes on after the class probabilities, which have to come last")
        if operator == "Gather" and isinstance(first, np.ndarray):
            return columns.embedding(*inputs, **attributes)
        if operator in _ON_COLUMNS:
            return _ON_COLUMNS[operator](columns, *inputs, **attributes)
        if operator in constants.MEASURES:
            return constants.MEASURES[operator](first.cells, **attributes)
        if operator in constants.MOVES:
            if not all(isinstance(each, np.ndarray | None) for each in inputs[1:]):
                raise InputError("where it moves values depends on the input")
            return first.moved(constants.MOVES[operator](first.cells, *inputs[1:], **attributes))
        return self._computed(operator, inputs, attributes)

    def _computed(self, operator: str, inputs: list[Any], attributes: dict[str, Any]) -> Flow:
        table = operators.OPERATORS if self.opsets[""] >= 13 else operators.BEFORE_OPSET_13
        if operator not in table:
            raise InputError("this operator is not supported")
        if any(isinstance(each, IsMarker) for each in inputs):
            raise InputError("an encoder of a single key is supported only for imputing")
        is_whole = any(getattr(each, "element", None) in messages.INTEGERS for each in inputs)
        if is_whole and operator not in _ON_INTEGERS:
            raise InputError("it computes in whole numbers; cast them to floats first")
        return table[operator](*inputs, **attributes)
