"""What can be claimed of networks, in the user's own terms.

Evidence stores only the statement. The cases to rule out, and the words of the claim, are derived from it.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, ClassVar

from verify.encoders.pairs import closeness, same_class
from verify.encoders.questions.cases import split_cases
from verify.encoders.questions.classes import in_classes, is_multilabel
from verify.encoders.questions.question import Question, output_stage, score_stage, signals_at
from verify.encoders.questions.rewriting import merge_equal_inputs, within
from verify.errors import InputError, Rejected
from verify.evidence.witness import Point
from verify.exact import Box, Rational, number_text, parse_number
from verify.formats.network_json import network_from_json, network_to_json
from verify.networks.condition import (
    AllOf,
    Case,
    Condition,
    comparisons,
    condition_from_json,
    condition_to_json,
    negate,
)
from verify.networks.network import Network
from verify.verdict import Json


@dataclass(frozen=True, eq=False)
class Statement(ABC):
    form: ClassVar[str]

    networks: Sequence[Network]

    @abstractmethod
    def _ask(self) -> Question: ...

    @cached_property
    def question(self) -> Question:
        """What the search answers."""
        return self._ask()

    @property
    def shown(self) -> Question:
        """The same question, on the inputs that a verdict and its counterexample list."""
        return self.question

    def shown_input(self, point: Point) -> Point:
        return point

    def to_json(self) -> Json:
        given = {each.name: value for each in fields(self) if (value := getattr(self, each.name)) is not None}
        return {"form": self.form} | {name: _CODECS[name][0](value) for name, value in given.items()}


@dataclass(frozen=True, eq=False)
class Close(Statement):
    form = "close"

    box: Box
    epsilon: Rational

    def _ask(self) -> Question:
        first, second = self.networks
        return closeness(first, second, self.box, self.epsilon)


@dataclass(frozen=True, eq=False)
class SameClass(Statement):
    form = "same-class"

    box: Box

    def _ask(self) -> Question:
        first, second = self.networks
        return same_class(first, second, self.box)


@dataclass(frozen=True, eq=False)
class OneClass(Statement):
    """Throughout the box, the network gives these classes and no others."""

    form = "one-class"

    box: Box
    classes: Sequence[bool]

    def _ask(self) -> Question:
        (network,) = self.networks
        signals = signals_at(0, network, score_stage(network))
        cases = [Case(self.box, negate(in_classes(network, self.classes)))]
        return Question.on_same_inputs([network], signals, cases, f"the class is always {self.label}")

    @property
    def label(self) -> str:
        """The classes, as a rule would name them."""
        from verify.formats.rule import rule_name

        (network,) = self.networks
        pairs = list(zip(map(rule_name, network.outputs), self.classes, strict=True))
        if not is_multilabel(network):
            return pairs[self.classes.index(True)][0]
        return ", ".join(name if given else f"!{name}" for name, given in pairs)


@dataclass(frozen=True, eq=False)
class Rule(Statement):
    form = "rule"

    box: Box
    rule: str
    tau: Rational | None = None

    def _ask(self) -> Question:
        from verify.evidence.queries.rules import rule_question

        (network,) = self.networks
        return rule_question(network, self.rule, self.box, self.tau)


@dataclass(frozen=True, eq=False)
class Property(Statement):
    """The violation never holds. It numbers the inputs of all networks in one sequence, and their outputs."""

    form = "property"

    input_names: Sequence[str]
    violation: Condition
    box: Box | None = None

    def _ask(self) -> Question:
        inputs, outputs = (sum(network.shape[end] for network in self.networks) for end in (0, -1))
        for part in comparisons(self.violation):
            for terms, count in ((part.inputs, inputs), (part.scores, outputs)):
                if not all(index in range(count) and factor for index, factor in terms):
                    raise InputError("a comparison has a zero coefficient, or an index the network lacks")
        return self._asked(*merge_equal_inputs(self._bounded(), inputs))

    @cached_property
    def shown(self) -> Question:
        """A single network keeps all its inputs, so that a counterexample is a row for it."""
        count = len(self.input_names)
        if len(self.networks) > 1 or len(self.question.input_names) == count:
            return self.question
        return self._asked(self._bounded(), range(count))

    def shown_input(self, point: Point) -> Point:
        return point if self.shown is self.question else tuple(self.question.inputs_of(0, point))

    def _bounded(self) -> Condition:
        return AllOf((*within(self.box or ()), self.violation))

    def _asked(self, violation: Condition, places: Sequence[int]) -> Question:
        """`places` says which of the question's inputs each of the networks' inputs is."""
        names: dict[int, str] = {}
        for place, name in zip(places, self.input_names, strict=True):
            names.setdefault(place, name)
        ends = accumulate((network.shape[0] for network in self.networks), initial=0)
        wiring = tuple(tuple(places[start:end]) for start, end in pairwise(ends))
        signals = tuple(
            signal
            for number, network in enumerate(self.networks)
            for signal in signals_at(number, network, output_stage(network))
        )
        inputs = tuple(names.values())
        cases = split_cases(violation, inputs)
        return Question(tuple(self.networks), wiring, signals, cases, inputs, "the property holds")


_FORMS = {each.form: each for each in (Close, SameClass, OneClass, Rule, Property)}

_CODECS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "networks": (lambda each: [*map(network_to_json, each)], lambda each: [*map(network_from_json, each)]),
    "box": (Box.to_json, Box.from_json),
    "epsilon": (number_text, parse_number),
    "tau": (number_text, parse_number),
    "rule": (str, str),
    "classes": (list, list),
    "input_names": (list, list),
    "violation": (condition_to_json, condition_from_json),
}
"""How each field of a statement is written, and read."""


def statement_from_json(content: Json) -> Statement:
    try:
        given = {name: _CODECS[name][1](value) for name, value in content.items() if name != "form"}
        statement = _FORMS[content["form"]](**given)
        question = statement.question
    except InputError as error:
        raise Rejected(f"the statement is malformed: {error}") from None
    for box, _ in question.cases:
        if len(box) != len(question.input_names) or min(side.width for side in box) < 0:
            raise Rejected("the box is not one of the networks' inputs")
    return statement
