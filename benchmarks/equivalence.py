"""Time translation and equivalence against their baselines, in CPU seconds."""

import argparse
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import verify
from verify.experiments.families import rearranged, relu_network
from verify.formats.fuzzy_file import model_text
from verify.formats.network_json import network_text
from verify.formats.onnx.writer import onnx_bytes
from verify.fuzzy.primitives import expand_model

DIGITS = Path(__file__).parents[1] / "tests/data/exports/digits_torch_relu_flatten_64-128-64-10_legacy.onnx"

Row = tuple[str, float, str, float, str]
"""A job and its seconds, a baseline and its seconds, and a remark."""


def cpu_seconds() -> float:
    """Finished subprocesses included."""
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def fastest(job: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = cpu_seconds()
        job()
        times.append(cpu_seconds() - start)
    return min(times)


def command(*arguments: object, repeats: int = 3) -> tuple[float, str]:
    """The seconds and the peak memory of a whole command, which must prove its claim."""
    peaks = []

    def run() -> None:
        line = [sys.executable, "-m", "verify", *map(str, arguments)]
        with subprocess.Popen(line, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise RuntimeError(f"{line} did not prove its claim")
        peaks.append(usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10))

    return fastest(run, repeats), f"{max(peaks)} MB"


def against_plain_z3(seed: int, timeout: float) -> Iterator[Row]:
    network = relu_network("4-6-6-2", seed)
    formulas = verify.translate(network).model
    ours = fastest(lambda: verify.equiv(network, formulas), repeats=20)
    plain = verify.equiv(network, formulas, engine="z3", timeout=timeout)
    yield (
        "4-6-6-2 against its formula",
        ours,
        "plain Z3",
        plain.seconds,
        "" if plain.proved else "Z3 timed out",
    )


def evaluate_in_fractions(network: verify.Network) -> None:
    values = [Fraction(1, 2)] * network.shape[0]
    for layer in network.layers:
        rows = [[Fraction(weight) for weight in row] for row in layer.float_weights.tolist()]
        totals = (sum(w * x for w, x in zip(row, values)) for row in rows)
        values = [max(total + Fraction(bias), Fraction(0)) for total, bias in zip(totals, layer.float_bias)]


def large_network(folder: Path, seed: int) -> Iterator[Row]:
    network, source, target = relu_network("784-256-256-10", seed), folder / "big.onnx", folder / "big.fuzzy"
    source.write_bytes(onnx_bytes(network))
    baseline = "one evaluation in fractions", fastest(lambda: evaluate_in_fractions(network))
    for arguments in (("translate", source, "-o", target), ("equiv", source, target)):
        seconds, memory = command(*arguments, repeats=2)
        yield f"`{arguments[0]}` 784-256-256-10", seconds, *baseline, memory


def rearrangements(folder: Path, seed: int) -> Iterator[Row]:
    plain, expanded, twin = folder / "plain.fuzzy", folder / "expanded.fuzzy", folder / "twin.json"
    expanded.write_text(model_text(expand_model(verify.translate(DIGITS, plain).model)), encoding="utf-8")
    twin.write_text(network_text(rearranged(verify.load(DIGITS), seed)), encoding="utf-8")
    baseline = "`equiv` with its plain formula", command("equiv", DIGITS, plain)[0]
    jobs = {
        "permuted and rescaled": [twin, "--box=0:1"],
        "expanded to primitives": [expanded],
        "with its formula, and `--save`": [plain, "--save", folder / "proof.json"],
    }
    for name, arguments in jobs.items():
        yield f"`equiv` 64-128-64-10, {name}", command("equiv", DIGITS, *arguments)[0], *baseline, ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--timeout", type=float, default=60, help="seconds for plain Z3")
    options = parser.parse_args()
    print("| Job | Seconds | Baseline | Seconds | Job / baseline | Remark |")
    print("| --- | ---: | --- | ---: | ---: | --- |")
    with TemporaryDirectory() as name:
        for rows in (
            against_plain_z3(options.seed, options.timeout),
            large_network(Path(name), options.seed),
            rearrangements(Path(name), options.seed),
        ):
            for job, ours, baseline, theirs, remark in rows:
                ratio = f"{ours / theirs:.2f}" if 10 * ours > theirs else f"1/{theirs / ours:,.0f}"
                print(f"| {job} | {ours:.4f} | {baseline} | {theirs:.2f} | {ratio} | {remark} |", flush=True)


if __name__ == "__main__":
    main()
