"""The verdicts of `prove`, `satisfy` and `degree`."""

import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from verify.checks.prover.problem.entailment import Entailment, Valuation
from verify.checks.prover.proof.proofs import Proof
from verify.checks.prover.proof.valuation import ValuationWitness
from verify.checks.prover.search.degree import Infimum, infimum
from verify.checks.prover.search.settle import settle
from verify.core import deadline
from verify.core.verdict import Json, Savable, Status, Verdict
from verify.domains.witness import simplify_point
from verify.errors import Undecided
from verify.exact import ONE, Box, Interval, number_text
from verify.exact.algebraic import Algebraic, Real, real_text, real_to_json
from verify.fuzzy.formula import Formula
from verify.fuzzy.notation import name_text
from verify.fuzzy.printing import brief_text
from verify.fuzzy.vocabulary import Rescaling

if TYPE_CHECKING:
    from verify.checks.prover.proof.counterexample import ConstraintWitness

_CONTRADICTORY = "no valuation satisfies the premises, so everything follows from them"
LEAST_SECONDS_ON_PREMISES = 10
_LARGEST_TO_SIMPLIFY = 300
_SHOWN_LINES = 8


@dataclass(frozen=True, repr=False, eq=False)
class FuzzyVerdict(Verdict):
    """A verdict that shows its formulas as they were parsed, in the model's names if there is a model."""

    formulas: Sequence[Formula] = ()
    premises: Sequence[Formula] = ()
    rescaled: Mapping[str, Rescaling] = field(default_factory=dict)
    """The names that stand for something other than their own value."""
    where: str | None = None

    def lines(self) -> list[str]:
        headline, *body = super().lines()
        echo = [f"formula: {brief_text(each)}" for each in self.formulas[:_SHOWN_LINES]]
        echo += [f"premise: {brief_text(each)}" for each in self.premises[:_SHOWN_LINES]]
        echo += [f"{name_text(name)}: {each}" for name, each in list(self.rescaled.items())[:_SHOWN_LINES]]
        if hidden := len(self.formulas) + len(self.premises) + len(self.rescaled) - len(echo):
            echo.append(f"… and {hidden:,} more; --json has them all")
        echo += [f"where: {self.where}"] if self.where else []
        return [headline, *(f"  {line}" for line in echo), *body]

    def findings(self) -> list[str]:
        if self.vacuous is None:
            return ["perhaps vacuous: the search could not tell whether any valuation satisfies the premises"]
        return super().findings()

    def to_json(self) -> Json:
        return super().to_json() | {
            "formulas": [each.text() for each in self.formulas],
            "premises": [each.text() for each in self.premises],
            "rescaled": {name: str(each) for name, each in self.rescaled.items()},
            **({"where": self.where} if self.where else {}),
        }


@dataclass(frozen=True, repr=False, eq=False)
class Satisfiability(FuzzyVerdict):
    """Proved with a valuation that gives every formula the value 1, or refuted if there is none."""

    witness: "ValuationWitness | ConstraintWitness | None" = None

    @property
    def valuation(self) -> Valuation | None:
        return self.witness.valuation if self.witness else None

    def findings(self) -> list[str]:
        return self.witness.lines() if self.witness else []

    def details(self) -> Json:
        return self.witness.summary() if self.witness else {}


@dataclass(frozen=True, repr=False, eq=False)
class Degree(FuzzyVerdict):
    """Proved once the infimum is found."""

    degree: Real | None = None
    """A rational or an `Algebraic`. None if only the enclosure was found."""
    enclosure: Interval | None = None
    attained: bool | None = None
    """Whether some valuation gives exactly the degree. None if that is not known."""
    witness: "ValuationWitness | ConstraintWitness | None" = None
    """The valuation with the lowest value that was found."""

    def findings(self) -> list[str]:
        if self.attained:
            return ["attained", *(self.witness.lines()[:-1] if self.witness else [])]
        if self.witness is None:
            return super().findings()
        return ["not known to be attained" if self.attained is None else "not attained, only approached"]

    def details(self) -> Json:
        if self.enclosure is None:
            return {}
        ends = [number_text(end) for end in self.enclosure]
        details = {
            "degree": ends if self.enclosure.width else ends[0],
            "enclosure": ends,
            "attained": self.attained,
        }
        if isinstance(self.degree, Algebraic):
            details["algebraic"] = real_to_json(self.degree)
        return details | (self.witness.summary() if self.witness and self.attained else {})


def check_follows(question: Entailment, engine: str) -> FuzzyVerdict:
    start = time.monotonic()
    outcome = settle(question, engine)
    if outcome.valuation is not None:
        witness = _witness(question, _simplified(question, outcome.valuation))
        return FuzzyVerdict(Status.REFUTED, outcome.method, counterexample=witness)
    vacuous = _are_contradictory(question, max(LEAST_SECONDS_ON_PREMISES, 2 * (time.monotonic() - start)))
    notes = (_CONTRADICTORY,) if vacuous else ()
    certify = partial(outcome.proof, question)
    return FuzzyVerdict(Status.PROVED, outcome.method, vacuous=vacuous, notes=notes, certify=certify)


def check_satisfiable(question: Entailment, engine: str) -> Satisfiability:
    outcome = settle(question, engine)
    if outcome.valuation is None:
        certify = partial(outcome.proof, question)
        return Satisfiability(Status.REFUTED, outcome.method, certify=certify)
    witness = _witness(question, _simplified(question, outcome.valuation))
    return Satisfiability(Status.PROVED, outcome.method, witness=witness, certify=lambda: witness)


def find_degree(question: Entailment, engine: str) -> Degree:
    found = infimum(question, engine)
    witness = None if found.lowest is None else _witness(question.at_most(ONE), found.lowest)

    def certify() -> Savable:
        lower = question.below(found.enclosure.low)
        proof = settle(lower, engine).proof(lower)
        return replace(proof, nearest=witness) if isinstance(proof, Proof) else proof

    return Degree(
        Status.PROVED,
        found.method,
        claim=_degree_claim(found),
        vacuous=witness is None,
        notes=() if witness else (_CONTRADICTORY,),
        certify=certify,
        degree=found.exact,
        enclosure=found.enclosure,
        attained=found.attained,
        witness=witness,
    )


def _degree_claim(found: Infimum) -> str:
    if found.exact is None:
        return f"the degree lies in [{', '.join(map(number_text, found.enclosure))}]"
    return f"the degree is {real_text(found.exact)}"


def _are_contradictory(question: Entailment, seconds: float) -> bool | None:
    """Whether no valuation satisfies the premises. None if that takes too long, which spares the proof."""
    if not question.premises:
        return False
    premises = replace(question, goal=None)
    with suppress(Undecided), deadline.limit(seconds):
        if (example := settle(premises).valuation) is not None:
            _witness(premises, example)
        return example is None
    return None


def _witness(question: Entailment, valuation: Valuation) -> ValuationWitness:
    witness = ValuationWitness(question, question.completed(valuation))
    witness.check()
    return witness


def _simplified(question: Entailment, valuation: Valuation) -> Valuation:
    names = list(valuation)
    point = [each for each in valuation.values() if not isinstance(each, Algebraic)]
    is_simple = len(point) < len(names) or all(each.denominator <= 16 for each in point)
    if is_simple or question.size > _LARGEST_TO_SIMPLIFY:
        return valuation
    box = Box(question.ranges[name] for name in names)
    return dict(
        zip(names, simplify_point(point, box, lambda near: question.is_answered_by(dict(zip(names, near)))))
    )
