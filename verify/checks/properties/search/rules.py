"""Decide rules: first on the user's rows, then on the whole domain, and the easy ones of a batch first."""

import time
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from verify.checks.properties.problem.statements import Rule, RuleBatch
from verify.checks.properties.proof.rules import RulesCertificate
from verify.checks.properties.search.answer import refutation
from verify.checks.properties.search.vacuity import decide_statement
from verify.core import deadline
from verify.core.text import aligned, counted
from verify.core.verdict import Json, Status, Verdict
from verify.domains.cells import nearest_or_infinite
from verify.domains.rows import Rows
from verify.domains.witness import Point
from verify.errors import OutOfTime, Undecided
from verify.exact.arrays import Flags, Floats, Indices
from verify.networks.condition import Comparison, Condition, fold

_FIRST_SECONDS = 0.5
_TIE = 1e-12
"""In counting rows, an output this close to its bound is taken to equal it."""
_NEAR, _TINY = 1e-9, 1e-290
"""A sum of inputs this close to its bound, for its size or by underflow, is worked out exactly."""
_SHOWN_RULES, _SHOWN_CHARACTERS = 40, 150


@dataclass(frozen=True, repr=False, eq=False)
class RuleVerdict(Verdict):
    """With `--data`, it also counts rows. The network runs on them in floats, which proves nothing."""

    rule: str = ""
    rows: int | None = None
    covered: int = 0
    """The rows of the domain that meet the premise."""
    broken: int = 0
    """Those of them that break the rule."""
    outside: int = 0

    def findings(self) -> list[str]:
        if self.rows is None:
            return super().findings()
        outside = f"; {self.outside:,} outside the domain" * bool(self.outside)
        meeting = f"{self.covered:,} of {counted(self.rows, 'row')} meet the premise"
        return [*super().findings(), f"{meeting}, and {self.broken:,} of those break the rule{outside}"]

    def details(self) -> Json:
        counts = {key: getattr(self, key) for key in ("rows", "covered", "broken", "outside")}
        return {"rule": self.rule} | ({} if self.rows is None else counts)


@dataclass(frozen=True, repr=False, eq=False)
class RuleVerdicts(Verdict):
    """Refuted if any rule is, else unknown if any is. It is vacuous if any proof is."""

    answers: Sequence[RuleVerdict] = ()

    def findings(self) -> list[str]:
        statuses = [answer.status for answer in self.answers]
        tally = ", ".join(f"{statuses.count(status):,} {status}" for status in Status if status in statuses)
        table = [["rule", "verdict", *["covered", "broken"] * any(each.rows for each in self.answers), ""]]
        for number, each in enumerate(self.answers[:_SHOWN_RULES], start=1):
            counts = [f"{each.covered:,}", f"{each.broken:,}"] * bool(each.rows)
            text = each.rule[:_SHOWN_CHARACTERS] + "…" * (len(each.rule) > _SHOWN_CHARACTERS)
            table.append([str(number), "vacuous" if each.vacuous else each.status, *counts, text])
        more = [f"… {len(statuses):,} in all; --json has every one"] * (len(statuses) > _SHOWN_RULES)
        return [tally, *aligned(table), *more] if statuses else []

    def details(self) -> Json:
        return {"answers": [answer.to_json() for answer in self.answers]}


