"""Branch and bound for one question, a step at a time.

The linear program proposes an input. If its pattern doesn't meet the goal, a world shows why and yields
the parts. If the network doesn't fail there, a curve is split. If neither, it is a counterexample.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, NamedTuple

from verify.checks.soundness.proof.region import Occurrence, Region
from verify.checks.soundness.proof.steps import (
    Bound,
    NoGap,
    SplitRange,
    SplitState,
    Step,
    StoredStep,
    World,
    read_defaults,
)
from verify.checks.soundness.proof.witness import SoundnessWitness
from verify.checks.soundness.search.annealing import Annealing
from verify.checks.soundness.search.cases import Met, Missed, decide
from verify.checks.soundness.search.counterexample import witness_at, witness_near
from verify.checks.soundness.search.relaxation import TOLERANCE, Optimum, Relaxation
from verify.checks.soundness.search.splits import (
    prune,
    split_curve,
    split_mixed,
    split_rival,
    split_state,
    split_whole,
)
from verify.checks.soundness.search.worlds import LocalSearch, world_step
from verify.core.stored import from_content, to_content
from verify.core.verdict import Json
from verify.domains.witness import Point
from verify.errors import OutOfTime, Undecided
from verify.exact.arrays import Flags

NEARLY, BARELY = 2.0, 0.02
"""Within so many logits of failing, worlds and then states come before curves. That keeps the search from
tracing the network's own boundary."""
ALL_NEAR = 41
"""With so many curves, worlds always come first. With fewer, that shrinks by the square of their number."""
ANNEALING_STEPS, LONG_TREE = 25, 2500
"""The first run comes after so many steps for each curve, if so many more are expected."""
MANY_CURVES = 20
_NEVER = 64
WORLDS_IN_A_ROW = 5
"""About how many it takes to close a region. Where that makes more parts than patterns, states are split."""


Place = tuple[int, ...]
"""Which part of each step leads there from the whole region."""
_Steps = list[tuple[Place, StoredStep]]


class Part(NamedTuple):
    place: Place
    share: float
    """Of the tree, if every step's parts were equally large."""
    region: Region | None = None
    basis: Any = None
    candidate: Optimum | None = None
    """Its own, if that is known already."""


