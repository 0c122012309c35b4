"""What it costs to save each kind of evidence and to replay it, beside its proof.

Times are CPU seconds, subprocesses included. A call is timed in a warm process, and a command as a whole.
"""

import argparse
import json
import random
import shlex
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

from everything import as_call
from reasoner import command_seconds, large_bases, our_clock, print_row

import verify
from verify.experiments.families import rearranged, relu_network, sigmoid_network
from verify.formats.fuzzy_file import model_text
from verify.formats.network_json import network_text
from verify.formats.onnx.writer import onnx_bytes
from verify.fuzzy.primitives import expand_model

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.insert(0, str(TESTS))
from support import fuzzy_families  # noqa: E402

LINKED = {
    "iris.onnx": "exports/iris_keras_relu_softmax_4-8-6-3.onnx",
    "iris.csv": "exports/iris.csv",
    "wine.csv": "exports/wine.csv",
    "curved-iris.onnx": "exports/iris_sklearn_logistic_multilabel_4-4-3.onnx",
    "curved-wine.onnx": "exports/wine_keras_sigmoid_13-6-3.onnx",
    "misled.json": "soundness/two_case_splits.json",
}
JOBS = {
    "a network and its formulas": "equiv relu.onnx relu.fuzzy",
    "a network and its twin": "equiv relu.onnx twin.json --box 0:1",
    "a sigmoid network and its twin": "equiv sigmoid.onnx sigmoid-twin.json --box 0:1",
    "two networks that differ": "equiv relu.onnx other.onnx --box 0:1",
    "a translation": "translate relu.onnx -o again.fuzzy",
    "a translation without products": "translate small.onnx -o sums.fuzzy --logic rpl",
    "a translation back": "translate relu.fuzzy -o back.json",
    "formulas and their primitives": "equiv small.fuzzy primitive.fuzzy",
    "a deep formula as a term": "translate nested.fuzzy -o nested.term",
    "a simplified translation": "translate iris.onnx -o short.fuzzy --simplify 0.05",
    "a true rule": "check small.onnx --rule '(y0 <= 1 | Top)' --box 0:1",
    "a false rule": "check relu.onnx --rule '(y0 >= 5 | Top)' --box 0:1",
    "a true property": "check small.onnx true.vnnlib",
    "a false property": "check small.onnx false.vnnlib",
    "a rule set": "rules iris.onnx --data iris.csv",
    "a counterfactual": "counterfactual iris.onnx iris.csv --row 0 --data iris.csv",
    "radii": "robust iris.onnx iris.csv --radius 0.02 --data iris.csv",
    "a theorem of Łukasiewicz logic": "prove {lukasiewicz}",
    "a theorem of product logic": "prove {product}",
    "a valuation": "satisfy {clauses}",
    "a theorem on a network": "prove small.fuzzy 'y0 -> 0.46' --rescaled",
    "a consistent base": "consistent penguins.cl",
    "an inconsistent base": "consistent circle.cl",
    "queries by System Z": "query penguins.cl queries.cl",
    "queries by System W": "query penguins.cl queries.cl --system w",
    "queries by lex": "query penguins.cl queries.cl --system lex",
    "queries by c-inference": "query few.cl '(a3|a1),(a7|a5),(a2|a1)' --system c",
    "soundness": "soundness curved-wine.onnx --tau 0.3",
    "soundness on rows": "soundness curved-wine.onnx --tau 0.3 --rows wine.csv",
    "soundness of System P": "soundness curved-iris.onnx --tau 0.3 --system p",
    "unsoundness": "soundness misled.json --tau 0.3",
    "unsoundness of System P": "soundness misled.json --tau 0.3 --system p",
    "an audit": "audit curved-wine.onnx --tau 0.3",
    "a base for another τ": "audit curved-wine.onnx --tau 0.1 --beliefs loose.cl",
    "a false claim of the audit": "audit curved-wine.onnx --tau 0.3 --claim forward-faithful",
}


