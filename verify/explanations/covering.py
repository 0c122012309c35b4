"""Cover the rows with proved rules: add the best for the rows that are left, then improve each in turn."""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from verify.checks.properties.search.answer import in_floats
from verify.checks.properties.search.subject import FloatNetwork
from verify.core import deadline
from verify.core.text import counted
from verify.core.workers import side_by_side, usable_cores
from verify.domains.domain import Domain
from verify.domains.rows import Rows
from verify.errors import Undecided
from verify.exact.arrays import Flags
from verify.explanations.boxes import BoxFinder
from verify.explanations.carving import reading_cost
from verify.explanations.conditions import Scorecard, meeting
from verify.explanations.labels import classes_on
from verify.explanations.levels import Levels
from verify.explanations.margins import Margins
from verify.explanations.proving import RuleProver, Theorem
from verify.explanations.scope import choose_scope
from verify.explanations.scorecards import ScorecardFinder
from verify.networks.network import Network

_SECONDS = (1.0, 20.0)
"""For one rule."""
_FAIRNESS = 0.3
_BOX_IS_ENOUGH = 0.6
"""If a box covers this share of the rows that are left, no scorecard is tried."""


class _Chosen(NamedTuple):
    theorem: Theorem
    covers: Flags
    """Of the rows of its class."""

    @property
    def is_scorecard(self) -> bool:
        return any(isinstance(each, Scorecard) for each in self.theorem.conditions)

    def worth(self, left: Flags) -> float:
        return math.log((self.covers & left).sum() or 1e-9) - reading_cost(self.theorem.conditions)


class _Share:
    """One class's part of the rule set."""

    def __init__(
        self, rows: Rows, own: Flags, prover: RuleProver, margins: Margins, random: np.random.Generator
    ) -> None:
        self._rows, self._own, self._floats = rows, own, rows.floats[own]
        self._located = margins.levels.locate(self._floats)
        self._boxes = BoxFinder(
            prover, margins, float(np.quantile(margins.of_rows(self._floats), 0.75)), random
        )
        self._scorecards = ScorecardFinder(prover, margins, random)
        self.chosen: list[_Chosen] = []
        self.attempts = self.failures = self._lost = self._rest = 0

    def left(self, without: _Chosen | None = None) -> Flags:
        others = [each.covers for each in self.chosen if each is not without]
        return ~np.any([np.zeros(len(self._located), bool), *others], axis=0)

    @property
    def covered(self) -> int:
        return int((~self.left()).sum())

    def added_by(self, rule: _Chosen) -> int:
        return int((rule.covers & self.left(rule)).sum())

    def value_of(self, rule: _Chosen) -> float:
        """Zero if it is longer than the rows that it adds are worth."""
        length = sum(
            len(each.points) if isinstance(each, Scorecard) else 1 for each in rule.theorem.conditions
        )
        added, least = self.added_by(rule), min(length / 3, 0.02 * len(self._rows))
        return 0 if added < least and len(self.chosen) > 1 else added * self.weight

    @property
    def weight(self) -> float:
        """Of one more row. It falls as the class is covered, which gives a rare class its share."""
        return float(self.covered + 1) ** -_FAIRNESS

    @property
    def is_settled(self) -> bool:
        return not self.left().any() or self.failures > 1 + len(self.chosen)

    def attempt(self, seconds: float, weakest: float | None) -> None:
        """Improve the rule whose turn it is, or find another. In a full set, that must beat the `weakest`."""
        self.attempts += 1
        if self.chosen and (weakest or self.failures) and self.attempts % 3:
            old = self.chosen.pop(0)
            self.chosen.append(old)
            self.chosen[-1] = self._improved(old, seconds)
        elif new := self._new(seconds, math.log(weakest / self.weight) - 1 if weakest else -np.inf):
            self.chosen.append(new)

    def _improved(self, old: _Chosen, seconds: float) -> _Chosen:
        left = self.left(old)
        bar = old.worth(left) + 0.002
        if old.is_scorecard:
            found = self._scorecards.find(self._floats[left], seconds, bar)
        else:
            found = self._boxes.find(self._located[left], seconds, start=old.theorem, bar=bar)
        return max([old, *self._counted(found)], key=lambda each: each.worth(left))

    def _new(self, seconds: float, bar: float) -> _Chosen | None:
        """Each time that a scorecard loses to a box, it rests for twice as long."""
        left = self.left()
        found = self._counted(self._boxes.find(self._located[left], seconds, bar=bar))
        if not (found and found[0].covers[left].mean() >= _BOX_IS_ENOUGH):
            if self._rest:
                self._rest -= 1
            else:
                bar = found[0].worth(left) + 0.1 if found else bar
                scorecard = self._counted(self._scorecards.find(self._floats[left], seconds, bar))
                self._lost = 0 if scorecard else self._lost + 1
                found, self._rest = scorecard or found, 4**self._lost - 1
        return found[0] if found else None

    def _counted(self, found: Theorem | None) -> list[_Chosen]:
        return [_Chosen(found, meeting(found.conditions, self._rows)[self._own])] if found else []


