"""What the plugin and the assertions share: the running test's settings, and the verdicts it has seen."""

from collections import Counter
from collections.abc import Iterable
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from verify.text import aligned

Entry = dict[str, Any]
"""claim, engine, size, weights, outcome and seconds: plain values, which can travel between processes."""

OUTCOMES = ("proved", "refuted", "unknown", "vacuous")
SOLVERS_ALONE = ("z3", "sat")


class RunningTest(NamedTuple):
    entries: list[Entry]
    node: str = ""
    folder: Path = Path("counterexamples")
    seed: int = 0
    sizes: str | None = None
    networks_per_shape: int | None = None


running: ContextVar[RunningTest | None] = ContextVar("running", default=None)


def table(entries: Iterable[Entry]) -> list[str]:
    """One row per claim and engine, then the totals."""
    groups: dict[tuple[str, str], list[Entry]] = {}
    for entry in entries:
        groups.setdefault((entry["claim"], entry["engine"]), []).append(entry)
    rows = [["claim", "engine", "networks", "sizes", *OUTCOMES, "solver time"]]
    proved: Counter[str] = Counter()
    for (claim, engine), group in groups.items():
        outcomes = Counter(entry["outcome"] for entry in group)
        proved[engine] += outcomes["proved"]
        sizes = [entry["size"] for entry in sorted(group, key=lambda entry: entry["weights"])]
        span = " to ".join(dict.fromkeys((sizes[0], sizes[-1])))
        seconds = f"{sum(entry['seconds'] for entry in group):.2f} s"
        rows.append(
            [claim, engine, str(len(group)), span, *(str(outcomes[key]) for key in OUTCOMES), seconds]
        )
    alone = sum(proved[engine] for engine in SOLVERS_ALONE)
    return [*aligned(rows), f"{proved.total():,} non-vacuous proofs, {alone:,} by Z3 or a SAT solver alone"]
