"""Does a classifier that reasons from the extracted base imply the network?"""

from dataclasses import replace

import numpy as np

from verify.checks.soundness.problem.claim import Classifier, SoundnessProblem
from verify.checks.soundness.search.everywhere import check_everywhere
from verify.checks.soundness.search.rows import check_rows
from verify.checks.soundness.search.verdict import Soundness
from verify.domains.rows import Rows
from verify.errors import Undecided


@np.errstate(all="ignore")
def check_soundness(claim: SoundnessProblem, rows: Rows | None = None) -> Soundness:
    if claim.classifier is Classifier.CAUTIOUS or claim.is_sufficient:
        return _check(claim, rows)
    # System Z is classical entailment only if no two premises clash, which false ones may.
    verdict = _check(replace(claim, classifier=Classifier.CAUTIOUS), rows)
    if not verdict.refuted:
        raise Undecided("the extracted premises don't follow from the network's weights")
    return verdict


def _check(claim: SoundnessProblem, rows: Rows | None) -> Soundness:
    return check_everywhere(claim) if rows is None else check_rows(claim, rows)
