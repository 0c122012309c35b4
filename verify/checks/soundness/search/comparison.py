"""The three classifiers side by side on given rows, at one tolerance or over a range of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from verify.checks.soundness.search.system_z import z_states
from verify.core.text import aligned, counted
from verify.core.verdict import Coverage, Json, Result
from verify.domains.rows import Rows
from verify.errors import Undecided
from verify.exact import Rational, brief, number_text
from verify.exact.arrays import Flags
from verify.extraction.cautious import cautious_states
from verify.extraction.kinds import BaseKind
from verify.extraction.margins import STATE_WORDS, States
from verify.extraction.rounding import filter_floats
from verify.extraction.states import input_states, network_states
from verify.extraction.sufficient import Extraction

_SHOWN_ROWS, _SHOWN_PLACES = 20, 5
_FEW = 0.15
"""Below this share of the outputs, the rules are said to decide little."""


class DecidedCounts(NamedTuple):
    """How many outputs each classifier decides, and how many of System Z's the network doesn't share."""

    network: int
    z: int | None
    cautious: int
    z_unsound: int | None


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Result):
    """Each array has a row per input and a column per output: 1 is active, −1 inactive and 0 undecided."""

    extraction: Extraction
    rows: Rows
    outside: Flags
    """The rows that don't scale into [0, 1], for which nothing is guaranteed."""
    network: States
    cautious: States
    notes: tuple[str, ...]
    z: States | None = None
    """None if System Z was not finished, for the `reason` given."""
    reason: str = ""

    @property
    def unknown(self) -> bool:
        return self.z is None

    @property
    def exit_status(self) -> int:
        return 3 if self.unknown else 0

    @property
    def coverage(self) -> Coverage:
        return Coverage(int((~self.outside).sum()), len(self.rows))

    @cached_property
    def unsound(self) -> Flags:
        """The outputs, of rows within the guarantee, where the network lacks the state that Z gives."""
        z = self.cautious if self.z is None else self.z
        return (z != 0) & (z != self.network) & ~self.outside[:, None]

    @property
    def tally(self) -> DecidedCounts:
        network, cautious = int(np.count_nonzero(self.network)), int(np.count_nonzero(self.cautious))
        if self.z is None:
            return DecidedCounts(network, None, cautious, None)
        return DecidedCounts(network, int(np.count_nonzero(self.z)), cautious, int(self.unsound.sum()))

    def lines(self) -> list[str]:
        shown = range(min(len(self.rows), _SHOWN_ROWS))
        table = [
            (self.rows.place(row), *(self._marks(each, row) for each in self._columns.values()))
            for row in shown
        ]
        shares = [_share(decided, self.network.size) for decided in self.tally[:3]]
        body = aligned([("", "network", "System Z", "cautious"), *table, ("decided", *shares)])
        if len(self.rows) > len(shown):
            body.insert(-1, f"… and {counted(len(self.rows) - len(shown), 'more row')}; --json has them all")
        names = shorten(", ".join(self.extraction.network.outputs), 70, placeholder=" …")
        body.append(f"+ active, - inactive, . undecided, for {names}")
        if self.unknown:
            body.append(f"System Z is UNKNOWN: {self.reason}")
        if self.unsound.any():
            body.append(f"System Z decides what the network doesn't at {self._places(self.unsound)}")
        headline = f"{counted(len(self.rows), 'row')} classified at tau = {brief(self.extraction.tau)}"
        return [headline, *(f"  {line}" for line in (*body, self.coverage, *self.caveats()))]

    def caveats(self) -> list[str]:
        plain = self.extraction.domain is None and not self.extraction.network.features
        why = "don't scale into [0, 1]" if plain else "don't scale into [0, 1], or are not in the domain"
        strays = f"outside the guarantee, as they {why}: {self._places(self.outside)}"
        return [
            *([strays + self._near_misses()] if self.outside.any() else []),
            *(f"note: {note}" for note in self.notes),
        ]

    def to_json(self) -> Json:
        words = np.array(STATE_WORDS, dtype=object)
        columns = {
            key: np.full(self.network.shape, "unknown") if states is None else words[states]
            for key, states in self._columns.items()
        } | {"outside": self.outside}
        rows = [dict(zip(columns, row)) for row in zip(*(column.tolist() for column in columns.values()))]
        return {
            **({"verdict": "unknown", "reason": self.reason} if self.unknown else {}),
            "tau": number_text(self.extraction.tau),
            "outputs": list(self.extraction.network.outputs),
            "rows": rows,
            "covered": self.coverage.covered,
            "decided": self.tally._asdict(),
            "notes": list(self.notes),
        }

    @property
    def _columns(self) -> dict[str, States | None]:
        return {"network": self.network, "z": self.z, "cautious": self.cautious}

    def _marks(self, states: States | None, row: int) -> str:
        return "?" if states is None else " ".join(".+-"[state] for state in states[row])

    def _near_misses(self) -> str:
        """A scaler's numbers are rounded, so the very rows that it was fitted to can land just outside."""
        if (scaler := self.extraction.network.scaler) is None:
            return ""
        scaled = self.rows.floats * filter_floats(scaler.factor) + filter_floats(scaler.offset)
        return "; they miss it by under 1e-6" if abs(scaled - 0.5).max() < 0.5 + 1e-6 else ""

    def _places(self, flags: Flags) -> str:
        found = np.unique(flags.nonzero()[0])
        places = ", ".join(self.rows.place(row) for row in found[:_SHOWN_PLACES])
        return f"{places}, … ({len(found):,} rows)" if len(found) > _SHOWN_PLACES else places


