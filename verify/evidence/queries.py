"""Evidence about a question, stated on the user's own networks: an input that breaks it, or split trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from verify.encoders.questions.heads import pull_back
from verify.encoders.questions.joining import join
from verify.encoders.questions.question import Question, Signal, output_stage, signals_at
from verify.errors import Rejected
from verify.evidence.base import Evidence
from verify.evidence.properties import PropertyCertificate
from verify.evidence.witness import InputWitness, Point
from verify.exact import Box, Rational, brief, float_above, float_below, number_text, parse_number
from verify.formats.network_json import network_from_json, network_to_json
from verify.formats.split_tree import LEAF, SplitTree
from verify.networks.condition import (
    AnyOf,
    Case,
    comparisons,
    condition_from_json,
    condition_to_json,
    holds,
)
from verify.networks.evaluate import enclose_outputs
from verify.networks.goal import Goal
from verify.networks.network import Floats
from verify.text import counted
from verify.verdict import Json

_SHOWN_OUTPUTS = 10


def fails_at(question: Question, point: Point) -> bool:
    """Whether some case certainly holds at this input."""

    def truths(asked: Question) -> set[bool | None]:
        signals = asked.enclose(point, 256)
        return {holds(condition, point, signals) for box, condition in asked.cases if box.holds(point)}

    found = truths(question)
    # No enclosure shows that two probabilities are equal, or that one is not quite 1, but their scores do.
    return True in found or (None in found and True in truths(pull_back(question, widen=False)))


@dataclass(frozen=True, eq=False, repr=False)
class QuestionWitness(InputWitness):
    kind = "query.counterexample"

    question: Question
    point: Point
    box: Box

    @property
    def input_names(self) -> Sequence[str]:
        return self.question.input_names

    @property
    def outputs(self) -> list[list[Rational]]:
        """Of each network, after its head: exact where that is rational, otherwise to a float's precision."""
        enclosures = (
            enclose_outputs(network, self.question.inputs_of(number, self.point))
            for number, network in enumerate(self.question.networks)
        )
        return [[low if low == high else Rational(float(high)) for low, high in each] for each in enclosures]

    def check(self) -> str:
        if not fails_at(self.question, self.point):
            raise Rejected("the input lies outside the box, or does not break the claim")
        return f"the input refutes that {self.question.claim}"

    def failure(self, rows: Floats) -> tuple[str, Floats]:
        violation = AnyOf(tuple(condition for box, condition in self.question.cases if box == self.box))
        return "depth of the violation", self.question.depth(violation)(rows)

    def lines(self) -> list[str]:
        lines = [self.input_line()]
        for number, (network, values) in enumerate(zip(self.question.networks, self.outputs), start=1):
            pairs = [f"{name} = {brief(value)}" for name, value in zip(network.outputs, values)]
            label = "outputs" if len(self.question.networks) == 1 else f"outputs of network {number}"
            lines.append(
                f"{label}: {', '.join(pairs[:_SHOWN_OUTPUTS])}{', …' * (len(pairs) > _SHOWN_OUTPUTS)}"
            )
        return lines

    def summary(self) -> Json:
        return super().summary() | {"outputs": [list(map(number_text, each)) for each in self.outputs]}

    def to_json(self) -> Json:
        point = list(map(number_text, self.point))
        return {"question": _question_to_json(self.question), "input": point, "box": self.box.to_json()}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        point = tuple(map(parse_number, content["input"]))
        return cls(_question_from_json(content["question"]), point, Box.from_json(content["box"]))


