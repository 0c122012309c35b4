"""The steps of a proof. Each replaces a region by parts that hold all of its counterexamples, often by none.

Only one counterexample must be kept: among the worst, one with the fewest ambiguous inputs.
A proof is a tree of steps, listed with each step before the proofs of its parts.
"""

from collections.abc import Iterable
from typing import Annotated, Any, NamedTuple

import numpy as np

from verify.checks.soundness.problem.claim import Decision, Literals
from verify.checks.soundness.problem.premises import literals_of, negations, states_of
from verify.checks.soundness.proof.region import AMBIGUOUS_ROW, Region
from verify.core import deadline
from verify.core.stored import Form, from_content
from verify.errors import Rejected
from verify.exact.arrays import Flags
from verify.extraction.margins import ACTIVE, INACTIVE, UNDECIDED

_SIGNS = {ACTIVE: "+", INACTIVE: "-", UNDECIDED: "?"}
_PER_INPUT = 8.0
"""Scales a count of inputs to about the size of the other demands."""


class NoGap(NamedTuple):
    """No case split can help here, so System Z decides only what the sound, cautious classifier does."""

    def closes(self, region: Region) -> bool:
        """Cases help only if both literals of an atom that can be undecided may help to meet the goal."""
        goal = region.question.goal
        if not (region.question.wrongly and goal.claim.is_sufficient):
            return False
        wanted = goal.wanted(goal.derive(goal.only_inputs(region.certain)))
        wanted[0] &= np.tile(region.states[AMBIGUOUS_ROW], 2)
        return not any((literals & negations(literals)).any() for literals in wanted)

    def parts(self, region: Region) -> list[Region]:
        if not self.closes(region):
            raise Rejected("a region is said to have no gap, but reasoning by cases may matter there")
        return []


class Bound(NamedTuple):
    """A sum with these multipliers would be at least 0 at a counterexample, but is negative throughout."""

    on_margin: float
    on_demands: list[float]
    on_units: list[float]

    def closes(self, region: Region) -> bool:
        if region.is_empty:
            return True
        on_demands, on_units = np.fromiter(self.on_demands, float), np.fromiter(self.on_units, float)
        signs_fit = self.on_margin >= 0 and (on_demands >= 0).all()
        return bool(signs_fit and -np.inf < region.bound(self.on_margin, on_demands, on_units) < 0)

    def parts(self, region: Region) -> list[Region]:
        if not self.closes(region):
            raise Rejected("a leaf's multipliers don't rule out a counterexample")
        return []


class SplitState(NamedTuple):
    """An input is active (0), inactive (1) or ambiguous (2), or it isn't."""

    input: int
    state: int
    holds_first: bool

    def parts(self, region: Region) -> list[Region]:
        if self.state > AMBIGUOUS_ROW:
            raise Rejected("an input is split on no state")
        first = self.holds_first
        return [region.with_state(self.input, self.state, holds) for holds in (first, not first)]


class SplitRange(NamedTuple):
    """An input or a unit's sum is at most this value, or at least."""

    position: int
    value: float
    below_first: bool

    def parts(self, region: Region) -> list[Region]:
        if not np.isfinite(value := float(self.value)):
            raise Rejected("a range is split at no number")
        ranges = [(-np.inf, value), (value, np.inf)]
        return [
            region.with_range(int(self.position), *ends) for ends in ranges[:: 1 if self.below_first else -1]
        ]


class World(NamedTuple):
    """The goal must be met in the world of these defaults, which takes one of these first-layer premises.

    Each part has the first of them that holds.
    """

    defaults: list[str]
    premises: list[int]

    def parts(self, region: Region) -> list[Region]:
        goal = region.question.goal
        defaults = read_defaults(goal, self.defaults)
        others = possible_premises(region, defaults[0])
        premises = list(map(int, self.premises))
        others[premises] = False
        if goal.may_be_met_in(defaults, others):
            raise Rejected("a goal may be met without any of the premises that the proof goes on to try")
        parts = []
        for premise in premises:
            parts.append(region.with_premise(defaults[0], premise))
            region = region.without_premise(defaults[0], premise)
        return parts


class Monotone(NamedTuple):
    """At the worst counterexample, the output's derivative is zero in every ambiguous input."""

    def parts(self, region: Region) -> list[Region]:
        question = region.question
        monotone = question.failure.monotone_inputs(region.low, region.high)
        return [region.without_ambiguity(monotone & question.inputs.free)]


class Vertex(NamedTuple):
    """The worst counterexample needs no more ambiguous inputs than the first layer has sums to keep fixed."""

    @staticmethod
    def most_ambiguous(region: Region) -> int:
        stages = region.question.failure.stages
        return len(stages[0].bias) if stages else 1

    def parts(self, region: Region) -> list[Region]:
        free = region.question.inputs.free
        spare = self.most_ambiguous(region) + 0.5 - free.sum()
        return [region.with_demand(np.where(np.tile(free, 2), _PER_INPUT, 0), _PER_INPUT * spare, 0)]


Step = NoGap | Bound | SplitState | SplitRange | World | Monotone | Vertex
_STEPS: dict[str, Any] = {
    "no gap": NoGap,
    "bound": Bound,
    "state": SplitState,
    "range": SplitRange,
    "world": World,
    "monotone": Monotone,
    "vertex": Vertex,
}
_NAMES = {step: name for name, step in _STEPS.items()}


def _listed(step: Step) -> list[Any]:
    return [_NAMES[type(step)], *step]


def _step(listed: list[Any]) -> Step:
    kind = _STEPS[from_content(str, listed[0])]
    return from_content(kind, dict(zip(kind._fields, listed[1:], strict=True)))


StoredStep = Annotated[Step, Form(list, _listed, _step)]


def check_proof(whole: Region, steps: Iterable[Step]) -> None:
    pending = [whole]
    for step in steps:
        deadline.check()
        if not pending:
            raise Rejected("a proof goes on after its last region")
        pending += reversed(step.parts(pending.pop()))
    if pending:
        raise Rejected(f"the proof for '{whole.question.goal}' leaves a region open")


def possible_premises(region: Region, defaults: Flags) -> Flags:
    """The first-layer premises that may hold in the region, once ambiguous inputs take these defaults."""
    first = region.question.goal.layers[0]
    possible = first.hold(region.possible | (defaults & ~negations(region.certain)))
    if region.failed:
        earlier, premises = map(np.array, zip(*region.failed))
        # A premise stays failed unless an input that may be ambiguous now has a more helpful default.
        gained = defaults & ~earlier & np.tile(region.states[AMBIGUOUS_ROW], 2) & first.mentions.T[premises]
        possible[premises[~gained.any(axis=1)]] = False
    return possible


def defaults_text(defaults: Literals) -> list[str]:
    return ["".join(map(_SIGNS.__getitem__, states_of(layer).tolist())) for layer in defaults]


def read_defaults(goal: Decision, texts: list[str]) -> list[Flags]:
    """One sign per atom. Only the cautious classifier can be defeated by leaving an atom undecided."""
    states = {sign: state for state, sign in _SIGNS.items()}
    if goal.claim.splits_cases:
        del states[_SIGNS[UNDECIDED]]
    widths = goal.claim.reading.logistic.shape[:-1]
    if tuple(map(len, texts)) != widths or not set("".join(texts)) <= set(states):
        raise Rejected("a world doesn't give each atom a value")
    return [literals_of(np.array([states[sign] for sign in text], dtype=np.int8)) for text in texts]
