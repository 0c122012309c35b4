"""Time approximate equivalence, simplification and explanations: `python benchmarks/pairs.py`.

Each run is a whole command. The ACAS Xu pairs need NESY_VERIFY_CORPUS.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

EXPORTS = Path(__file__).parents[1] / "tests" / "data" / "exports"
CLASSIFIERS = {
    "iris_keras_relu_softmax_4-8-6-3": "iris",
    "wine_torch_leakyrelu_13-12-3_dynamo": "wine",
    "cancer_sklearn_relu_binary_30-16-8-1": "cancer",
    "digits_torch_relu_flatten_64-128-64-10_legacy": "digits",
}


def command(*arguments):
    """The command's JSON, and its seconds as text."""
    start = time.perf_counter()
    line = [sys.executable, "-m", "verify", *map(str, arguments), "--json"]
    answer = json.loads(subprocess.run(line, stdout=subprocess.PIPE, check=False).stdout)
    if "error" in answer:
        raise SystemExit(answer["error"])
    return answer, f"{time.perf_counter() - start:.2f}"


def acas_xu_pairs():
    if "NESY_VERIFY_CORPUS" not in os.environ:
        return
    folder = Path(os.environ["NESY_VERIFY_CORPUS"], "networks", "acasxu_pairs")
    with (folder / "expected.csv").open(newline="") as file:
        instances = list(csv.DictReader(file))
    for row in instances:
        files = (folder / row[column] for column in ("onnx_f", "onnx_g", "vnnlib"))
        answer, seconds = command("check", *files, "--timeout", row["timeout"])
        job = f"{Path(row['onnx_g']).stem} within 0.05 of its source"
        yield job, answer["verdict"], seconds, f"expected: {row['expected']}"


def batch_norm_exports():
    files = [EXPORTS / f"cancer_torch_relu_batchnorm_30-16-8-1_{kind}.onnx" for kind in ("dynamo", "legacy")]
    for claim, options in [
        ("within 1e-4", ["--epsilon=1e-4"]),
        ("equal", []),
        ("same class", ["--same-class"]),
    ]:
        answer, seconds = command("equiv", *files, *options, "--box=0:1", "--timeout", 100)
        yield f"the two BatchNorm exports: {claim}", answer["verdict"], seconds, ""


def simplifications(timeout):
    with TemporaryDirectory() as scratch:
        exact, simple = Path(scratch, "exact.fuzzy"), Path(scratch, "simple.fuzzy")
        for name in CLASSIFIERS:
            translate = "translate", EXPORTS / f"{name}.onnx", "--timeout", timeout
            command(*translate, "-o", exact)
            answer, seconds = command(*translate, "-o", simple, "--simplify", 0.05)
            sizes = f"{simple.stat().st_size:,} bytes instead of {exact.stat().st_size:,}"
            yield (
                f"simplify {name} within 0.05",
                answer["verdict"],
                seconds,
                sizes * (answer["verdict"] == "proved"),
            )


def explanations(timeout):
    for name, rows in CLASSIFIERS.items():
        files = EXPORTS / f"{name}.onnx", EXPORTS / f"{rows}.csv"
        answer, seconds = command("explain", *files, "--row", 0, "--timeout", timeout)
        minimal = "minimal" if answer.get("minimal") else "maybe not minimal"
        remark = f"{len(answer.get('conditions', ()))} conditions, {minimal}"
        yield f"explain row 0 of {name}", answer["verdict"], seconds, remark


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timeout", type=float, default=30, help="for each simplification and explanation")
    timeout = parser.parse_args().timeout
    print("| Job | Verdict | Seconds | Remark |\n| --- | --- | --- | --- |")
    for rows in (acas_xu_pairs(), batch_norm_exports(), simplifications(timeout), explanations(timeout)):
        for row in rows:
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