def write_inputs(shape, seed):
    """Returns the formulas that `JOBS` names."""
    for name, path in LINKED.items():
        Path(name).symlink_to(TESTS / "data" / path)
    relu, sigmoid = relu_network(shape, seed), sigmoid_network(shape, seed)
    small = relu_network("6-24-24-1", seed)
    networks = {"relu": relu, "other": relu_network(shape, seed + 1), "sigmoid": sigmoid, "small": small}
    for name, network in networks.items():
        Path(f"{name}.onnx").write_bytes(onnx_bytes(network))
    for name, network in (("twin", relu), ("sigmoid-twin", sigmoid)):
        Path(f"{name}.json").write_text(network_text(rearranged(network, seed)))
    for name in ("relu", "small"):
        verify.translate(networks[name], f"{name}.fuzzy")
    Path("primitive.fuzzy").write_text(model_text(expand_model(verify.load("small.fuzzy"))))
    pick = random.Random(seed)
    nested = "".join(f"(x{pick.randrange(9)} {pick.choice(['->', '(*)', '(+)'])} " for _ in range(300))
    inputs = "".join(f"input x{index}\n" for index in range(9))
    Path("nested.fuzzy").write_text(f"{inputs}output y = {nested}x0{')' * 300}\n")
    box = "".join(f"(declare-const X_{i} Real)(assert (<= 0 X_{i}))(assert (<= X_{i} 1))" for i in range(6))
    for name, bound in (("true", 1), ("false", -9)):
        Path(f"{name}.vnnlib").write_text(f"(declare-const Y_0 Real){box}(assert (>= Y_0 {bound}))")

    verify.extract("curved-wine.onnx", output="loose.cl", tau=0.3)
    _, atoms, penguins = list(large_bases(4000))[1]
    circle = [*(f"(a{i + 1}|a{i})" for i in range(40)), "(a0|a40)", "(!a20|a0)"]
    signature = ",".join(f"a{i}" for i in range(atoms))
    for name, rules in (("penguins", penguins), ("circle", [*penguins[40:], *circle])):
        Path(f"{name}.cl").write_text(f"signature {signature} conditionals {name}{{{','.join(rules)}}}")
    Path("few.cl").write_text(f"signature {signature} conditionals few{{{','.join(penguins[:200])}}}")
    firsts = random.Random(seed).sample(range(0, atoms, 4), 20)
    Path("queries.cl").write_text(",".join(f"(a{i + 3}|a{i + 1})" for i in firsts))
    return {
        "lukasiewicz": shlex.quote(fuzzy_families.rows_and_columns(8, fuzzy_families.LUKASIEWICZ)),
        "product": shlex.quote(fuzzy_families.rows_and_columns(3, fuzzy_families.PRODUCT)),
        "clauses": shlex.join(fuzzy_families.random_clauses(200, seed, negated_share=0.1)),
    }


def call_seconds(*arguments):
    start = our_clock()
    as_call(arguments)
    return our_clock() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shape", default="64-128-64-10", help="of the networks that are compared")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=2, help="the least time counts")
    parser.add_argument("--match", default="", help="only the jobs whose name or command has this")
    options = parser.parse_args()
    print("| Job | Kind | Command, s | With `--save` | Replay | Call, s | With `save` | Replay |")
    print("| --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        formulas = write_inputs(options.shape, options.seed)
        for name, line in JOBS.items():
            if options.match not in f"{name} {line}":
                continue
            job, cells = shlex.split(line.format(**formulas)), []
            for seconds in (partial(command_seconds, sys.executable, "-m", "verify"), call_seconds):
                proof, *others = (
                    min(seconds(*arguments) for _ in range(options.repeats))
                    for arguments in (job, [*job, "--save", "saved.json"], ["replay", "saved.json"])
                )
                cells += [f"{proof:.3f}", *(f"{each / proof:.1f}×" for each in others)]
            assert verify.replay("saved.json"), f"the evidence of {name} doesn't stand"
            print_row(name, json.loads(Path("saved.json").read_text())["kind"], *cells)


if __name__ == "__main__":
    main()
