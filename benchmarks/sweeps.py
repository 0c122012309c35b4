"""The sweep behind the README's plot, and the gain from a second worker."""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import verify


def plot(target):
    shapes = "2-2-1,2-3-2,3-4-2,3-4-4-2,4-6-6-2,16-32-16-4,64-128-64-10"
    with tempfile.TemporaryDirectory() as folder:
        result = verify.sweep(
            "equivalence", folder, shapes=shapes, seeds=3, engine="normal-form,z3", time_limit=10
        )
        print(*result.table(), sep="\n")
        shutil.copy(Path(folder, "scaling.png"), target)


def parallel_gain():
    seconds = []
    for workers in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            verify.sweep("equivalence", folder, shapes="64-128-64-10", seeds=120, workers=workers)
            seconds.append(time.perf_counter() - start)
    print("| One worker (s) | Two workers (s) | Ratio |\n| --- | --- | --- |")
    print(f"| {seconds[0]:.1f} | {seconds[1]:.1f} | {seconds[0] / seconds[1]:.2f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--plot", metavar="FILE.png", help="also run the sweep of both engines, and draw it here"
    )
    if target := parser.parse_args().plot:
        plot(target)
    parallel_gain()
