"""Put a constraint to branch and bound, one level at a time."""

import math
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations

import numpy as np

from verify.checks.properties.search.attack import Attack
from verify.checks.properties.search.branch_and_bound import Outcome, Search
from verify.checks.properties.search.reachability import polish
from verify.checks.properties.search.subject import FloatNetwork
from verify.checks.prover.problem.constraint import Constraint
from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.constraint import ConstraintCertificate, OutputOrder, Trees, escape, unsettled
from verify.checks.prover.proof.counterexample import ConstraintWitness
from verify.checks.prover.proof.levels import below
from verify.checks.prover.search.settle import briefly
from verify.checks.prover.search.verdicts import (
    LEAST_SECONDS_ON_PREMISES,
    Degree,
    FuzzyVerdict,
    Satisfiability,
)
from verify.core import deadline
from verify.core.text import counted
from verify.core.verdict import Json, Status
from verify.domains.witness import Point, simplify_point
from verify.errors import OutOfTime, Undecided
from verify.exact import HALF, ONE, UNIT, ZERO, Interval, Rational, number_text
from verify.fuzzy.connectives import JUMPS, Connective
from verify.fuzzy.formula import Formula
from verify.networks.condition import Case, comparisons

_GAPS = tuple(map(Rational, ("0.09713", "0.00971", "0.00093")))
"""Between a value and the next level. They are odd, since bounds can't prove a level that is attained."""
_STEP = Rational("0.0001")
_FIRST_NODES, _GROWTH = 100, 8
_STARTS = 48
_SECONDS_ON_A_TIE = 2
_VACUOUS = "no input of the domain meets the premises, so everything follows from them"


@dataclass(frozen=True, repr=False, eq=False)
class EnclosedDegree(Degree):
    """Proved once the `enclosure` is at most 0.001 wide. An unknown verdict has a wider one."""

    def findings(self) -> list[str]:
        if self.witness is None:
            return FuzzyVerdict.findings(self)
        assert self.enclosure
        return [*[_degree_text(self.enclosure)] * self.unknown, *self.witness.lines()]

    def details(self) -> Json:
        details = super().details() | (self.witness.summary() if self.witness else {})
        return details | {"degree": details["enclosure"]} if self.enclosure else details


class _Attempt:
    """Is the goal anywhere below the level? It can pause."""

    def __init__(self, problem: Constraint, goal: Formula | None, level: Rational, engine: str) -> None:
        self.network, self._cases = below(problem, goal, level)
        self._searches = [Search(self.network, case, engine) for case in self._cases]
        self._outcomes: dict[int, Outcome] = {}
        self.found: tuple[Case, Point] | None = None
        self.stop: Undecided | None = None

    @property
    def is_proved(self) -> bool:
        return self.found is None and len(self._outcomes) == len(self._cases)

    @property
    def is_open(self) -> bool:
        return not (self.found or self.stop or self.is_proved)

    @property
    def method(self) -> str:
        names = " and ".join(dict.fromkeys(each.method.partition(",")[0] for each in self._outcomes.values()))
        nodes = sum(search.nodes for search in self._searches)
        return f"{names}, {counted(max(nodes, 1), 'node')}" if names else "exact rewriting"

    def run(self, nodes: float) -> "_Attempt":
        for place, search in enumerate(self._searches):
            if self.found is None and place not in self._outcomes:
                try:
                    outcome = search.run(nodes)
                except Undecided as stop:  # another case may still hold
                    if isinstance(stop, OutOfTime):
                        raise
                    self.stop, outcome = stop, None
                if outcome:
                    self._outcomes[place] = outcome
                    self.found = None if outcome.point is None else (self._cases[place], outcome.point)
        return self

    def trees(self) -> Trees:
        if any(each.outgrown for each in self._outcomes.values()):
            raise Undecided("the proof is too large to keep")
        return [self._outcomes[place].tree for place in range(len(self._cases))]


