"""How soon each command stops on a hard instance: at `--timeout 2`, and at Ctrl-C."""

import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from itertools import combinations
from pathlib import Path

import numpy as np
import psutil

from verify.experiments.families import relu_network, sigmoid_network
from verify.formats.onnx.writer import onnx_bytes

DIGITS = Path(__file__).parents[1] / "tests/data/exports/digits_torch_sigmoid_64-32-16-10_legacy.onnx"

JOBS = [
    "translate large.onnx -o large.fuzzy --logic rpl",
    "translate relu.onnx -o relu.fuzzy --engine z3",
    "equiv relu.onnx other.onnx --epsilon 15",
    "prove products.fuzzy",
    "satisfy products.fuzzy 'y -> 0.9999'",
    "degree products.fuzzy",
    "consistent pigeons.cl",
    "consistent pigeons.cl --engine z3",
    "query pigeons.cl '(s0_0|Top)' --system c",
    "rank pigeons.cl s0_0",
    "audit sigmoid.onnx --tau 0.3",
    f"soundness {DIGITS} --tau 0.1",
    "check relu.onnx --rule '(y0 <= 12 | Top)'",
    "check relu.onnx --rule '(y0 <= 12 | Top)' --engine z3",
    "explain relu.onnx rows.csv --row 0",
    "rules relu.onnx --data rows.csv --box 0:1",
    "bound relu.onnx --scores --output y0 --box 0:1",
    "counterfactual relu.onnx rows.csv --row 0 --box 0:1",
    "robust relu.onnx rows.csv --box 0:1",
    "degree 'y0 | y1' --model relu.onnx --head softmax --box 0:1",
]


def write_inputs():
    networks = {
        "large": relu_network("784-512-512-10", 0),
        "relu": relu_network("100-100-100-100-3", 0),
        "other": relu_network("100-100-100-100-3", 1),
        "sigmoid": sigmoid_network("784-128-10", 0),
    }
    for name, network in networks.items():
        Path(f"{name}.onnx").write_bytes(onnx_bytes(network))
    np.savetxt("rows.csv", np.random.default_rng(0).random((2, 100)), "%.3f", ",")

    # Valid, by the inequality of the means, but only Z3's nonlinear engine can say so.
    atoms = [f"p{index}" for index in range(12)]
    mean = " (+) ".join(f"1/12 * {' * '.join([atom] * 12)}" for atom in atoms)
    inputs = "".join(f"input {atom}\n" for atom in atoms)
    Path("products.fuzzy").write_text(f"{inputs}output y = {' * '.join(atoms)} -> {mean}\n")

    seats = [[f"s{pigeon}_{hole}" for hole in range(13)] for pigeon in range(14)]
    clauses = [";".join(row) for row in seats]
    clauses += [f"!{one};!{other}" for column in zip(*seats) for one, other in combinations(column, 2)]
    signature, premise = ",".join(seat for row in seats for seat in row), "),(".join(clauses)
    Path("pigeons.cl").write_text(f"signature {signature} conditionals pigeons{{(Top|({premise}))}}")


def stop(job, interrupt):
    """The exit status, the seconds since the start or the interrupt, and how many processes stay behind."""
    arguments = [
        sys.executable,
        "-m",
        "verify",
        *shlex.split(job),
        *([] if interrupt else ["--timeout", "2"]),
    ]
    start, process = (
        time.perf_counter(),
        psutil.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL),
    )
    time.sleep(1.5)
    children = process.children(recursive=True)
    if interrupt:
        start = time.perf_counter()
        process.send_signal(signal.SIGINT)
    status = process.wait()
    return status, f"{time.perf_counter() - start:.2f}", sum(child.is_running() for child in children)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job's children would ignore it
    print("| Command | Time-out: status | Seconds | Left running | Ctrl-C: status | Seconds | Left running |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs()
        for job in JOBS:
            name = job.split()[0] + " --engine z3" * ("z3" in job)
            print(f"| `{name}` | {' | '.join(map(str, (*stop(job, False), *stop(job, True))))} |", flush=True)
