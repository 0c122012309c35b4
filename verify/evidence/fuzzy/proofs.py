"""Proofs that a question has no answer, as SMT-LIB obligations that any solver can check.

Each obligation is rebuilt here from the formulas themselves, and must be the text that the file holds.
"""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple, Self

from verify.encoders.fuzzy.direct import node_definition, symbol
from verify.encoders.fuzzy.logarithms import LogarithmEncoding, has_logarithms
from verify.encoders.smtlib import Script, below, within
from verify.errors import Rejected
from verify.evidence.base import Evidence
from verify.evidence.discharge import discharge
from verify.evidence.fuzzy.valuation import (
    ValuationWitness,
    question_from_json,
    question_to_json,
    valuation_from_json,
    what_is_asked,
)
from verify.exact import ONE, UNIT
from verify.fuzzy.algebraic import real_text
from verify.fuzzy.formula import Formula
from verify.fuzzy.question import Question
from verify.graph import building
from verify.text import counted
from verify.verdict import Json

_SYMBOL = re.compile(r"\bn([0-9]+)\b")
_WORD = re.compile(r"[()]|n[0-9]+|[0-9]+\.[0-9]+|[-+*/=]|[<>]=?|and|or|true|false")


class Lemma(NamedTuple):
    """The claim holds in every answer, by the definitions of some nodes and the claims of earlier lemmas."""

    claim: str
    nodes: Sequence[int]
    cites: Sequence[int]


@dataclass(frozen=True, repr=False, eq=False)
class Proof(Evidence):
    question: Question
    core: Sequence[int]
    """The conjuncts of the premises that the proof uses."""
    lemmas: Sequence[Lemma] = ()
    nearest: ValuationWitness | None = None
    """For a degree: a valuation that shows how good the bound is."""
    stored: Sequence[str] | None = field(default=None, kw_only=True)

    @abstractmethod
    def _obligations(self, question: Question) -> list[str]: ...

    def obligations(self) -> list[str]:
        """SMT-LIB scripts. If all are unsatisfiable, the question has no answer."""
        return self._obligations(self.question.with_conjuncts(self.core))

    def check(self) -> str:
        scripts = self.obligations()
        if self.stored is not None and list(self.stored) != scripts:
            raise Rejected("the obligations are not those that the formulas call for")
        discharge(scripts)
        shown = f"no valuation {what_is_asked(self.question)}, by {counted(len(scripts), 'obligation')}"
        if self.nearest is None:
            return shown
        self.nearest.check()
        return f"{shown}; one gives it {real_text(self.nearest.value)}"

    @building()
    def to_json(self) -> Json:
        return question_to_json(self.question) | {
            "core": list(self.core),
            "lemmas": [lemma._asdict() for lemma in self.lemmas],
            "obligations": self.obligations(),
            "nearest": self.nearest and self.nearest.summary()["valuation"],
        }

    @classmethod
    def from_json(cls, content: Json) -> Self:
        question, nearest = question_from_json(content), None
        if content["nearest"] is not None:
            valuation = valuation_from_json(content["nearest"])
            nearest = ValuationWitness(question.at_most(ONE), valuation)
        lemmas = [Lemma(**lemma) for lemma in content["lemmas"]]
        return cls(question, content["core"], lemmas, nearest, stored=list(content["obligations"]))


class LogarithmProof(Proof):
    """In product logic, one linear obligation does it."""

    kind = "fuzzy.logarithms"

    def _obligations(self, question: Question) -> list[str]:
        if not has_logarithms(question):
            raise Rejected("the formulas are not in product logic")
        return [str(LogarithmEncoding(question).script)]


class LemmaProof(Proof):
    """A chain of lemmas about the values of subformulas, of which the last claims a contradiction."""

    kind = "fuzzy.lemmas"

    def _obligations(self, question: Question) -> list[str]:
        if not self.lemmas or self.lemmas[-1].claim != "false":
            raise Rejected("the lemmas don't end in a contradiction")
        nodes = list(question.nodes)
        return [self._obligation(question, nodes, index) for index in range(len(self.lemmas))]

    def _obligation(self, question: Question, nodes: Sequence[Formula], index: int) -> str:
        claim, defined, cites = self.lemmas[index]
        if not _is_one_expression(claim) or not all(0 <= earlier < index for earlier in cites):
            raise Rejected(f"lemma {index + 1} is malformed, or cites one that doesn't precede it")
        facts = [node_definition(question, nodes[number]) for number in defined]
        facts += [self.lemmas[earlier].claim for earlier in cites]
        if question.goal is not None and claim == "false":
            facts.append(below(symbol(question, question.goal), question.bound, question.strict))
        facts.append(f"(not {claim})")
        nonlinear = any(question.is_nonlinear(nodes[number]) for number in defined)
        script = Script(f"Lemma {index + 1} holds if this is unsat.", "QF_NRA" if nonlinear else "QF_LRA")
        for number in sorted(set(map(int, _SYMBOL.findall(" ".join(facts))))):
            script.require(
                within(script.introduce(f"n{number}"), question.given_bounds.get(nodes[number], UNIT))
            )
        return script.asking(*facts)


def _is_one_expression(claim: str) -> bool:
    """A claim is pasted into scripts, so it must not be able to close its assertion and add another."""
    words = claim.replace("(", " ( ").replace(")", " ) ").split()
    depths = list(accumulate((word == "(") - (word == ")") for word in words))
    return all(map(_WORD.fullmatch, words)) and depths[-1:] == [0] and all(depth > 0 for depth in depths[:-1])