class _Prover:
    """Keeps from one level to the next the orders of outputs, and the subformulas that are 1."""

    def __init__(self, problem: Constraint, engine: str) -> None:
        self._problem, self._engine, self._question = problem, engine, problem.question
        self._attempts: dict[tuple[Formula | None, Rational], _Attempt] = {}
        self._orders: dict[OutputOrder, _Attempt] = {}
        self._settled: set[Formula] = set()
        self._hopeless: set[Formula] = set()

    def attempt(self, goal: Formula | None, level: Rational = ONE) -> _Attempt:
        if (goal, level) not in self._attempts:
            self._attempts[goal, level] = _Attempt(self._problem, goal, level, self._engine)
        return self._attempts[goal, level]

    def decide(self, level: Rational | None) -> _Attempt:
        """Without a level, only the premises count. The search and the lemmas take turns."""
        goal, nodes = None if level is None else self._question.goal, _FIRST_NODES
        while True:
            attempt = self.attempt(goal and unsettled(goal, self._settled), ONE if level is None else level)
            ties = self._ties(goal, level == 1) if goal else []
            if not ties:
                attempt.run(math.inf)
            else:
                briefly(_SECONDS_ON_A_TIE * nodes / _FIRST_NODES, partial(attempt.run, nodes))
            if attempt.found or attempt.is_proved:
                return attempt
            if not ties:
                raise attempt.stop or Undecided("the search ended without an answer")
            for node in ties:
                self._settle(node, nodes)
            nodes *= _GROWTH

    def _ties(self, goal: Formula, is_exact: bool) -> list[Formula]:
        """The subformulas of which it matters whether they are exactly 1."""
        jumps = (*JUMPS, Connective.PRODUCT_IMPLIES)
        roots = [goal] * is_exact + [node for node in Entailment((goal,)).nodes if node.op in jumps]
        done = self._settled | self._hopeless
        return [node for node in Entailment(tuple(roots)).conjuncts if node not in done]

    def _settle(self, node: Formula, nodes: float) -> None:
        """Z3 suggests values at which the node is not 1, and a proved order rules them out."""
        named = [place for each, place in self._problem.outputs.items() if each in self._question.nodes]
        try:
            while True:
                with deadline.limit(_SECONDS_ON_A_TIE * nodes / _FIRST_NODES):
                    values = escape(self._problem, node, self._orders)
                if values is None:
                    return self._settled.add(node)
                known = {place: values[f"y{place}"] for place in named if f"y{place}" in values}
                broken = [OutputOrder(a, b) for a, b in permutations(known, 2) if known[b] < known[a]]
                order = next(
                    (each for each in broken if self.attempt(each.formula).run(nodes).is_proved), None
                )
                if order is None:
                    break
                self._orders[order] = self.attempt(order.formula)
            if not any(self.attempt(each.formula).is_open for each in broken):
                self._hopeless.add(node)
        except Undecided as stop:
            deadline.check()
            if not isinstance(stop, OutOfTime):
                self._hopeless.add(node)

    def witness(
        self, attempt: _Attempt, level: Rational | None, *, deepest: bool = False
    ) -> ConstraintWitness:
        """Floats suggest a better input, but only an exact replay makes it the witness."""
        assert attempt.found
        case, point = attempt.found
        points = [point]
        with suppress(OverflowError, OutOfTime), np.errstate(all="ignore"):
            function = FloatNetwork(attempt.network)
            if deepest and comparisons(case.condition):
                points.insert(0, Attack(function, case).deepen(point, _STARTS))
            else:
                points.insert(0, polish(function, case, point))
        for each in points:
            witness = ConstraintWitness(self._problem, each, level or ONE, strict=level is not None)
            if witness.stands:
                return witness
        raise Undecided("the answer hangs on more digits than the outputs are enclosed to")

    def certificate(
        self, attempt: _Attempt, bound: Rational | None, example: ConstraintWitness | None
    ) -> ConstraintCertificate:
        orders = [(order, own.trees()) for order, own in self._orders.items()]
        settled = sorted(self._question.nodes[node] for node in self._settled)
        found = (example.point, example.level) if example else ()
        return ConstraintCertificate(self._problem, bound, attempt.trees(), orders, settled, *found)

    def method(self, attempt: _Attempt) -> str:
        orders = f" from {counted(len(self._orders), 'order')} of outputs" * bool(self._orders)
        return attempt.method + f", with {counted(len(self._settled), 'subformula')} settled{orders}" * bool(
            self._settled
        )

    def copy(self) -> "_Prover":
        """As it is now, for a certificate that is built later."""
        other = _Prover(self._problem, self._engine)
        other._orders, other._settled = dict(self._orders), set(self._settled)
        return other


