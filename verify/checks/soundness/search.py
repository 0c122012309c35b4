"""Branch and bound for one question, a step at a time.

The linear program proposes an input. If its pattern doesn't meet the goal, a world shows why and yields
the parts. If the network doesn't fail there, a curve is split. If neither, it is a counterexample.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from verify.checks.soundness.cases import Met, Missed, decide
from verify.checks.soundness.counterexample import witness_near
from verify.checks.soundness.relaxation import TOLERANCE, Candidate, Relaxation
from verify.checks.soundness.splits import split_ambiguity, split_curve, split_state
from verify.checks.soundness.worlds import Adversary, world_step
from verify.errors import Undecided
from verify.evidence.soundness import SoundnessWitness
from verify.evidence.soundness.region import Question, Region
from verify.evidence.soundness.steps import Bound, NoGap, Step
from verify.extraction.margins import Flags
from verify.networks.network import Floats

NEARLY = 4.0
"""Within this many logits of failing, the logic is refined before the curves. That keeps the search from
tracing the network's own boundary."""


class Part(NamedTuple):
    region: Region
    basis: Any
    share: float
    """Of the tree, if every step's parts were equally large."""


class Search:
    def __init__(self, question: Question) -> None:
        self.question = question
        self.steps: list[Step] = []
        self.is_met = False
        """Whether some input is known to meet the goal."""
        self.witness: SoundnessWitness | None = None
        self._pending = [Part(Region.whole(question), None, 1.0)]
        self._decided: dict[bytes, Met | Missed] = {}

    @property
    def is_proved(self) -> bool:
        return not self._pending

    @property
    def is_over(self) -> bool:
        return self.is_proved or (self.witness is not None if self.question.wrongly else self.is_met)

    @property
    def closed(self) -> float:
        return max(0, 1 - sum(part.share for part in self._pending))

    @cached_property
    def _relaxation(self) -> Relaxation:
        return Relaxation(self.question)

    @cached_property
    def _adversary(self) -> Adversary:
        return Adversary(self.question.goal)

    def advance(self) -> None:
        """Take one step, or find what was asked for. Raises `Undecided` where floats can't tell."""
        region, basis, share = self._pending[-1]
        step: Step | None
        if region.is_empty:
            step = Bound(0, [], [])
        elif (basis is None or not region.states.all()) and NoGap().closes(region):
            step = NoGap()
        else:
            candidate = self._relaxation.solve(region, basis)
            closes = candidate.slack <= TOLERANCE and candidate.bound.closes(region)
            step, basis = candidate.bound if closes else self._branch(region, candidate), candidate.basis
        if step is not None:
            parts = [] if isinstance(step, Bound | NoGap) else step.parts(region)
            self._pending[-1:] = [Part(part, basis, share / len(parts)) for part in reversed(parts)]
            self.steps.append(step)

    def _branch(self, region: Region, candidate: Candidate) -> Step | None:
        inputs = candidate.values[: self.question.failure.inputs]
        values = self.question.failure.values(inputs)
        shortfall = self._shortfall(values)
        is_loose = candidate.slack > TOLERANCE
        world = self._adversary.world(region, candidate.literals, inputs) if is_loose else None
        if world and (shortfall > -NEARLY or len(world.premises) <= 1):
            return world
        if (shortfall < -NEARLY or not is_loose) and (step := split_curve(region, candidate, values)):
            return step
        return (
            split_ambiguity(region, candidate)
            or (split_state(region, candidate.shares) if shortfall > 0 else None)
            or self._settle(region, candidate, values, shortfall)
        )

    def _settle(self, region: Region, candidate: Candidate, values: Floats, shortfall: float) -> Step | None:
        """Decide the optimum's pattern exactly."""
        goal, pattern = self.question.goal, candidate.pattern
        outcome = self._decide(pattern)
        if isinstance(outcome, Missed):
            step = world_step(region, outcome.defaults, candidate.literals) or split_state(
                region, candidate.shares
            )
            if step:
                return step
        else:
            self.is_met = True
            if self.question.wrongly and shortfall > -TOLERANCE:
                self.witness = witness_near(goal, pattern, values[: len(pattern) // 2])
            if self.is_over:
                return None
        last_resort = split_curve(region, candidate, values) or split_state(region, candidate.shares, -1)
        if last_resort is None:
            raise Undecided(f"where {goal}, the network comes closer to τ's threshold than floats can tell")
        return last_resort

    def _decide(self, pattern: Flags) -> Met | Missed:
        key = pattern.tobytes()
        if key not in self._decided:
            self._decided[key] = decide(self.question.goal, pattern)
        return self._decided[key]

    def _shortfall(self, values: Floats) -> float:
        """By how many logits the network misses the goal's state."""
        failure = self.question.failure
        margin = failure.margin @ values + failure.offset
        if not failure.is_rival.any():
            return margin
        return self.question.goal.state * np.log(2 * abs(margin - failure.offset) + 1e-300)
