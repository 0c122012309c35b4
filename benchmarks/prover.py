"""Time the prover against the plain encoding on four families: `python benchmarks/prover.py`.

Each series grows until `--engine z3` passes the cap. Only instances on which that takes from one second up
to the cap count towards the means. Times include parsing.
"""

import argparse
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import verify

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import fuzzy_families as families

Job = Callable[..., verify.Verdict]
Series = tuple[str, str, Callable[[int], Job], list[int]]
"""A family, a variant, the job of each size, and the sizes."""


def series(seed: int) -> Iterator[Series]:
    def proving(make: Callable[..., str], **options: object) -> Callable[[int], Job]:
        return lambda size: partial(verify.prove, make(size, **options))

    def satisfying(make: Callable[..., list[str]], **options: object) -> Callable[[int], Job]:
        return lambda size: partial(verify.satisfy, make(size, seed=seed, **options))

    lukasiewicz, product = families.LUKASIEWICZ, families.PRODUCT
    for index in (0, 3, 6):
        axiom = partial(proving, families.powered_axiom, index=index)
        yield "a", f"axiom {index + 1}, Łukasiewicz, power", axiom(logic=lukasiewicz), [3000, 6000]
        yield "a", f"axiom {index + 1}, product, power", axiom(logic=product), [15, 20, 25, 30, 35, 45]
    yield "b", "Łukasiewicz, side", proving(families.rows_and_columns, logic=lukasiewicz), [10, 12, 14, 16]
    yield "b", "product, side", proving(families.rows_and_columns, logic=product), [2, 3]
    for share, sizes in (
        (0.1, [200, 300, 600]),
        (0.25, [200, 300, 400]),
        (0.33, [500, 1000, 2000]),
        (0.5, [1500, 3000]),
    ):
        yield (
            "c",
            f"{share:.0%} negated, atoms",
            satisfying(families.random_clauses, negated_share=share),
            sizes,
        )
    for atoms, sizes in ((10, [6, 8, 10]), (50, [4, 5, 6]), (200, [5, 6, 7, 8])):
        for planted in (True, False):
            trees = satisfying(families.bounded_trees, atoms=atoms, planted=planted)
            yield "d", f"{atoms} atoms, {'planted' if planted else 'perturbed'}, leaves", trees, sizes


def timed(job: Job, engine: str, cap: float) -> tuple[verify.Verdict, float]:
    verify.prove(
        "p -> p", engine="z3"
    )  # a time-out ends Z3's process, and starting it is not the next job's cost
    start = time.perf_counter()
    return job(engine=engine, timeout=cap), time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cap", type=float, default=10, help="seconds for each run; default: 10")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--families", default="abcd")
    options = parser.parse_args()
    speedups = defaultdict(list)
    print("| Family | Instance | Verdict | Prover (s) | Plain Z3 (s) | Speed-up |\n" + "| --- " * 6 + "|")
    for family, variant, job_of, sizes in series(options.seed):
        for size in sizes if family in options.families else ():
            job = job_of(size)
            (ours, seconds), (plain, baseline) = (
                timed(job, "auto", options.cap),
                timed(job, "z3", options.cap),
            )
            assert plain.unknown or ours.unknown or plain.status == ours.status
            more = "> " if plain.unknown else ""
            figures = f"{seconds:.3f} | {more}{baseline:.2f} | {more}{baseline / seconds:.1f}"
            print(f"| {family} | {variant} {size} | {ours.status} | {figures} |", flush=True)
            if plain.unknown:
                break
            if baseline >= 1:
                speedups[family].append(baseline / seconds)
    speedups["all"] = [each for family in speedups.values() for each in family]
    print("\n| Family | Instances counted | Geometric mean | Least |\n" + "| --- " * 4 + "|")
    for family, found in speedups.items():
        print(f"| {family} | {len(found)} | {statistics.geometric_mean(found):.1f} | {min(found):.1f} |")


if __name__ == "__main__":
    main()
