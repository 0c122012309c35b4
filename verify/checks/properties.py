"""Can a condition on a network's inputs and scores hold anywhere in a box?"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from verify.bounds.search import Outcome, search, solve_plainly
from verify.errors import unknown_name
from verify.evidence.properties import PropertyCertificate, PropertyWitness
from verify.evidence.witness import Point, simplify_point
from verify.exact import Box
from verify.networks.condition import Case, Condition, holds
from verify.networks.evaluate import enclose_scores, float_scores
from verify.networks.goal import Goal
from verify.networks.network import Network
from verify.verdict import Status, Verdict

ENGINES = ("auto", "z3")


def check_unreachable(network: Network, box: Box, violation: Condition, *, engine: str = "auto") -> Verdict:
    """Proved if the violation holds at no input of the box. Raises `Undecided`."""
    return check_cases(network, [Case(box, violation)], engine=engine)


def check_cases(network: Network, cases: Sequence[Case], *, engine: str = "auto") -> Verdict:
    """Proved if no case's condition holds at any input of its box. Raises `Undecided`."""
    if engine not in ENGINES:
        raise unknown_name("engine", engine, ENGINES)
    outcomes = []
    for case in cases:
        outcome = solve_plainly(network, case) if engine == "z3" else search(network, *case)
        if outcome.point is not None:
            witness = PropertyWitness(network, *case, outcome.point)
            witness.check()
            return Verdict(Status.REFUTED, outcome.method, counterexample=witness)
        outcomes.append(outcome)
    certify = partial(PropertyCertificate, network, cases, [outcome.tree for outcome in outcomes])
    return Verdict(Status.PROVED, "branch and bound", certify=certify)
