"""The verdicts of `counterfactual` and `robust`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from verify.checks.nearby.problem import Recourse, Robustness
from verify.checks.nearby.proof.counterfactual import CounterfactualCertificate
from verify.checks.nearby.proof.robust import RobustnessCertificate
from verify.checks.nearby.search.counterfactual import NearestSearch
from verify.checks.nearby.search.robust import RowAnswer, RowSearch
from verify.checks.properties.search.answer import in_floats
from verify.core.text import aligned, counted
from verify.core.verdict import Json, Status, Verdict
from verify.domains.domain import Shown, brief_value, value_text
from verify.domains.witness import Point
from verify.errors import OutOfTime, Undecided
from verify.exact import ZERO, Rational, brief, number_text
from verify.exact.arrays import Floats

_SHOWN_ROWS = 5
OUTSIDE = "outside"


@dataclass(frozen=True, repr=False, eq=False)
class Counterfactual(Verdict):
    """Proved if the nearest input is found, to within 1%. Refuted if there is none."""

    point: Point | None = None
    distance: Rational | None = None
    bound: Rational | None = None
    """No such input is nearer."""

    @property
    def input(self) -> list[Shown] | None:
        """In the order of the features, with a category as its text."""
        return self.problem.domain.show(self.point) if self.point else None

    @property
    def changes(self) -> dict[str, tuple[Shown, Shown]]:
        domain = self.problem.domain
        pairs = zip(domain.features, domain.show(self.problem.point), self.input or ())
        return {feature.name: (old, new) for feature, old, new in pairs if old != new}

    def findings(self) -> list[str]:
        if self.bound is None:
            return []
        bound = f"none is nearer than {brief(self.bound)}"
        if self.point is None or self.distance is None:
            return [bound]
        rows = [
            (f"  {name}", brief_value(old), "→", brief_value(new))
            for name, (old, new) in self.changes.items()
        ]
        label = self.problem.label(self.problem.classes_at(self.point))
        return [
            f"the class is {label} with {counted(len(rows), 'change')}",
            *aligned(rows),
            f"distance {brief(self.distance)}, and {bound}",
        ]

    def details(self) -> Json:
        numbers = {
            key: None if (value := getattr(self, key)) is None else number_text(value)
            for key in ("distance", "bound")
        }
        return {"input": self.input and list(map(value_text, self.input)), **numbers}


def find_counterfactual(problem: Recourse, rows: Floats) -> Counterfactual:
    with in_floats():
        nearest, reason = NearestSearch(problem), ""
    try:
        nearest.run(rows)
    except Undecided as stop:
        reason = str(stop)
    found, bound, outcome = nearest.found, nearest.bound, nearest.outcome
    return Counterfactual(
        Status.UNKNOWN if reason else Status.PROVED if found else Status.REFUTED,
        outcome.method,
        reason=reason,
        certify=None
        if outcome.outgrown
        else partial(CounterfactualCertificate, problem, found, bound, outcome.tree),
        point=found,
        distance=nearest.distance if found else None,
        bound=bound,
    )


@dataclass(frozen=True, eq=False)
class RowVerdict:
    row: int
    verdict: str
    """A `Status`, or "outside" the domain."""
    label: str
    radius: Rational | None
    """Within which the class is proved to hold."""
    counterexample: list[Shown] | None
    """An input of another class, within the radius that was asked for, or else just beyond the one found."""

    def to_json(self) -> Json:
        return {
            "verdict": self.verdict,
            "class": self.label or None,
            "radius": None if self.radius is None else number_text(self.radius),
            "counterexample": self.counterexample and {"input": list(map(value_text, self.counterexample))},
        }


@dataclass(frozen=True, repr=False, eq=False)
class Robust(Verdict):
    """With a radius, refuted if any row is. Without one, proved once each row's is found, to within 1%."""

    answers: Sequence[RowVerdict] = ()

    @property
    def radii(self) -> list[float]:
        """Of the rows in the domain, in rising order."""
        return sorted(float(each.radius or 0) for each in self.answers if each.verdict != OUTSIDE)

    def findings(self) -> list[str]:
        verdicts, radii = Counter(each.verdict for each in self.answers), self.radii
        tally = ", ".join(f"{verdicts[word]:,} {word}" for word in (*Status, OUTSIDE) if verdicts[word])
        found = [f"{counted(len(self.answers), 'row')}: {tally}"] if self.answers else []
        if radii and self.problem.radius is None:
            marks = {
                "least": 0,
                "a quarter below": len(radii) // 4,
                "median": len(radii) // 2,
                "greatest": -1,
            }
            found.append(f"radii: {', '.join(f'{word} {radii[at]:.4g}' for word, at in marks.items())}")
        broken = [each for each in self.answers if each.verdict == Status.REFUTED]
        for each in broken[:_SHOWN_ROWS]:
            domain = self.problem.domain
            pairs = zip(
                domain.features, domain.show(self.problem.rows.exact(each.row)), each.counterexample or ()
            )
            changes = [
                f"{feature.name} {brief_value(old)} → {brief_value(new)}"
                for feature, old, new in pairs
                if old != new
            ]
            found.append(
                f"row {each.row} leaves {each.label} at {', '.join(changes[:6])}{', …' * (len(changes) > 6)}"
            )
        return [
            *found,
            *["… --json and -o FILE.csv have every row"] * (len(broken) > _SHOWN_ROWS),
            *super().findings(),
        ]

    def details(self) -> Json:
        outside = sum(each.verdict == OUTSIDE for each in self.answers)
        return {"answers": [each.to_json() for each in self.answers], "outside": outside}


def check_robust(problem: Robustness) -> Robust:
    rows, reason = RowSearch(problem), ""
    try:
        rows.run()
    except OutOfTime as stop:
        reason = str(stop)

    def verdict_on(answer: RowAnswer) -> RowVerdict:
        if answer.classes is None:
            return RowVerdict(answer.row, OUTSIDE, "", None, None)
        is_broken = problem.radius is not None and answer.witness
        status = (
            Status.UNKNOWN
            if rows.next_radius(answer) is not None
            else Status.REFUTED
            if is_broken
            else Status.PROVED
        )
        radius = answer.radius or ZERO if problem.radius is None else answer.radius
        return RowVerdict(
            answer.row,
            status,
            problem.label(answer.classes),
            radius,
            problem.domain.show(answer.witness) if answer.witness else None,
        )

    def certify() -> RobustnessCertificate:
        forests = {id(each.forest): each.forest for each in rows.answers if each.forest}
        radii, witnesses = [each.radius for each in answers], [each.witness for each in rows.answers]
        return RobustnessCertificate(problem, radii, witnesses, list(forests.values()))

    answers = list(map(verdict_on, rows.answers))
    statuses = [Status(each.verdict) for each in answers if each.verdict != OUTSIDE]
    reason = reason or next((each.reason for each in rows.answers if each.reason), "")
    method = "branch and bound on many rows at once"
    return Robust(
        Status.of_batch(statuses),
        method,
        reason=reason,
        vacuous=not statuses,
        certify=certify,
        answers=answers,
    )
