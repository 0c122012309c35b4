"""Soundness pattern by pattern, for a classifier that is not classical entailment from the premises."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, product

import numpy as np

from verify.checks.reasoning.proof.answers import Answers
from verify.checks.soundness.problem.claim import Decision, SoundnessProblem
from verify.checks.soundness.proof.certificate import ClaimCertificate, StoredRows, rows_stated
from verify.checks.soundness.proof.inference import check_answers
from verify.checks.soundness.proof.region import Region
from verify.checks.soundness.proof.steps import Bound, SplitRange, StoredStep, check_proof
from verify.core.evidence import Stated, require
from verify.domains.rows import Rows
from verify.extraction.inputs import STATES
from verify.extraction.margins import States
from verify.extraction.states import input_states, network_states

MOST_QUERIES = 20_000
"""For a proof on all inputs, which has one query for each pattern and goal."""


def can_list_patterns(claim: SoundnessProblem) -> bool:
    return math.prod(claim.reading.inputs.allowed.sum(axis=0).tolist()) * len(claim.goals) <= MOST_QUERIES


def all_cases(claim: SoundnessProblem) -> list[tuple[States, Decision]]:
    inputs = claim.reading.inputs
    patterns = np.array(list(product(*(compress(STATES, own) for own in inputs.allowed.T))), dtype=np.int8)
    return list(product(patterns[inputs.admit(patterns)], claim.goals))


def disputed_cases(claim: SoundnessProblem, rows: Rows) -> Iterator[tuple[States, Decision, int]]:
    """Each pattern and goal that the network misses on one of these rows, with the first such row."""
    inputs, outputs = input_states(claim.reading, rows), network_states(claim.reading, rows)
    covered = claim.covers(rows)
    for goal in claim.goals:
        disputed = np.flatnonzero(covered & (outputs[:, goal.output] != goal.state))
        for row in disputed[np.sort(np.unique(inputs[disputed], axis=0, return_index=True)[1])].tolist():
            yield inputs[row], goal, row


@dataclass(frozen=True, repr=False, eq=False)
class PatternsCertificate(ClaimCertificate):
    kind = "soundness.patterns"

    answers: Answers
    """To the query of each case: of `all_cases`, or with `rows` of their `disputed_cases`."""
    proofs: Sequence[Sequence[StoredStep]] = ()
    """For each query that is inferred, that the network agrees throughout the pattern's box."""
    rows: StoredRows | None = None

    def check(self) -> str:
        claim = self.claim
        if self.rows is None:
            require(can_list_patterns(claim), "there are too many patterns for a proof that lists them")
            cases = all_cases(claim)
        else:
            require(self.rows.floats.shape[1] == claim.network.shape[0], "the rows are not this network's")
            cases = [(pattern, goal) for pattern, goal, _ in disputed_cases(claim, self.rows)]
        decided = [case for case, held in zip(cases, check_answers(claim, self.answers, cases)) if held]
        require(len(decided) == len(self.proofs), "each pattern that is decided takes one proof")
        for (pattern, goal), steps in zip(decided, self.proofs):
            require(all(isinstance(step, Bound | SplitRange) for step in steps), "a proof assumes entailment")
            check_proof(Region.of_pattern(goal, pattern), steps)
        return str(claim) if self.rows is None else f"{claim} on the rows"

    def stated(self) -> Stated:
        return super().stated() | ({} if self.rows is None else rows_stated(self.claim, self.rows))

    def is_vacuous(self) -> bool | None:
        return not self.proofs if self.rows is None else None
