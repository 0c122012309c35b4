"""Compare every check with brute force, plain Z3, cvc5 or ONNX Runtime on seeded instances."""

import argparse
import math
import os
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from multiprocessing import get_context

from support.differential import all_cases


def run_case(name, seeds):
    case, failures, start = all_cases()[name], [], time.perf_counter()
    for seed in seeds:
        try:
            case(seed)
        except Exception:
            failures.append(f"{name}, seed {seed}:\n{traceback.format_exc(limit=-3)}")
    return failures, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--instances", type=int, default=20_000, help="in all, spread evenly over the cases")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--match", default="", help="only the cases whose name contains this text")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()

    names = [name for name in all_cases() if options.match in name]
    seeds = range(options.first_seed, options.first_seed + math.ceil(options.instances / len(names)))
    os.environ.update(OPENBLAS_NUM_THREADS="1", NESY_VERIFY_CORES="1")
    disagreements = 0
    with ProcessPoolExecutor(options.workers, get_context("spawn")) as pool:
        for name, (failures, seconds) in zip(names, pool.map(run_case, names, repeat(seeds))):
            disagreements += len(failures)
            print(
                f"{name}: {len(failures)} of {len(seeds)} disagree, {seconds:.0f} s",
                *failures[:3],
                sep="\n",
                flush=True,
            )
    print(f"{len(names) * len(seeds):,} instances, {disagreements} disagreements")
    return int(disagreements > 0)


if __name__ == "__main__":
    raise SystemExit(main())
