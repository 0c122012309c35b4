"""A graph's own decision on the class. Claims on classes follow one fixed rule, so it must be that one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from verify.errors import InputError
from verify.formats.onnx.flow import Flow
from verify.formats.onnx.messages import BOOL, text_of
from verify.networks.assembly import Scale
from verify.networks.network import Layer
from verify.networks.operators import SIGMOID, Head, Operator
from verify.networks.values import Values

DECIDING = ("ArgMax", "ArgMin", "Binarizer", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
_KEEPING = ("Cast", "Flatten", "Identity", "Reshape", "Squeeze", "Unsqueeze")


@dataclass(frozen=True, eq=False)
class BothClasses:
    """[1 − p, p], as scikit-learn reports a binary classifier's one output."""

    positive: Flow


@dataclass(frozen=True)
class Prediction:
    """A predicted class, or something computed from one. It is no part of the network."""

    origin: str
    of: Values | None = None
    """What it is taken on, if it is the first greatest of these, or says which of them exceed `threshold`."""
    threshold: float | None = None
    labels: tuple[Any, ...] = ()

    def after(self, operator: str, inputs: list[Any], attributes: dict[str, Any]) -> "Prediction":
        if operator in ("ArrayFeatureExtractor", "Gather") and isinstance(inputs[0], np.ndarray):
            if not self.labels and inputs[0].ndim == 1:
                return replace(self, labels=tuple(inputs[0].tolist()))
        elif operator in _KEEPING and (attributes.get("to") != BOOL or self.threshold is not None):
            return self
        return Prediction(self.origin)


def decide(place: str, operator: str, inputs: list[Any], attributes: dict[str, Any]) -> Prediction:
    if operator == "Less":
        operator, inputs = "Greater", inputs[::-1]
    subject, *others = inputs
    is_greatest = operator == "ArgMax" and not attributes.get("select_last_index")
    if isinstance(subject, BothClasses) and is_greatest and attributes.get("axis") in (1, -1):
        return Prediction(place, subject.positive.values, 0.5)
    if not isinstance(subject, Flow) or not subject.is_in_order:
        return Prediction(place)
    if is_greatest:
        lines = np.moveaxis(subject.cells, attributes.get("axis", 0), -1)
        is_whole = lines.shape[-1] == subject.width and (lines[..., 0] % subject.width == 0).all()
        return Prediction(place, subject.values if is_whole and (np.diff(lines) == 1).all() else None)
    bound = attributes.get("threshold", 0.0) if operator == "Binarizer" else others and others[0]
    is_above = operator in ("Binarizer", "Greater") and isinstance(bound, float | np.ndarray)
    if is_above and len(bounds := np.unique(bound)) == 1:
        return Prediction(place, subject.values, float(bounds[0]))
    return Prediction(place)


def is_mirrored(scores: Values) -> bool:
    """Whether they are −s and s, as scikit-learn's exporter writes a linear classifier's one score."""
    if scores.width != 2:
        return False
    while isinstance(step := scores.step, Scale):
        if step.factor[0] != step.factor[1] or step.offset.sum():
            return False
        scores = scores.args[0]
    return isinstance(step, Layer) and not step.weights.sum(axis=0).any() and not step.bias.sum()


def class_labels(
    output: Values, is_pair: bool, decisions: Sequence[Prediction], mapped: Sequence[tuple[Any, Values]]
) -> tuple[Values, list[Any]]:
    """The network's output and its labels, if each decision is the network's. `mapped` are from `ZipMap`."""
    head = output.step if isinstance(output.step, Head) else None
    curve = Head.of(output.step) if isinstance(output.step, Operator) else None
    scores = output.args[0] if head or curve else output
    is_mirror = (
        curve is Head.SIGMOID and is_mirrored(scores) and any(it.threshold is None for it in decisions)
    )
    allowed: list[tuple[Values, float | None]] = [(scores, None), (output, None)]
    if not is_mirror and (curve or output.width == 1):
        allowed = [(scores, 0), (scores if head else output, 0.5 if curve is Head.SIGMOID else 0)]
    for decision in decisions:
        if (decision.of, decision.threshold) not in allowed:
            raise InputError(
                f"{decision.origin}: it decides the class labels by a rule of its own, which claims on "
                "classes would not follow. They take the greatest score, or else each sigmoid above 1/2 or "
                "a single score above 0. Export the scores alone, and state the rule on them"
            )
    count = 2 if is_pair or is_mirror else output.width
    lists = {tuple(map(text_of, each.labels)) for each in decisions if each.labels}
    if lists and output.width > 1 and allowed[0][1] is not None:
        raise InputError("its class labels are not those of its output's columns")
    if any(len(labels) != max(count, 2) for labels in lists) or any(
        len(labels) != count or values not in (output, scores) for labels, values in mapped
    ):
        raise InputError("its class labels are not those of its output's columns, the greatest winning")
    lists |= {tuple(map(text_of, labels)) for labels, _ in mapped}
    if len(lists) > 1:
        raise InputError("it has two lists of class labels that differ")
    labels = list(next(iter(lists), (0, 1) if is_pair or is_mirror else ()))
    return _second(scores).then(SIGMOID) if is_mirror else output, labels


def _second(scores: Values) -> Values:
    """Of mirrored scores. Unlike `take`, it leaves a chain a chain."""
    step, [source] = scores.step, scores.args
    if isinstance(step, Scale):
        return _second(source).then(replace(step, factor=step.factor[1:], offset=step.offset[1:]))
    assert isinstance(step, Layer)
    return source.then(step.but(weights=step.weights[1:], bias=step.bias[1:]))


def both_classes(*parts: Any, axis: int) -> BothClasses | None:
    """What joining these tensors gives, if they are 1 − p and p for a sigmoid output p."""
    match parts:
        case [Flow(values=Values(1, Scale() as scale, [before])) as negative, Flow() as positive]:
            is_complement = before is positive.values and (*scale.factor, *scale.offset) == (-1, 1)
            side_by_side = axis in (1, -1) and positive.cells.shape[1:] == (1,)
            side_by_side &= np.array_equal(negative.cells, positive.cells)
            if is_complement and side_by_side and positive.values.step == SIGMOID:
                return BothClasses(positive)
    return None
