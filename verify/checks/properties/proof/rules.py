"""One certificate for a set of rules."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

from verify.checks.properties.problem.statements import RuleBatch
from verify.checks.properties.proof.certificate import QuestionCertificate
from verify.checks.properties.proof.evidence import OneNetworkEvidence
from verify.checks.properties.proof.tree import SplitTree
from verify.core.evidence import Stated, require
from verify.core.stored import INLINE
from verify.errors import Rejected


class RuleProof(NamedTuple):
    """As in a `QuestionCertificate`."""

    joined: bool
    trees: Sequence[SplitTree | None]


@dataclass(frozen=True, eq=False, repr=False)
class RulesCertificate(OneNetworkEvidence):
    kind = "properties.rules"
    problem: Annotated[RuleBatch, INLINE]
    proofs: Sequence[RuleProof]

    @classmethod
    def of(cls, problem: RuleBatch, certificates: Sequence[Any]) -> Self:
        return cls(problem, [RuleProof(each.joined, each.trees) for each in certificates])

    def check(self) -> str:
        statements = self.problem.statements
        require(0 < len(statements) == len(self.proofs), "not every rule has a proof")
        for number, (statement, proof) in enumerate(zip(statements, self.proofs), start=1):
            try:
                QuestionCertificate(statement, *proof).check()
            except Rejected as fault:
                raise Rejected(f"rule {number}: {fault}") from None
        return f"the split trees prove that {self.problem.claim}"

    def stated(self) -> Stated:
        each = [statement.stated() for statement in self.problem.statements]
        rules = {f"rule {number}": own.pop("rule") for number, own in enumerate(each, start=1)}
        return rules | each[0]

    def is_vacuous(self) -> bool | None:
        return None
