"""Proofs that a question has no answer, as SMT-LIB obligations that any solver can check.

Each obligation is rebuilt here from the formulas themselves, and must be the text that the file holds.
"""

import re
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Annotated, NamedTuple

from verify.checks.equivalence.proof.terms import Sort, parse_term
from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.direct import node_definition, symbol
from verify.checks.prover.proof.logarithms import LogarithmEncoding, has_logarithms
from verify.checks.prover.proof.valuation import (
    FuzzyEvidence,
    StoredValuation,
    ValuationWitness,
    what_is_asked,
)
from verify.core.evidence import StoredObligations
from verify.core.graph import building
from verify.core.smtlib import Script, below, within
from verify.core.stored import Form
from verify.core.text import counted
from verify.errors import Rejected
from verify.exact import ONE, UNIT
from verify.exact.algebraic import real_text
from verify.fuzzy.formula import Formula
from verify.solvers.discharge import discharge

_SYMBOL = re.compile(r"\bn([0-9]+)\b")

# Only the valuation is stored. `check` puts it to the proof's own question.
_Nearest = Annotated[
    ValuationWitness,
    Form(StoredValuation, attrgetter("valuation"), partial(ValuationWitness, Entailment(()))),
]


class Lemma(NamedTuple):
    """The claim holds in every answer, by the definitions of some nodes and the claims of earlier lemmas."""

    claim: str
    nodes: Sequence[int]
    cites: Sequence[int]


@dataclass(frozen=True, repr=False, eq=False)
class Proof(FuzzyEvidence):
    core: Sequence[int]
    """The conjuncts of the premises that the proof uses."""
    lemmas: Sequence[Lemma] = ()
    nearest: _Nearest | None = None
    """For a degree: a valuation that shows how good the bound is."""
    stored: StoredObligations = field(default=None, kw_only=True)

    @abstractmethod
    def _obligations(self, question: Entailment) -> list[str]: ...

    @building()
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
        nearest = ValuationWitness(self.question.at_most(ONE), self.nearest.valuation)
        nearest.check()
        if nearest.value is None:
            raise Rejected("a valuation comes near a goal that the question doesn't have")
        return f"{shown}; one gives it {real_text(nearest.value)}"

    def is_vacuous(self) -> bool | None:
        return False if self.nearest or self.question.goal is None or not self.question.premises else None


class LogarithmProof(Proof):
    """In product logic, one linear obligation does it."""

    kind = "fuzzy.logarithms"

    def _obligations(self, question: Entailment) -> list[str]:
        if not has_logarithms(question):
            raise Rejected("the formulas are not in product logic")
        return [str(LogarithmEncoding(question).script)]


class LemmaProof(Proof):
    """A chain of lemmas about the values of subformulas, of which the last claims a contradiction."""

    kind = "fuzzy.lemmas"

    def _obligations(self, question: Entailment) -> list[str]:
        if not self.lemmas or self.lemmas[-1].claim != "false":
            raise Rejected("the lemmas don't end in a contradiction")
        nodes = list(question.nodes)
        claims = [parse_term(lemma.claim, Sort.BOOL).text for lemma in self.lemmas]
        return [self._obligation(question, nodes, claims, index) for index in range(len(claims))]

    def _obligation(
        self, question: Entailment, nodes: Sequence[Formula], claims: list[str], index: int
    ) -> str:
        claim, (_, defined, cites) = claims[index], self.lemmas[index]
        if not all(0 <= earlier < index for earlier in cites):
            raise Rejected(f"lemma {index + 1} cites one that doesn't precede it")
        facts = [node_definition(question, nodes[number]) for number in defined]
        facts += [claims[earlier] for earlier in cites]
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
