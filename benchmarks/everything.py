"""Time every command, as a process and as a call, on a small, a usual and a ten times larger input."""

import argparse
import math
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np

import verify
from verify.cli.main import parse
from verify.experiments.families import rearranged, relu_network, sigmoid_network
from verify.formats.network_json import network_text
from verify.formats.onnx.writer import onnx_bytes

SIZES = {  # a network's shape, and the length of everything else
    "small": ("5-7-6-3", 100),
    "usual": ("57-71-43-7", 10_000),
    "10×": ("180-231-139-7", 100_000),
}

LIMIT = 20
"""Seconds for each command that takes a limit."""

JOBS = {
    "read ONNX": "info relu.onnx",
    "read and write JSON": "info relu.json -o copy.json",
    "translate": "translate relu.onnx -o relu.fuzzy",
    "translate to `rpl`": "translate relu.onnx -o rpl.fuzzy --logic rpl",
    "translate back": "translate relu.fuzzy -o back.json",
    "read a formula": "info relu.fuzzy",
    "prove a translation": "equiv relu.onnx relu.fuzzy",
    "… and save the proof": "equiv relu.onnx relu.fuzzy --save equal.json",
    "… and replay it": "replay equal.json",
    "prove a twin": "equiv relu.onnx twin.json --box 0:1",
    "refute": "equiv relu.onnx other.onnx --box 0:1 --save different.json",
    "… and replay it, too": "replay different.json",
    "encode": "encode equiv relu.onnx relu.fuzzy -o plain.smt2",
    "evaluate rows": "eval fixed.onnx rows.csv -o outputs.csv",
    "evaluate a formula on rows": "eval fixed.fuzzy rows.csv",
    "evaluate `rpl` on rows": "eval fixed-rpl.fuzzy rows.csv",
    "translate a long chain": "translate chain.fuzzy -o chain.term",
    "translate deep nesting": "translate nested.fuzzy -o nested.term",
    "prove": "prove 'y -> (x0 (+) y)' --model chain.fuzzy",
    "satisfy": "satisfy y --model chain.fuzzy",
    "degree": "degree y --model chain.fuzzy",
    "extract": "extract sigmoid.onnx --tau 0.2 -o sigmoid.cl",
    "partition a network": "consistent sigmoid.onnx --tau 0.2",
    "partition a base": "consistent base.cl",
    "query": "query base.cl '(a1|a0)'",
    "rank": "rank base.cl 'a0,!a1'",
    "classify rows": "classify fixed-sigmoid.onnx rows.csv --tau 0.2",
    "cautious soundness": "soundness sigmoid.onnx --tau 0.2 --classifier cautious",
    "audit": "audit sigmoid.onnx --tau 0.2 --claim proposition-5",
    "check a rule": "check relu.onnx --rule '(y0 <= 5 | Top)' --box 0.49:0.51",
    "explain": "explain relu.onnx centre.csv --row 0 --box 0.499:0.501",
    "bound": "bound relu.onnx --scores --output y0 --box 0.499:0.501",
    "check monotonicity": "check relu.onnx --increasing x0 --scores --output y0 --box 0.499:0.501",
    "counterfactual": "counterfactual relu.onnx centre.csv --row 0 --box 0.499:0.501",
    "robust rows": "robust fixed.onnx rows.csv --radius 0.001 --box 0:1",
}


