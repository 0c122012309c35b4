"""Can a condition on a network's inputs and scores hold anywhere in a box?"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from verify.checks.properties.proof.reachability import PropertyCertificate, PropertyWitness
from verify.checks.properties.search.attack import Attack
from verify.checks.properties.search.branch_and_bound import Outcome, search, solve_plainly
from verify.checks.properties.search.subject import FloatNetwork, Function
from verify.core.verdict import Status, Verdict
from verify.domains.witness import Point, simplify_point
from verify.errors import OutOfTime, Rejected, unknown_name
from verify.exact import Box
from verify.networks.condition import Case, Condition
from verify.networks.network import Network

ENGINES = ("auto", "z3")


def check_unreachable(network: Network, box: Box, violation: Condition, *, engine: str = "auto") -> Verdict:
    """Proved if the violation holds at no input of the box. Raises `Undecided`."""
    return check_cases(network, [Case(box, violation)], engine=engine)


def check_cases(network: Network, cases: Sequence[Case], *, engine: str = "auto") -> Verdict:
    """Proved if no case's condition holds at any input of its box. Raises `Undecided`."""
    if engine not in ENGINES:
        raise unknown_name("engine", engine, ENGINES)
    proofs: list[Outcome] = []
    for case in cases:
        outcome = solve_plainly(network, case) if engine == "z3" else search(network, *case)
        if outcome.point is not None:
            witness = _witness(network, case, outcome.point)
            return Verdict(Status.REFUTED, outcome.method, counterexample=witness)
        proofs.append(outcome)
    if any(proof.outgrown for proof in proofs):
        return Verdict(Status.PROVED, method_of(proofs), notes=("the proof was too large to keep",))
    certify = partial(PropertyCertificate, network, cases, [proof.tree for proof in proofs])
    return Verdict(Status.PROVED, method_of(proofs), certify=certify)


def method_of(proofs: list[Outcome]) -> str:
    if len(proofs) == 1:
        return proofs[0].method
    names = dict.fromkeys(proof.method.partition(",")[0] for proof in proofs)
    return f"{' and '.join(names)}, {len(proofs):,} boxes" if proofs else "no input is allowed"


def _witness(network: Network, case: Case, point: Point) -> PropertyWitness:
    """Floats suggest a better point, but only an exact replay makes it the witness."""
    with suppress(OverflowError, OutOfTime, Rejected), np.errstate(all="ignore"):
        witness = PropertyWitness(network, *case, polish(FloatNetwork(network), case, point))
        witness.check()
        return witness
    witness = PropertyWitness(network, *case, point)
    witness.check()
    return witness


def polish(function: Function, case: Case, point: Point) -> Point:
    """Widen a violation's margin, then spend up to half of it on shorter numbers. Replay the result."""
    attack = Attack(function, case)

    def depth(candidate: Point) -> float:
        rows = np.array([candidate], dtype=np.float64)
        return float(attack.goal.depths(rows, function.scores(rows))[0])

    deep = attack.deepen(point) if np.isfinite(depth(point)) else point
    margin = depth(deep) / 2
    return simplify_point(deep, case.box, lambda candidate: depth(candidate) >= margin)
