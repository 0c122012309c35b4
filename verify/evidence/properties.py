"""Evidence that a condition on a network's inputs and scores can hold, or that it can't."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from verify.errors import Rejected
from verify.evidence.base import Evidence
from verify.evidence.witness import SHOWN_INPUTS, InputWitness, Point
from verify.exact import Box, Interval, brief, number_text, parse_number
from verify.formats.network_json import network_from_json, network_to_json
from verify.formats.split_tree import SplitTree
from verify.networks.condition import Case, Condition, condition_from_json, condition_to_json, holds
from verify.networks.evaluate import enclose_scores, float_scores
from verify.networks.goal import Goal
from verify.networks.network import Floats, Network
from verify.text import counted
from verify.verdict import Json

_BITS = 128


@dataclass(frozen=True, repr=False, eq=False)
class PropertyWitness(InputWitness):
    """An input of the box at which the condition holds."""

    kind = "property.witness"

    network: Network
    box: Box
    condition: Condition
    point: Point

    @cached_property
    def scores(self) -> list[Interval]:
        return enclose_scores(self.network, self.point, _BITS)

    @property
    def input_names(self) -> Sequence[str]:
        return self.network.inputs

    def check(self) -> str:
        if len(self.box) != self.network.shape[0] or not self.box.holds(self.point):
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

    def to_json(self) -> Json:
        claim = {"network": network_to_json(self.network), **_case_to_json(Case(self.box, self.condition))}
        return claim | {"input": [number_text(value) for value in self.point]}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        point = tuple(map(parse_number, content["input"]))
        return cls(network_from_json(content["network"]), *_case_from_json(content), point)


@dataclass(frozen=True, repr=False, eq=False)
class PropertyCertificate(Evidence):
    """For each case, a proof that its condition holds nowhere in its box."""

    kind = "property.certificate"

    network: Network
    cases: Sequence[Case]
    trees: Sequence[SplitTree | None]
    """None leaves a case to Z3."""

    def check(self) -> str:
        from verify.evidence.split_tree import check_tree

        if len(self.trees) != len(self.cases):
            raise Rejected("not every case of the property has a proof")
        for case, tree in zip(self.cases, self.trees):
            if len(case.box) != self.network.shape[0]:
                raise Rejected("a box doesn't fit the network")
            check_tree(self.network, case, tree)
        nodes = sum(tree.nodes if tree else 1 for tree in self.trees)
        return f"the property holds, by a split tree of {counted(nodes, 'node')}"

    def to_json(self) -> Json:
        cases = [_case_to_json(case) for case in self.cases]
        trees = [tree and tree.to_json() for tree in self.trees]
        return {"network": network_to_json(self.network), "cases": cases, "trees": trees}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        trees = [SplitTree.from_json(tree) if tree else None for tree in content["trees"]]
        return cls(network_from_json(content["network"]), list(map(_case_from_json, content["cases"])), trees)


def _case_to_json(case: Case) -> Json:
    return {"box": case.box.to_json(), "violation": condition_to_json(case.condition)}


def _case_from_json(content: Json) -> Case:
    return Case(Box.from_json(content["box"]), condition_from_json(content["violation"]))
