"""Split trees that prove a statement."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from verify.checks.properties.problem.cases import hull
from verify.checks.properties.problem.goal import Goal
from verify.checks.properties.problem.heads import pull_back
from verify.checks.properties.problem.joining import join
from verify.checks.properties.problem.question import Question
from verify.checks.properties.problem.statements import Property, Rule, StatementEvidence
from verify.checks.properties.proof.affine.enclosure import Enclosure
from verify.checks.properties.proof.kinds import Kinds
from verify.checks.properties.proof.reachability import PropertyCertificate
from verify.checks.properties.proof.tree import LEAF, SplitTree
from verify.core.text import counted
from verify.errors import Rejected
from verify.exact import Box, float_above, float_below
from verify.exact.arrays import Flags, Floats
from verify.exact.floats import TINY
from verify.networks.condition import Case

_Least = Callable[[Floats, Floats], Floats]
"""By box and comparison: a number that is positive only if the comparison is false throughout."""
_SPARE_HALVINGS = 5


@dataclass(frozen=True, eq=False, repr=False)
class QuestionCertificate(StatementEvidence):
    """One split tree for each case."""

    kind = "query.certificate"

    joined: bool
    """Whether the trees are about the networks joined into one, or are to be closed by affine arithmetic."""
    trees: Sequence[SplitTree | None]

    def check(self) -> str:
        widened = pull_back(self.statement.question, widen=True)
        if len(self.trees) != len(widened.cases):
            raise Rejected(f"{counted(len(self.trees), 'tree')} for {counted(len(widened.cases), 'case')}")
        if not self.joined:
            for case, tree in zip(widened.cases, self.trees):
                _check_enclosures(widened, case, tree)
        elif joined := join(widened):
            PropertyCertificate(joined[0], tuple(joined[1]), tuple(self.trees)).check()
        else:
            raise Rejected("the question can't be put to one joined network")
        box = hull(self.statement.shown.cases)
        where = f"its cases lie within {box}" if box else "no input can meet its conditions"
        return f"the split trees prove that {widened.claim}; {where}"

    def is_vacuous(self) -> bool | None:
        return None if isinstance(self.statement, Rule | Property) else False


def _check_enclosures(question: Question, case: Case, tree: SplitTree | None) -> None:
    enclosure = Enclosure(question, case.condition)
    members = Goal.of(case.condition, len(case.box), len(question.signals)).members
    check_boxes(lambda low, high: enclosure.bound(low, high).least, members, case.box, tree)


def check_boxes(least: _Least, members: Flags, whole: Box, tree: SplitTree | None) -> None:
    """The leaves must cover the box, and on the way to each, bounds must rule out every conjunction."""
    if tree is None:
        raise Rejected("a case has no tree")
    if not tree.fits([len(whole)]):
        raise Rejected("the split tree doesn't fit the box")
    kinds, ends = Kinds(whole), np.array([(float_below(low), float_above(high)) for low, high in whole]).T

    def still_open(boxes: Floats, conjunctions: Flags) -> Flags:
        kinds.tighten(boxes[:, 0], boxes[:, 1])
        possible = np.all(boxes[:, 0] <= boxes[:, 1], axis=1)
        is_open = conjunctions & possible[:, None]
        if possible.any():
            is_open[possible] &= ~((least(boxes[possible, 0], boxes[possible, 1]) > 0) @ members.T)
        return is_open

    pending, count = {0: (ends, np.ones(len(members), dtype=bool))}, 1
    for step in tree.steps:
        boxes, inherited = map(np.array, zip(*map(pending.pop, step.nodes.tolist())))
        is_open, halves = still_open(boxes, inherited), step.half_of(len(whole))
        for place, (box, own, side, cut) in enumerate(
            zip(boxes, is_open, step.variables, step.cuts, strict=True)
        ):
            below, above = box.copy(), box.copy()
            if side == LEAF:
                if own.any() and not _closes_in_parts(still_open, own, box, ends):
                    raise Rejected("the bounds on a leaf don't exclude a violation")
                continue
            if place in halves:
                below[1], above[1] = kinds.halved(box[1], halves[place])
            elif side >= 0 and box[0, side] <= cut <= box[1, side]:
                below[1, side] = above[0, side] = cut
            else:
                raise Rejected("a node is not cut within its box")
            pending[count], pending[count + 1] = (below, own), (above, own)
            count += 2
    if any(own.any() for _, own in pending.values()):
        raise Rejected("the leaves don't cover the box")


def _closes_in_parts(
    still_open: Callable[[Floats, Flags], Flags], own: Flags, box: Floats, whole: Floats
) -> bool:
    """Tighter steps can give a looser whole, so a leaf that another release closed may need more cuts."""
    boxes = box[None]
    for _ in range(_SPARE_HALVINGS):
        side = ((boxes[0, 1] - boxes[0, 0]) / (whole[1] - whole[0] + TINY)).argmax()
        below, above = boxes.copy(), boxes.copy()
        below[:, 1, side] = above[:, 0, side] = boxes[:, :, side].mean(axis=1)
        boxes = np.concatenate([below, above])
        boxes = boxes[still_open(boxes, own).any(axis=1)]
        if not len(boxes):
            return True
    return False