@dataclass(frozen=True, eq=False, repr=False)
class ToleranceReport(Result):
    """How much each classifier decides of the same rows, at each τ."""

    classifications: tuple[Classification, ...]

    @property
    def suggested(self) -> Rational | None:
        """The smallest τ at which the cautious classifier decides most, or None if it decides nothing."""
        return self._best.extraction.tau if self._best.tally.cautious else None

    @property
    def exit_status(self) -> int:
        return max(each.exit_status for each in self.classifications)

    def advice(self) -> str:
        decided, total = self._best.tally.cautious, self._best.network.size
        instead = "ask the network itself, with `check --rule` or `explain`"
        if self.suggested is None:
            return f"no tau to suggest: the cautious classifier decides nothing of these rows; {instead}"
        advice = f"suggested tau: {brief(self.suggested)}, where the cautious classifier decides most"
        return advice if decided >= _FEW * total else f"{advice}; even so it decides little, so {instead}"

    def lines(self) -> list[str]:
        total = self._best.network.size
        table = [
            (brief(each.extraction.tau), *(_share(number, total) for number in each.tally))
            for each in self.classifications
        ]
        body = aligned([("tau", "network", "System Z", "cautious", "Z but not the network"), *table])
        headline = f"outputs decided, of {total:,} in {counted(len(self._best.rows), 'row')}"
        body += [self.advice(), str(self._best.coverage), *self._best.caveats()]
        return [headline, *(f"  {line}" for line in body)]

    def to_json(self) -> Json:
        return {
            **({"verdict": "unknown"} if self.exit_status else {}),
            "outputs": self._best.network.size,
            "tolerances": [
                {"tau": number_text(each.extraction.tau), **each.tally._asdict()}
                for each in self.classifications
            ],
            "suggested": None if self.suggested is None else number_text(self.suggested),
            "advice": self.advice(),
            **self._best.coverage._asdict(),
            "notes": self._best.caveats(),
        }

    @cached_property
    def _best(self) -> Classification:
        return max(self.classifications, key=lambda each: (each.tally.cautious, -each.extraction.tau))


def compare(
    extractions: Sequence[Extraction], rows: Rows, kind: BaseKind, notes: tuple[str, ...]
) -> ToleranceReport:
    """One network at several τ. System Z comes last, so that running out of time on it loses nothing else."""
    strays = ~rows.inside(extractions[0].box)
    inputs = [input_states(each, rows) for each in extractions]
    started = [
        Classification(
            each, rows, strays, network_states(each, rows), cautious_states(each, states)[-1], notes
        )
        for each, states in zip(extractions, inputs)
    ]
    if kind is not BaseKind.SUFFICIENT:  # with an atom for each state, there are no cases to split
        return ToleranceReport(tuple(replace(each, z=each.cautious) for each in started))
    return ToleranceReport(tuple(map(_with_system_z, started, inputs)))


def _with_system_z(classification: Classification, inputs: States) -> Classification:
    try:
        return replace(classification, z=z_states(classification.extraction, inputs))
    except Undecided as stop:
        return replace(classification, reason=str(stop))


def _share(number: int | None, total: int) -> str:
    return "unknown" if number is None else f"{number:,} ({number / total:.1%})"
