"""How far each row's class holds, and where it doesn't."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Annotated, NamedTuple

import numpy as np

from verify.checks.nearby.problem import Robustness
from verify.checks.properties.proof.checker import TreeChecker, check_tree
from verify.checks.properties.proof.evidence import OneNetworkEvidence
from verify.checks.properties.proof.tree import SplitTree
from verify.core import deadline
from verify.core.evidence import Stated, require
from verify.core.stored import INLINE
from verify.domains.witness import StoredPoint
from verify.errors import Rejected
from verify.exact import ONE, Rational, brief
from verify.exact.arrays import Flags, Floats
from verify.networks.condition import Case
from verify.networks.network import Network


class Forest(NamedTuple):
    """One split tree whose first nodes are roots: the boxes around some rows of one class."""

    classes: Sequence[bool]
    rows: Sequence[int]
    radii: Sequence[Rational]
    tree: SplitTree | None
    is_alone: bool = False
    """Whether it is an ordinary proof, for its one row's exact box."""


@dataclass(frozen=True, eq=False, repr=False)
class RobustnessCertificate(OneNetworkEvidence):
    kind = "nearby.robust"
    problem: Annotated[Robustness, INLINE]
    radii: Sequence[Rational | None]
    """By row, within which its class holds."""
    witnesses: Sequence[StoredPoint | None]
    """By row, an input of another class."""
    forests: Sequence[Forest]

    def check(self) -> str:
        problem, count = self.problem, len(self.problem.rows)
        require(problem.rows.floats.shape[1] == len(problem.box), "the rows don't fit the network")
        require(len(self.radii) == len(self.witnesses) == count, "not every row has its answer")
        claimed = {row: radius for row, radius in enumerate(self.radii) if radius is not None}
        require(problem.rows.inside(problem.box)[list(claimed)].all(), "a row lies outside the domain")
        require(all(radius >= (problem.radius or 0) for radius in claimed.values()), "a radius is too small")
        proved = set().union(*map(self._proved_by, self.forests))
        require(all(row in proved or not self.radii[row] for row in claimed), "a row's radius has no proof")
        broken = {row: point for row, point in enumerate(self.witnesses) if point is not None}
        for row, point in broken.items():
            deadline.check()
            is_near = problem.around(row, ONE if problem.radius is None else problem.radius).holds(point)
            is_other = is_near and problem.classes_at(point) != problem.classes_at(problem.rows.exact(row))
            require(is_other, f"the witness of row {row} is too far, or of the same class")
        held = "their radii" if problem.radius is None else f"the radius {brief(problem.radius)}"
        return f"{len(claimed):,} of {count:,} rows hold within {held}; {len(broken):,} have a witness"

    def _proved_by(self, forest: Forest) -> set[int]:
        problem, violation = self.problem, self.problem.leaving(tuple(forest.classes))
        wanted = np.array(
            [self.radii[row] == radius for row, radius in zip(forest.rows, forest.radii, strict=True)]
        )
        if forest.is_alone:
            (row,), (radius,) = forest.rows, forest.radii
            check_tree(problem.network, Case(problem.around(row, radius), violation), forest.tree)
        else:
            low, high = problem.boxes(forest.rows, forest.radii)
            check_forest(problem.network, Case(problem.domain, violation), forest.tree, low, high, wanted)
        return set(compress(forest.rows, wanted))

    def stated(self) -> Stated:
        return {"rows": f"{len(self.problem.rows):,}", **self.problem.stated()}

    def is_vacuous(self) -> bool:
        return all(each is None for each in (*self.radii, *self.witnesses))


@np.errstate(all="ignore")
def check_forest(
    network: Network, case: Case, tree: SplitTree | None, low: Floats, high: Floats, wanted: Flags
) -> None:
    """Raise `Rejected` unless the condition holds nowhere in the wanted boxes."""
    if tree is None or tree.lemmas or tree.brackets or not tree.fits(network.shape):
        raise Rejected("the split tree doesn't fit the rows")
    checker = TreeChecker(network, case, tree)
    floor, ceiling, is_open = checker.waiting[0]
    checker.waiting = {
        root: (np.append(first, floor[len(first) :]), np.append(last, ceiling[len(last) :]), is_open & asked)
        for root, (first, last, asked) in enumerate(zip(low, high, wanted))
    }
    checker.count = len(low)
    checker.run()
