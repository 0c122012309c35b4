"""What can be claimed of networks, in the user's own terms.

Evidence stores only the statement. The cases to rule out, and the words of the claim, are derived from it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Annotated, ClassVar

from verify.checks.properties.problem.cases import hull, split_cases
from verify.checks.properties.problem.classes import in_classes, is_multilabel
from verify.checks.properties.problem.pairs import closeness, same_class
from verify.checks.properties.problem.question import Question, output_stage, score_stage, signals_at
from verify.checks.properties.problem.rewriting import merge_equal_inputs, within
from verify.core.evidence import Evidence, Stated, require
from verify.core.problem import Problem
from verify.core.stored import Form, Key, from_content, to_content
from verify.core.verdict import Json
from verify.domains.domain import Domain, StoredDomain
from verify.domains.witness import Point, domain_text
from verify.errors import InputError
from verify.exact import Box, Rational, number_text
from verify.formats.pairing import pair_outputs
from verify.formats.stored_models import (
    StoredCondition,
    StoredNetwork,
    require_box,
    require_paired,
    require_terms,
)
from verify.networks.condition import (
    AllOf,
    Case,
    Condition,
    condition_text,
    negate,
)
from verify.networks.network import Network

if TYPE_CHECKING:
    from verify.checks.properties.problem.rules import NetworkRule


@dataclass(frozen=True, eq=False)
class Statement(Problem, ABC):
    form: ClassVar[str]

    networks: Sequence[StoredNetwork]

    @abstractmethod
    def _ask(self) -> Question: ...

    @cached_property
    def question(self) -> Question:
        """What the search answers."""
        return self._ask()

    @property
    def claim(self) -> str:
        return self.question.claim

    @property
    def shown(self) -> Question:
        """The same question, on the inputs that a verdict and its counterexample list."""
        return self.question

    def shown_input(self, point: Point) -> Point:
        return point

    def stated(self) -> Stated:
        return {}

    def box_of(self, number: int) -> Box | None:
        """All the inputs of one network that the statement covers."""
        return None


@dataclass(frozen=True, eq=False)
class _OnBox(Statement):
    """All its networks take the same inputs."""

    box: StoredDomain

    def __post_init__(self) -> None:
        for network in self.networks:
            require_box(self.box, network.shape[0])
            require_paired(self.networks[0].inputs, network.inputs)

    def stated(self) -> Stated:
        return {"domain": domain_text(self.box, self.question.input_names)}

    def box_of(self, number: int) -> Box:
        return self.box


@dataclass(frozen=True, eq=False)
class Close(_OnBox):
    form = "close"

    epsilon: Rational

    def _ask(self) -> Question:
        first, second = self.networks
        require_paired(first.outputs, second.outputs)
        return closeness(first, second, self.box, self.epsilon)


@dataclass(frozen=True, eq=False)
class SameClass(_OnBox):
    form = "same-class"

    def _ask(self) -> Question:
        first, second = self.networks
        pair_outputs(first, second)  # which refuses names that conflict
        return same_class(first, second, self.box)


@dataclass(frozen=True, eq=False)
class OneClass(_OnBox):
    """Throughout the box, the network gives these classes and no others."""

    form = "one-class"

    classes: Sequence[bool]

    def _ask(self) -> Question:
        (network,) = self.networks
        if len(self.classes) != network.shape[-1] or not (is_multilabel(network) or sum(self.classes) == 1):
            raise InputError("the classes are not ones that the network can give")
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
class Rule(_OnBox):
    form = "rule"

    rule: str
    tau: Rational | None = None
    where: str | None = None
    """A further premise."""

    @cached_property
    def read(self) -> "NetworkRule":
        from verify.checks.properties.problem.rules import read_rule

        (network,) = self.networks
        return read_rule(network, self.rule, self.tau, self.box, self.where)

    def _ask(self) -> Question:
        return self.read.question(self.read.parsed.violation, self.box)

    def stated(self) -> Stated:
        tau: Stated = {} if self.tau is None else {"tau": number_text(self.tau)}
        return {
            "rule": self.read.parsed.text,
            **tau,
            **super().stated(),
        }


@dataclass(frozen=True, eq=False)
class RuleBatch(Problem):
    """Several rules about one network on one domain."""

    network: StoredNetwork
    box: StoredDomain
    rules: Sequence[str]
    tau: Rational | None = None
    where: str | None = None

    @cached_property
    def statements(self) -> list[Rule]:
        return [Rule([self.network], self.box, rule, self.tau, self.where) for rule in self.rules]

    @property
    def claim(self) -> str:
        return f"all {len(self.rules):,} rules hold" if len(self.rules) > 1 else self.statements[0].claim


@dataclass(frozen=True, eq=False)
class Property(Statement):
    """The violation never holds. It numbers the inputs of all networks in one sequence, and their outputs."""

    form = "property"

    input_names: Sequence[str]
    violation: StoredCondition
    box: StoredDomain | None = None
    integers: Sequence[int] = ()
    """The inputs that are whole numbers."""

    def __post_init__(self) -> None:
        inputs, outputs = (sum(network.shape[end] for network in self.networks) for end in (0, -1))
        if not 0 < inputs == len(self.input_names) == len(set(self.input_names)):
            raise InputError("each of the networks' inputs needs a name of its own")
        if self.box is not None:
            require_box(self.box, inputs)
        require_terms(self.violation, inputs, outputs)
        require(all(index < inputs for index in self.integers), "an integer input is not an input")

    @cached_property
    def domain(self) -> Domain | None:
        """If some input is typed. Without a box, the ranges are those that the violation implies."""
        box = self.box or (hull(split_cases(self.violation, self.input_names)) if self.integers else None)
        if box is None:
            return None
        given = Domain.of(box, self.input_names)
        pairs = zip(given.features, given.places)
        features = [replace(each, integer=True) if own[0] in self.integers else each for each, own in pairs]
        domain = Domain(features, given.names, given)
        return domain if domain.is_typed else None

    def _ask(self) -> Question:
        if self.domain:
            return self._asked(self._bounded(), range(len(self.input_names)))
        return self._asked(*merge_equal_inputs(self._bounded(), len(self.input_names)))

    def stated(self) -> Stated:
        """By position, as in VNN-LIB, so that no name in the file can mislead.

        A binary classifier's one output is the second column of its file.
        """
        owners = [f"model{place + 1}." * (len(self.networks) > 1) for place in range(len(self.networks))]
        inputs, outputs = (
            [
                f"{owner}{letter}_{index + bool(end and each.classes)}"
                for owner, each in zip(owners, self.networks)
                for index in range(each.shape[end])
            ]
            for letter, end in (("X", 0), ("Y", -1))
        )
        covered = [side for number in range(len(owners)) for side in self.box_of(number)]
        return {
            "violation": condition_text(self.violation, inputs, outputs),
            "domain": domain_text(self.domain or Box(self.box or covered), inputs)
            if self.box or covered
            else "no input",
        }

    def box_of(self, number: int) -> Box:
        covered = hull(self.shown.cases)
        return Box(covered[index] for index in self.shown.wiring[number]) if covered else Box()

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
        cases = split_cases(violation, inputs, domain=self.domain)
        return Question(tuple(self.networks), wiring, signals, cases, inputs, "the property holds")


_FORMS = {each.form: each for each in (Close, SameClass, OneClass, Rule, Property)}


def _content(statement: Statement) -> Json:
    return {"form": statement.form} | to_content(type(statement), statement)


def _statement(content: Json) -> Statement:
    form = _FORMS[from_content(str, content.get("form"))]
    require(
        content.keys() <= {"form", *(each.name for each in fields(form))}, "the statement has unknown parts"
    )
    return from_content(form, content)


@dataclass(frozen=True, eq=False, repr=False)
class StatementEvidence(Evidence):
    statement: Annotated[Statement, Key("question"), Form(dict, _content, _statement)]

    def stated(self) -> Stated:
        return self.statement.stated()

    def subjects(self) -> Sequence[Network]:
        return self.statement.networks

    @property
    def is_ordered(self) -> bool:
        return isinstance(self.statement, Property)

    @property
    def compares_classes(self) -> bool:
        return isinstance(self.statement, SameClass)

    def rewritten_on(self, number: int) -> Box | None:
        return self.statement.box_of(number)
