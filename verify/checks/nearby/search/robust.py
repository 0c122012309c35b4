"""Each row's verdict or radius: in forests first, and what those give up one by one, with ever more time."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context
from typing import Any

import numpy as np

from verify.checks.nearby.problem import Classes, Robustness
from verify.checks.nearby.proof.robust import Forest
from verify.checks.nearby.search.forest import grow
from verify.checks.properties.problem.classes import float_outputs, near_ties
from verify.checks.properties.search.branch_and_bound import search
from verify.core import deadline
from verify.core.text import counted
from verify.core.workers import side_by_side, usable_cores
from verify.domains.witness import Point
from verify.errors import OutOfTime, Undecided
from verify.exact import ONE, ZERO, Rational, rational
from verify.exact.arrays import Floats
from verify.networks.condition import Case
from verify.networks.evaluate import float_scores

_ROWS_AT_ONCE = 256
_NODES_PER_ROW = 1000
_NODES_WITH_MANY_REALS = 32
_FEW_REALS = 8
_FIRST_SECONDS = 1.0
_CLOSE = Rational(99, 100)
_LEAST_RADIUS = Rational(1, 10**12)


@dataclass(eq=False)
class RowAnswer:
    """What is known of one row so far."""

    row: int
    classes: Classes | None
    """None if the row lies outside the domain."""
    radius: Rational | None = None
    """Within which its class is proved to hold."""
    forest: Forest | None = None
    limit: Rational | None = None
    """Within which an input of another class was seen."""
    suspect: Floats | None = None
    witness: Point | None = None
    reason: str = ""


class RowSearch:
    def __init__(self, problem: Robustness) -> None:
        self._problem, self._measures = problem, problem.measures
        self._is_whole = all(each.feature.integer and each.width <= 200 for each in self._measures)
        inside, classes = problem.rows.inside(problem.box), _classes(problem)
        self.answers = [RowAnswer(row, classes[row] if inside[row] else None) for row in range(len(classes))]

    def run(self) -> None:
        """Raises `Undecided` at the time limit, with `answers` as far as they got."""
        by_class: dict[Classes, list[RowAnswer]] = {}
        for answer in self.answers:
            if answer.classes is not None:
                by_class.setdefault(answer.classes, []).append(answer)
        chunks = [
            own[start : start + _ROWS_AT_ONCE]
            for own in by_class.values()
            for start in range(0, len(own), _ROWS_AT_ONCE)
        ]
        chunks.sort(key=lambda chunk: chunk[0].row)
        cores = usable_cores()
        with suppress(OverflowError), side_by_side(self._in_forests, cores) as mapped:
            for start in range(0, len(chunks), cores):
                self._report(sum(map(len, chunks[:start])))
                mapped(chunks[start : start + cores])
        seconds = _FIRST_SECONDS
        while pending := [
            each for each in self.answers if self.next_radius(each) is not None and not each.reason
        ]:
            for done, answer in enumerate(pending):
                self._report(len(self.answers) - len(pending) + done)
                with (
                    suppress(OutOfTime),
                    deadline.limit(seconds if len(pending) > 1 else None),
                    deadline.listening(None),
                ):
                    self._alone(answer)
            seconds *= 4

    def next_radius(self, answer: RowAnswer) -> Rational | None:
        """None once the row is settled."""
        asked, proved, limit = self._problem.radius, answer.radius or ZERO, answer.limit
        if answer.classes is None:
            return None
        if asked is not None:
            return asked if answer.radius is None and limit is None else None
        if limit is None:
            return None if proved == 1 else min(ONE, 4 * proved or Rational(1, 16))
        if proved >= _CLOSE * limit or limit < _LEAST_RADIUS:
            return None
        # Among few whole numbers, a witness is often the nearest there is.
        is_near = self._is_whole and 4 * proved >= 3 * limit
        return _short(limit * (1 + _CLOSE) / 2 if is_near else (proved + limit) / 2)

    def _in_forests(self, answers: list[RowAnswer]) -> None:
        problem, classes, pending = self._problem, answers[0].classes or (), answers
        case = Case(problem.domain, problem.leaving(classes))
        reals = sum(not each.feature.integer for each in self._measures)
        most_nodes = _NODES_PER_ROW if reals <= _FEW_REALS else _NODES_WITH_MANY_REALS
        try:
            while tries := [
                (each, radius) for each in pending if (radius := self.next_radius(each)) is not None
            ]:
                rows, radii = [each.row for each, _ in tries], [radius for _, radius in tries]
                growth = grow(problem.network, case, *problem.boxes(rows, radii), most_nodes)
                forest, pending = Forest(classes, rows, radii, growth.tree), []
                for (answer, radius), is_proved, seen in zip(tries, growth.proved, growth.violations):
                    if is_proved:
                        answer.radius, answer.forest = radius, forest
                    elif np.isnan(seen[0]):
                        continue
                    else:
                        answer.suspect, answer.limit = seen, min(radius, self._radius_of(answer, seen))
                    pending.append(answer)
        finally:
            for answer in answers:
                self._confirm(answer)

    def _radius_of(self, answer: RowAnswer, seen: Sequence[Any]) -> Rational:
        start = self._problem.rows.floats[answer.row]
        return max(
            (
                Rational(abs(float(seen[place]) - start[place])) / width
                for place, width, _, _ in self._measures
            ),
            default=ZERO,
        )

    def _confirm(self, answer: RowAnswer) -> None:
        """A limit counts only with a witness that holds exactly."""
        if answer.suspect is None:
            return
        problem, seen, answer.suspect = self._problem, answer.suspect, None
        box = problem.around(answer.row, ONE if problem.radius is None else problem.radius)
        point = box.nearest(seen.tolist())
        with suppress(Undecided):
            answer.witness = point if problem.classes_at(point) != answer.classes else None
        answer.limit = answer.limit if answer.witness else None

    def _alone(self, answer: RowAnswer) -> None:
        problem, classes = self._problem, answer.classes or ()
        while (radius := self.next_radius(answer)) is not None:
            try:
                outcome = search(
                    problem.network, problem.around(answer.row, radius), problem.leaving(classes)
                )
            except OutOfTime:
                raise
            except Undecided as obstacle:
                answer.reason = str(obstacle)
                return
            if outcome.point is None:
                answer.radius, answer.forest = (
                    radius,
                    Forest(classes, [answer.row], [radius], outcome.tree, True),
                )
            else:
                answer.witness, answer.limit = (
                    outcome.point,
                    min(radius, self._radius_of(answer, outcome.point)),
                )

    def _report(self, done: int) -> None:
        deadline.report(f"{done:,} of {counted(len(self.answers), 'row')} settled", done / len(self.answers))


def _classes(problem: Robustness) -> list[Classes]:
    """In floats, where those leave no doubt."""
    scores = float_scores(problem.network, problem.rows.floats)
    classes = list(map(tuple, float_outputs(problem.network, scores).tolist()))
    for row in np.flatnonzero(near_ties(problem.network, scores)).tolist():
        classes[row] = problem.classes_at(problem.rows.exact(row))
    return classes


def _short(radius: Rational) -> Rational:
    """Rounded down to four digits."""
    return rational(Context(4, ROUND_FLOOR).create_decimal_from_float(float(radius)))
