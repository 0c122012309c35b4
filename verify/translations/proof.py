"""A translation that is only close to its source: a chain of models, each proved near the next."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Annotated, NamedTuple

from verify.checks.equivalence.proof.certificate import EquivalenceCertificate
from verify.checks.properties.problem.statements import Close
from verify.checks.properties.proof.certificate import QuestionCertificate
from verify.core.evidence import Evidence, Stated, require
from verify.core.stored import Form, to_content
from verify.core.text import counted
from verify.domains.domain import StoredDomain
from verify.errors import Rejected
from verify.exact import ZERO, Box, Rational, brief
from verify.formats.models import Model, model_to_json
from verify.formats.stored_models import StoredNetwork
from verify.networks.operators import Head
from verify.networks.rounding import bound_text, score_drift

_Equal = Annotated[
    EquivalenceCertificate, Form(dict, EquivalenceCertificate.to_json, EquivalenceCertificate.from_json)
]
_Close = Annotated[
    QuestionCertificate, Form(dict, QuestionCertificate.to_json, QuestionCertificate.from_json)
]


class Span(NamedTuple):
    """On the box, no output of `end` is further than `error` from that of `start`, after their heads."""

    start: Model
    end: Model
    box: StoredDomain
    error: Rational


@dataclass(frozen=True, eq=False)
class Rounding:
    """Two networks that differ in weights and biases alone. That bounds their distance without a search."""

    exact: StoredNetwork
    rounded: StoredNetwork
    box: StoredDomain

    @cached_property
    def drift(self) -> Rational:
        """A bound on how far their scores differ."""
        exact, rounded = self.exact.folded, self.rounded.folded
        require((exact.shape, exact.head) == (rounded.shape, rounded.head), "rounding changes shape or head")
        names = [(each.inputs, each.outputs, each.classes) for each in (exact, rounded)]
        require(names[0] == names[1], "rounding changes a name")
        require(len(self.box) == exact.shape[0], "the box doesn't fit the rounded network")
        layers = []
        for old, new in zip(exact.layers, rounded.layers):
            require(old.activation == new.activation, "rounding changes a neuron")
            moved = max(abs(old.weights - new.weights).max(), abs(old.bias - new.bias).max())
            layers.append(new.but(rounding=moved))
        return score_drift(replace(rounded, layers=tuple(layers)), self.box)


@dataclass(frozen=True, eq=False)
class Link:
    """One step, with exactly one of the three kinds of proof."""

    equal: _Equal | None = None
    close: _Close | None = None
    rounding: Rounding | None = None

    @property
    def span(self) -> Span:
        """What the proof claims."""
        match self.equal, self.close, self.rounding:
            case EquivalenceCertificate(question=question), None, None:
                return Span(question.left, question.right, question.box, ZERO)
            case None, QuestionCertificate(statement=Close(networks=[start, end]) as statement), None:
                return Span(start, end, statement.box, statement.epsilon)
            case None, None, Rounding() as rounding:
                # A log-softmax is a score less the log-sum-exp, and both move. No other head stretches.
                stretch = 2 if rounding.exact.head is Head.LOG_SOFTMAX else 1
                return Span(rounding.exact, rounding.rounded, rounding.box, stretch * rounding.drift)
        raise Rejected("a link is not one proof of equivalence, of closeness or of rounding")


@dataclass(frozen=True, eq=False, repr=False)
class TranslationChain(Evidence):
    """On the box, the outputs of the first model and of the last differ by at most `error`."""

    kind = "translation.chain"

    box: StoredDomain
    error: Rational
    links: Sequence[Link]

    @classmethod
    def of(cls, box: Box, links: Sequence[Link]) -> "TranslationChain":
        return cls(box, sum((link.span.error for link in links), ZERO), links)

    def subjects(self) -> tuple[Model, Model]:
        require(self.links, "the chain has no link")
        return self.links[0].span.start, self.links[-1].span.end

    def stated(self) -> Stated:
        return {"claim": self._claim, "domain": str(self.box)}

    def check(self) -> str:
        self.subjects()
        require(all(side.width >= 0 for side in self.box), "the box is empty")
        spans = [link.span for link in self.links]
        for number, span in enumerate(spans, start=1):
            is_same = to_content(StoredDomain, span.box) == to_content(StoredDomain, self.box)
            require(is_same, f"link {number} is about another box")
        for number, (before, after) in enumerate(pairwise(spans), start=2):
            joins = model_to_json(before.end) == model_to_json(after.start)
            require(joins, f"link {number} doesn't start from the model that the one before ends in")
        require(sum(span.error for span in spans) <= self.error, "the links' errors exceed the stated one")
        for link in self.links:
            if (proof := link.equal or link.close) is not None:
                proof.check()
        return f"{self._claim} on {self.box}, by a chain of {counted(len(spans), 'proof')}"

    @property
    def _claim(self) -> str:
        """A bound that is too long to show is rounded up."""
        error = brief(self.error) if self.error.denominator <= 10**6 else bound_text(self.error)
        return f"the translation's outputs are within {error} of the model's"