def check_constraint(problem: Constraint, engine: str) -> FuzzyVerdict:
    start, prover = time.monotonic(), _Prover(problem, engine)
    attempt = prover.decide(ONE)
    if attempt.found:
        return FuzzyVerdict(Status.REFUTED, attempt.method, counterexample=_clear(prover, attempt))
    method, example, vacuous = prover.method(attempt), None, None
    with suppress(Undecided), deadline.limit(max(LEAST_SECONDS_ON_PREMISES, 2 * (time.monotonic() - start))):
        if not (problem.premises or problem.where):
            vacuous = False
        elif (premises := prover.decide(None)).found:
            example, vacuous = prover.witness(premises, None), False
        else:
            certify = partial(prover.certificate, premises, None, None)
            return FuzzyVerdict(Status.PROVED, method, vacuous=True, notes=(_VACUOUS,), certify=certify)
    return FuzzyVerdict(
        Status.PROVED, method, vacuous=vacuous, certify=partial(prover.certificate, attempt, ONE, example)
    )


def _clear(prover: _Prover, attempt: _Attempt) -> ConstraintWitness:
    """Two logits can be far apart where both outputs are nearly 1, so look for a value that shows."""
    witness = prover.witness(attempt, ONE)
    for level in (HALF, 1 - _GAPS[1]):
        with suppress(Undecided), deadline.limit(_SECONDS_ON_A_TIE):
            is_faint = witness.enclosure and witness.enclosure.high > 1 - _GAPS[1]
            if is_faint and (lower := prover.attempt(witness.problem.question.goal, level).run(0)).found:
                witness = replace(prover.witness(lower, level), level=ONE)
    return witness


def satisfy_constraint(problem: Constraint, engine: str) -> Satisfiability:
    prover = _Prover(problem, engine)
    if (attempt := prover.decide(None)).is_proved:
        return Satisfiability(
            Status.REFUTED, attempt.method, certify=partial(prover.certificate, attempt, None, None)
        )
    witness = prover.witness(attempt, None)
    return Satisfiability(Status.PROVED, attempt.method, witness=witness, certify=lambda: witness)


def enclose_degree(problem: Constraint, engine: str) -> Degree:
    """Aim just below the lowest value so far, and ever closer to it. A quotient rules out `minimise`."""
    start, prover = time.monotonic(), _Prover(problem, engine)
    if (attempt := prover.decide(None)).is_proved:
        certify = partial(prover.certificate, attempt, None, None)
        return EnclosedDegree(
            Status.PROVED,
            attempt.method,
            "the degree is 1",
            vacuous=True,
            notes=(_VACUOUS,),
            certify=certify,
            enclosure=Interval(ONE, ONE),
        )
    lowest, bound, reason = _rounded_up(prover.witness(attempt, None)), ZERO, ""
    proof = prover.copy(), prover.attempt(problem.question.goal, ZERO)
    try:
        for gap in _GAPS:
            while (level := lowest.level - gap) > bound:
                deadline.report(_degree_text(Interval(bound, lowest.level)))
                if (attempt := prover.decide(level)).found:
                    lowest = _rounded_up(prover.witness(attempt, level, deepest=True))
                else:
                    bound, proof = level, (prover.copy(), attempt)
    except Undecided as stop:
        reason = "the time limit ran out" if isinstance(stop, OutOfTime) else str(stop)
    with suppress(Undecided), deadline.limit(max(3 * _SECONDS_ON_A_TIE, time.monotonic() - start)):
        if not reason and lowest.level == 1 and (attempt := prover.decide(ONE)).is_proved:
            bound, proof = ONE, (prover, attempt)
        point = simplify_point(lowest.point, problem.box, lambda near: replace(lowest, point=near).stands)
        lowest = replace(lowest, point=point)
    enclosure = Interval(bound, lowest.level)
    return EnclosedDegree(
        Status.UNKNOWN if reason else Status.PROVED,
        proof[0].method(proof[1]) if bound else "unfinished search" if reason else attempt.method,
        "" if reason else _degree_text(enclosure),
        reason,
        certify=partial(proof[0].certificate, proof[1], bound, lowest),
        enclosure=enclosure,
        witness=lowest,
    )


def _rounded_up(witness: ConstraintWitness) -> ConstraintWitness:
    """That the value is at most a short decimal."""
    return replace(witness, level=math.ceil((witness.enclosure or UNIT).high / _STEP) * _STEP, strict=False)


def _degree_text(enclosure: Interval) -> str:
    low, high = map(number_text, enclosure)
    return f"the degree lies in [{low}, {high}]" if enclosure.width else f"the degree is {low}"
