"""The verdicts of `prove`, `satisfy` and `degree`."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from verify import deadline
from verify.checks.prover.degree import Infimum, infimum
from verify.checks.prover.search import settle
from verify.errors import Undecided
from verify.evidence.fuzzy.proofs import Proof
from verify.evidence.fuzzy.valuation import ValuationWitness
from verify.evidence.witness import simplify_point
from verify.exact import ONE, Box, Interval, number_text
from verify.fuzzy.algebraic import Algebraic, Real, real_text, real_to_json
from verify.fuzzy.question import Question, Valuation
from verify.verdict import Json, Savable, Status, Verdict

_CONTRADICTORY = "no valuation satisfies the premises, so everything follows from them"
_LEAST_SECONDS_ON_PREMISES = 0.2
_LARGEST_TO_SIMPLIFY = 300


@dataclass(frozen=True, repr=False, eq=False)
class Satisfiability(Verdict):
    """Proved with a valuation that gives every formula the value 1, or refuted if there is none."""

    witness: ValuationWitness | None = None

    @property
    def valuation(self) -> Valuation | None:
        return self.witness.valuation if self.witness else None

    def findings(self) -> list[str]:
        return self.witness.lines() if self.witness else []

    def details(self) -> Json:
        return self.witness.summary() if self.witness else {}


@dataclass(frozen=True, repr=False, eq=False)
class Degree(Verdict):
    """Proved once the infimum is found."""

    degree: Real | None = None
    """A rational or an `Algebraic`. None if only the enclosure was found."""
    enclosure: Interval | None = None
    attained: bool | None = None
    """Whether some valuation gives exactly the degree. None if that is not known."""
    witness: ValuationWitness | None = None
    """The valuation with the lowest value that was found."""

    def findings(self) -> list[str]:
        if self.attained:
            return ["attained", *(self.witness.lines()[:-1] if self.witness else [])]
        if self.witness is None:
            return []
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


def check_follows(question: Question, engine: str) -> Verdict:
    start = time.monotonic()
    outcome = settle(question, engine)
    if outcome.valuation is not None:
        witness = _witness(question, _simplified(question, outcome.valuation))
        return Verdict(Status.REFUTED, outcome.method, counterexample=witness)
    notes = outcome.notes
    if question.premises:
        seconds = max(_LEAST_SECONDS_ON_PREMISES, time.monotonic() - start)
        if _are_contradictory(question, seconds):
            notes += (_CONTRADICTORY,)
    return Verdict(Status.PROVED, outcome.method, notes=notes, certify=partial(outcome.proof, question))


def check_satisfiable(question: Question, engine: str) -> Satisfiability:
    outcome = settle(question, engine)
    if outcome.valuation is None:
        certify = partial(outcome.proof, question)
        return Satisfiability(Status.REFUTED, outcome.method, notes=outcome.notes, certify=certify)
    witness = _witness(question, _simplified(question, outcome.valuation))
    return Satisfiability(Status.PROVED, outcome.method, witness=witness, certify=lambda: witness)


def find_degree(question: Question, engine: str) -> Degree:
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


def _are_contradictory(question: Question, seconds: float) -> bool:
    """Only for a warning, so it is not worth more time than the proof, nor the loss of the verdict."""
    with suppress(Undecided), deadline.limit(seconds):
        return settle(replace(question, goal=None)).valuation is None
    return False


def _witness(question: Question, valuation: Valuation) -> ValuationWitness:
    witness = ValuationWitness(question, question.completed(valuation))
    witness.check()
    return witness


def _simplified(question: Question, valuation: Valuation) -> Valuation:
    names = list(valuation)
    point = [each for each in valuation.values() if not isinstance(each, Algebraic)]
    is_simple = len(point) < len(names) or all(each.denominator <= 16 for each in point)
    if is_simple or question.size > _LARGEST_TO_SIMPLIFY:
        return valuation
    box = Box(question.ranges[name] for name in names)
    return dict(
        zip(names, simplify_point(point, box, lambda near: question.is_answered_by(dict(zip(names, near)))))
    )
