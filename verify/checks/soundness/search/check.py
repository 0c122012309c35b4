"""Does a classifier that reasons from the extracted base imply the network?"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from verify.checks.soundness.problem.claim import Classifier, SoundnessProblem
from verify.checks.soundness.proof.patterns import can_list_patterns
from verify.checks.soundness.proof.witness import SoundnessWitness
from verify.checks.soundness.search.everywhere import check_everywhere
from verify.checks.soundness.search.patterns import check_patterns, check_patterns_of
from verify.checks.soundness.search.rows import check_rows
from verify.checks.soundness.search.system_z import z_states
from verify.checks.soundness.search.verdict import Repair, Soundness
from verify.core import deadline
from verify.domains.rows import Rows
from verify.errors import Undecided
from verify.extraction.cautious import cautious_states
from verify.extraction.kinds import BaseKind
from verify.extraction.states import input_states

_SECONDS_ON_SUSPECTS = 10


@np.errstate(all="ignore")
def check_soundness(claim: SoundnessProblem, rows: Rows | None = None) -> Soundness:
    if claim.classifier is Classifier.CAUTIOUS or claim.is_sufficient:
        return (
            _check(claim, rows) if claim.is_entailment or not claim.goals else _check_inference(claim, rows)
        )
    # System Z is classical entailment only if no two premises clash, which false ones may.
    verdict = _check(replace(claim, classifier=Classifier.CAUTIOUS, beliefs=None), rows)
    if not verdict.refuted:
        raise Undecided("the extracted premises don't follow from the network's weights")
    return verdict


def with_repair(verdict: Soundness, claim: SoundnessProblem, rows: Rows | None) -> Soundness:
    """A refutation of the paper's base points to the sound one, with what each decides of the rows."""
    if not (verdict.refuted and claim.splits_cases and claim.beliefs is None):
        return verdict
    repair = Repair()
    if rows is not None:
        with suppress(Undecided):
            inputs = input_states(claim.reading, rows)[claim.covers(rows)]
            both = z_states(claim.reading, inputs), cautious_states(claim.reading, inputs)[-1]
            counts = (int(states.any(axis=1).sum()) for states in both)
            repair = Repair(len(rows), dict(zip((BaseKind.SUFFICIENT, BaseKind.THREE_VALUED), counts)))
    return replace(verdict, repair=repair)


def _check(claim: SoundnessProblem, rows: Rows | None) -> Soundness:
    return check_everywhere(claim) if rows is None else check_rows(claim, rows)


def _check_inference(claim: SoundnessProblem, rows: Rows | None) -> Soundness:
    """System P infers only what is entailed, so a proof for entailment serves it. Added beliefs void that."""
    if rows is not None:
        return check_patterns_of(claim, rows)
    if can_list_patterns(claim):
        return check_patterns(claim)
    if claim.beliefs is None:
        entailed = check_everywhere(claim)
        if not entailed.refuted:
            return replace(entailed, vacuous=entailed.vacuous or None, met=None)
    else:
        with deadline.limit(min(_SECONDS_ON_SUSPECTS, deadline.remaining() / 2 + 1e-3)):
            entailed = check_everywhere(replace(claim, beliefs=None))
    witness = entailed.counterexample
    return check_patterns(claim, [witness.point] if isinstance(witness, SoundnessWitness) else [])
