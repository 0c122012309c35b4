"""Time `nesy-verify check` beside nnenum and Marabou on a VNN-COMP benchmark of the corpus.

Each run is a whole command, on all cores, under the benchmark's own time-out. Runs are appended to
a CSV file as they finish, and running the command again skips those that it already holds.
"""

import argparse
import csv
import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

CORES = os.cpu_count() or 1
COLUMNS = ["tool", "onnx", "vnnlib", "expected", "answer", "seconds", "cpu_seconds"]
WORDS = {"sat": "sat", "violated": "sat", "unsat": "unsat", "holds": "unsat"}
ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def command(tool, program, network, prop, result):
    """The command line of one run, which writes its answer to `result`, and its environment."""
    if tool == "nnenum":
        return [program, "-m", "nnenum.nnenum", network, prop, "inf", result, str(CORES)], ONE_BLAS_THREAD
    if tool == "marabou":
        options = ["--verbosity", "0", "--snc", "--num-workers", str(CORES), "--summary-file", result]
        return [program, network, prop, *options], {}
    return [program, "-m", "verify", "check", network, prop, "--result", result], {}


def run(arguments, environment, limit):
    """Run until the end or the limit. Returns the wall time, and the CPU time of all processes."""
    start, used = time.perf_counter(), {}
    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(arguments, env=os.environ | environment, **silent)
    root = psutil.Process(process.pid)
    while process.poll() is None:
        late = time.perf_counter() - start > limit
        for member in [*root.children(recursive=True), root]:
            with suppress(psutil.NoSuchProcess):
                used[member.pid] = sum(member.cpu_times()[:2])
                if late:
                    member.kill()
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout=0.2)
    return time.perf_counter() - start, sum(used.values())


def measure(tool, program, folder, instance, cap):
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result")
        result.touch()
        files = str(folder / instance["onnx"]), str(folder / instance["vnnlib"]), str(result)
        seconds, cpu_seconds = run(*command(tool, program, *files), min(cap, float(instance["timeout"])))
        answer = WORDS.get(next(iter(result.read_text().split()), ""), "unknown")
    return instance | {
        "tool": tool,
        "answer": answer,
        "seconds": round(seconds, 3),
        "cpu_seconds": round(cpu_seconds, 1),
    }


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def is_due(tool, names, runs, give_up):
    answers = {(row["onnx"], row["vnnlib"]): row["answer"] for row in runs if row["tool"] == tool}
    dropped = give_up and tool != "nesy-verify" and list(answers.values()).count("unknown") >= give_up
    return names not in answers and not dropped


def summarise(runs):
    print("| Tool | Run | Solved | Contradicts the expected answer | Total time (s) |")
    print("| --- | --- | --- | --- | --- |")
    for tool in dict.fromkeys(row["tool"] for row in runs):
        own = [row for row in runs if row["tool"] == tool]
        solved = sum(row["answer"] != "unknown" for row in own)
        wrong = sum({row["answer"], row["expected"]} == {"sat", "unsat"} for row in own)
        print(
            f"| {tool} | {len(own)} | {solved} | {wrong} | {sum(float(row['seconds']) for row in own):.0f} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", help="its folder in the corpus, such as acasxu or cersyve")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the CSV file of runs")
    parser.add_argument("--nnenum", metavar="PYTHON", help="an interpreter that has nnenum installed")
    parser.add_argument("--marabou", metavar="COMMAND", help="the Marabou command")
    parser.add_argument("--peers-only", action="store_true")
    parser.add_argument("--match", default="", help="only instances whose file names contain this text")
    parser.add_argument("--cap", type=float, default=math.inf, help="shorten longer time-outs to this")
    parser.add_argument("--give-up", type=int, metavar="N", help="drop a peer once it has left N unsolved")
    options = parser.parse_args()

    [folder] = Path(os.environ["NESY_VERIFY_CORPUS"]).glob(f"*/{options.benchmark}")
    tools = {
        "nesy-verify": None if options.peers_only else sys.executable,
        "nnenum": options.nnenum,
        "marabou": options.marabou,
    }
    if not options.output.exists():
        options.output.write_text(",".join(COLUMNS) + "\n")
    instances = read_rows(folder / "expected.csv")
    instances.sort(key=lambda instance: int(instance.get("tools_agreeing") or 0))  # the hardest first
    with options.output.open("a", newline="", buffering=1) as file:
        writer = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
        for instance in instances:
            names = instance["onnx"], instance["vnnlib"]
            for tool, program in tools.items():
                wanted = program and options.match in " ".join(names)
                if wanted and is_due(tool, names, read_rows(options.output), options.give_up):
                    writer.writerow(measure(tool, program, folder, instance, options.cap))
    summarise(read_rows(options.output))


if __name__ == "__main__":
    main()
