"""Answer a question: on one joined network where it speaks of scores alone, else in affine arithmetic."""

from dataclasses import replace
from functools import partial

from verify.bounds.search import search
from verify.checks.properties import check_cases
from verify.encoders.joining import join
from verify.encoders.thresholds import pull_back
from verify.errors import Undecided
from verify.evidence.queries import QuestionCertificate, QuestionWitness, fails_at
from verify.evidence.witness import Point, simplify_point
from verify.networks.question import Question
from verify.verdict import Status, Verdict

NOT_LINEAR = "Z3 takes only questions that are linear in the scores of piecewise-linear networks"


def answer(question: Question, *, engine: str = "auto") -> Verdict:
    """Proved if no case ever holds. Raises `Undecided`."""
    verdict = _decide(question, pull_back(question, widen=True), engine)
    if verdict is None:
        # The input that was found lies between an irrational threshold and its rounding.
        verdict = _decide(question, pull_back(question, widen=False), engine)
        if verdict is None or verdict.proved:
            raise Undecided("the answer hangs on digits of an irrational threshold beyond the 50th")
    return replace(verdict, claim=question.claim)


def refutation(question: Question, point: Point, method: str) -> Verdict | None:
    """None if the claim doesn't fail at this input after all."""
    if not fails_at(question, point):
        return None
    box = next(box for box, _ in question.cases if box.holds(point))
    return Verdict(
        Status.REFUTED, method, question.claim, counterexample=QuestionWitness(question, point, box)
    )


def _decide(question: Question, rounded: Question, engine: str) -> Verdict | None:
    joined = join(rounded)
    if joined is None:
        if engine == "z3":
            raise Undecided(NOT_LINEAR)
        return _by_enclosures(question, rounded)
    verdict = check_cases(*joined, engine=engine)
    if verdict.refuted:
        return refutation(question, verdict.counterexample.point, verdict.method)
    certify = verdict.certify
    return replace(
        verdict, certify=certify and (lambda: QuestionCertificate(question, True, certify().trees))
    )


def _by_enclosures(question: Question, rounded: Question) -> Verdict | None:
    from verify.bounds.difference import QuestionSubject

    trees = []
    for box, condition in rounded.cases:
        outcome = search(QuestionSubject(rounded, condition), box, condition)
        if outcome.point is not None:
            point = simplify_point(outcome.point, box, partial(fails_at, question))
            return refutation(question, point, outcome.method)
        trees.append(outcome.tree)
    certify = partial(QuestionCertificate, question, False, trees) if all(trees) else None
    return Verdict(Status.PROVED, "branch and bound in affine arithmetic", certify=certify)