class RowCounter:
    """A network's signals on the rows that lie in a domain, worked out once for all rules."""

    def __init__(self, rule: Rule, rows: Rows) -> None:
        self._rows, self._places = rows, np.flatnonzero(rows.inside(rule.box))
        self._inputs = np.asfortranarray(rows.floats[self._places])
        self._signals = rule.question.estimate(self._inputs)

    def count(self, rule: Rule) -> tuple[Json, list[tuple[str, Point]]]:
        """The counts for a verdict, and a few rows that seem to break the rule."""
        covered, broken = map(self._meeting, (rule.read.parsed.premise, rule.read.parsed.violation))
        counts = {"covered": int(covered.sum()), "broken": int(broken.sum())}
        suspects = [
            (self._rows.place(row), self._rows.exact(row)) for row in self._places[broken][:3].tolist()
        ]
        return counts | {"rows": len(self._rows), "outside": len(self._rows) - len(self._places)}, suspects

    def covered(self, rule: Rule) -> Indices:
        """The rows of the domain that meet the premise."""
        return self._places[self._meeting(rule.read.parsed.premise)]

    def _meeting(self, condition: Condition) -> Flags:
        everywhere = np.ones(len(self._places), dtype=bool)
        return fold(
            condition,
            self._compared,
            lambda parts: reduce(np.logical_and, parts, everywhere),
            lambda parts: reduce(np.logical_or, parts, ~everywhere),
        )

    @np.errstate(all="ignore")
    def _compared(self, part: Comparison) -> Flags:
        """Exactly, unless it compares the network's own values."""
        excess, tie = np.full(len(self._places), -nearest_or_infinite(part.bound)), 0.0
        if len(part.inputs) == 1 and not part.scores:
            [(index, factor)] = part.inputs
            signs = self._rows.signs(index, part.bound / factor)[self._places]
            return (signs if factor > 0 else -signs) < (not part.strict)
        size = abs(excess)
        for values, terms in ((self._inputs, part.inputs), (self._signals, part.scores)):
            for index, factor in terms:
                rounded = nearest_or_infinite(factor)
                excess += rounded * values[:, index]
                size += (abs(rounded) + _TINY) * (abs(values[:, index]) + _TINY)
        if part.scores:
            tie = _TIE * abs(nearest_or_infinite(part.bound))
        elif len(close := np.flatnonzero(~(abs(excess) > _NEAR * size + _TINY))):
            excess[close] = self._exact_signs(part, self._places[close])
        return excess < -tie if part.strict else excess <= tie

    def _exact_signs(self, part: Comparison, chosen: Indices) -> Floats:
        """Of the excess, once for all the rows that agree in the cells that count."""
        rows, columns = self._rows, [index for index, _ in part.inputs]
        cells = [rows.sources[at].codes if at in rows.sources else rows.floats[:, at] for at in columns]
        keys = np.column_stack([np.zeros(len(chosen)), *(each[chosen] for each in cells)])
        _, firsts, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        excesses = (part.excess(rows.exact(row), ()).low for row in chosen[firsts].tolist())
        return np.array([(each > 0) - (each < 0) for each in excesses], float)[which.ravel()]


def decide_rules(rules: Sequence[Rule], rows: Rows | None, engine: str = "auto") -> list[RuleVerdict]:
    """Each rule in turn gets ever more time, so that a hard one keeps no other from its answer."""
    answers = [
        RuleVerdict(
            Status.UNKNOWN,
            "unfinished search",
            rule.claim,
            "the time limit ran out",
            rule=rule.read.parsed.text,
        )
        for rule in rules
    ]
    with suppress(OutOfTime):
        if rows is not None:
            counter = RowCounter(rules[0], rows)
            for place, rule in enumerate(rules):
                deadline.check()
                answers[place] = _on_rows(answers[place], rule, counter)
        pending, seconds = [place for place, each in enumerate(answers) if each.unknown], _FIRST_SECONDS
        while pending:
            for place in list(pending):
                deadline.report(f"{len(rules) - len(pending):,} of {counted(len(rules), 'rule')} decided")
                with deadline.listening(None) if len(rules) > 1 else nullcontext():
                    answers[place], is_final = _attempt(
                        answers[place], rules[place], engine, seconds if len(pending) > 1 else None
                    )
                if is_final:
                    pending.remove(place)
            seconds *= 4
    return answers


def summed_up(problem: RuleBatch, rows: Rows | None, engine: str) -> RuleVerdicts:
    answers = decide_rules(problem.statements, rows, engine)
    status = Status.of_batch(answer.status for answer in answers)
    first = next(answer for answer in answers if answer.status is status)

    def certify() -> RulesCertificate:
        return RulesCertificate.of(problem, [answer.evidence() for answer in answers])

    return RuleVerdicts(
        status,
        " and ".join(dict.fromkeys(answer.method.partition(",")[0] for answer in answers)),
        reason=""
        if first.proved
        else f"rule {answers.index(first) + 1} is {status}{first.reason and ': '}{first.reason}",
        vacuous=any(answer.vacuous for answer in answers),
        counterexample=first.counterexample,
        certify=certify if all(answer.certify for answer in answers) else None,
        answers=answers,
    )


def _on_rows(answer: RuleVerdict, rule: Rule, counter: RowCounter) -> RuleVerdict:
    counts, suspects = counter.count(rule)
    for place, point in suspects:
        if (found := refutation(rule, point, "evaluation of the rows")) is not None:
            return replace(answer, **vars(replace(found, notes=(f"the input is that of {place}",))), **counts)
    return replace(answer, **counts)


def _attempt(answer: RuleVerdict, rule: Rule, engine: str, seconds: float | None) -> tuple[RuleVerdict, bool]:
    """Also whether more time would change nothing."""
    start = time.perf_counter()
    try:
        with deadline.limit(seconds):
            found, is_final = vars(decide_statement(rule, engine)), True
    except Undecided as stop:
        found, is_final = {"reason": str(stop)}, not isinstance(stop, OutOfTime)
    return replace(replace(answer, **found), seconds=answer.seconds + time.perf_counter() - start), is_final
