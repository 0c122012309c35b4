"""Decide a statement: on one joined network where it speaks of scores alone, else in affine arithmetic."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from verify.checks.properties.problem.heads import pull_back
from verify.checks.properties.problem.joining import join
from verify.checks.properties.problem.question import Question
from verify.checks.properties.problem.statements import Statement
from verify.checks.properties.proof.certificate import QuestionCertificate
from verify.checks.properties.proof.reachability import PropertyCertificate
from verify.checks.properties.proof.witness import QuestionWitness, fails_at
from verify.checks.properties.search.branch_and_bound import search
from verify.checks.properties.search.difference import QuestionSubject, pairing_pays
from verify.checks.properties.search.reachability import check_cases, polish
from verify.core import deadline
from verify.core.verdict import Status, Verdict
from verify.domains.witness import InputWitness, Point
from verify.errors import Undecided
from verify.networks.condition import Case
from verify.networks.network import Network


@contextmanager
def in_floats() -> Iterator[None]:
    """Give up on numbers that floats can't hold. Results that overflow count as no information."""
    try:
        with np.errstate(all="ignore"):
            yield
    except OverflowError:
        raise Undecided("the numbers are too large for bounds in floating point") from None


def answer(statement: Statement, *, engine: str = "auto") -> Verdict:
    """Proved if no case ever holds. Raises `Undecided`."""
    question = statement.question
    verdict = _decide(statement, pull_back(question, widen=True), engine)
    if verdict is None:
        # The input that was found lies between an irrational threshold and its rounding.
        verdict = _decide(statement, pull_back(question, widen=False), engine)
        if verdict is None or verdict.proved:
            raise Undecided("the answer hangs on digits of an irrational threshold beyond the 50th")
    return replace(verdict, claim=question.claim)


def refutation(statement: Statement, point: Point, method: str) -> Verdict | None:
    """None if the statement doesn't fail at this input after all."""
    witness = QuestionWitness(statement, statement.shown_input(point))
    if not fails_at(witness.question, witness.point):
        return None
    return Verdict(Status.REFUTED, method, witness.question.claim, counterexample=witness)


def polished(question: Question, case: Case, point: Point) -> Point:
    """A shorter input with a wider margin, if the claim certainly fails there too."""
    with suppress(Undecided), in_floats():
        better = polish(QuestionSubject(question, case.condition), case, point)
        return better if fails_at(question, better) else point
    return point


def _decide(statement: Statement, rounded: Question, engine: str) -> Verdict | None:
    joined = join(rounded)
    if joined is None and engine != "auto":
        raise Undecided("Z3 takes only comparisons that are linear in the scores")
    if joined is None:
        return _by_enclosures(statement, rounded)
    if engine == "auto":
        try:
            with in_floats():
                if pairing_pays(rounded):
                    return _by_enclosures(statement, rounded)
        except Undecided:  # on the joined network, Z3 can close what floats can't
            if not deadline.remaining():
                raise
    return _on_one_network(statement, *joined, engine)


def _on_one_network(statement: Statement, network: Network, cases: list[Case], engine: str) -> Verdict | None:
    verdict = check_cases(network, cases, engine=engine)
    if isinstance(verdict.counterexample, InputWitness):
        return refutation(statement, verdict.counterexample.point, verdict.method)

    def certify() -> QuestionCertificate:
        return QuestionCertificate(statement, True, cast(PropertyCertificate, verdict.evidence()).trees)

    return replace(verdict, certify=certify if verdict.certify else None)


@in_floats()
def _by_enclosures(statement: Statement, rounded: Question) -> Verdict | None:
    trees = []
    for case in rounded.cases:
        outcome = search(QuestionSubject(rounded, case.condition), *case)
        if outcome.point is not None:
            return refutation(statement, polished(rounded, case, outcome.point), outcome.method)
        trees.append(outcome.tree)
    certify = partial(QuestionCertificate, statement, False, trees) if all(trees) else None
    return Verdict(Status.PROVED, "branch and bound in affine arithmetic", certify=certify)
