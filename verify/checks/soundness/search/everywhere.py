"""Soundness on all inputs. The goals take turns, so that a hard one hides no counterexample to another."""

from contextlib import suppress

from verify.checks.soundness.problem.claim import Decision, SoundnessProblem
from verify.checks.soundness.proof.certificate import GoalProof, SoundnessCertificate
from verify.checks.soundness.proof.region import Occurrence
from verify.checks.soundness.proof.steps import NoGap
from verify.checks.soundness.search.branch_and_bound import Search
from verify.checks.soundness.search.verdict import Soundness
from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Status
from verify.errors import OutOfTime, Undecided

TURNS = 4
"""Steps of the search for a counterexample, for each step of the search for any decision."""
VACUITY_WORK = 10_000_000
"""What a finished proof may still spend on telling whether it is vacuous. A step costs as much as the network
has weights in its first layer, plus `STEP_WORK`."""
STEP_WORK = 1_000


class Attempt:
    """Two searches, either of which proves a goal sound: it is never met wrongly, or never met."""

    def __init__(self, goal: Decision) -> None:
        self.goal = goal
        self.wrongly, self.at_all = (Search(Occurrence(goal, wrongly)) for wrongly in (True, False))
        self.obstacle = ""

    @property
    def proof(self) -> Search | None:
        return next((search for search in (self.wrongly, self.at_all) if search.is_proved), None)

    @property
    def is_met(self) -> bool:
        return self.wrongly.is_met or self.at_all.is_met

    def advance(self) -> None:
        try:
            self.wrongly.advance()
            is_due = TURNS * len(self.at_all.steps) < len(self.wrongly.steps)
            if is_due and not (self.wrongly.is_over or self.is_met):
                self.at_all.advance()
        except OutOfTime:
            raise
        except Undecided as obstacle:
            self.obstacle = str(obstacle)


def check_everywhere(claim: SoundnessProblem) -> Soundness:
    attempts = list(map(Attempt, claim.goals))
    if not claim.splits_cases and claim.is_sufficient:
        return _proved(claim, attempts, [], "each premise checked against the weights")
    try:
        while running := [each for each in attempts if not (each.proof or each.obstacle)]:
            deadline.report(
                _progress(attempts), 1 - sum(1 - each.wrongly.closed for each in running) / len(attempts)
            )
            for attempt in running:
                attempt.advance()
                if witness := attempt.wrongly.witness:
                    return Soundness(Status.REFUTED, _method(attempts), counterexample=witness, vacuous=False)
    except OutOfTime:
        return _unknown(attempts, f"the time limit ran out with {_progress(attempts)}")
    if obstacle := next((each.obstacle for each in attempts if not each.proof), None):
        return _unknown(attempts, f"{obstacle}; {_progress(attempts)}")
    proofs = [GoalProof(search.question.wrongly, search.steps) for each in attempts if (search := each.proof)]
    if all(steps == [NoGap()] for _, steps in proofs):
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
    while work < VACUITY_WORK and (running := [search for search in running if not search.is_proved]):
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
