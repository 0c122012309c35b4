"""Prove cut points equal, from the inputs upwards, each with as little of the graph as will do."""

from collections.abc import Iterator
from itertools import chain, count

from verify.checks.equivalence.proof.obligations import ObligationWriter, input_symbol
from verify.checks.equivalence.proof.sign import IS_POSITIVE, SignProof
from verify.checks.equivalence.search.candidates import Candidate, candidates, switches
from verify.checks.equivalence.search.falsifier import Falsifier
from verify.checks.equivalence.search.stage import Merge, Round
from verify.core import deadline
from verify.encoders.normal_form.forms import Form, combine, without
from verify.encoders.normal_form.layering import layered
from verify.encoders.normal_form.units import UnitKind
from verify.errors import OutOfTime, Undecided
from verify.exact import ONE
from verify.exact.algebraic import Real
from verify.solvers.smt import Assignment, solve

_FIRST_BUDGET = 1.0
"""Seconds for one lemma. The lemmas that run out of time get four times as long in the next round."""
_SMALL_WINDOW = 16


class Sweeper:
    """Fills in a stage's merges. Raises `Differ` or `Undecided` if there are none."""

    def __init__(self, stage: Round, falsifier: Falsifier) -> None:
        self._stage, self._falsifier, self._graph = stage, falsifier, stage.graph
        self._writer = ObligationWriter()
        self._doubt = "the models differ in structure, but no input was found at which they differ in value"

    def run(self) -> None:
        goals = (Candidate(form, [], depth=len(self._graph.units)) for form in self._stage.differences)
        waiting = self._round(chain(candidates(self._stage, self._falsifier.samples), goals), _FIRST_BUDGET)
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
                merge = self._prove_zero(candidate._replace(form=form), budget)
            except OutOfTime:
                waiting.append(candidate)
            except Undecided as doubt:
                self._doubt = str(doubt)
            else:
                if merge is not None:
                    self._stage.merges[max(form)], merged_at = merge, candidate.depth
        return waiting

    def _reduced(self, form: Form) -> Form:
        merges = self._stage.merges
        while merged := form.keys() & merges.keys():
            unit = max(merged)
            form = combine((ONE, without(form, unit)), (form[unit], merges[unit].form))
        return form

    def _prove_zero(self, candidate: Candidate, budget: float) -> Merge | None:
        """Cheapest first. None means that the form is not zero, though the models may agree all the same."""
        form, last = candidate.form, max(candidate.form)
        solved = combine((-1 / form[last], without(form, last)))
        *windows, whole = self._windows(form)
        small = [window for window in windows if len(window) <= _SMALL_WINDOW]
        for window in small:
            if self._holds_within(window, form, budget):
                return Merge(solved, window)
        if len(whole) > _SMALL_WINDOW:
            if self._falsifier.pursue(form, switches(self._stage, candidate)):
                return None
            if self._says_stable(last, solved, whole):
                return self._prove_stable(last, solved, budget)
        for window in windows[len(small) :]:
            if self._holds_within(window, form, budget):
                return Merge(solved, window)
        if (values := self._ask(whole, form, budget)) is None:
            return Merge(solved, whole)
        self._falsifier.try_around(self._inputs(values, whole, form))
        self._falsifier.pursue(form, switches(self._stage, candidate))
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
        smt = self._stage.smt
        script = self._writer(smt.premises(window, form), f"(= {smt.text(form)} 0.0)")
        with deadline.limit(budget):
            return solve(script)

    def _inputs(self, values: Assignment, window: list[int], form: Form) -> dict[int, Real]:
        return {place: values[input_symbol(place)] for place in self._stage.smt.inputs(window, form)}

    def _says_stable(self, unit: int, value: Form, cone: list[int]) -> bool:
        """Whether the lemma is that a ReLU of a ReLU network never switches. Bounds beat Z3 at those."""
        units = self._graph.units
        return all(units[each].kind is UnitKind.RELU for each in cone) and value in (
            {},
            *units[unit].arguments,
        )

    def _prove_stable(self, unit: int, value: Form, budget: float) -> Merge | None:
        from verify.checks.properties.search.branch_and_bound import search

        [argument] = self._graph.units[unit].arguments
        network = layered(self._graph, [combine((-ONE, argument)) if value else argument])
        with deadline.limit(budget):
            outcome = search(network, self._graph.box, IS_POSITIVE)
        if outcome.point is None:
            return Merge(value, [unit], SignProof(network, outcome.tree))
        self._falsifier.try_around(dict(enumerate(outcome.point)))
        return None
