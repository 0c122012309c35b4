"""Soundness on the rows of a data set."""

import numpy as np

from verify.checks.soundness.problem.claim import Decision, Literals, SoundnessProblem
from verify.checks.soundness.problem.premises import literals_of
from verify.checks.soundness.proof.certificate import RowsCertificate
from verify.checks.soundness.proof.steps import defaults_text
from verify.checks.soundness.search.cases import Missed, decide
from verify.checks.soundness.search.counterexample import witness_at
from verify.checks.soundness.search.patterns import first_decision
from verify.checks.soundness.search.verdict import Soundness
from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Status
from verify.domains.rows import Rows
from verify.exact.arrays import Flags
from verify.extraction.margins import States
from verify.extraction.states import input_states, network_states

METHOD = "reasoning by cases on each row"


def check_rows(claim: SoundnessProblem, rows: Rows) -> Soundness:
    literals, states = literals_of(input_states(claim.reading, rows)), network_states(claim.reading, rows)
    covered, worlds = claim.covers(rows), []
    left_out = len(rows) - int(covered.sum())
    where = "the domain" if claim.domain or claim.network.features else "[0, 1] after any scaling"
    notes = (f"left out, as outside {where}: {counted(left_out, 'row')}",) if left_out else ()
    for done, goal in enumerate(claim.goals):
        deadline.report(f"{done} of {len(claim.goals)} output states checked", done / len(claim.goals))
        found, row = _first_met(goal, literals, covered & (states[:, goal.output] != goal.state))
        if row is not None:
            witness = witness_at(goal, rows.exact(row))
            place = f"the input is that of {rows.place(row)}"
            return Soundness(
                Status.REFUTED, METHOD, counterexample=witness, vacuous=False, notes=(place, *notes)
            )
        worlds.append(list(map(defaults_text, found)))
    met = _first_goal_met(claim, literals, states, covered)
    certify = (lambda: RowsCertificate(claim, rows, worlds)) if claim.is_faithful else None
    return Soundness(Status.PROVED, METHOD, certify=certify, vacuous=met is None, met=met, notes=notes)


def never_decides_on(claim: SoundnessProblem, rows: Rows) -> bool:
    """For a claim that holds on these rows."""
    if not claim.is_entailment:
        return first_decision(claim, rows) is None
    literals, states = literals_of(input_states(claim.reading, rows)), network_states(claim.reading, rows)
    return _first_goal_met(claim, literals, states, claim.covers(rows)) is None


def _first_goal_met(
    claim: SoundnessProblem, literals: Flags, states: States, covered: Flags
) -> Decision | None:
    agreeing = ((goal, covered & (states[:, goal.output] == goal.state)) for goal in claim.goals)
    return next(
        (goal for goal, chosen in agreeing if _first_met(goal, literals, chosen)[1] is not None), None
    )


def _first_met(goal: Decision, literals: Flags, chosen: Flags) -> tuple[list[Literals], int | None]:
    """Worlds that keep the chosen rows from the goal, up to the first that meets it. Each serves many."""
    pending = np.flatnonzero(chosen)
    worlds: list[Literals] = []
    while len(pending):
        outcome = decide(goal, literals[pending[0]])
        if not isinstance(outcome, Missed):
            return worlds, int(pending[0])
        worlds.append(outcome.defaults)
        pending = pending[1:][goal.met_in(outcome.defaults, literals[pending[1:]])]
    return worlds, None
