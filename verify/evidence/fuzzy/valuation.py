"""A valuation as evidence, and the question that any fuzzy evidence is about."""

from dataclasses import dataclass
from typing import Self

from verify.errors import Rejected
from verify.evidence.base import Evidence
from verify.evidence.witness import SHOWN_INPUTS
from verify.exact import brief, number_text, parse_number
from verify.formats.fuzzy_file import model_text, parse_fuzzy
from verify.fuzzy.algebraic import Real, real_from_json, real_text, real_to_json
from verify.fuzzy.evaluate import value
from verify.fuzzy.model import Input, Output, SymbolicModel
from verify.fuzzy.notation import name_text
from verify.fuzzy.question import Question, Valuation
from verify.text import counted
from verify.verdict import Json


def question_to_json(question: Question) -> Json:
    """The formulas are a `.fuzzy` file whose outputs are the premises, and then the goal if there is one."""
    inputs = question.model.inputs if question.model else tuple(map(Input, question.ranges))
    outputs = [Output(f"premise{index}", premise) for index, premise in enumerate(question.premises, 1)]
    if question.goal is None:
        return {"formulas": model_text(SymbolicModel(inputs, tuple(outputs))), "goal": None}
    return {
        "formulas": model_text(SymbolicModel(inputs, (*outputs, Output("goal", question.goal)))),
        "goal": {"below": number_text(question.bound), "strictly": question.strict},
    }


def question_from_json(content: Json) -> Question:
    model = parse_fuzzy(content["formulas"])
    bodies = tuple(output.body for output in model.outputs)
    if (goal := content["goal"]) is None:
        return Question(bodies, model=model)
    return Question(bodies[:-1], bodies[-1], parse_number(goal["below"]), bool(goal["strictly"]), model)


def valuation_from_json(content: Json) -> Valuation:
    return {name: real_from_json(each) for name, each in content.items()}


def what_is_asked(question: Question) -> str:
    """Completes "a valuation ..."."""
    premises = (
        f"satisfies {counted(len(question.premises), 'formula' if question.goal is None else 'premise')}"
    )
    if question.goal is None:
        return premises
    goal = f"gives the formula {'less than' if question.strict else 'at most'} {brief(question.bound)}"
    return f"{premises} and {goal}" if question.premises else goal


@dataclass(frozen=True, repr=False, eq=False)
class ValuationWitness(Evidence):
    """An answer to a question. If the atoms are a model's inputs, it is also shown in the model's units."""

    kind = "fuzzy.valuation"

    question: Question
    valuation: Valuation

    def check(self) -> str:
        if not self.question.is_answered_by(self.valuation):
            raise Rejected(f"the valuation is not one within the ranges that {what_is_asked(self.question)}")
        return f"the valuation {what_is_asked(self.question)}"

    @property
    def value(self) -> Real | None:
        """Of the goal."""
        return None if self.question.goal is None else value(self.question.goal, self.valuation)

    @property
    def point(self) -> Valuation:
        """The model's input, in its own units. Empty without a model."""
        inputs = self.question.model.inputs if self.question.model else ()
        return {each.name: each.scale.low + each.scale.width * self.valuation[each.name] for each in inputs}

    def lines(self) -> list[str]:
        lines = [f"valuation: {_listed(self.valuation)}"] if self.valuation else []
        if self.point and self.point != self.valuation:
            lines.append(f"input: {_listed(self.point)}")
        if (reached := self.value) is not None:
            lines.append(f"value: {real_text(reached)}")
        return lines

    def summary(self) -> Json:
        summary: Json = {"valuation": {name: real_to_json(each) for name, each in self.valuation.items()}}
        if self.point:
            summary["input"] = [real_to_json(each) for each in self.point.values()]
        if (reached := self.value) is not None:
            summary["value"] = real_to_json(reached)
        return summary

    def to_json(self) -> Json:
        return question_to_json(self.question) | {"valuation": self.summary()["valuation"]}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        return cls(question_from_json(content), valuation_from_json(content["valuation"]))


def _listed(valuation: Valuation) -> str:
    pairs = [
        f"{name_text(name)} = {real_text(each)}" for name, each in list(valuation.items())[:SHOWN_INPUTS]
    ]
    more = f", … ({len(valuation):,} atoms; --json has them all)" if len(valuation) > SHOWN_INPUTS else ""
    return ", ".join(pairs) + more
