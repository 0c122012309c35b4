"""Prove cut points equal, from the inputs upwards, each with as little of the graph as will do."""

from collections.abc import Iterator
from itertools import chain, count

from verify import deadline
from verify.checks.equivalence.candidates import Candidate, candidates, switches
from verify.checks.equivalence.hunt import Hunter
from verify.checks.equivalence.stage import Merge, Stage, difference
from verify.encoders.layering import layered
from verify.encoders.normal_form import Form, Kind, combine, without
from verify.encoders.obligations import input_symbol, obligation
from verify.errors import OutOfTime, Undecided
from verify.exact import ONE, ZERO
from verify.fuzzy.algebraic import Real
from verify.networks.condition import Comparison
from verify.solvers.smt import Assignment, solve

Z3, BOUNDS = "Z3", "branch-and-bound"

_FIRST_BUDGET = 1.0
"""Seconds for one lemma. The lemmas that run out of time get four times as long in the next round."""
_SMALL_WINDOW = 16


class Sweep:
    """Fills in a stage's merges. Raises `Differ` or `Undecided` if there are none."""

    def __init__(self, stage: Stage, hunter: Hunter) -> None:
        self.tools: set[str] = set()
        self._stage, self._hunter, self._graph = stage, hunter, stage.graph
        self._doubt = "the models differ in structure, but no input was found at which they differ in value"

    def run(self) -> None:
        goals = (Candidate(form, [], depth=len(self._graph.units)) for form in self._stage.differences)
        waiting = self._round(chain(candidates(self._stage, self._hunter.samples), goals), _FIRST_BUDGET)
        for rounds in count(1):
            if self._stage.merges:
                return
            if not waiting:
                raise Undecided(self._doubt)
            waiting = self._round(iter(waiting), _FIRST_BUDGET * 4**rounds)

    def _round(self, proposals: Iterator[Candidate], budget: float) -> list[Candidate]:
        """Stops after the first depth with a merge, since rebuilding may then settle all that lies above."""
        waiting, merged_at = [], None
        for candidate in proposals:
            if merged_at is not None and candidate.depth > merged_at:
                break
            deadline.report(f"{len(self._stage.one_sided):,} units still unmatched")
            if not (form := self._reduced(candidate.form)):
                continue
            try:
                window = self._prove_zero(candidate._replace(form=form), budget)
            except OutOfTime:
                waiting.append(candidate)
            except Undecided as doubt:
                self._doubt = str(doubt)
            else:
                if window is not None:
                    last, merged_at = max(form), candidate.depth
                    self._stage.merges[last] = Merge(combine((-1 / form[last], without(form, last))), window)
        return waiting

    def _reduced(self, form: Form) -> Form:
        merges = self._stage.merges
        while merged := form.keys() & merges.keys():
            unit = max(merged)
            form = combine((ONE, without(form, unit)), (form[unit], merges[unit].form))
        return form

    def _prove_zero(self, candidate: Candidate, budget: float) -> list[int] | None:
        """The units whose definitions show that the form is zero, or None if it isn't."""
        form = candidate.form
        *windows, whole = self._windows(form)
        small = [window for window in windows if len(window) <= _SMALL_WINDOW]
        for window in small:
            if self._holds_within(window, form, budget):
                return window
        if len(whole) > _SMALL_WINDOW:
            if self._hunter.pursue(form, switches(self._stage, candidate)):
                return None
            if self._is_stable(form, whole, budget):
                return whole
        for window in windows[len(small) :]:
            if self._holds_within(window, form, budget):
                return window
        if (values := self._ask(whole, form, budget)) is None:
            return whole
        self._hunter.try_around(self._inputs(values, whole, form))
        if len(whole) <= _SMALL_WINDOW:
            self._hunter.pursue(form, switches(self._stage, candidate))
        return None

    def _windows(self, form: Form) -> list[list[int]]:
        """Ever more of the form's cone, and last all of it. Units that both models have are opened late."""
        units, windows = self._graph.units, []
        window: set[int] = set()
        frontier = {unit for unit in form if units[unit].arguments}
        for step in count(1):
            opened = frontier & self._stage.one_sided or frontier
            window |= opened
            parents = {parent for unit in opened for parent in units[unit].parents if units[parent].arguments}
            frontier = (frontier | parents) - window
            if not frontier or step <= 4 or step.bit_count() == 1:
                windows.append(sorted(window))
            if not frontier:
                break
        return windows

    def _holds_within(self, window: list[int], form: Form, budget: float) -> bool:
        try:
            return self._ask(window, form, budget) is None
        except Undecided:
            deadline.check()
            return False

    def _ask(self, window: list[int], form: Form, budget: float) -> Assignment | None:
        script = obligation(self._stage.premises(window, form), f"(= {self._stage.text(form)} 0.0)")
        with deadline.limit(budget):
            if (values := solve(script)) is None:
                self.tools.add(Z3)
        return values

    def _inputs(self, values: Assignment, window: list[int], form: Form) -> dict[int, Real]:
        read = set(form).union(*(self._graph.units[unit].parents for unit in window))
        return {unit - 1: values[input_symbol(unit - 1)] for unit in read if 0 < unit <= len(self._graph.box)}

    def _is_stable(self, form: Form, cone: list[int], budget: float) -> bool:
        """Whether the form says that a ReLU never changes sign, and bounds show that. They beat Z3 at it."""
        units, last = self._graph.units, max(form)
        if any(units[unit].kind is not Kind.RELU for unit in cone):
            return False
        [argument], relu = units[last].arguments, combine((1 / form[last], form))
        if relu not in ({last: ONE}, difference({last: ONE}, argument)):
            return False
        from verify.bounds.search import search

        crosses = Comparison((), ((0, -ONE if len(relu) == 1 else ONE),), ZERO, strict=True)
        with deadline.limit(budget):
            point = search(layered(self._graph, [argument]), self._graph.box, crosses).point
        if point is None:
            self.tools.add(BOUNDS)
            return True
        self._hunter.try_around(dict(enumerate(point)))
        raise Undecided(self._doubt)
