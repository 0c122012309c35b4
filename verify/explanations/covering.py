"""Cover the rows with proved rules: add the best for the rows that are left, then improve each in turn."""

import math
from collections.abc import Iterator
from contextlib import suppress
from contextvars import Context
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from verify.checks.properties.search.answer import in_floats
from verify.checks.properties.search.labels import classes_on
from verify.checks.properties.search.subject import FloatNetwork
from verify.core import deadline
from verify.core.text import counted
from verify.core.workers import side_by_side, usable_cores
from verify.domains.domain import Domain
from verify.domains.rows import Rows
from verify.errors import Undecided
from verify.exact.arrays import Flags
from verify.explanations.boxes import BoxFinder
from verify.explanations.carving import MOST_WEIGHTS, reading_cost
from verify.explanations.conditions import Scorecard, meeting
from verify.explanations.levels import Levels
from verify.explanations.margins import ClassMargins
from verify.explanations.proving import RuleProver, Theorem
from verify.explanations.scope import choose_scope
from verify.explanations.scorecards import ScorecardFinder
from verify.networks.network import Network

_SECONDS = (1.0, 20.0)
"""For one rule."""
_FAIRNESS = 0.35
"""A row's weight falls by this power of its class's covered rows, which gives a rare class its share."""
_BOX_IS_ENOUGH = 0.6
"""If a plain box covers this share of the rows that are left, no long scorecard is tried."""
_PLAIN_BONUS = 0.1
"""How much more a scorecard must be worth than a box without one."""
_ROOM = 0.12
"""The share of its rows that a rule may be expected to gain from another try."""
_MOST_FAILURES, _SHORT = 3, 4
"""A rule with no more conditions than this is unlikely to gain from a second try."""


@dataclass(eq=False)
class _Chosen:
    theorem: Theorem
    covers: Flags
    """Of the rows of its class."""
    failures: int = 0
    """The tries to improve it that have gained nothing."""

    @property
    def weights(self) -> int:
        return sum(len(each.points) for each in self.theorem.conditions if isinstance(each, Scorecard))

    def worth(self, left: Flags) -> float:
        return math.log((self.covers & left).sum() or 1e-9) - reading_cost(self.theorem.conditions)


class _Task(NamedTuple):
    promise: float
    share: "_Share"
    old: _Chosen | None
    """The rule to improve, if it is not to find another."""
    bar: float
    """The worth to beat."""


class _Share:
    """One class's part of the rule set. Each lane has its own finders, so no result depends on a race."""

    def __init__(
        self,
        rows: Rows,
        own: Flags,
        prover: RuleProver,
        margins: ClassMargins,
        lanes: list[np.random.Generator],
    ) -> None:
        self._rows, self._own, self._floats = rows, own, rows.floats[own]
        self._located = margins.levels.locate(self._floats)
        usual = float(np.quantile(margins.of_rows(self._floats), 0.75))
        self._boxes = [BoxFinder(prover, copy(margins), usual, random, slants=True) for random in lanes]
        self._scorecards = [ScorecardFinder(prover, margins, random) for random in lanes]
        self.chosen: list[_Chosen] = []
        self._expected, self._failures = float(own.sum()), 0
        """Of the next new rule: its rows, and how often it has come to nothing."""
        self._losses = self._rest = 0

    def left(self, without: _Chosen | None = None) -> Flags:
        others = [each.covers for each in self.chosen if each is not without]
        return ~np.any([np.zeros(len(self._located), bool), *others], axis=0)

    @property
    def covered(self) -> int:
        return int((~self.left()).sum())

    @property
    def weight(self) -> float:
        return float(self.covered + 1) ** -_FAIRNESS

    def added_by(self, rule: _Chosen) -> int:
        return int((rule.covers & self.left(rule)).sum())

    def value_of(self, rule: _Chosen) -> float:
        """Zero if the rule is too long for the few rows that it adds."""
        added, length = self.added_by(rule), len(rule.theorem.conditions) + rule.weights
        is_idle = added < min(length / 3, 0.02 * len(self._rows)) and len(self.chosen) > 1
        return 0 if is_idle else added * self.weight

    def tasks(self, weakest: float) -> Iterator[_Task]:
        """In a full set, a new rule must beat the value of the `weakest`."""
        if not self.left().any():
            return
        if self._failures < _MOST_FAILURES - 1:
            promise = max(self._expected * self.weight - weakest, 0.2 * self._expected * self.weight)
            yield _Task(promise, self, None, math.log(weakest / self.weight) - 1 if weakest else -np.inf)
        for rule in self.chosen:
            if rule.failures < (_MOST_FAILURES if len(rule.theorem.conditions) > _SHORT else 1):
                promise = _ROOM * self.value_of(rule) / 4**rule.failures
                yield _Task(promise, self, rule, rule.worth(self.left(rule)) + 0.002)

    def attempt(self, task: _Task, lane: int, seconds: float) -> _Chosen | None:
        left, old, boxes, scorecards = (
            self.left(task.old),
            task.old,
            self._boxes[lane],
            self._scorecards[lane],
        )
        if old and old.weights > MOST_WEIGHTS:
            return self._counted(scorecards.find(self._floats[left], seconds, task.bar))
        start = old.theorem if old else None
        box = self._counted(boxes.find(self._located[left], seconds, start=start, bar=task.bar))
        if old or (box and not box.weights and box.covers[left].mean() >= _BOX_IS_ENOUGH):
            return box
        # Each time that a long scorecard loses to a box, it rests for longer.
        if self._rest:
            self._rest -= 1
            return box
        bar = box.worth(left) + _PLAIN_BONUS * (not box.weights) if box else task.bar
        found = scorecards.find(self._floats[left], seconds, bar)
        self._losses = 0 if found else self._losses + 1
        self._rest = 4**self._losses - 1
        return self._counted(found) or box

    def adopt(self, old: _Chosen | None, new: _Chosen | None) -> None:
        left = self.left(old)
        if old and new and new.worth(left) > old.worth(left):
            new.failures = int(new.worth(left) < old.worth(left) + _ROOM / 2)
            self.chosen[self.chosen.index(old)] = new
        elif old:
            old.failures += 1
        elif new:
            self.chosen.append(new)

    def review(self, new: _Chosen | None) -> None:
        """Once the set is pruned, learn from whether a new rule has stayed."""
        if new in self.chosen and new:
            self._expected, self._failures = 0.8 * self.added_by(new), 0
        else:
            self._expected, self._failures = self._expected / 2, self._failures + 1

    def trim(self, seconds: float) -> None:
        """Give the prover longer for the conditions that it could neither drop nor show to be needed."""
        for place, rule in enumerate(self.chosen):
            if rule.theorem.doubtful:
                self.chosen[place] = self._counted(self._boxes[0].trimmed(rule.theorem, seconds)) or rule

    def _counted(self, found: Theorem | None) -> _Chosen | None:
        """Even if the time is up."""
        return found and _Chosen(found, Context().run(meeting, found.conditions, self._rows)[self._own])


