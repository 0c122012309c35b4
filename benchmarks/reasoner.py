"""Time the conditional reasoner beside InfOCF on the corpus's random bases, and alone on large ones.

    python benchmarks/reasoner.py --infocf PYTHON [--every 1]

PYTHON is an interpreter that has InfOCF installed; it runs with its default settings. Times are CPU seconds,
subprocesses included, from the files to the answers after a warm-up. Only the "whole command" includes
start-up. The last column leaves out both parsers. InfOCF is stopped at a cap and counted as if it had
finished then, without its parsing, so `≥` marks a ratio that is too low.
"""

import argparse
import csv
import json
import os
import random
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

# Each job's name in InfOCF, and the ratio that it aims for.
JOBS = {
    "consistency": ("", 50),
    "z": ("system-z", 50),
    "p": ("p-entailment", 50),
    "w": ("system-w", 50),
    "lex": ("lex_inf", 50),
    "c": ("c-inference", 5),
}
WHOLE_COMMAND = "z, whole command"
OUR_LIMIT, LONGEST_CAP = 60, 300
WARM_UP = "classic/kb_birds005.cl", "classic/query_example2.cl"


def prepare_ours(job, base_file, query_file):
    import verify
    from verify.formats.cl import parse_queries, read_base

    base, queries = read_base(base_file), parse_queries(Path(query_file).read_text())
    if job == "consistency":
        return lambda: list(map(len, verify.consistent(base).partition))

    def answers():
        verdict = verify.query(base, queries, system=job, timeout=OUR_LIMIT)
        return [None if answer.status == "unknown" else bool(answer) for answer in verdict.answers]

    return answers


def prepare_infocf(job, base_file, query_file):
    from inference.consistency_sat import consistency
    from inference.inference_manager import InferenceManager
    from parser.Wrappers import parse_belief_base, parse_queries

    base, queries = parse_belief_base(str(base_file)), parse_queries(str(query_file))
    if job == "consistency":
        return lambda: list(map(len, consistency(base)[0]))
    return lambda: list(map(bool, InferenceManager(base, JOBS[job][0]).inference(queries)["result"]))


def our_clock():
    import psutil

    running = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())
    return running + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) + time.process_time()


def measure(prepare, clock, corpus, job, files, cap=0.0):
    """The seconds for parsing, those for answering, and the answers."""
    prepare(job, *(Path(corpus, name) for name in WARM_UP))()
    start = clock()
    run = prepare(job, *files)
    parsing = clock() - start
    signal.setitimer(signal.ITIMER_PROF, cap)  # whose signal ends the process
    answers = run()
    signal.setitimer(signal.ITIMER_PROF, 0)
    return parsing, clock() - start - parsing, answers


def infocf_worker(corpus, job, files, cap):
    """Runs in InfOCF's interpreter. Without a cap it is a whole command, which InfOCF itself doesn't have."""
    if cap is None:
        print(prepare_infocf(job, *files)())
    else:
        print(json.dumps(measure(prepare_infocf, time.process_time, corpus, job, files, cap)))


def infocf_command(python, corpus, job, files, cap):
    return [python, "-P", __file__, "--worker", json.dumps([str(corpus), job, list(map(str, files)), cap])]


def measure_infocf(python, corpus, job, files, cap):
    done = subprocess.run(infocf_command(python, corpus, job, files, cap), capture_output=True, text=True)
    if done.returncode == -signal.SIGPROF:
        return 0.0, cap, None
    done.check_returncode()
    return json.loads(done.stdout.splitlines()[-1])


def command_seconds(*command):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def compare(python, corpus, job, files, least_cap):
    """Our seconds and InfOCF's, both without parsing, and whether it was stopped; None if we were."""
    if job == WHOLE_COMMAND:
        ours = command_seconds(sys.executable, "-m", "verify", "query", *files)
        theirs = command_seconds(*infocf_command(python, corpus, "z", files, None))
        return ours, theirs, None, None, False
    clock = our_clock if job == "c" else time.process_time  # looking for subprocesses takes milliseconds
    parsing, ours, answers = measure(prepare_ours, clock, corpus, job, files)
    if None in answers:
        print(f"{job} left out: {files[0].name} is unfinished after {OUR_LIMIT} s", file=sys.stderr)
        return None
    cap = min(max(least_cap, 1.5 * JOBS[job][1] * (parsing + ours)), LONGEST_CAP)
    their_parsing, theirs, their_answers = measure_infocf(python, corpus, job, files, cap)
    assert their_answers in (None, answers), f"the answers differ: {job} on {files[0]}"
    return parsing + ours, their_parsing + theirs, ours, theirs, their_answers is None


