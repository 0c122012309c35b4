"""An input at which a system of inference decides an output against the network, with that inference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verify.checks.reasoning.proof.answers import Answers
from verify.checks.soundness.problem.claim import Decision, SoundnessProblem
from verify.checks.soundness.proof.witness import MisledInput
from verify.core.evidence import require
from verify.core.verdict import Json
from verify.exact.arrays import Flags
from verify.extraction.margins import States
from verify.formats.cl_writer import conditional_text


def check_answers(
    claim: SoundnessProblem, answers: Answers, cases: Sequence[tuple[States, Decision]]
) -> list[bool]:
    """For each pattern and goal, whether the claim's classifier decides that."""
    own, held = claim.base, answers.base
    require(claim.is_faithful, "the premises are not those that the network's weights give")
    is_same = (own.signature, own.conditionals) == (held.signature, held.conditionals)
    require(
        is_same and answers.system.value == claim.classifier.value, "the answers are not this classifier's"
    )
    require(not answers.partition.infinite, "the base is not consistent")
    asked = [query for query, _ in answers.answers]
    require(asked == [goal.query(pattern) for pattern, goal in cases], "the answers are to other queries")
    answers.check()
    return [grounds.inferred for _, grounds in answers.answers]


@dataclass(frozen=True, repr=False, eq=False)
class InferenceWitness(MisledInput):
    kind = "soundness.inference"

    answers: Answers

    def check(self) -> str:
        self._check_input()
        [inferred] = check_answers(self.goal.claim, self.answers, [(self._states, self.goal)])
        require(inferred, f"the base doesn't infer that {self.goal}")
        return self._disagreement

    def _decides(self, inputs: States) -> Flags:
        return np.all(inputs == self._states, axis=1)

    def lines(self) -> list[str]:
        return [*super().lines(), f"it infers {self._query}"]

    def summary(self) -> Json:
        return super().summary() | {"query": self._query}

    @property
    def _query(self) -> str:
        return conditional_text(self.goal.query(self._states))
