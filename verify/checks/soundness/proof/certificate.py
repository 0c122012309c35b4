"""Proofs that a classifier is sound: on all inputs, or on some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np

from verify.checks.soundness.problem.claim import SoundnessProblem
from verify.checks.soundness.problem.premises import literals_of
from verify.checks.soundness.proof.region import Occurrence, Region
from verify.checks.soundness.proof.steps import StoredStep, check_proof, read_defaults
from verify.core import deadline
from verify.core.evidence import Evidence, Stated, require
from verify.core.stored import INLINE, Form
from verify.core.text import counted
from verify.domains.rows import Rows, rows_in_memory
from verify.errors import Rejected
from verify.exact import number_text
from verify.extraction.states import input_states, network_states
from verify.networks.network import Network


class GoalProof(NamedTuple):
    """That a goal is never met `wrongly`, or else that it is never met at all."""

    wrongly: bool
    steps: Sequence[StoredStep]


@dataclass(frozen=True, repr=False, eq=False)
class ClaimCertificate(Evidence):
    claim: Annotated[SoundnessProblem, INLINE]

    def stated(self) -> Stated:
        return self.claim.stated()

    def subjects(self) -> Sequence[Network]:
        return [self.claim.network]

    def is_vacuous(self) -> bool | None:
        return None if self.claim.goals else True


@dataclass(frozen=True, repr=False, eq=False)
class SoundnessCertificate(ClaimCertificate):
    kind = "soundness.certificate"

    proofs: Sequence[GoalProof]
    """One per goal of System Z. The cautious classifier needs none, as its premises are its proof."""

    def check(self) -> str:
        _check_premises(self.claim)
        goals = self.claim.goals if self.claim.splits_cases else ()
        if len(self.proofs) != len(goals):
            raise Rejected(f"the claim takes {counted(len(goals), 'proof')}, not {len(self.proofs)}")
        for goal, (wrongly, steps) in zip(goals, self.proofs):
            check_proof(Region.whole(Occurrence(goal, wrongly)), steps)
        return str(self.claim)

    def is_vacuous(self) -> bool | None:
        return True if self.proofs and not any(each.wrongly for each in self.proofs) else super().is_vacuous()


def _texts(rows: Rows) -> list[list[str]]:
    return [list(map(number_text, rows.exact(row))) for row in range(len(rows))]


def _rows(texts: list[list[str]]) -> Rows:
    return rows_in_memory(texts, [f"x{column}" for column in range(len(texts[0]))])


StoredRows = Annotated[Rows, Form(list[list[str]], _texts, _rows)]


def rows_stated(claim: SoundnessProblem, rows: Rows) -> Stated:
    covered = int(np.count_nonzero(claim.covers(rows)))
    return {"rows": f"only the {covered:,} of its {len(rows):,} that lie in the domain"}


@dataclass(frozen=True, repr=False, eq=False)
class RowsCertificate(ClaimCertificate):
    kind = "soundness.rows"

    rows: StoredRows
    worlds: Sequence[Sequence[list[str]]]
    """For each goal, defaults. Each row where the network disagrees misses it in one of their worlds."""

    def check(self) -> str:
        claim = self.claim
        _check_premises(claim)
        if len(self.worlds) != len(claim.goals):
            raise Rejected("the worlds are not those of this network's outputs")
        require(
            self.rows.floats.shape[1] == claim.network.shape[0], "the rows are not inputs of this network"
        )
        literals = literals_of(input_states(claim.reading, self.rows))
        states = network_states(claim.reading, self.rows)
        for goal, worlds in zip(claim.goals, self.worlds):
            pending = literals[(states[:, goal.output] != goal.state) & claim.covers(self.rows)]
            for world in worlds:
                deadline.check()
                pending = pending[goal.met_in(read_defaults(goal, world), pending)]
            if len(pending):
                raise Rejected(f"on some row, no world keeps the classifier from deciding that {goal}")
        return f"{claim} on {counted(int(np.count_nonzero(claim.covers(self.rows))), 'row')}"

    def stated(self) -> Stated:
        return super().stated() | rows_stated(self.claim, self.rows)


def _check_premises(claim: SoundnessProblem) -> None:
    require(claim.beliefs is None, "this kind of proof doesn't cover added beliefs")
    if not claim.is_faithful:
        raise Rejected("the premises are not those that the network's weights give")