class OccurrenceSearch:
    def __init__(self, question: Occurrence) -> None:
        self.question = question
        self.is_met = False
        """Whether some input is known to meet the goal."""
        self.witness: SoundnessWitness | None = None
        self.obstacle = ""
        """Why floats can't tell, if so."""
        self.steps: dict[Place, Step] = {}
        self._pending, self._lent = [Part((), 1.0)], set[Part]()
        self._decided: dict[bytes, Met | Missed] = {}
        self._annealed = 0

    @property
    def proof(self) -> list[Step]:
        return [self.steps[place] for place in sorted(self.steps)]

    @property
    def is_proved(self) -> bool:
        return not (self._pending or self._lent)

    @property
    def is_over(self) -> bool:
        found = self.witness is not None if self.question.wrongly else self.is_met
        return found or self.is_proved or bool(self.obstacle)

    @property
    def has_work(self) -> bool:
        return bool(self._pending) and not self.is_over

    @property
    def closed(self) -> float:
        return max(0, 1 - sum(part.share for part in (*self._pending, *self._lent)))

    @cached_property
    def _relaxation(self) -> Relaxation:
        return Relaxation(self.question)

    @cached_property
    def _plain(self) -> Relaxation:
        return Relaxation(Occurrence(self.question.goal, wrongly=False))

    @cached_property
    def _local(self) -> LocalSearch:
        return LocalSearch(self.question.goal)

    def advance(self) -> None:
        """Take one step, or find what was asked for, or an obstacle."""
        try:
            if self._is_due_to_anneal():
                self._anneal()
            elif not (self.steps or self.question.wrongly) and self._local.is_met_somewhere():
                self.is_met = True
            else:
                self._step()
        except OutOfTime:
            raise
        except Undecided as obstacle:
            self.obstacle = str(obstacle)

    def lend(self, most: int) -> list[Part]:
        """The latest open parts, but no more than half, for another process to `go_on` with."""
        count = min(most, (len(self._pending) + 1) // 2)
        parts = [Part(part.place, part.share) for part in self._pending[-count:]]
        del self._pending[-count:]
        self._lent.update(parts)
        return parts

    def request(self, parts: list[Part]) -> Json:
        above = {part.place[:depth] for part in parts for depth in range(len(part.place))}
        is_due = self._is_due_to_anneal()
        self._annealed += is_due
        return {
            "goal": self.question.goal.claim.goals.index(self.question.goal),
            "wrongly": self.question.wrongly,
            "steps": to_content(_Steps, [(place, self.steps[place]) for place in above]),
            "parts": [part[:2] for part in parts],
            "anneal": self._annealed if is_due else None,
        }

    def go_on(self, request: Json, until: float) -> Json:
        """In the worker, where only a request makes it anneal."""
        self.steps = dict(from_content(_Steps, request["steps"]))
        self._pending, known = (
            [Part(tuple(place), share) for place, share in request["parts"]],
            len(self.steps),
        )
        self._annealed = _NEVER
        if request["anneal"] is not None:
            with suppress(Undecided):
                self.witness = Annealing(self.question).run(request["anneal"])
        with suppress(OutOfTime):
            while self.has_work and time.monotonic() < until:
                self.advance()
        return {
            "steps": to_content(_Steps, list(self.steps.items())[known:]),
            "parts": [part[:2] for part in self._pending],
            "met": self.is_met,
            "point": self.witness and to_content(Point, self.witness.point),
            "obstacle": self.obstacle,
        }

    def take_back(self, parts: list[Part], reply: Json) -> None:
        self.steps.update(from_content(_Steps, reply["steps"]))
        self._pending += [Part(tuple(place), share) for place, share in reply["parts"]]
        self._lent.difference_update(parts)
        self.is_met |= reply["met"]
        self.obstacle = self.obstacle or reply["obstacle"]
        if reply["point"]:
            self.witness = witness_at(self.question.goal, from_content(Point, reply["point"]))

    def _is_due_to_anneal(self) -> bool:
        """Each time that the tree has doubled, unless it is likely to end sooner than a run would."""
        steps, question = len(self.steps), self.question
        if not question.wrongly or steps >> self._annealed < ANNEALING_STEPS * max(
            10, len(question.failure.bias)
        ):
            return False
        return steps * (1 - self.closed) > LONG_TREE * self.closed and Annealing.suits(question)

    def _anneal(self) -> None:
        self._annealed += 1
        self.witness = Annealing(self.question).run(self._annealed)

    def _region_at(self, place: Place) -> Region:
        region = Region.whole(self.question)
        for depth, index in enumerate(place):
            region = self.steps[place[:depth]].parts(region)[index]
        return region

    def _step(self) -> None:
        place, share, region, basis, candidate = self._pending[-1]
        region = region or self._region_at(place)
        after = self.steps[place[:-1]] if place else None
        step: Step | None
        if region.is_empty:
            step = Bound(0, [], [])
        elif not isinstance(after, World | SplitRange) and NoGap().closes(region):
            step = NoGap()
        else:
            candidate = candidate or self._relaxation.solve(region, basis)
            closes = candidate.slack <= TOLERANCE and candidate.bound.closes(region)
            step, basis = (
                candidate.bound if closes else self._branch(region, candidate, after),
                candidate.basis,
            )
        if step is None:
            return
        known: Sequence[Optimum] = ()
        if isinstance(step, World) and candidate:
            step, known = self._ordered(region, step, candidate)
        parts = [] if isinstance(step, Bound | NoGap) else step.parts(region)
        self._pending[-1:] = [
            Part((*place, at), share / len(parts), parts[at], basis, known[at] if known else None)
            for at in reversed(range(len(parts)))
        ]
        self.steps[place] = step

    def _ordered(self, region: Region, world: World, parent: Optimum) -> tuple[World, list[Optimum]]:
        """Later parts know that the earlier premises fail, so those that close at once come first."""
        defaults = read_defaults(self.question.goal, world.defaults)[0]
        found = {each: self._solve(region.with_premise(defaults, each), parent) for each in world.premises}
        order = sorted(found, key=lambda each: (found[each].slack > 0, -found[each].slack))
        return world._replace(premises=order), [found[each] for each in order]

    def _solve(self, part: Region, parent: Optimum) -> Optimum:
        """Where many curves had no say in the parent's optimum, the demands alone are tried first."""
        curves = len(self.question.failure.bias)
        if curves >= MANY_CURVES and not parent.bound.on_margin:
            plain = self._plain.solve(part, None)
            bound = plain.bound._replace(on_margin=0, on_units=[0] * curves)
            if plain.slack < -TOLERANCE and bound.closes(part):
                return plain._replace(bound=bound)
        return self._relaxation.solve(part, parent.basis)

    def _branch(self, region: Region, candidate: Optimum, after: Step | None) -> Step | None:
        failure = self.question.failure
        inputs = candidate.values[: failure.inputs]
        shortfall = failure.shortfall(values := failure.values(inputs))
        if (rule := prune(region, candidate, narrowed=not isinstance(after, World))) is not None:
            return rule
        if step := split_rival(region) or self._refine_logic(region, candidate, shortfall):
            return step
        if shortfall > -NEARLY and candidate.is_pattern:
            world = self._settle(region, candidate, shortfall)
            if world or self.is_over:
                return world
        whole = split_whole(region, inputs, values) if self.question.wrongly else None
        last = (
            whole or split_curve(region, candidate, values) or split_state(region, candidate.shares, least=-1)
        )
        if last is None:
            raise Undecided(f"whether {self.question.goal} is too close to call in floats")
        return last

    def _refine_logic(
        self, region: Region, candidate: Optimum, shortfall: float
    ) -> World | SplitState | None:
        if candidate.slack <= TOLERANCE:  # only the curves between the program's points keep the region open
            return None
        failure = self.question.failure
        is_near = shortfall > -max(NEARLY, (len(failure.bias) / ALL_NEAR) ** 2 * abs(failure.margin).sum())
        world = self._local.world(region, candidate, thorough=is_near)
        open_inputs = int((region.states.sum(axis=0) > 1).sum())
        if world and open_inputs and 3**open_inputs < len(world.premises) ** WORLDS_IN_A_ROW:
            return split_mixed(region, candidate) or split_state(region, candidate.shares, least=-1)
        if world and (is_near or len(world.premises) <= 2):
            return world
        if shortfall > -BARELY:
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
