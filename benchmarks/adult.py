"""Rules, ranges, counterfactuals and radii on the Adult pipelines, as whole commands, beside a MILP.

The MILP's time is that of building and solving its programs, without reading any file.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from milp import Program

import verify
from verify.checks.properties.problem.rules import narrowed
from verify.core.command import declaration_of

TABLES = Path(os.environ["NESY_VERIFY_CORPUS"]) / "tables"
DATA, TEST = TABLES / "adult.csv", TABLES / "adult_test.csv"
INFEASIBLE, STOPPED = 2, 1


def ours(*words):
    start = time.perf_counter()
    command = [sys.executable, "-m", "verify", *map(str, words), "--data", str(DATA), "--json"]
    return json.loads(subprocess.run(command, capture_output=True).stdout), time.perf_counter() - start


def posed(function, *given, **options):
    return declaration_of(function).pose(*given, data=DATA, **options).problem


def timed(jobs):
    start = time.perf_counter()
    return [job() for job in jobs], time.perf_counter() - start


def rules(model, known, folder, seconds):
    (folder / "rules.txt").write_text("\n".join(each["rule"] for each in known["rules"]))
    found, taken = ours("check", model, "--rules", folder / "rules.txt")
    for each, answer in zip(known["rules"], found["answers"], strict=True):
        assert answer["verdict"] != "unknown" and each["expected"] in (answer["verdict"], "unknown"), each
    batch = posed(verify.check, model, rules=folder / "rules.txt")

    def job(rule):
        program = Program(batch.network, rule.question.cases[0].box)
        program.require_class(rule.rule.startswith('("<='))
        return program.solve({}, seconds).status

    statuses, peer = timed(lambda rule=rule: job(rule) for rule in batch.statements)
    return taken, peer, statuses.count(STOPPED)


def ranges(model, known, folder, seconds):
    batch, taken, statuses, peer = posed(verify.check, model, rules=["(Top | Top)"]), 0, [], 0
    for each in known["ranges"]:
        found, spent = ours("bound", model, "--where", each["where"], "--scores")
        for end in ("least", "greatest"):
            value = float(verify.exact.rational(found[end]["found"]))
            assert found["verdict"] == "proved" and each[end][0] - 0.05 <= value <= each[end][1] + 0.05, each
        program = Program(batch.network, narrowed(batch.box, each["where"], batch.network))
        own, lasted = timed(
            lambda sign=sign, program=program: program.solve({program.score: sign}, seconds).status
            for sign in (1, -1)
        )
        taken, statuses, peer = taken + spent, statuses + own, peer + lasted
    return taken, peer, statuses.count(STOPPED)


def counterfactuals(model, known, folder, seconds):
    taken, statuses, peer = 0, [], 0
    for each in known["counterfactuals"]:
        found, spent = ours(
            "counterfactual", model, TEST, "--row", each["row"], "--fixed", ",".join(each["fixed"])
        )
        if each["distance"] is None:
            assert found["verdict"] == "refuted", each
        elif found["distance"] is not None:
            (least, most), distance = each["distance"], float(verify.exact.rational(found["distance"]))
            assert found["verdict"] == "proved" and least - 1e-4 <= distance <= (most or distance) * 1.011, (
                each
            )
        else:
            assert found["verdict"] == "refuted" and each["distance"][1] is None, each
        problem = posed(verify.counterfactual, model, TEST, row=each["row"], fixed=each["fixed"])
        own, lasted = timed([lambda problem=problem: nearest(problem, seconds)])
        taken, statuses, peer = taken + spent, statuses + own, peer + lasted
    return taken, peer, statuses.count(STOPPED)


def nearest(problem, seconds):
    program, costs = Program(problem.network, problem.within(None).box), {}
    program.require_class(not problem.classes[0])
    for place, width, _, _ in problem.measures:
        costs[move := program.variable(0, float(width))] = 1 / float(width)
        for sign in (1, -1):
            program.require({move: 1, place: sign}, low=sign * float(problem.point[place]))
    for feature, places in problem.free:
        if feature.categories:
            costs |= {place: 1 for place in places if not problem.point[place]}
    return program.solve(costs, seconds, gap=0.01).status


def radii(model, known, folder, seconds):
    (rows := folder / "rows.csv").write_text("".join(TEST.read_text().splitlines(keepends=True)[:1001]))
    found, taken = ours("robust", model, rows, "--radius", "0.02")
    problem = posed(verify.robust, model, rows, radius="0.02")
    asked = [
        (problem.around(row, problem.radius), each)
        for row, each in enumerate(found["answers"])
        if each["class"]
    ]

    def job(box, answer):
        program = Program(problem.network, box)
        program.require_class(answer["class"] == "<=50K")
        status = program.solve({}, seconds).status
        assert status == STOPPED or answer["verdict"] == ("proved" if status == INFEASIBLE else "refuted")
        return status

    statuses, peer = timed(lambda pair=pair: job(*pair) for pair in asked)
    return taken, peer, statuses.count(STOPPED)


def main():
    jobs = {job.__name__: job for job in (rules, ranges, counterfactuals, radii)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", default=",".join(jobs))
    parser.add_argument("--seconds", type=float, default=20, help="at which each MILP is stopped")
    options = parser.parse_args()
    print(
        "| Job | Model | Ours, s | MILP, s | MILPs stopped | Ratio |\n| --- | --- | --- | --- | --- | --- |"
    )
    for name in options.jobs.split(","):
        for model, known in json.loads((TABLES / "known.json").read_text()).items():
            with tempfile.TemporaryDirectory() as folder:
                taken, peer, stopped = jobs[name](
                    TABLES / f"{model}.onnx", known, Path(folder), options.seconds
                )
            print(
                f"| {name} | {model} | {taken:.1f} | {peer:.1f} | {stopped} | {peer / taken:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
