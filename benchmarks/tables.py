"""Reading a table with text columns, beside `csv.reader` with `float`.

Usage: python benchmarks/tables.py MODEL ROWS.csv
"""

import csv
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from verify.formats.loading import load, load_rows
from verify.formats.table import is_number


def plainly(path: Path) -> list[list[float | str]]:
    with path.open(newline="") as file:
        reader = csv.reader(file)
        _, first = next(reader), next(reader)
        are_numbers = list(map(is_number, first))
        return [[float(cell) if is_one else cell for cell, is_one in zip(row, are_numbers)] for row in reader]


def seconds(job: Callable[[], object]) -> float:
    """The least CPU time of five runs."""
    times = []
    for _ in range(5):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def main(model: str, table: str) -> None:
    network = load(model)
    header, *lines = Path(table).read_text().splitlines()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        for times in (1, 10):
            path.write_text("\n".join([header, *lines * times]))
            ours, plain = seconds(partial(load_rows, path, network)), seconds(partial(plainly, path))
            print(
                f"{len(lines) * times:,} rows: {ours:.3f} s, {ours / plain:.1f} times the plain {plain:.3f} s"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
