"""Time extraction and classification, and print a Markdown table.

python benchmarks/extraction.py [--seed N]
"""

import argparse
import sys
import time
import tracemalloc
from functools import partial
from itertools import pairwise, product
from pathlib import Path

import numpy as np

import verify
from verify.experiments.families import case_split_network
from verify.extraction.cautious import cautious_states
from verify.extraction.states import input_states
from verify.formats.loading import load_rows

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import EXPORTS
from support.extraction import minimal_by_enumeration

TAU = 0.1


def dense_network(shape, seed):
    """Gaussian weights, steep and centred, so that nearly every neuron has both premises."""
    rng, layers = np.random.default_rng(seed), []
    for fan_in, width in pairwise(shape):
        weights = rng.normal(0, 4, (width, fan_in)).astype(np.float32)
        bias = rng.normal(0, 2 * fan_in**0.5, width) - weights.sum(axis=1) / 2
        layers.append(verify.Layer.of(weights, bias.astype(np.float32), "sigmoid"))
    return verify.Network(tuple(layers))


def image_rows(count, inputs, seed):
    """Like scanned digits: mostly black or white, and a fifth grey."""
    rng = np.random.default_rng(seed)
    return np.where(
        rng.random((count, inputs)) < 0.2, rng.random((count, inputs)), rng.random((count, inputs)) < 0.5
    )


def timed(job, repeats=1):
    """The job's result, and its best time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return result, min(times)


def peak_megabytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def against_enumeration(seed):
    def enumerate_all():
        for layer, active in product(dense_network((20, 2, 1), seed).layers, (True, False)):
            for weights, bias in zip(layer.float_weights.tolist(), layer.float_bias.tolist()):
                yield len(minimal_by_enumeration(weights, bias, TAU, active))

    listed, slow = timed(lambda: sum(enumerate_all()))
    result, fast = timed(lambda: verify.extract(dense_network((20, 2, 1), seed), tau=TAU), repeats=20)
    states = product(("h1_0", "h1_1", "y0"), (True, False))
    assert listed == sum(result.count_minimal_sets(name, active=active).low for name, active in states)
    yield "20-2-1: enumerate all sets of parents", slow, f"{listed:,} minimal sets"
    yield "20-2-1: extract", fast, f"{slow / fast:,.0f} times faster"


def wide_network(seed):
    network, rows = dense_network((784, 128, 64, 10), seed), image_rows(1000, 784, seed)
    result, seconds = timed(lambda: verify.extract(network, tau=TAU))
    yield "784-128-64-10: extract", seconds, f"{len(result.base.conditionals)} conditionals"
    verdict, seconds = timed(lambda: verify.consistent(result.base))
    yield "784-128-64-10: partition", seconds, verdict.status
    for label, model in (("", network), (" with a case split", case_split_network(network.shape, seed))):
        classes, seconds = timed(partial(verify.classify, model, rows, tau=TAU))
        yield f"784-128-64-10{label}: classify 1,000 rows", seconds, f"Z decides {classes.tally.z:,} outputs"


def tenfold(label, job, size):
    small, large = partial(job, size), partial(job, 10 * size)
    (_, short), (_, long) = timed(small, repeats=3), timed(large, repeats=3)
    yield label.format(size), short, f"{peak_megabytes(small):.0f} MB"
    yield label.format(10 * size), long, f"{peak_megabytes(large):.0f} MB; {long / short:.1f} times the time"


def scaling(seed):
    def extract(width):
        return verify.extract(dense_network((200, width, 10), seed), tau=TAU)

    def cautious(count):
        return cautious_states(digits, input_states(digits, load_rows(rows[:count], digits.network)))

    digits = verify.extract(EXPORTS / "digits_torch_sigmoid_64-32-16-10_legacy.onnx", tau=TAU).extraction
    rows = image_rows(100_000, 64, seed)
    yield from tenfold("200-{}-10: extract", extract, 100)
    yield from tenfold("64-32-16-10: classify {:,} rows cautiously", cautious, 10_000)
    classes, seconds = timed(lambda: verify.classify(digits.network, rows, tau=TAU))
    yield (
        "64-32-16-10: classify 100,000 rows in all three ways",
        seconds,
        f"Z decides {classes.tally.z:,} outputs",
    )


def audits(seed):
    for name in ("iris_torch_sigmoid_4-4-3_dynamo", "digits_torch_sigmoid_64-32-16-10_legacy"):
        verdict = verify.audit(EXPORTS / f"{name}.onnx", tau=TAU)
        yield f"{name}: audit", verdict.seconds, verdict.status


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    print(f"| Job, at τ = {TAU} | Seconds | Result |\n| --- | ---: | --- |")
    for part in (against_enumeration, wide_network, scaling, audits):
        for job, seconds, result in part(seed):
            print(f"| {job} | {seconds:.3g} | {result} |", flush=True)


if __name__ == "__main__":
    main()