def find_rules(network: Network, domain: Domain, rows: Rows, most: int, seed: int) -> list[Theorem]:
    """Whatever is proved by the time that the limit passes, or that nothing improves any more."""
    shares, lanes, budget = list[_Share](), usable_cores(), deadline.remaining()
    seconds = float(np.clip(budget * lanes / (2 * most), *_SECONDS))

    def attempt(numbered: tuple[int, _Task]) -> _Chosen | None:
        lane, task = numbered
        with suppress(Undecided), in_floats(), deadline.listening(None):
            return task.share.attempt(task, lane, min(seconds, deadline.remaining() / 5 + 0.1))
        return None

    with suppress(Undecided), in_floats(), side_by_side(attempt, lanes) as run:
        shares = _shares(network, domain, rows, np.random.default_rng(seed), has_scope=most > 2)
        while True:
            values = [share.value_of(rule) for share in shares for rule in share.chosen]
            covered = sum(share.covered for share in shares) / len(rows)
            done = 1 - deadline.remaining() / budget if 0 < budget < math.inf else None
            deadline.report(f"{counted(len(values), 'rule')} proved, for {covered:.1%} of the rows", done)
            tasks = [
                task for share in shares for task in share.tasks(min(values) if len(values) == most else 0)
            ]
            if not (tasks := sorted(tasks, key=lambda task: -task.promise)[:lanes]):
                break
            results = list(zip(tasks, run(list(enumerate(tasks)))))
            for task, found in results:
                task.share.adopt(task.old, found)
            _prune(shares, most)
            for task, found in results:
                if not task.old:
                    task.share.review(found)
        for share in shares:
            share.trim(seconds)
    _prune(shares, most)
    return [each.theorem for share in shares for each in share.chosen]


def _shares(
    network: Network, domain: Domain, rows: Rows, random: np.random.Generator, has_scope: bool
) -> list[_Share]:
    (labels, classes), inside = classes_on(network, rows), rows.inside(domain)
    floats, levels = FloatNetwork(network, domain), Levels(network, domain, rows.floats[inside])
    places = np.argsort(-np.bincount(classes), kind="stable").tolist()
    margins = {
        place: ClassMargins(floats, levels, labels[place])
        for place in places
        if inside[classes == place].any()
    }
    located = [
        (each, levels.locate(rows.floats[inside & (classes == place)])) for place, each in margins.items()
    ]
    seconds = min(0.05 * deadline.remaining(), _SECONDS[1])
    scope = choose_scope(located, seconds, random) if has_scope and located and seconds else ()
    inside, levels, shares = inside & meeting(scope, rows), levels.within(scope), []
    for place, each in margins.items():
        if (own := inside & (classes == place)).any():
            each.levels, prover = levels, RuleProver(network, domain, labels[place], scope)
            shares.append(_Share(rows, own, prover, each, random.spawn(usable_cores())))
    return shares


def _prune(shares: list[_Share], most: int) -> None:
    while ranked := [(share.value_of(rule), share, rule) for share in shares for rule in share.chosen]:
        value, share, rule = min(ranked, key=lambda each: (each[0], each[1].added_by(each[2])))
        if value and len(ranked) <= most:
            break
        share.chosen = [each for each in share.chosen if each is not rule]
