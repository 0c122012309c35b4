"""Local search for a world that keeps the classifier from a goal, or for a pattern that meets it.

Nothing here needs to succeed, but good worlds make small proofs: few premises must stay unmet, and by far.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from verify.checks.soundness.problem.claim import Decision, Literals
from verify.checks.soundness.problem.premises import negations
from verify.checks.soundness.proof.region import Region
from verify.checks.soundness.proof.steps import World, defaults_text, possible_premises
from verify.checks.soundness.search.relaxation import TOLERANCE, Optimum
from verify.core import deadline
from verify.exact.arrays import Flags, Floats
from verify.extraction.margins import ACTIVE, INACTIVE

SPREAD = 3.0
"""How far below the nearest premise another one still counts."""
PASSES = ((0.2, 0.1), (0.0, 0.005))
"""First for a world that also serves nearby patterns, then for any. Each pass has the share by which every
input counts as ambiguous, and how gradually a premise comes to hold, as a share of its gains' norm."""


class LocalSearch:
    """Works on atoms, not literals: a premise's surplus is slopes · (how active each parent is) + offset."""

    def __init__(self, goal: Decision) -> None:
        self._goal = goal
        halves = [np.split(layer.by_literal, 2) for layer in goal.layers]
        self._slopes = [active - inactive for active, inactive in halves]
        self._offsets = [pair[1].sum(axis=0) - layer.needed for pair, layer in zip(halves, goal.layers)]
        self._norms = [np.linalg.norm(slopes, axis=0) + TOLERANCE for slopes in self._slopes]
        self._ends = np.cumsum([len(slopes) for slopes in self._slopes[1:]], dtype=int)

    def world(self, region: Region, candidate: Optimum, *, thorough: bool) -> World | None:
        """A step that rules out the candidate. It blocks the premises that its input is furthest from."""
        goal, literals = self._goal, candidate.literals
        inputs = candidate.values[: len(literals) // 2]
        if not goal.claim.splits_cases:
            return world_step(region, goal.only_inputs(np.zeros(len(literals), dtype=bool)), candidate)
        for earlier in {each.tobytes(): each for each, _ in reversed(region.failed)}.values():
            # What is known to fail in an earlier world needs no part of its own.
            defaults = [earlier, *self._hidden_defaults(_surplus(goal, earlier, literals), PASSES[0][1])]
            if step := world_step(region, defaults, candidate):
                return step
        surplus = inputs @ self._slopes[0] + self._offsets[0]
        actives, possible = inputs > 0.5, possible_premises(region, np.ones(len(literals), dtype=bool))
        for doubt, softness in PASSES if thorough else PASSES[:1]:
            defaults = [_literals(actives), *self._hidden_defaults(surplus, softness)]
            if blockers := _blockers(goal, defaults, surplus, possible):
                actives = _descend(partial(self._nearness, blockers, literals * (1 - doubt)), actives[None])
                defaults[0] = _literals(actives)
            if step := world_step(region, defaults, candidate):
                return step
            surplus = _surplus(goal, defaults[0], literals)
        return None

    def _nearness(self, premises: list[int], literals: Floats, actives: Flags) -> Floats:
        """For each row of the inputs' defaults, a smooth maximum of these premises' surpluses."""
        surplus = _mixed(actives, literals) @ self._slopes[0][:, premises] + self._offsets[0][premises]
        return np.logaddexp.reduce(surplus / SPREAD, axis=1)

    def _hidden_defaults(self, first: Floats, softness: float) -> list[Flags]:
        """Atoms start in the nearer state, and those of the last layer against one of the goal's premises."""
        if len(self._slopes) == 1:
            return []
        surplus, against = first, self._slopes[-1].T < 0
        if len(self._slopes) == 2 and len(against) == 1:
            return [_literals(against[0])]
        starts = []
        for slopes, offsets in zip(self._slopes[1:-1], self._offsets[1:]):
            nearer = surplus[: len(slopes)] > surplus[len(slopes) :]
            starts.append(np.tile(nearer, (len(against), 1)))
            surplus = nearer @ slopes + offsets
        actives = _descend(partial(self._goal_surplus, first, softness), np.hstack([*starts, against]))
        return list(map(_literals, np.split(actives, self._ends[:-1])))

    def _goal_surplus(self, surplus: Floats, softness: float, actives: Flags) -> Floats:
        """For each row of the hidden atoms' defaults, if premises held by degrees."""
        for depth, end in enumerate(self._ends, start=1):
            forced = self._degrees(depth - 1, surplus, softness)
            slopes = self._slopes[depth]
            surplus = _mixed(actives[:, end - len(slopes) : end], forced) @ slopes + self._offsets[depth]
        return self._combined(surplus)

    def is_met_somewhere(self) -> bool:
        """Whether a pattern turns up on which even the cautious classifier meets the goal."""
        actives = np.zeros(len(self._slopes[0]), dtype=bool)
        for softness in (1, 0.3, 0.1):
            actives = _descend(partial(self._cautious_lack, softness), actives[None])
        if not self._goal.claim.reading.inputs.admit(np.where(actives, ACTIVE, INACTIVE)):
            return False
        return bool(self._goal.met_by(self._goal.derive(self._goal.only_inputs(_literals(actives))).held[-1]))

    def _cautious_lack(self, softness: float, actives: Flags) -> Floats:
        surplus = actives @ self._slopes[0] + self._offsets[0]
        for depth, layer in enumerate(self._goal.layers[1:]):
            surplus = self._degrees(depth, surplus, softness) @ layer.by_literal - layer.needed
        return -self._combined(surplus)

    def _degrees(self, depth: int, surplus: Floats, softness: float) -> Floats:
        """How far premises hold. Never fully, so that every default has some effect."""
        return 0.5 + 0.4999 * np.tanh(surplus / (2 * softness * self._norms[depth]))

    def _combined(self, surplus: Floats) -> Floats:
        return surplus.min(axis=1) if self._goal.state == ACTIVE else surplus.max(axis=1)


def world_step(region: Region, defaults: Literals, candidate: Optimum) -> World | None:
    """The step for these defaults, if it makes progress: each part demands more than the candidate has."""
    goal = region.question.goal
    surplus = _surplus(goal, defaults[0], candidate.literals)
    blockers = _blockers(goal, defaults, surplus, possible_premises(region, defaults[0]))
    if blockers is None or (surplus[blockers] > min(candidate.slack, 0) - TOLERANCE).any():
        return None
    return World(defaults_text(defaults), blockers)


def _blockers(goal: Decision, defaults: Literals, surplus: Floats, possible: Flags) -> list[int] | None:
    """A minimal set of first-layer premises without which the goal is missed, sparing the nearest."""
    granted = np.zeros(len(surplus), dtype=bool)
    if goal.may_be_met_in(defaults, granted):
        return None
    nearest_first = np.argsort(-surplus)
    candidates = spare = nearest_first[possible[nearest_first]]
    single = np.eye(len(surplus), dtype=bool)
    while len(spare := spare[~goal.may_be_met_in(defaults, granted | single[spare])]):
        deadline.check()
        grants = granted | np.logical_or.accumulate(single[spare])
        count = np.count_nonzero(~goal.may_be_met_in(defaults, grants))
        granted, spare = grants[count - 1], spare[count + 1 :]
    return candidates[~granted[candidates]].tolist()


def _descend(cost: Callable[[Flags], Floats], tried: Flags) -> Flags:
    """From the best of these rows, flip flags while that lowers the cost."""
    flips = np.eye(tried.shape[1], dtype=bool)
    while True:
        deadline.check()
        costs = cost(tried)
        best, gains = tried[costs.argmin()], costs.min() - cost(tried[costs.argmin()] ^ flips)
        better = np.argsort(-gains)[: np.count_nonzero(gains > 1e-10)]
        if not len(better):
            return best
        tried = best ^ np.logical_or.accumulate(flips[better])


def _surplus(goal: Decision, defaults: Flags, literals: Floats) -> Floats:
    first = goal.layers[0]
    return np.where(defaults, 1 - negations(literals), literals) @ first.by_literal - first.needed


def _mixed(actives: Flags, forced: Floats) -> Floats:
    """How active each atom is, given its default and how far each of its literals is forced."""
    half = actives.shape[1]
    return np.where(actives, 1 - forced[..., half:], forced[..., :half])


def _literals(actives: Flags) -> Flags:
    return np.concatenate([actives, ~actives])
