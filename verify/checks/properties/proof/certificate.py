"""Split trees that prove a statement."""

from collections.abc import Sequence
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
from verify.exact import float_above, float_below
from verify.exact.arrays import Flags, Floats
from verify.exact.floats import TINY
from verify.networks.condition import Case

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
                if tree is None:
                    raise Rejected("a case has no tree")
                _check_boxes(widened, case, tree)
        elif joined := join(widened):
            PropertyCertificate(joined[0], tuple(joined[1]), tuple(self.trees)).check()
        else:
            raise Rejected("the question can't be put to one joined network")
        box = hull(self.statement.shown.cases)
        where = f"its cases lie within {box}" if box else "no input can meet its conditions"
        return f"the split trees prove that {widened.claim}; {where}"

    def is_vacuous(self) -> bool | None:
        return None if isinstance(self.statement, Rule | Property) else False


def _check_boxes(question: Question, case: Case, tree: SplitTree) -> None:
    """The leaves must cover the box, and on the way to each, bounds must rule out every conjunction."""

    if not tree.fits([len(case.box)]):
        raise Rejected("the split tree doesn't fit the box")
    enclosure, kinds = Enclosure(question, case.condition), Kinds(case.box)
    members = Goal.of(case.condition, len(case.box), len(question.signals)).members
    ends = np.array([(float_below(low), float_above(high)) for low, high in case.box]).T
    pending, count = {0: (ends, np.ones(len(members), dtype=bool))}, 1
    for step in tree.steps:
        boxes, inherited = map(np.array, zip(*map(pending.pop, step.nodes.tolist())))
        kinds.tighten(boxes[:, 0], boxes[:, 1])
        possible, halves = (
            np.flatnonzero((boxes[:, 0] <= boxes[:, 1]).all(axis=1)),
            step.half_of(len(case.box)),
        )
        still_open = np.zeros_like(inherited)
        if len(possible):
            closed = (enclosure.bound(boxes[possible, 0], boxes[possible, 1]).least > 0) @ members.T
            still_open[possible] = inherited[possible] & ~closed
        for place, (box, own, side, cut) in enumerate(
            zip(boxes, still_open, step.variables, step.cuts, strict=True)
        ):
            below, above = box.copy(), box.copy()
            if side == LEAF:
                if own.any() and not _closes_in_parts(enclosure, members[own], box, ends):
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


def _closes_in_parts(enclosure: Enclosure, members: Flags, box: Floats, whole: Floats) -> bool:
    """Tighter steps can give a looser whole, so a leaf that another release closed may need more cuts."""
    boxes = box[None]
    for _ in range(_SPARE_HALVINGS):
        side = ((boxes[0, 1] - boxes[0, 0]) / (whole[1] - whole[0] + TINY)).argmax()
        below, above = boxes.copy(), boxes.copy()
        below[:, 1, side] = above[:, 0, side] = boxes[:, :, side].mean(axis=1)
        boxes = np.concatenate([below, above])
        boxes = boxes[~((enclosure.bound(boxes[:, 0], boxes[:, 1]).least > 0) @ members.T).all(axis=1)]
        if not len(boxes):
            return True
    return False
