"""What it means for two models to be equivalent on a box."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

from verify.errors import InputError
from verify.exact import Box
from verify.formats.models import Model, model_from_json, model_to_json
from verify.fuzzy import evaluate as symbolic
from verify.fuzzy.formula import Formula
from verify.networks.evaluate import apply_head, float_scores
from verify.networks.network import Floats, Head, Network
from verify.text import counted
from verify.verdict import Json

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Question:
    """With one head, the *results* to compare are the scores. With different heads, they are the outputs."""

    left: Model
    right: Model
    box: Box

    def __post_init__(self) -> None:
        ours, theirs = len(self.left.outputs), len(self.right.outputs)
        if ours != theirs:
            raise InputError(f"one model has {counted(ours, 'output')}, and the other has {theirs}")
        for model in self.models:
            if len(model.inputs) != len(self.box) or any(side.width < 0 for side in self.box):
                raise InputError(f"the box {self.box} is not one for {counted(len(model.inputs), 'input')}")
            if not isinstance(model, Network) and isinstance(model.outputs[0].body, Formula):
                for each, side in zip(model.inputs, self.box):
                    if not all(map(each.scale.holds, side)):
                        raise InputError(f"the scale {each.scale} of {each.name!r} must contain {side}")

    @property
    def models(self) -> tuple[Model, Model]:
        return self.left, self.right

    @property
    def heads_differ(self) -> bool:
        return self.left.head != self.right.head

    @property
    def has_softmax(self) -> bool:
        return any(model.head in (Head.SOFTMAX, Head.LOG_SOFTMAX) for model in self.models)

    @property
    def is_relative(self) -> bool:
        """Softmax ignores a shift of all scores, so each counts only by its distance from the first."""
        return self.has_softmax and not self.heads_differ

    def compared(self, results: Sequence[T], subtract: Callable[[T, T], T]) -> list[T]:
        return [subtract(each, results[0]) for each in results[1:]] if self.is_relative else list(results)

    def float_gaps(self, rows: Floats) -> Floats:
        """For each row, about how far the outputs are apart."""
        left, right = (apply_head(model.head, _float_scores(model, rows)) for model in self.models)
        return abs(left - right).max(axis=1)

    def to_json(self) -> Json:
        return {
            "left": model_to_json(self.left),
            "right": model_to_json(self.right),
            "box": self.box.to_json(),
        }

    @classmethod
    def from_json(cls, content: Json) -> Self:
        left, right = model_from_json(content["left"]), model_from_json(content["right"])
        return cls(left, right, Box.from_json(content["box"]))


def _float_scores(model: Model, rows: Floats) -> Floats:
    return float_scores(model, rows) if isinstance(model, Network) else symbolic.float_scores(model, rows)
