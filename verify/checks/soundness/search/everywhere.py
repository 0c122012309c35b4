"""Soundness on all inputs. The goals take turns, so that a hard one hides no counterexample to another."""

from contextlib import suppress
from itertools import cycle, islice

from verify.checks.soundness.problem.claim import Decision, SoundnessProblem
from verify.checks.soundness.proof.certificate import GoalProof, SoundnessCertificate
from verify.checks.soundness.proof.region import Occurrence
from verify.checks.soundness.proof.steps import NoGap
from verify.checks.soundness.search.branch_and_bound import OccurrenceSearch
from verify.checks.soundness.search.cores import share_out
from verify.checks.soundness.search.verdict import Soundness
from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Status
from verify.core.workers import usable_cores
from verify.errors import OutOfTime, Undecided

ALONE = 800
"""Steps before worker processes are worth starting."""
TURN = 20
"""The most steps that one search takes in a row. The first turns are shorter."""
VACUITY_WORK = 10_000_000
"""What a finished proof may still spend on telling whether it is vacuous. A step costs as much as the network
has weights in its first layer, plus `STEP_WORK`."""
STEP_WORK = 1_000


class Attempt:
    """Two searches, either of which proves a goal sound: it is never met wrongly, or never met."""

    def __init__(self, goal: Decision) -> None:
        self.goal = goal
        self.wrongly, self.at_all = (OccurrenceSearch(Occurrence(goal, wrongly)) for wrongly in (True, False))

    @property
    def proof(self) -> OccurrenceSearch | None:
        return next((search for search in (self.wrongly, self.at_all) if search.is_proved), None)

    @property
    def is_met(self) -> bool:
        return self.wrongly.is_met or self.at_all.is_met

    @property
    def next(self) -> OccurrenceSearch | None:
        """The search for any decision gets a fifth of the steps, and most of them while it is ahead."""
        if self.proof or self.wrongly.obstacle:
            return None
        lead = 3 if self.at_all.closed > self.wrongly.closed else 0.25
        is_due = len(self.at_all.steps) < lead * len(self.wrongly.steps) and not self.is_met
        if is_due and self.at_all.has_work:
            return self.at_all
        return self.wrongly if self.wrongly.has_work else None


def check_everywhere(claim: SoundnessProblem) -> Soundness:
    attempts = list(map(Attempt, claim.goals))
    if not claim.splits_cases and claim.is_sufficient:
        return _proved(claim, attempts, [], "each premise checked against the weights")
    turns = cycle(attempts)

    def choose() -> OccurrenceSearch | None:
        if any(each.wrongly.witness for each in attempts):
            return None
        search = next(filter(None, (each.next for each in islice(turns, len(attempts)))), None)
        if search:
            left = sum(1 - each.wrongly.closed for each in attempts if not each.proof)
            deadline.report(_progress(attempts), 1 - left / len(attempts))
        return search

    try:
        cores, done = usable_cores(), 0
        while (search := choose()) and (cores == 1 or done < ALONE):
            for _ in range(min(1 + done // 50, TURN)):
                if search.has_work:
                    search.advance()
                    done += 1
        if search:
            share_out(claim, choose, cores)
    except OutOfTime:
        if not any(each.wrongly.witness for each in attempts):
            return _unknown(attempts, f"the time limit ran out with {_progress(attempts)}")
    if witness := next(filter(None, (each.wrongly.witness for each in attempts)), None):
        return Soundness(Status.REFUTED, _method(attempts), counterexample=witness, vacuous=False)
    if stuck := [each.wrongly for each in attempts if not each.proof]:
        return _unknown(attempts, f"{stuck[0].obstacle}; {_progress(attempts)}")
    proofs = [GoalProof(search.question.wrongly, search.proof) for each in attempts if (search := each.proof)]
    if all(isinstance(steps[0], NoGap) for _, steps in proofs):
        return _proved(claim, attempts, proofs, "no gap: by the base's structure, no case split can help")
    return _proved(claim, attempts, proofs, _method(attempts))


def _proved(
    claim: SoundnessProblem, attempts: list[Attempt], proofs: list[GoalProof], method: str
) -> Soundness:
    vacuous, met = _vacuity(attempts)
    certify = (lambda: SoundnessCertificate(claim, proofs)) if claim.is_faithful else None
    return Soundness(Status.PROVED, method, certify=certify, vacuous=vacuous, met=met)


def never_decides(claim: SoundnessProblem) -> bool | None:
    """None if a bounded search can't tell."""
    vacuous = _vacuity(list(map(Attempt, claim.goals)))[0]
    return vacuous if claim.is_entailment else vacuous or None


def _vacuity(attempts: list[Attempt]) -> tuple[bool | None, Decision | None]:
    with suppress(Undecided):
        _settle_vacuity(attempts)
    met = next((each.goal for each in attempts if each.is_met), None)
    return False if met else all(each.at_all.is_proved for each in attempts) or None, met


def _settle_vacuity(attempts: list[Attempt]) -> None:
    work, running = 0, [] if any(each.is_met for each in attempts) else [each.at_all for each in attempts]
    while work < VACUITY_WORK and (running := [search for search in running if search.has_work]):
        deadline.report("soundness proved; looking for an input on which an output is decided")
        for search in running:
            search.advance()
            if search.is_met:
                return
            work += STEP_WORK + search.question.goal.layers[0].gains.size // 2


def _unknown(attempts: list[Attempt], reason: str) -> Soundness:
    return Soundness(
        Status.UNKNOWN,
        _method(attempts),
        reason=reason,
        vacuous=False if any(each.is_met for each in attempts) else None,
        settled=tuple(each.goal for each in attempts if each.proof),
        unsettled=tuple(each.goal for each in attempts if not each.proof),
    )


def _progress(attempts: list[Attempt]) -> str:
    return f"{sum(1 for each in attempts if each.proof)} of {len(attempts)} output states proved sound"


def _method(attempts: list[Attempt]) -> str:
    steps = sum(len(each.wrongly.steps) + len(each.at_all.steps) for each in attempts)
    return f"branch and bound over worlds and curves, {counted(steps, 'step')}"
