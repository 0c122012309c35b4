"""Answer a question: on one joined network where it speaks of scores alone, else in affine arithmetic."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from verify import deadline
from verify.bounds.difference import QuestionSubject, pairing_pays
from verify.bounds.search import search
from verify.checks.properties import check_cases, polish
from verify.encoders.questions.heads import pull_back
from verify.encoders.questions.joining import join
from verify.encoders.questions.question import Question
from verify.errors import Undecided
from verify.evidence.properties import PropertyCertificate
from verify.evidence.queries import QuestionCertificate, QuestionWitness, fails_at
from verify.evidence.witness import InputWitness, Point
from verify.networks.condition import Case
from verify.networks.network import Network
from verify.verdict import Status, Verdict


@contextmanager
def in_floats() -> Iterator[None]:
    """Give up on numbers that floats can't hold. Results that overflow count as no information."""
    try:
        with np.errstate(all="ignore"):
            yield
    except OverflowError:
        raise Undecided("the numbers are too large for bounds in floating point") from None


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


def polished(question: Question, case: Case, point: Point) -> Point:
    """A shorter input with a wider margin, if the claim certainly fails there too."""
    with suppress(Undecided), in_floats():
        better = polish(QuestionSubject(question, case.condition), case, point)
        return better if fails_at(question, better) else point
    return point


def _decide(question: Question, rounded: Question, engine: str) -> Verdict | None:
    joined = join(rounded)
    if joined is None and engine != "auto":
        raise Undecided("Z3 takes only comparisons that are linear in the scores")
    if joined is None:
        return _by_enclosures(question, rounded)
    if engine == "auto":
        try:
            with in_floats():
                if pairing_pays(rounded):
                    return _by_enclosures(question, rounded)
        except Undecided:  # on the joined network, Z3 can close what floats can't
            if not deadline.remaining():
                raise
    return _on_one_network(question, *joined, engine)


def _on_one_network(question: Question, network: Network, cases: list[Case], engine: str) -> Verdict | None:
    verdict = check_cases(network, cases, engine=engine)
    if isinstance(verdict.counterexample, InputWitness):
        return refutation(question, verdict.counterexample.point, verdict.method)

    def certify() -> QuestionCertificate:
        return QuestionCertificate(question, True, cast(PropertyCertificate, verdict.evidence()).trees)

    return replace(verdict, certify=certify if verdict.certify else None)


@in_floats()
def _by_enclosures(question: Question, rounded: Question) -> Verdict | None:
    trees = []
    for case in rounded.cases:
        outcome = search(QuestionSubject(rounded, case.condition), *case)
        if outcome.point is not None:
            return refutation(question, polished(rounded, case, outcome.point), outcome.method)
        trees.append(outcome.tree)
    certify = partial(QuestionCertificate, question, False, trees) if all(trees) else None
    return Verdict(Status.PROVED, "branch and bound in affine arithmetic", certify=certify)
