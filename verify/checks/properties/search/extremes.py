"""The least and the greatest value of an output, or of the change that some features can make to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from verify.checks.properties.problem.outputs import CHANGE, SCORE, OutputRange
from verify.checks.properties.proof.extremes import EndProof, Extreme, RangeCertificate, extremes
from verify.checks.properties.proof.pair_witness import input_text, listed, pair_table
from verify.checks.properties.search.changes import cannot_vary
from verify.checks.properties.search.optimum import Minimum, MinimumBounds, close_in, race
from verify.checks.properties.search.pairs import PairSubject
from verify.core.text import counted
from verify.core.verdict import Json, Status, Verdict
from verify.domains.rows import Rows
from verify.domains.witness import Point
from verify.exact import ZERO, Rational, number_text
from verify.networks.evaluate import float_scores
from verify.networks.network import Network

_SHARE = Rational(1, 1000)
"""Of a found value: the usual gap."""
_NEGLIGIBLE = Rational(1, 10**9)
"""Of the output's size elsewhere: the least usual gap, as floats can't bound a value of exactly zero."""
_UNKNOWN = Extreme()
_WIDEST, _HALVINGS = Rational(2**10), 80


@dataclass(frozen=True, repr=False, eq=False)
class RangeVerdict(Verdict):
    """Proved once each bound is within the gap of its found value. An unknown one has both too."""

    least: Extreme = _UNKNOWN
    greatest: Extreme = _UNKNOWN

    def findings(self) -> list[str]:
        problem, greatest = self.problem, self.greatest
        if greatest.input is not None and greatest.other is not None:
            table = pair_table(problem, (greatest.input, greatest.other), [problem.readout])
            return [f"greatest change: {greatest.text(-1)}", *table, *super().findings()]
        lines = []
        for label, sign, end in (("least", 1, self.least), ("greatest", -1, greatest)):
            if end.input is not None:
                lines += [f"{label}: {end.text(sign)}", f"  {input_text(problem.domain, end.input)}"]
        return lines + super().findings()

    def details(self) -> Json:
        def described(end: Extreme) -> Json:
            numbers = {
                key: value if value is None else number_text(value)
                for key, value in zip(("bound", "found"), end)
            }
            keys = ("input", "other") if self.problem and self.problem.features else ("input",)
            return numbers | {
                key: point and listed(self.problem.domain, point) for key, point in zip(keys, end[2:])
            }

        return {"least": described(self.least), "greatest": described(self.greatest)}


def enclose(problem: OutputRange, rows: Rows | None, gap: Rational | None, engine: str) -> RangeVerdict:
    points: list[tuple[Point, ...]]
    if problem.features:
        optimum, joined = _greatest_change(problem, gap, engine)
        pair = problem.changes.points(optimum.point) if optimum.point else ()
        optima, points = [optimum], [pair if (optimum.value or 0) <= 0 else pair[:1] * 2]
    else:
        minima = [_minimum(problem, sign, rows, gap, engine) for sign in (1, -1)]
        close_in(minima)
        optima, joined = [each.optimum() for each in minima], False
        points = [(each.point,) if each.point else () for each in optima]
    least, greatest = extremes(problem, [(each.bound, own) for each, own in zip(optima, points)])
    reason = next((each.reason for each in optima if each.reason), "")

    def certify() -> RangeCertificate:
        ends = [EndProof(each.bound, each.trees(), own) for each, own in zip(optima, points) if each.trees]
        return RangeCertificate(problem, joined, ends)

    return RangeVerdict(
        Status.UNKNOWN if reason else Status.PROVED,
        f"{optima[0].method}, {counted(sum(each.nodes for each in optima), 'node')}",
        reason=reason and f"the bounds are not within the gap: {reason}",
        vacuous=not reason
        and (least.input is None or (bool(problem.features) and not least.found and cannot_vary(problem))),
        certify=certify if all(each.trees for each in optima) else None,
        least=least,
        greatest=greatest,
    )


def _greatest_change(problem: OutputRange, gap: Rational | None, engine: str) -> tuple[MinimumBounds, bool]:
    """Also whether it was found on two copies side by side, which can do better on a large change."""
    pairs = problem.changes

    def allowed(found: Rational) -> Rational:
        """An input and itself make a change of zero, so no higher level need be tried."""
        return max(_SHARE * abs(found) if gap is None else gap, found)

    search = partial(Minimum, cases=pairs.cases, objective=CHANGE, gap=allowed, engine=engine)
    if engine != "auto":
        close_in([plain := search(pairs.joined)])
        return plain.optimum(), True
    own = search(partial(PairSubject, pairs))
    winner = race(own, lambda: search(pairs.joined))
    return winner.optimum(), winner is not own


def _minimum(
    problem: OutputRange, sign: int, rows: Rows | None, gap: Rational | None, engine: str
) -> Minimum:
    readout, network = problem.readout, problem.readout.score(sign)
    floor = ZERO
    if problem.cases and not readout.head:
        box = problem.cases[0].box
        with np.errstate(all="ignore"):
            size = np.abs(
                float_scores(network, np.array([box.nearest(ends) for ends in zip(*box)], float))
            ).max()
        floor = _NEGLIGIBLE * Rational(float(size)) if np.isfinite(size) else ZERO

    def on_scores(score: Rational) -> Rational:
        """How far the score may be lowered, for the output to move by no more than the gap."""
        found = readout.of_score(sign * score)
        allowed, distance = max(_SHARE * abs(found.low), floor) if gap is None else gap, _WIDEST
        if not readout.head:
            return allowed
        for _ in range(_HALVINGS):
            if 1.1 * abs(readout.of_score(sign * (score - distance)).low - found.low) <= allowed:
                break
            distance /= 2
        return distance

    return Minimum(network, problem.cases, SCORE, on_scores, _best_rows(problem, network, rows), engine)


def _best_rows(problem: OutputRange, network: Network, rows: Rows | None) -> Iterator[Point]:
    if rows is not None and problem.cases:
        low, high = np.array(problem.cases[0].box, float).T
        inside = np.flatnonzero(((low <= rows.floats) & (rows.floats <= high)).all(axis=1))
        if len(inside):
            yield rows.exact(int(inside[float_scores(network, rows.floats[inside]).argmin()]))
