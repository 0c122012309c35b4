"""What a sweep found."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from verify.core.text import aligned, counted
from verify.core.verdict import Json, Result, Status
from verify.experiments.sweeps.store import Record

SHOWN_ROWS = 30
_HEADER = ["check", "network", "jobs", "proved", "refuted", "unknown", "vacuous", "median s", "longest s"]


@dataclass(frozen=True, repr=False)
class Sweep(Result):
    folder: Path
    records: list[Record]
    resumed: int
    """How many of the records were there before this run."""

    @property
    def status(self) -> Status:
        return Status.of_batch(record.verdict for record in self.records)

    @property
    def exit_status(self) -> int:
        outcomes = {record.outcome for record in self.records}
        return 4 if "crashed" in outcomes else 2 if "bad input" in outcomes else self.status.exit_status

    def rows(self) -> list[list[object]]:
        groups: dict[tuple[str, str], list[Record]] = {}
        for record in self.records:
            network = Path(record.job.model).name or record.job.shape
            groups.setdefault((record.job.series, network), []).append(record)
        return [[*key, *_statistics(groups[key])] for key in sorted(groups, key=lambda key: key[0])]

    def table(self) -> list[str]:
        return aligned([_HEADER, *self.rows()])

    def lines(self) -> list[str]:
        table = self.table()
        if len(table) > SHOWN_ROWS + 1:
            table = [*table[:SHOWN_ROWS], f"… summary.txt has all {len(table) - 1} rows"]
        troubles = Counter((r.outcome, r.reason) for r in self.records if r.outcome != "finished")
        found = ["results.csv", "summary.txt", "verdicts.png", "scaling.png", "cactus.png"]
        found += ["counterexamples/"] * any(record.counterexample for record in self.records)
        found += ["networks/"] * any(record.network for record in self.records)
        earlier = f", {self.resumed:,} of them from an earlier run" if self.resumed else ""
        return [
            *table,
            *(
                f"{outcome} ({counted(n, 'job')}): {reason}"
                for (outcome, reason), n in troubles.most_common(5)
            ),
            f"{counted(len(self.records), 'job')}{earlier}. In {self.folder}: {', '.join(found)}",
        ]

    def to_json(self) -> Json:
        return {
            "verdict": str(self.status),
            "method": "sweep",
            "seconds": round(sum(record.seconds for record in self.records), 6),
            "folder": str(self.folder),
            "jobs": len(self.records),
            "resumed": self.resumed,
            "summary": [dict(zip(_HEADER, row)) for row in self.rows()],
        }


def _statistics(records: list[Record]) -> list[object]:
    verdicts = Counter(record.verdict for record in records)
    seconds = [record.seconds for record in records]
    counts = [*(verdicts[status] for status in Status), sum(bool(record.vacuous) for record in records)]
    return [len(records), *counts, round(median(seconds), 4), round(max(seconds), 4)]
