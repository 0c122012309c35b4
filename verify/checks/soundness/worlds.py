"""Look for a world that keeps the classifier from a goal. Nothing here needs to succeed, but good worlds make
small proofs: few premises must stay unmet, and by far."""

from collections.abc import Callable
from functools import partial

import numpy as np

from verify import deadline
from verify.checks.soundness.relaxation import TOLERANCE, Candidate
from verify.evidence.soundness.claim import Classifier, Goal, Literals
from verify.evidence.soundness.premises import negations
from verify.evidence.soundness.region import Region
from verify.evidence.soundness.steps import World, defaults_text, possible_premises
from verify.extraction.margins import ACTIVE, Flags
from verify.networks.network import Floats

SOFTNESS = 0.1
"""How gradually a premise comes to hold, as a share of its gains' norm."""
SPREAD = 3
"""How far below the nearest premise another one still counts."""
DOUBTS = (0.2, 0.0)
"""The share by which every input counts as ambiguous, so that a world also serves nearby patterns."""


class Adversary:
    """Works on atoms rather than literals: a premise's surplus is slopes · (how active each parent is) + offset."""

    def __init__(self, goal: Goal) -> None:
        self._goal = goal
        halves = [np.split(layer.by_literal, 2) for layer in goal.layers]
        self._slopes = [active - inactive for active, inactive in halves]
        self._offsets = [pair[1].sum(axis=0) - layer.needed for pair, layer in zip(halves, goal.layers)]
        self._softness = [SOFTNESS * np.linalg.norm(slopes, axis=0) + TOLERANCE for slopes in self._slopes]
        self._ends = np.cumsum([len(slopes) for slopes in self._slopes[1:]], dtype=int)

    def world(self, region: Region, candidate: Candidate) -> World | None:
        """A step that rules out the candidate. It tries to block the premises that its input is furthest from."""
        goal, literals = self._goal, candidate.literals
        inputs = candidate.values[: len(literals) // 2]
        if goal.claim.classifier is Classifier.CAUTIOUS:
            return world_step(region, goal.only_inputs(np.zeros(len(literals), dtype=bool)), candidate)
        surplus = inputs @ self._slopes[0] + self._offsets[0]
        defaults = [_literals(inputs > 0.5), *self._hidden_defaults(surplus)]
        possible = goal.layers[0].hold(~negations(region.certain))
        for doubt in DOUBTS:
            blockers = _blockers(goal, defaults, surplus, possible)
            if blockers is None:
                return None
            nearness = partial(self._nearness, blockers, literals * (1 - doubt))
            defaults[0] = _literals(_descend(nearness, defaults[0][: len(inputs)]))
            if step := world_step(region, defaults, candidate):
                return step
            surplus = _surplus(goal, defaults[0], literals)
        return None

    def _nearness(self, premises: list[int], literals: Floats, actives: Flags) -> Floats:
        """For each row of the inputs' defaults, a smooth maximum of these premises' surpluses."""
        surplus = _mixed(actives, literals) @ self._slopes[0][:, premises] + self._offsets[0][premises]
        return np.logaddexp.reduce(surplus / SPREAD, axis=1)

    def _hidden_defaults(self, first: Floats) -> list[Flags]:
        """Start with each atom in the state that it is nearer to being forced into."""
        surplus, start = first, []
        for slopes, offsets in zip(self._slopes[1:], self._offsets[1:]):
            start.append(surplus[: len(slopes)] > surplus[len(slopes) :])
            surplus = start[-1] @ slopes + offsets
        if not start:
            return []
        actives = _descend(partial(self._goal_surplus, first), np.concatenate(start))
        return list(map(_literals, np.split(actives, self._ends[:-1])))

    def _goal_surplus(self, surplus: Floats, actives: Flags) -> Floats:
        """For each row of the hidden atoms' defaults, if premises held by degrees."""
        for depth, end in enumerate(self._ends, start=1):
            forced = 0.5 + 0.4999 * np.tanh(surplus / (2 * self._softness[depth - 1]))
            slopes = self._slopes[depth]
            surplus = _mixed(actives[:, end - len(slopes) : end], forced) @ slopes + self._offsets[depth]
        return surplus.min(axis=1) if self._goal.state == ACTIVE else surplus.max(axis=1)


def world_step(region: Region, defaults: Literals, candidate: Candidate) -> World | None:
    """The step for these defaults, if it makes progress: each part demands more than the candidate has."""
    goal = region.question.goal
    surplus = _surplus(goal, defaults[0], candidate.literals)
    blockers = _blockers(goal, defaults, surplus, possible_premises(region, defaults[0]))
    if blockers is None or (surplus[blockers] > min(candidate.slack, 0) - TOLERANCE).any():
        return None
    return World(defaults_text(defaults), blockers)


def _blockers(goal: Goal, defaults: Literals, surplus: Floats, possible: Flags) -> list[int] | None:
    """A minimal set of the first layer's premises without which the goal is missed. The nearest are left out."""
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


def _descend(cost: Callable[[Flags], Floats], best: Flags) -> Flags:
    """Flip flags while that lowers the cost, which is given for a batch of rows."""
    flips, lowest = np.eye(len(best), dtype=bool), cost(best[None])[0]
    while True:
        deadline.check()
        costs = cost(best ^ flips)
        better = np.argsort(costs)[: np.count_nonzero(costs < lowest - 1e-10)]
        if not len(better):
            return best
        tried = best ^ np.logical_or.accumulate(flips[better])
        costs = cost(tried)
        best, lowest = tried[costs.argmin()], costs.min()


def _surplus(goal: Goal, defaults: Flags, literals: Floats) -> Floats:
    first = goal.layers[0]
    return np.where(defaults, 1 - negations(literals), literals) @ first.by_literal - first.needed


def _mixed(actives: Flags, forced: Floats) -> Floats:
    """How active each atom is, given its default and how far each of its literals is forced."""
    half = actives.shape[1]
    return np.where(actives, 1 - forced[..., half:], forced[..., :half])


def _literals(actives: Flags) -> Flags:
    return np.concatenate([actives, ~actives])
