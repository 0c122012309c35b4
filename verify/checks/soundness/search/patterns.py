"""Soundness where entailment is no shortcut: the reasoner is asked about each pattern of input states."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from verify.checks.reasoning.proof.answers import Answers
from verify.checks.reasoning.search.inference import check_inference
from verify.checks.soundness.problem.claim import Decision, SoundnessProblem
from verify.checks.soundness.proof.inference import InferenceWitness
from verify.checks.soundness.proof.patterns import (
    PatternsCertificate,
    all_cases,
    can_list_patterns,
    disputed_cases,
)
from verify.checks.soundness.proof.region import Region
from verify.checks.soundness.proof.steps import Bound, Step
from verify.checks.soundness.search.counterexample import failing_point
from verify.checks.soundness.search.relaxation import Relaxation
from verify.checks.soundness.search.splits import split_curve, split_rival, split_whole
from verify.checks.soundness.search.verdict import Soundness
from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Status
from verify.domains.rows import Rows, rows_in_memory
from verify.domains.witness import Point
from verify.errors import Undecided
from verify.exact import Rational
from verify.extraction.margins import States
from verify.extraction.states import input_states, sample_inputs

METHOD = "a query for each pattern of input states"
_GAPS = (Rational(1, 64), Rational(1, 2**40))
"""How far an ambiguous input keeps from the other states, as a share of its range."""


def check_patterns(claim: SoundnessProblem, suspects: Sequence[Point] = ()) -> Soundness:
    """The `suspects` and a sample come first. Only a network with few inputs can be proved sound."""
    sample = rows_in_memory([*suspects, *sample_inputs(claim.reading)], claim.network.inputs)
    if witness := _first_misled(claim, sample)[0]:
        return Soundness(Status.REFUTED, METHOD, counterexample=witness, vacuous=False)
    if not can_list_patterns(claim):
        raise Undecided(
            f"none of {counted(len(sample), 'input')} is misled, and {claim.network.shape[0]} inputs have "
            "too many patterns to ask about each; --rows decides it on given rows"
        )
    cases, proofs = all_cases(claim), list[list[Step]]()
    answers, decided = _ask(claim, cases)
    for place in decided:
        deadline.report(f"{len(proofs):,} of {len(decided):,} decisions bounded", len(proofs) / len(decided))
        outcome = _bound(*cases[place])
        if isinstance(outcome, tuple):
            witness = _witness(*cases[place], outcome)
            return Soundness(Status.REFUTED, METHOD, counterexample=witness, vacuous=False)
        proofs.append(outcome)
    met, certificate = cases[decided[0]][1] if decided else None, PatternsCertificate(claim, answers, proofs)
    return Soundness(Status.PROVED, METHOD, certify=lambda: certificate, vacuous=not decided, met=met)


def check_patterns_of(claim: SoundnessProblem, rows: Rows) -> Soundness:
    witness, answers, notes = _first_misled(claim, rows)
    if witness:
        return Soundness(Status.REFUTED, METHOD, counterexample=witness, vacuous=False, notes=notes)
    if answers is None:  # the network misses no goal, so no row is covered
        return Soundness(Status.PROVED, METHOD, vacuous=True)
    certificate, met, vacuous = PatternsCertificate(claim, answers, rows=rows), None, None
    with suppress(Undecided):
        met = first_decision(claim, rows)
        vacuous = met is None
    return Soundness(Status.PROVED, METHOD, certify=lambda: certificate, vacuous=vacuous, met=met)


def first_decision(claim: SoundnessProblem, rows: Rows) -> Decision | None:
    patterns = np.unique(input_states(claim.reading, rows)[claim.covers(rows)], axis=0)
    for goal in claim.goals if len(patterns) else ():
        if _ask(claim, [(pattern, goal) for pattern in patterns])[1]:
            return goal
    return None


def _first_misled(
    claim: SoundnessProblem, rows: Rows
) -> tuple[InferenceWitness | None, Answers | None, tuple[str, ...]]:
    """A counterexample among the rows, the answers to their disputed cases, and a note on its place."""
    if not (cases := list(disputed_cases(claim, rows))):
        return None, None, ()
    answers, decided = _ask(claim, [case[:2] for case in cases])
    if not decided:
        return None, answers, ()
    pattern, goal, row = cases[decided[0]]
    return _witness(pattern, goal, rows.exact(row)), answers, (f"the input is that of {rows.place(row)}",)


def _ask(claim: SoundnessProblem, cases: Sequence[tuple[States, Decision]]) -> tuple[Answers, list[int]]:
    """The answers, and the places of the cases that are decided."""
    inference = check_inference(claim.base, [goal.query(each) for each, goal in cases], claim.classifier)
    if inference.reason:
        raise Undecided(inference.reason)
    answers = inference.evidence()
    assert isinstance(answers, Answers)
    return answers, [place for place, answer in enumerate(inference.answers) if answer]


def _witness(pattern: States, goal: Decision, point: Point) -> InferenceWitness:
    witness = InferenceWitness(goal, point, _ask(goal.claim, [(pattern, goal)])[0])
    witness.check()
    return witness


def _bound(pattern: States, goal: Decision) -> list[Step] | Point:
    """A proof that the network has the goal's state throughout a pattern's box, or an input where not."""
    pending, steps = [Region.of_pattern(goal, pattern)], list[Step]()
    failure, relaxation = pending[0].question.failure, Relaxation(pending[0].question)
    while pending:
        deadline.check()
        region = pending.pop()
        if region.is_empty:
            steps.append(Bound(0, [], []))
            continue
        candidate = relaxation.solve(region, None)
        if candidate.bound.closes(region):
            steps.append(candidate.bound)
            continue
        inputs = candidate.values[: failure.inputs]
        values = failure.values(inputs)
        for gap in _GAPS if failure.shortfall(values) > 0 else ():
            if point := failing_point(goal, pattern, inputs, gap):
                return point
        if (
            step := split_rival(region)
            or split_whole(region, inputs, values)
            or split_curve(region, candidate, values)
        ) is None:
            raise Undecided(f"whether {goal} is too close to call in floats")
        steps.append(step)
        pending += reversed(step.parts(region))
    return steps
