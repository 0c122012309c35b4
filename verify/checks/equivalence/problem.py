"""What it means for two models to be equivalent on a domain."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeVar

from verify.core.evidence import Evidence, Stated
from verify.core.problem import Problem
from verify.core.stored import INLINE
from verify.core.text import counted
from verify.domains.domain import Domain, StoredDomain
from verify.domains.witness import domain_text
from verify.errors import InputError
from verify.exact import Rational, brief
from verify.exact.arrays import Floats
from verify.formats.models import Model, input_names, output_names
from verify.formats.stored_models import StoredModel, require_box, require_paired
from verify.fuzzy import evaluate as symbolic
from verify.fuzzy.formula import Formula
from verify.networks.evaluate import apply_head, float_scores
from verify.networks.network import Network
from verify.networks.operators import Head

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Equivalence(Problem):
    """With one head, the *results* to compare are the scores. With different heads, they are the outputs."""

    left: StoredModel
    right: StoredModel
    box: StoredDomain

    def __post_init__(self) -> None:
        ours, theirs = len(self.left.outputs), len(self.right.outputs)
        if ours != theirs:
            raise InputError(f"one model has {counted(ours, 'output')}, and the other has {theirs}")
        for model in self.models:
            require_box(self.box, len(model.inputs))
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


@dataclass(frozen=True, eq=False, repr=False)
class PairEvidence(Evidence):
    question: Annotated[Equivalence, INLINE]

    def _require_paired(self) -> None:
        for names in (input_names, output_names):
            require_paired(*map(names, self.question.models))
        if isinstance(box := self.question.box, Domain):
            for model in self.question.models:
                require_paired(box.names, input_names(model))

    def stated(self) -> Stated:
        return {"domain": domain_text(self.question.box, input_names(self.question.left))}

    def subjects(self) -> Sequence[Model]:
        return self.question.models


def _float_scores(model: Model, rows: Floats) -> Floats:
    return float_scores(model, rows) if isinstance(model, Network) else symbolic.float_scores(model, rows)


@dataclass(frozen=True, eq=False)
class Agreement(Problem):
    """What `equiv` asks: equivalence, or less, if there is an `epsilon` or a `rival`."""

    equivalence: Equivalence
    epsilon: Rational | None = None
    rival: StoredModel | None = None
    """For the same class: the second model with its outputs in its own order, which decides ties."""

    @property
    def claim(self) -> str:
        if self.epsilon:
            return f"the two models' outputs differ by at most {brief(self.epsilon)}"
        return "the two models pick the same class" if self.rival else "the two models are equivalent"

    @property
    def models(self) -> tuple[Model, Model]:
        return self.equivalence.left, self.rival or self.equivalence.right
