"""Branch and bound for one question, a step at a time.

The linear program proposes an input. If its pattern doesn't meet the goal, a world shows why and yields
the parts. If the network doesn't fail there, a curve is split. If neither, it is a counterexample.
"""

from functools import cached_property
from typing import Any, NamedTuple

from verify.checks.soundness.proof.region import Occurrence, Region
from verify.checks.soundness.proof.steps import Bound, NoGap, SplitState, Step, World
from verify.checks.soundness.proof.witness import SoundnessWitness
from verify.checks.soundness.search.cases import Met, Missed, decide
from verify.checks.soundness.search.counterexample import witness_near
from verify.checks.soundness.search.relaxation import TOLERANCE, Optimum, Relaxation
from verify.checks.soundness.search.splits import split_curve, split_mixed, split_rival, split_state
from verify.checks.soundness.search.worlds import LocalSearch, world_step
from verify.errors import Undecided
from verify.exact.arrays import Flags

NEARLY, BARELY = 2.0, 0.02
"""Within so many logits of failing, worlds and then states come before curves. That keeps the search from
tracing the network's own boundary."""
REACH = 0.12
"""For worlds, this share of the score's whole range counts as near too."""
WORLDS_IN_A_ROW = 5
"""About how many it takes to close a region. Where that makes more parts than patterns, states are split."""


class Part(NamedTuple):
    region: Region
    basis: Any
    share: float
    """Of the tree, if every step's parts were equally large."""


class Search:
    def __init__(self, question: Occurrence) -> None:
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
    def _local(self) -> LocalSearch:
        return LocalSearch(self.question.goal)

    def advance(self) -> None:
        """Take one step, or find what was asked for. Raises `Undecided` where floats can't tell."""
        region, basis, share = self._pending[-1]
        if not (self.steps or self.question.wrongly) and self._local.is_met_somewhere():
            self.is_met = True
            return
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

    def _branch(self, region: Region, candidate: Optimum) -> Step | None:
        failure = self.question.failure
        values = failure.values(candidate.values[: failure.inputs])
        shortfall = failure.shortfall(values)
        if step := split_rival(region) or self._refine_logic(region, candidate, shortfall):
            return step
        if shortfall > -NEARLY and candidate.is_pattern:
            world = self._settle(region, candidate, shortfall)
            if world or self.is_over:
                return world
        last = split_curve(region, candidate, values) or split_state(region, candidate.shares, least=-1)
        if last is None:
            raise Undecided(f"whether {self.question.goal} is too close to call in floats")
        return last

    def _refine_logic(
        self, region: Region, candidate: Optimum, shortfall: float
    ) -> World | SplitState | None:
        if candidate.slack <= TOLERANCE:  # only the curves between the program's points keep the region open
            return None
        is_near = shortfall > -max(NEARLY, REACH * abs(self.question.failure.margin).sum())
        world = self._local.world(region, candidate, thorough=is_near)
        open_inputs = int((region.states.sum(axis=0) > 1).sum())
        if world and open_inputs and 3**open_inputs < len(world.premises) ** WORLDS_IN_A_ROW:
            return split_mixed(region, candidate) or split_state(region, candidate.shares, least=-1)
        if world and (is_near or len(world.premises) <= 1):
            return world
        if shortfall > -BARELY or (is_near and not candidate.bound.on_margin):
            return split_mixed(region, candidate)
        return None

    def _settle(self, region: Region, candidate: Optimum, shortfall: float) -> World | None:
        """Decide the optimum's pattern exactly."""
        goal, pattern = self.question.goal, candidate.pattern
        outcome = self._decide(pattern)
        if isinstance(outcome, Missed):
            return world_step(region, outcome.defaults, candidate)
        self.is_met = True
        if self.question.wrongly and shortfall > -TOLERANCE:
            self.witness = witness_near(goal, pattern, candidate.values[: len(pattern) // 2])
        return None

    def _decide(self, pattern: Flags) -> Met | Missed:
        key = pattern.tobytes()
        if key not in self._decided:
            self._decided[key] = decide(self.question.goal, pattern)
        return self._decided[key]
