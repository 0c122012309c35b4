"""Split trees that prove a claim about pairs of inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from verify.checks.properties.problem.outputs import OutputProblem, PairClaim
from verify.checks.properties.problem.pairing import Pairing
from verify.checks.properties.problem.rewriting import FALSE
from verify.checks.properties.proof.certificate import check_boxes
from verify.checks.properties.proof.change import PairBounds
from verify.checks.properties.proof.checker import TreeChecker, check_tree
from verify.checks.properties.proof.evidence import OneNetworkEvidence
from verify.checks.properties.proof.kinds import Kinds
from verify.checks.properties.proof.tree import SplitTree
from verify.core.evidence import Stated, require
from verify.core.stored import INLINE
from verify.exact.arrays import Floats
from verify.exact.floats import Span
from verify.networks.condition import Case


@dataclass(frozen=True, eq=False, repr=False)
class OutputEvidence(OneNetworkEvidence):
    problem: Annotated[OutputProblem, INLINE]

    def stated(self) -> Stated:
        return self.problem.stated()


@dataclass(frozen=True, eq=False, repr=False)
class PairCertificate(OutputEvidence):
    kind = "properties.pairs"

    problem: Annotated[PairClaim, INLINE]
    joined: bool
    """Whether the trees are about two copies side by side, or are to be closed by bounds on the change."""
    trees: Sequence[SplitTree | None]

    def check(self) -> str:
        pairings = self.problem.pairings if self.joined else self.problem.shortened
        cases = [(pairing, case) for pairing in pairings for case in pairing.cases]
        require(len(cases) == len(self.trees), "not every case has a tree")
        for (pairing, case), tree in zip(cases, self.trees):
            check_pair_tree(pairing, case, tree, joined=self.joined)
        return f"the split trees prove that {self.problem.claim}"

    def is_vacuous(self) -> bool | None:
        return None


def check_pair_tree(pairing: Pairing, case: Case, tree: SplitTree | None, *, joined: bool) -> None:
    """Raise `Rejected` unless no pair satisfies the case."""
    if joined:
        check_tree(pairing.joined, case, tree)
        return
    with np.errstate(all="ignore"):
        checker = TreeChecker(pairing.network, Case(pairing.domain, FALSE), SplitTree(True, [], []))
        bounds = PairBounds(pairing, Kinds(case.box), case.condition, partial(_neuron_bounds, checker))
        check_boxes(lambda low, high: bounds.bound(low, high).least, bounds.goal.members, case.box, tree)


def _neuron_bounds(checker: TreeChecker, low: Floats, high: Floats) -> Span:
    unknown = np.full((len(low), checker.variables - checker.inputs), np.inf)
    low, high = np.hstack([low, -unknown]), np.hstack([high, unknown])
    checker.bound_neurons(low, high, at_root=False)
    return low, high
