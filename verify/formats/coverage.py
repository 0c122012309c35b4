"""How many of the user's rows a box holds, and a verdict that says so."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from verify.text import counted
from verify.verdict import Json, Verdict

if TYPE_CHECKING:
    from verify.exact import Box
    from verify.formats.rows import Rows


class Coverage(NamedTuple):
    covered: int
    rows: int

    @classmethod
    def of(cls, box: Box, rows: Rows) -> Coverage:
        lows, highs = zip(*box)
        inside = ((rows.compare(lows) >= 0) & (rows.compare(highs) <= 0)).all(axis=1)
        return cls(int(inside.sum()), len(rows))

    def __str__(self) -> str:
        return f"covers {self.covered:,} of {counted(self.rows, 'row')}"


@dataclass(frozen=True, repr=False, eq=False)
class Covering(Verdict):
    """A verdict whose domain was not made to fit the rows that were given."""

    coverage: Coverage | None = None

    def lines(self) -> list[str]:
        *lines, method = super().lines()
        return [*lines, *([f"  {self.coverage}"] if self.coverage else []), method]

    def to_json(self) -> Json:
        return super().to_json() | (self.coverage._asdict() if self.coverage else {})
