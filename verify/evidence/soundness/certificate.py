"""Proofs that a classifier is sound: on all inputs, or on some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from verify import deadline
from verify.errors import Rejected
from verify.evidence.base import Evidence
from verify.evidence.soundness.claim import Claim, Classifier
from verify.evidence.soundness.premises import literals_of
from verify.evidence.soundness.region import Question, Region
from verify.evidence.soundness.steps import Step, check_proof, read_defaults, step_from_json, step_to_json
from verify.exact import number_text
from verify.extraction.states import input_states, network_states
from verify.formats.rows import Rows, rows_in_memory
from verify.text import counted
from verify.verdict import Json


class Proof(NamedTuple):
    """That a goal is never met `wrongly`, or else that it is never met at all."""

    wrongly: bool
    steps: Sequence[Step]


@dataclass(frozen=True, repr=False, eq=False)
class SoundnessCertificate(Evidence):
    kind = "soundness.certificate"

    claim: Claim
    proofs: Sequence[Proof]
    """One per goal of System Z. The cautious classifier needs none, as its premises are its proof."""

    def check(self) -> str:
        _check_premises(self.claim)
        goals = self.claim.goals if self.claim.classifier is Classifier.Z else ()
        if len(self.proofs) != len(goals):
            raise Rejected(f"the claim takes {counted(len(goals), 'proof')}, not {len(self.proofs)}")
        for goal, (wrongly, steps) in zip(goals, self.proofs):
            check_proof(Region.whole(Question(goal, bool(wrongly))), steps)
        return str(self.claim)

    def to_json(self) -> Json:
        proofs = [
            {"wrongly": wrongly, "steps": list(map(step_to_json, steps))} for wrongly, steps in self.proofs
        ]
        return self.claim.to_json() | {"proofs": proofs}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        proofs = [
            Proof(each["wrongly"], list(map(step_from_json, each["steps"]))) for each in content["proofs"]
        ]
        return cls(Claim.from_json(content), proofs)


@dataclass(frozen=True, repr=False, eq=False)
class RowsCertificate(Evidence):
    kind = "soundness.rows"

    claim: Claim
    rows: Rows
    worlds: Sequence[Sequence[list[str]]]
    """For each goal, defaults. Each row where the network disagrees misses it in one of their worlds."""

    def check(self) -> str:
        claim = self.claim
        _check_premises(claim)
        if len(self.worlds) != len(claim.goals):
            raise Rejected("the worlds are not those of this network's outputs")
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

    def to_json(self) -> Json:
        rows = [list(map(number_text, self.rows.exact(row))) for row in range(len(self.rows))]
        return self.claim.to_json() | {"rows": rows, "worlds": self.worlds}

    @classmethod
    def from_json(cls, content: Json) -> Self:
        claim = Claim.from_json(content)
        return cls(claim, rows_in_memory(content["rows"], claim.network.inputs), content["worlds"])


def _check_premises(claim: Claim) -> None:
    if not claim.is_faithful:
        raise Rejected("the premises are not those that the network's weights give")
