"""A valuation as evidence, and the question that any fuzzy evidence is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

from verify.checks.prover.problem.entailment import Entailment, Valuation
from verify.core.evidence import Evidence, Stated, require
from verify.core.graph import fold
from verify.core.stored import INLINE, Form
from verify.core.text import counted
from verify.core.verdict import Json
from verify.domains.witness import SHOWN_INPUTS, StoredReal, domain_text
from verify.errors import Rejected
from verify.exact import Box, Rational, brief
from verify.exact.algebraic import Real, real_text, real_to_json
from verify.formats.fuzzy_file import model_text, parse_fuzzy
from verify.fuzzy.evaluate import value
from verify.fuzzy.formula import Formula, atom
from verify.fuzzy.model import Input, Output, SymbolicModel
from verify.fuzzy.notation import name_text
from verify.fuzzy.printing import expression_text
from verify.fuzzy.vocabulary import Vocabulary


class _Goal(NamedTuple):
    below: Rational
    strictly: bool


_Formulas = Annotated[SymbolicModel[Formula], Form(str, model_text, parse_fuzzy)]


class _StoredQuestion(NamedTuple):
    formulas: _Formulas
    """Its outputs are the premises, and then the goal if there is one."""
    goal: _Goal | None
    model: _Formulas | None = None
    """The user's, if the formulas were stated about one."""

    @classmethod
    def of(cls, question: Entailment) -> Self:
        model = question.model
        inputs = model.inputs if model else tuple(map(Input, question.ranges))
        outputs = [Output(f"premise{index}", premise) for index, premise in enumerate(question.premises, 1)]
        outputs += [] if question.goal is None else [Output("goal", question.goal)]
        goal = None if question.goal is None else _Goal(question.bound, question.strict)
        return cls(SymbolicModel(inputs, tuple(outputs)), goal, model if model and model.outputs else None)

    def question(self) -> Entailment:
        model = self.model or SymbolicModel(self.formulas.inputs, ())
        require(model.inputs == self.formulas.inputs, "the formulas don't have the model's inputs")
        bodies = tuple(output.body for output in self.formulas.outputs)
        if self.goal is None:
            return Entailment(bodies, model=model)
        return Entailment(bodies[:-1], bodies[-1], *self.goal, model)


StoredValuation = Annotated[Valuation, Form(dict[str, StoredReal], dict, dict)]


@dataclass(frozen=True, repr=False, eq=False)
class FuzzyEvidence(Evidence):
    question: Annotated[
        Entailment, INLINE, Form(_StoredQuestion, _StoredQuestion.of, _StoredQuestion.question)
    ]

    def stated(self) -> Stated:
        """In the names of the model's outputs, which the question has unfolded."""
        question, models = self.question, self.subjects()
        names = {each.body: atom(each.name) for model in models for each in model.outputs if each.body.args}
        folded = fold(
            question.roots,
            lambda node, parts: (
                names[node] if node in names else Formula(node.op, tuple(parts), node.payload)
            ),
        )
        roots = [folded[root] for root in question.roots]
        texts = [expression_text(root, "ascii").replace("\n", "; ") for root in roots]
        rescaled = [pair for model in models for pair in Vocabulary(model).rescalings(roots).items()]
        return {
            **(
                {"formulas": texts}
                if question.goal is None
                else {"formula": texts[-1], "premises": texts[:-1]}
            ),
            "names": [f"{name_text(name)} is {meaning}" for name, meaning in rescaled],
            "domain": domain_text(Box(question.ranges.values()), [*map(name_text, question.ranges)]),
        }

    def subjects(self) -> Sequence[SymbolicModel[Formula]]:
        model = self.question.model
        return [model] if model and model.outputs else []


def what_is_asked(question: Entailment) -> str:
    """Completes "a valuation ..."."""
    premises = (
        f"satisfies {counted(len(question.premises), 'formula' if question.goal is None else 'premise')}"
    )
    if question.goal is None:
        return premises
    goal = f"gives the formula {'less than' if question.strict else 'at most'} {brief(question.bound)}"
    return f"{premises} and {goal}" if question.premises else goal


@dataclass(frozen=True, repr=False, eq=False)
class ValuationWitness(FuzzyEvidence):
    """An answer to a question. If the atoms are a model's inputs, it is also shown in the model's units."""

    kind = "fuzzy.valuation"

    valuation: StoredValuation

    def check(self) -> str:
        require(self.valuation.keys() == self.question.ranges.keys(), "the valuation is of other atoms")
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


def _listed(valuation: Valuation) -> str:
    pairs = [
        f"{name_text(name)} = {real_text(each)}" for name, each in list(valuation.items())[:SHOWN_INPUTS]
    ]
    more = f", … ({len(valuation):,} atoms; --json has them all)" if len(valuation) > SHOWN_INPUTS else ""
    return ", ".join(pairs) + more
