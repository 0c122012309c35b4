"""Whether one pattern of input states meets a goal, decided exactly by reasoning by cases."""

from typing import NamedTuple

import numpy as np

from verify.checks.soundness.problem.claim import Decision, Literals
from verify.checks.soundness.problem.premises import negations
from verify.checks.soundness.proof.witness import Splits
from verify.core import deadline
from verify.exact.arrays import Flags


class Met(NamedTuple):
    splits: Splits


class Missed(NamedTuple):
    defaults: Literals
    """Of a world that has the pattern, falsifies no conditional, and misses the goal."""


def decide(goal: Decision, inputs: Flags) -> Met | Missed:
    """Split only atoms of which both literals are wanted, and those of earlier layers first."""
    splits: list[tuple[int, int] | None] = []
    pending = [goal.only_inputs(inputs)]
    while pending:
        deadline.check()
        assumed = pending.pop()
        derivation = goal.derive(assumed)
        if goal.met_by(derivation.held[-1]):
            splits.append(None)
            continue
        if not goal.claim.splits_cases:
            return Missed(goal.only_inputs(np.zeros_like(inputs)))
        wanted = goal.wanted(derivation)
        unhelpful = list(map(_completed, derivation.literals, wanted))
        depth = next((depth for depth, each in enumerate(wanted) if (each & negations(each)).any()), None)
        if depth is None:
            return Missed(unhelpful)
        atom = _most_contested(goal, wanted, depth)
        splits.append((depth, atom))
        for literal in (len(wanted[depth]) // 2 + atom, atom):
            case = [*unhelpful[:depth], assumed[depth].copy(), *assumed[depth + 1 :]]
            case[depth][literal] = True
            pending.append(case)
    return Met(splits)


def _completed(literals: Flags, wanted: Flags) -> Flags:
    """Each undecided atom takes a literal that isn't wanted, if it has one."""
    half = len(literals) // 2
    active = literals[:half] | wanted[half:]
    return np.concatenate([active, ~active])


def _most_contested(goal: Decision, wanted: list[Flags], depth: int) -> int:
    useful = wanted[depth + 1] if depth + 1 < len(wanted) else np.ones(len(goal.layers[-1]))
    gains = np.where(wanted[depth], goal.layers[depth].by_literal @ useful, -1)
    return int(np.minimum(*np.split(gains, 2)).argmax())
