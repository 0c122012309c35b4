"""Choose conditions for all rules to share, where that makes them shorter at little cost in rows."""

from collections.abc import Sequence

import numpy as np

from verify.core import deadline
from verify.exact.arrays import Flags, Indices
from verify.explanations.carving import Carver, reading_cost
from verify.explanations.conditions import RuleCondition
from verify.explanations.levels import Levels
from verify.explanations.margins import ClassMargins

_TRIALS, _PATIENCE, _SAMPLE = 4, 6, 2000
_LEAST_GAIN = 0.01
_LATER = 0.35
"""The share of the rows outside a scope that later rules might have covered."""
_LONG = 6
"""Rules with fewer conditions than this need no help."""


def choose_scope(
    classes: Sequence[tuple[ClassMargins, Indices]], seconds: float, random: np.random.Generator
) -> tuple[RuleCondition, ...]:
    """From a few trial rules for the located rows of each class, which are not proved."""
    levels = classes[0][0].levels
    if len(levels.counts) < _LONG:
        return ()
    trials = [trial for each in classes for trial in _trials(*each, seconds / len(classes), random)]
    if len(trials) < _TRIALS or np.mean([levels.narrowed(own).sum() for own, _ in trials]) < _LONG:
        return ()
    scope, rows = levels.whole.copy(), random.permutation(np.vstack([own for _, own in classes]))[:_SAMPLE]
    for feature in range(len(scope)):
        deadline.check()
        options = [levels.whole[feature], *(own[feature] for own, _ in trials)]
        options += [first & second for first in options[1:] for second in options[1:]]
        options = [each for each in np.unique(options, axis=0)[::-1] if each.any()]
        scope[feature] = max(options, key=lambda allowed: _gain(levels, feature, allowed, trials, rows))
    return tuple(levels.conditions(scope).values())


def _trials(
    margins: ClassMargins, rows: Indices, seconds: float, random: np.random.Generator
) -> list[tuple[Flags, Indices]]:
    """Each with the rows that it adds."""
    left, trials = random.permutation(rows)[:_SAMPLE], list[tuple[Flags, Indices]]()
    while len(trials) < _TRIALS and len(left):
        if not (found := Carver(margins, left, random).search(None, _PATIENCE, seconds / _TRIALS)):
            break
        held = margins.levels.holding(found.selection, left)
        trials.append((found.selection, left[held]))
        left = left[~held]
    return trials


def _gain(
    levels: Levels, feature: int, allowed: Flags, trials: list[tuple[Flags, Indices]], rows: Indices
) -> float:
    """The reading that a shared condition saves a rule, less the share of rows that it costs."""

    def lost(some: Indices) -> float:
        return 1 - allowed[some[:, :, feature]].all(axis=1).mean()

    spared = [levels.conditions(own).get(feature) for own, _ in trials if (own[feature] >= allowed).all()]
    gain = (reading_cost(filter(None, spared)) - sum(lost(added) for _, added in trials)) / len(trials)
    return gain - _LATER * lost(rows) - _LEAST_GAIN * (allowed != levels.whole[feature]).any()