def find_rules(network: Network, domain: Domain, rows: Rows, most: int, seed: int) -> list[Theorem]:
    """Whatever is proved by the time that the limit passes, or that nothing improves any more."""
    shares: list[_Share] = []
    with suppress(Undecided), in_floats():
        budget = deadline.remaining()
        shares = _shares(network, domain, rows, seed, has_scope=most > 2)
        lanes = max(1, min(usable_cores(), len(shares)))
        seconds = float(np.clip(budget * lanes / (2 * most), *_SECONDS))

        def attempt(task: tuple[_Share, float | None]) -> None:
            with in_floats(), deadline.listening(None):
                task[0].attempt(seconds, task[1])

        with side_by_side(attempt, lanes) as run:
            while waiting := [share for share in shares if not share.is_settled]:
                values = [share.value_of(rule) for share in shares for rule in share.chosen]
                before = [share.covered for share in shares]
                deadline.report(
                    f"{counted(len(values), 'rule')} cover {sum(before) / len(rows):.1%} of the rows",
                    1 - deadline.remaining() / budget if 0 < budget < math.inf else None,
                )
                busy = sorted(waiting, key=lambda share: share.attempts / (2 + len(share.chosen)))[:lanes]
                run([(share, min(values) if len(values) == most else None) for share in busy])
                _prune(shares, most)
                for share, covered in zip(shares, before):
                    share.failures = 0 if share.covered > covered else share.failures + (share in busy)
    _prune(shares, most)
    return [each.theorem for share in shares for each in share.chosen]


def _shares(network: Network, domain: Domain, rows: Rows, seed: int, has_scope: bool) -> list[_Share]:
    (labels, classes), inside = classes_on(network, rows), rows.inside(domain)
    floats, levels = FloatNetwork(network, domain), Levels(network, domain, rows.floats[inside])
    places = np.argsort(-np.bincount(classes), kind="stable").tolist()
    margins = {
        place: Margins(floats, levels, labels[place]) for place in places if inside[classes == place].any()
    }
    located = [
        (each, levels.locate(rows.floats[inside & (classes == place)])) for place, each in margins.items()
    ]
    seconds, random = min(0.05 * deadline.remaining(), _SECONDS[1]), np.random.default_rng(seed)
    scope = choose_scope(located, seconds, random) if has_scope and located and seconds else ()
    inside, levels, shares = inside & meeting(scope, rows), levels.within(scope), []
    for place, each in margins.items():
        if (own := inside & (classes == place)).any():
            each.levels, prover = levels, RuleProver(network, domain, labels[place], scope)
            shares.append(_Share(rows, own, prover, each, random.spawn(1)[0]))
    return shares


def _prune(shares: list[_Share], most: int) -> None:
    while ranked := [(share.value_of(rule), share, rule) for share in shares for rule in share.chosen]:
        value, share, rule = min(ranked, key=lambda each: (each[0], each[1].added_by(each[2])))
        if value and len(ranked) <= most:
            break
        share.chosen = [each for each in share.chosen if each is not rule]
