"""Decide a claim about pairs of inputs, with one of the user's rows in the counterexample if possible."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

import numpy as np

from verify.checks.properties.problem.outputs import OutputProblem, PairClaim
from verify.checks.properties.problem.pairing import Pairing
from verify.checks.properties.problem.rewriting import within
from verify.checks.properties.proof.pair_witness import PairWitness
from verify.checks.properties.proof.pairs import PairCertificate
from verify.checks.properties.search.answer import in_floats
from verify.checks.properties.search.attack import Attack, Found
from verify.checks.properties.search.branch_and_bound import OUTSIDER_SHARE, Outcome, Search, turns
from verify.checks.properties.search.pairs import PairSubject
from verify.checks.properties.search.reachability import method_of, polish
from verify.checks.properties.search.vacuity import admits_no_input
from verify.core import deadline
from verify.core.verdict import Status, Verdict
from verify.domains.domain import Domain
from verify.domains.rows import Rows
from verify.domains.witness import Point
from verify.errors import OutOfTime, Undecided
from verify.exact import ONE, ZERO, Interval
from verify.networks.condition import AllOf, AnyOf, Case, Comparison, comparisons

_Searches = Sequence[tuple[Pairing, Search]]

_DRAWS, _STARTS = 32, 64
_ROWS_AT_ONCE = 512
_MOST_PRODUCTS = 2**32
"""Of a weight and a value, in looking through the rows."""


def decide_pairs(claim: PairClaim, rows: Rows | None, engine: str) -> Verdict:
    """Raises `Undecided`."""
    if engine == "auto":
        try:
            with in_floats():
                return _by_changes(claim, rows)
        except Undecided as stop:  # on two copies side by side, Z3 can close what floats can't
            if isinstance(stop, OutOfTime) or not all(
                each.network.is_piecewise_linear for each in claim.pairings
            ):
                raise
    return _conclude(claim, _side_by_side(claim, engine), joined=True)


def _side_by_side(claim: PairClaim, engine: str = "auto") -> _Searches:
    return [(each, Search(each.joined, case, engine)) for each in claim.pairings for case in each.cases]


def cannot_vary(problem: OutputProblem) -> bool:
    """Exactly: whether the named features are the same in both inputs of every pair."""
    pairs = problem.pairs
    twins = [(place, pairs.partners[place]) for place in pairs.columns]
    less = AnyOf(tuple(Comparison(((one, ONE), (other, -ONE)), (), ZERO, True) for one, other in twins))
    for box, condition in pairs.cases:  # They come in both orders, so one direction is enough.
        if any(box[one].low < box[other].high for one, other in twins) and not (
            comparisons(condition)
            and admits_no_input(AllOf((*within(box), condition, less)), len(box), None, box)
        ):
            return False
    return True


def _by_changes(claim: PairClaim, rows: Rows | None) -> Verdict:
    searches = [
        (each, Search(PairSubject(each, case), case)) for each in claim.shortened for case in each.cases
    ]
    at_roots = [search.run(0) for _, search in searches]
    if all(outcome and outcome.point is None for outcome in at_roots):
        return _conclude(claim, searches, joined=False)
    cases = [(pairing, case) for pairing in claim.pairings for case in pairing.cases]
    for pairing, case in cases:
        for place, pinned, point in _on_rows(pairing, case, rows) if rows is not None else ():
            if witness := _witness(claim, pairing, Case(pinned, case.condition), point):
                notes = (f"one of the inputs is that of {place}",)
                return Verdict(Status.REFUTED, "evaluation of the rows", counterexample=witness, notes=notes)
    for pairing, case in cases if not any(outcome and outcome.point for outcome in at_roots) else ():
        try:
            attack = Attack(PairSubject(pairing, case), case)
            if len(attack.goal.members):
                attack.sweep(_STARTS)
        except Found as found:
            if witness := _witness(claim, pairing, case, found.point):
                return Verdict(Status.REFUTED, found.method, counterexample=witness)
    # Two copies side by side can do better on a large change, but tie wherever there is none.
    rivals: _Searches = []
    for nodes in turns() if claim.epsilon else ():
        if _advance(searches, nodes):
            break
        if nodes and _advance(rivals := rivals or _side_by_side(claim), OUTSIDER_SHARE * nodes):
            return _conclude(claim, rivals, joined=True)
    return _conclude(claim, searches, joined=False)


def _advance(searches: _Searches, nodes: float) -> bool:
    """Whether they can conclude after a turn."""
    for _, search in searches:
        outcome = search.run(search.nodes + nodes)
        if outcome is None or outcome.point is not None:
            return outcome is not None
    return True


def _conclude(claim: PairClaim, searches: _Searches, *, joined: bool) -> Verdict:
    proofs: list[Outcome] = []
    for pairing, search in searches:
        outcome = search.finish()
        if outcome.point is not None:
            free = claim.pairings[0] if pairing.step is not None else pairing
            point = free.variables(*pairing.points(outcome.point))
            for case in free.cases:
                if case.box.holds(point) and (witness := _witness(claim, free, case, point)):
                    return Verdict(Status.REFUTED, outcome.method, counterexample=witness)
            raise Undecided("two outputs differ by less than they are enclosed to")
        proofs.append(outcome)
    trees = [proof.tree for proof in proofs]
    certify = (
        None if any(proof.outgrown for proof in proofs) else partial(PairCertificate, claim, joined, trees)
    )
    notes = () if certify else ("the proof was too large to keep",)
    return Verdict(Status.PROVED, method_of(proofs), vacuous=cannot_vary(claim), notes=notes, certify=certify)


def _witness(claim: PairClaim, pairing: Pairing, case: Case, point: Point) -> PairWitness | None:
    """Floats suggest a better pair, but only an exact replay makes it the witness."""
    points = [point]
    with suppress(Undecided), in_floats():
        points.insert(0, polish(PairSubject(pairing, case), case, point))
    witnesses = (PairWitness(claim, *pairing.points(each)) for each in points)
    return next((it for it in witnesses if claim.covers(it.point, it.other) and it.breaks_the_claim), None)


def _on_rows(pairing: Pairing, case: Case, rows: Rows) -> Iterator[tuple[str, Domain, Point]]:
    """Rows that seem to be in a violation: each one's place, its part of the box, and the pair."""
    subject, count = PairSubject(pairing, case), len(pairing.partners)
    attack, box = Attack(subject, case), Domain.of(case.box, list(map(str, range(len(case.box)))))
    work, draws = 4 * sum(layer.float_weights.size for layer in pairing.network.layers), attack.draw(_DRAWS)
    for own in (list(range(count)), list(pairing.partners)):
        others = np.setdiff1d(np.arange(len(box)), own)
        variants = draws[np.unique(draws[:, others], axis=0, return_index=True)[1]]
        inside = ((attack.low[:, own] <= rows.floats) & (rows.floats <= attack.high[:, own])).all(axis=1)
        usable = np.flatnonzero(inside)[: _MOST_PRODUCTS // (work * len(variants))]
        for start in range(0, len(usable), _ROWS_AT_ONCE):
            deadline.check()
            chosen = usable[start : start + _ROWS_AT_ONCE].repeat(len(variants))
            tried = np.tile(variants, (len(chosen) // len(variants), 1))
            tried[:, own] = rows.floats[chosen]
            depths = attack.goal.depths(tried, subject.scores(tried))
            # A premise that is only just met has the depth zero, but so has a tie.
            for best in np.argsort(-depths)[
                : min(2, np.sum(depths > 0)) or int(depths.max() == 0 and not start)
            ]:
                exact = dict(zip(own, rows.exact(row := int(chosen[best]))))
                point = tuple(
                    exact.get(at, value) for at, value in enumerate(box.nearest(tried[best].tolist()))
                )
                if box.holds(point):
                    sides = [
                        Interval(exact[at], exact[at]) if at in exact else side for at, side in enumerate(box)
                    ]
                    yield rows.place(row), box.within(sides), point
