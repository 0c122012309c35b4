"""What the plugin and the assertions share: the running test's settings, and the verdicts it has seen."""

from collections import Counter
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from verify.core.text import aligned, counted

Entry = dict[str, Any]
"""One verdict, as plain values, which can travel between processes."""

OUTCOMES = ("proved", "refuted", "unknown", "vacuous")
SOLVERS_ALONE = ("z3", "sat")


class RunningTest(NamedTuple):
    entries: list[Entry]
    node: str = ""
    folder: Path = Path("counterexamples")
    seed: int = 0
    sizes: str | None = None
    networks_per_shape: int | None = None
    network_format: str = "json"


running: ContextVar[RunningTest | None] = ContextVar("running", default=None)


def table(entries: list[Entry]) -> list[str]:
    """One row per claim, engine and expected verdict, then the totals and what was refuted."""
    groups: dict[tuple[str, str, str], list[Entry]] = {}
    for entry in entries:
        groups.setdefault((entry["claim"], entry["engine"], entry["expected"]), []).append(entry)
    rows = [["claim", "engine", "networks", "sizes", "expected", *OUTCOMES, "solver time"]]
    proved: Counter[str] = Counter()
    for (claim, engine, expected), group in groups.items():
        outcomes = Counter(entry["outcome"] for entry in group)
        proved[engine] += outcomes["proved"]
        sizes = [entry["size"] for entry in sorted(group, key=lambda entry: entry["weights"])]
        span = " to ".join(dict.fromkeys((sizes[0], sizes[-1])))
        seconds = f"{sum(entry['seconds'] for entry in group):.2f} s"
        rows.append(
            [
                claim,
                engine,
                str(len(group)),
                span,
                expected,
                *(str(outcomes[key]) for key in OUTCOMES),
                seconds,
            ]
        )
    alone = sum(proved[engine] for engine in SOLVERS_ALONE)
    shown = Counter(entry["shows"] for entry in entries if entry["shows"])
    return [
        *aligned(rows),
        f"{proved.total():,} non-vacuous proofs, {alone:,} by Z3 or a SAT solver alone",
        *(f"{finding} ({counted(count, 'counterexample')})" for finding, count in shown.items()),
    ]