def write_inputs(shape, length, seed):
    """Rows go with networks of one fixed size, so that only one thing grows at a time."""
    relu, fixed = relu_network(shape, seed), relu_network("13-21-3", seed)
    networks = {"relu": relu, "other": relu_network(shape, seed + 1), "fixed": fixed}
    networks |= {"sigmoid": sigmoid_network(shape, seed), "fixed-sigmoid": sigmoid_network("13-9-3", seed)}
    for name, network in networks.items():
        Path(f"{name}.onnx").write_bytes(onnx_bytes(network))
    Path("relu.json").write_text(network_text(relu))
    Path("twin.json").write_text(network_text(rearranged(relu, seed)))
    verify.translate(fixed, "fixed.fuzzy")
    verify.translate(fixed, "fixed-rpl.fuzzy", logic="rpl")
    np.savetxt("rows.csv", np.random.default_rng(seed).random((length, 13)), "%.6f", ",")
    np.savetxt("centre.csv", np.full((1, relu.shape[0]), 0.5), "%.1f", ",")

    pick, links = random.Random(seed), range(length // 10)
    inputs = "".join(f"input x{index}\n" for index in range(9))
    chain = " (+) ".join(f"{pick.randint(9, 99)}/{length} * x{link % 9}" for link in links)
    nested = "".join(f"(x{pick.randrange(9)} {pick.choice(['->', '(*)', '(+)'])} " for _ in links)
    Path("chain.fuzzy").write_text(f"{inputs}output y = {chain}\n")
    Path("nested.fuzzy").write_text(f"{inputs}output y = {nested}x0{')' * len(links)}\n")
    rules = (f"({pick.choice(['', '!'])}a{link + 1}|a{pick.randint(0, link)})" for link in links)
    atoms = ",".join(f"a{index}" for index in range(len(links) + 1))
    Path("base.cl").write_text(f"signature\n{atoms}\nconditionals\nbase{{{','.join(rules)}}}")


def as_command(arguments):
    """Seconds, infinite after a time-out, and peak megabytes.

    A small launcher starts the command, since a child's peak counts its parent's.
    """
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter()\n"
        "status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)\n"
        "print(status, time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    run = subprocess.run([sys.executable, "-S", "-c", launcher, *arguments], capture_output=True, text=True)
    status, seconds, kilobytes = run.stdout.split()
    if int(status) not in (0, 1, 3):
        raise SystemExit(f"{shlex.join(arguments)} ended with status {status}: {run.stderr}")
    return math.inf if int(status) == 3 else float(seconds), int(kilobytes) / 1000


def as_call(arguments):
    options = parse(arguments)
    function, _, save = (
        getattr(verify, options.pop("function")),
        options.pop("json"),
        options.pop("save", None),
    )
    start = time.perf_counter()
    result = function(**{name: value for name, value in options.items() if value is not None})
    if save:
        result.save(save)
    return time.perf_counter() - start


def start_up():
    def best(*arguments):
        return min(as_command([sys.executable, *arguments])[0] for _ in range(9))

    print("| Start-up | Seconds | Baseline | Seconds | Ratio |\n| --- | --- | --- | --- | --- |")
    for command, baseline in (("--help", "pass"), (JOBS["query"], "import pysat.solvers")):
        ours, floor = best("-m", "verify", *shlex.split(command)), best("-c", baseline)
        name = command.split()[0]
        print(f"| `{name}` | {ours:.3f} | `python -c '{baseline}'` | {floor:.3f} | {ours / floor:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2718)
    parser.add_argument("--match", default="", help="only the jobs whose command contains this text")
    options = parser.parse_args()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

    with tempfile.TemporaryDirectory() as scratch:
        for size, (shape, length) in SIZES.items():
            Path(scratch, size).mkdir()
            with chdir(Path(scratch, size)):
                write_inputs(shape, length, options.seed)
        with chdir(Path(scratch, "small")):
            start_up()
        print("\n| Job | Command (s): small, usual, 10× | Call (s) | Peak (MB) | Call, 10× over usual |")
        print("| --- | --- | --- | --- | --- |")
        for name, command in JOBS.items():
            if options.match in command:
                print(f"| {name} | {' | '.join(measure(shlex.split(command), scratch))} |", flush=True)


def measure(arguments, scratch):
    if "timeout" in parse(arguments):
        arguments = [*arguments, "--timeout", str(LIMIT)]
    rows = []
    for size in SIZES:
        with chdir(Path(scratch, size)):
            seconds, megabytes = as_command([sys.executable, "-m", "verify", *arguments])
            repeats = 3 if seconds < 1 else int(seconds < math.inf)
            call = min((as_call(arguments) for _ in range(repeats)), default=math.inf)
            rows.append((seconds, call, megabytes))
    columns = list(zip(*rows))
    cells = [
        ", ".join(format(value, spec) for value in column)
        for column, spec in zip(columns, (".2f", ".3f", ".0f"))
    ]
    return [*cells, f"{columns[1][2] / columns[1][1]:.1f}"]


if __name__ == "__main__":
    main()