def beside_infocf(python, corpus, every, jobs, least_cap):
    with (corpus / "consistency.csv").open() as file:
        names = [row["base_file"] for row in csv.DictReader(file) if int(row["conditionals"]) >= 60][::every]
    pairs = [(corpus / name, corpus / f"{name.replace('Test', 'Queries')}q") for name in names]
    print(f"{len(pairs)} bases of 60 to 200 conditionals, with ten queries each\n")
    print("| Job | nesy-verify, s | InfOCF, s | Stopped | Ratio | Least ratio | Ratio without parsing |")
    print("| --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for job in jobs:
        runs = [compare(python, corpus, job, files, least_cap) for files in pairs]
        ours, theirs, ours_parsed, theirs_parsed, stopped = zip(*filter(None, runs))
        mark, least = "≥ " if any(stopped) else "", min(their / our for our, their in zip(ours, theirs))
        parsed = "" if job == WHOLE_COMMAND else f"{mark}{sum(theirs_parsed) / sum(ours_parsed):.0f}"
        times = f"{sum(ours):.3f}", f"{mark}{sum(theirs):.1f}"
        name = f"{job}, without {runs.count(None)} that we left unfinished" if None in runs else job
        print_row(name, *times, sum(stopped), f"{mark}{sum(theirs) / sum(ours):.0f}", f"{least:.0f}", parsed)


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def large_bases(size):
    """Each shape's name, atoms and conditionals."""
    rng = random.Random(0)
    yield "a chain", size + 1, [f"(a{i + 1}|a{i})" for i in range(size)]
    penguins = "(a{2}|a{0})", "(a{0}|a{1})", "(!a{2}|a{1})", "(a{3}|a{0})"
    yield "penguins", size, [each.format(*range(i, i + 4)) for i in range(0, size, 4) for each in penguins]
    kinds, tree = size // 2, []
    for kind in range(1, kinds + 1):
        tree += [f"(a{kind // 2}|a{kind})", f"({'!' * (kind.bit_length() % 2)}a{kinds + 1}|a{kind})"]
    yield "a tree of exceptions", kinds + 2, tree
    literals = [
        [f"{rng.choice(['', '!'])}a{i}" for i in rng.sample(range(size // 2), 3)] for _ in range(size)
    ]
    yield "random", size // 2, ["({}|{},{})".format(*each) for each in literals]


def alone():
    import verify
    from verify.experiments.families import sigmoid_network

    def row(name, base, **options):
        start = our_clock()
        verdict = verify.consistent(base, **options)
        cells = name, f"{sum(map(len, verdict.partition)):,}", len(verdict.partition), verdict.status
        print_row(*cells, f"{our_clock() - start:.2f}")

    print("| Base, read or extracted and then partitioned | Conditionals | Layers | Verdict | Seconds |")
    print("| --- | ---: | ---: | --- | ---: |")
    for name, atoms, conditionals in large_bases(10_000):
        signature = ",".join(f"a{i}" for i in range(atoms))
        row(name, f"signature\n{signature}\nconditionals\nlarge{{{','.join(conditionals)}}}")
    for path in sorted(Path(__file__).parents[1].glob("tests/data/exports/digits*sigmoid*.onnx")):
        for engine in ("sat", "z3"):
            row(f"{path.stem}, τ = 0.3, `--engine {engine}`", path, tau="0.3", engine=engine)
    for tau in ("0.1", "0.3"):
        row(f"seeded 784-128-64-10, τ = {tau}", sigmoid_network("784-128-64-10", 0), tau=tau)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--infocf", metavar="PYTHON", help="without it, only the large bases are timed")
    parser.add_argument("--corpus", type=Path, default=os.environ.get("NESY_VERIFY_CORPUS"))
    parser.add_argument("--every", type=int, default=4, help="take every n-th of the 18 bases; default: 4")
    parser.add_argument("--jobs", nargs="+", default=[*JOBS, WHOLE_COMMAND])
    parser.add_argument("--cap", type=float, default=4, help="InfOCF gets at least this many seconds a run")
    parser.add_argument("--no-large", action="store_true", help="leave out the large bases")
    parser.add_argument("--worker", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        infocf_worker(*json.loads(options.worker))
        return
    if options.infocf:
        if not options.corpus:
            parser.error("set NESY_VERIFY_CORPUS to the folder that holds beliefs/")
        beside_infocf(
            options.infocf, options.corpus.resolve() / "beliefs", options.every, options.jobs, options.cap
        )
        print()
    if not options.no_large:
        alone()


if __name__ == "__main__":
    main()
