"""The nearest input of another class: that it is one, and that none is much nearer; or that there is none."""

from dataclasses import dataclass
from typing import Annotated

from verify.checks.nearby.problem import Recourse
from verify.checks.properties.proof.checker import check_tree
from verify.checks.properties.proof.evidence import OneNetworkEvidence
from verify.checks.properties.proof.tree import SplitTree
from verify.core.evidence import Stated, require
from verify.core.stored import INLINE
from verify.domains.domain import value_text
from verify.domains.witness import StoredPoint
from verify.exact import Rational, brief


@dataclass(frozen=True, eq=False, repr=False)
class CounterfactualCertificate(OneNetworkEvidence):
    kind = "nearby.counterfactual"
    problem: Annotated[Recourse, INLINE]
    found: StoredPoint | None
    bound: Rational | None
    """No such input is nearer. None if there is none at all."""
    tree: SplitTree | None

    def check(self) -> str:
        problem = self.problem
        require(self.found is None or problem.is_answer(self.found), "the input is no counterfactual")
        require(self.bound is None or self.bound >= 0, "the bound is negative")
        if self.bound != 0:
            check_tree(problem.measuring, problem.within(self.bound), self.tree)
        if self.bound is None:
            return f"it is false that {problem.claim}"
        found = self.found and f", and one is at the distance {brief(problem.distance(self.found))}"
        return f"no counterfactual is nearer than {brief(self.bound)}{found or ''}"

    def stated(self) -> Stated:
        domain, values = self.problem.domain, self.problem.domain.show(self.problem.point)
        row = [f"{each.name} = {value_text(value)}" for each, value in zip(domain.features, values)]
        return {"question": f"whether {self.problem.claim}", "row": row, **self.problem.stated()}