@dataclass(frozen=True, eq=False, repr=False)
class QuestionCertificate(Evidence):
    """One split tree for each case."""

    kind = "query.certificate"

    question: Question
    joined: bool
    """Whether the trees are about the networks joined into one, or are to be closed by affine arithmetic."""
    trees: Sequence[SplitTree | None]

    def check(self) -> str:
        widened = pull_back(self.question, widen=True)
        if len(self.trees) != len(widened.cases):
            raise Rejected(f"{counted(len(self.trees), 'tree')} for {counted(len(widened.cases), 'case')}")
        if not self.joined:
            for case, tree in zip(widened.cases, self.trees):
                if tree is None:
                    raise Rejected("a case has no tree")
                _check_boxes(widened, case, tree)
        elif joined := join(widened):
            PropertyCertificate(joined[0], tuple(joined[1]), tuple(self.trees)).check()
        else:
            raise Rejected("the question can't be put to one joined network")
        return f"the split trees prove that {self.question.claim}"

    def to_json(self) -> Json:
        trees = [tree and tree.to_json() for tree in self.trees]
        return {"question": _question_to_json(self.question), "joined": self.joined, "trees": trees}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        trees = [SplitTree.from_json(tree) if tree else None for tree in content["trees"]]
        return cls(_question_from_json(content["question"]), bool(content["joined"]), trees)


def _check_boxes(question: Question, case: Case, tree: SplitTree) -> None:
    """The leaves must cover the box, and on the way to each, bounds must rule out every conjunction."""
    from verify.encoders.affine.enclosure import Enclosure

    enclosure = Enclosure(question, case.condition)
    members = Goal.of(case.condition, len(case.box), len(question.signals)).members
    ends = np.array([(float_below(low), float_above(high)) for low, high in case.box]).T
    pending, count = {0: (ends, np.ones(len(members), dtype=bool))}, 1
    for step in tree.steps:
        boxes, inherited = map(np.array, zip(*map(pending.pop, step.nodes.tolist())))
        still_open = inherited & ~((enclosure.bound(boxes[:, 0], boxes[:, 1]).least > 0) @ members.T)
        for box, own, side, cut in zip(boxes, still_open, step.variables, step.cuts, strict=True):
            if side == LEAF:
                if own.any():
                    raise Rejected("the bounds on a leaf don't exclude a violation")
                continue
            if not (side >= 0 and box[0, side] <= cut <= box[1, side]):
                raise Rejected("a node is not cut within its box")
            below, above = box.copy(), box.copy()
            below[1, side] = above[0, side] = cut
            pending[count], pending[count + 1] = (below, own), (above, own)
            count += 2
    if any(own.any() for _, own in pending.values()):
        raise Rejected("the leaves don't cover the box")


def _question_to_json(question: Question) -> Json:
    return {
        "claim": question.claim,
        "networks": list(map(network_to_json, question.networks)),
        "inputs": list(question.input_names),
        "wiring": list(map(list, question.wiring)),
        "signals": [signal._asdict() for signal in question.signals],
        "cases": [
            {"box": box.to_json(), "violation": condition_to_json(each)} for box, each in question.cases
        ],
    }


def _question_from_json(content: Json) -> Question:
    question = Question(
        tuple(map(network_from_json, content["networks"])),
        tuple(map(tuple, content["wiring"])),
        tuple(Signal(**signal) for signal in content["signals"]),
        tuple(
            Case(Box.from_json(case["box"]), condition_from_json(case["violation"]))
            for case in content["cases"]
        ),
        tuple(content["inputs"]),
        str(content["claim"]),
    )
    if not _is_well_formed(question):
        raise Rejected("the question speaks of inputs or neurons that its networks don't have")
    return question


def _is_well_formed(question: Question) -> bool:
    inputs, signals = range(len(question.input_names)), range(len(question.signals))
    existing = {
        signal
        for number, network in enumerate(question.networks)
        for stage in range(output_stage(network) + 1)
        for signal in signals_at(number, network, stage)
    }
    parts = [part for case in question.cases for part in comparisons(case.condition)]
    return (
        list(map(len, question.wiring)) == [network.shape[0] for network in question.networks]
        and all(index in inputs for own in question.wiring for index in own)
        and existing.issuperset(question.signals)
        and all(len(box) == len(inputs) and min(side.width for side in box) >= 0 for box, _ in question.cases)
        and all(index in inputs for part in parts for index, _ in part.inputs)
        and all(index in signals for part in parts for index, _ in part.scores)
    )
