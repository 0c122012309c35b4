"""A proof that a question has no answer, by bounds on a ReLU network that equals its subformulas."""

from collections.abc import Sequence
from dataclasses import dataclass

from verify.checks.equivalence.proof.certificate import EquivalenceCertificate
from verify.checks.properties.proof.reachability import PropertyCertificate
from verify.checks.properties.proof.tree import SplitTree
from verify.checks.prover.proof.cases import as_cases
from verify.checks.prover.proof.valuation import FuzzyEvidence, what_is_asked
from verify.core.evidence import require
from verify.errors import Rejected
from verify.formats.subjects import fingerprint
from verify.networks.network import Network


@dataclass(frozen=True, repr=False, eq=False)
class NetworkProof(FuzzyEvidence):
    kind = "fuzzy.network"

    rewriting: EquivalenceCertificate
    trees: Sequence[SplitTree | None]

    def check(self) -> str:
        equal, asked = self.rewriting.question, as_cases(self.question)
        if asked is None or not isinstance(equal.right, Network) or equal.right.head:
            raise Rejected("the question is not put to a network")
        model, cases = asked
        is_own = fingerprint(equal.left) == fingerprint(model) and equal.box == model.box
        require(is_own, "the network stands for other formulas than the question's")
        PropertyCertificate(equal.right, cases, self.trees).check()
        self.rewriting.check()
        return f"no valuation {what_is_asked(self.question)}, by bounds on a network that equals the formulas"

    def is_vacuous(self) -> bool | None:
        return None if self.question.premises and self.question.goal is not None else False
