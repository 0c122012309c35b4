"""Evidence that a condition on a network's inputs and scores can hold, or that it can't."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.proof.tree import SplitTree
from verify.core.evidence import Evidence, Stated, rejecting_malformed
from verify.core.stored import Form, Key
from verify.core.text import counted
from verify.core.verdict import Json
from verify.domains.witness import SHOWN_INPUTS, InputWitness, StoredPoint, domain_text
from verify.errors import Rejected
from verify.exact import Box, Interval, brief
from verify.exact.arrays import Floats
from verify.formats.stored_models import StoredCondition, StoredNetwork, require_box, require_terms
from verify.networks.condition import (
    Case,
    condition_text,
    holds,
)
from verify.networks.evaluate import enclose_scores, float_scores
from verify.networks.network import Network

_BITS = 128


class _StoredCase(NamedTuple):
    box: Box
    violation: StoredCondition


@dataclass(frozen=True, repr=False, eq=False)
class PropertyWitness(InputWitness):
    """An input of the box at which the condition holds."""

    kind = "property.witness"

    network: StoredNetwork
    box: Box
    condition: Annotated[StoredCondition, Key("violation")]
    point: StoredPoint

    @cached_property
    def scores(self) -> list[Interval]:
        return enclose_scores(self.network, self.point, _BITS)

    @property
    def input_names(self) -> Sequence[str]:
        return self.network.inputs

    def check(self) -> str:
        _require_case(self.network, Case(self.box, self.condition))
        if not self.box.holds(self.point):
            raise Rejected("the input lies outside the box")
        if not holds(self.condition, self.point, self.scores):
            raise Rejected("the property is not violated at the input")
        return "the property is violated at the saved input"

    def failure(self, rows: Floats) -> tuple[str, Floats]:
        goal = Goal.of(self.condition, self.network.shape[0], self.network.shape[-1])
        return "depth of the violation", goal.depths(rows, float_scores(self.network, rows))

    def lines(self) -> list[str]:
        middles = [brief((low + high) / 2) for low, high in self.scores[:SHOWN_INPUTS]]
        pairs = ", ".join(map("{} = {}".format, self.network.outputs, middles))
        more = ", …" if len(self.scores) > SHOWN_INPUTS else ""
        return [self.input_line(), f"{'scores' if self.network.head else 'output'}: {pairs}{more}"]

    def summary(self) -> Json:
        return super().summary() | {"scores": [float((low + high) / 2) for low, high in self.scores]}

    def stated(self) -> Stated:
        return {"violation": _case_text(self.network, Case(self.box, self.condition))}

    def subjects(self) -> Sequence[Network]:
        return [self.network]


@dataclass(frozen=True, repr=False, eq=False)
class PropertyCertificate(Evidence):
    """For each case, a proof that its condition holds nowhere in its box."""

    kind = "property.certificate"

    network: StoredNetwork
    cases: Sequence[Annotated[Case, Form(_StoredCase, tuple, Case._make)]]
    trees: Sequence[SplitTree | None]
    """None leaves a case to Z3."""

    def check(self) -> str:
        from verify.checks.properties.proof.checker import check_tree

        if len(self.trees) != len(self.cases):
            raise Rejected("not every case of the property has a proof")
        for case, tree in zip(self.cases, self.trees):
            _require_case(self.network, case)
            check_tree(self.network, case, tree)
        nodes = sum(tree.nodes if tree else 1 for tree in self.trees)
        return f"the property holds, by a split tree of {counted(nodes, 'node')}"

    def stated(self) -> Stated:
        return {"never": [_case_text(self.network, case) for case in self.cases]}

    def subjects(self) -> Sequence[Network]:
        return [self.network]

    def is_vacuous(self) -> bool | None:
        return not self.cases


def _require_case(network: Network, case: Case) -> None:
    with rejecting_malformed():
        require_box(case.box, network.shape[0])
        require_terms(case.condition, network.shape[0], network.shape[-1])


def _case_text(network: Network, case: Case) -> str:
    scores = [f"score({name})" for name in network.outputs] if network.head else network.outputs
    domain = ", ".join(domain_text(case.box, network.inputs))
    return f"{condition_text(case.condition, network.inputs, scores)}, with {domain}"
