"""Decide soundness on the trained networks and on planted counterexamples, and print a Markdown table.

python benchmarks/soundness.py [--timeout SECONDS] [--only TEXT] [--taus T,T,...]

The processor time counts the worker processes too.
"""

import argparse
import re
import sys
import tempfile
import time
from pathlib import Path

import psutil

import verify

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import DATA, EXPORTS
from support.soundness import planted

HOSTS = {"ambiguous_input": "30-12-2", "undetermined_hidden": "30-10-6-2", "two_case_splits": "30-12-6-2"}


def instances():
    paths = [path for kind in ("sigmoid", "logistic", "tanh") for path in EXPORTS.glob(f"*_{kind}_*.onnx")]
    networks = {
        path.stem: verify.load(path, head="sigmoid" if "logits" in path.stem else None) for path in paths
    }
    for name, network in sorted(networks.items(), key=lambda item: (item[1].shape[0], item[0])):
        for tau in ("0.3", "0.2", "0.1", "0.05") if name.startswith("cancer") else ("0.3", "0.1"):
            yield name, network, tau
    for name, shape in HOSTS.items():
        small = verify.load(DATA / "soundness" / f"{name}.json")
        yield f"{name} planted in {shape}", planted(small, shape, seed=2), "0.3"


def evidence_cells(verdict):
    """The seconds to save the evidence, its size, and the seconds to replay it."""
    with tempfile.TemporaryDirectory() as folder:
        path, start = Path(folder) / "evidence.json", time.perf_counter()
        verdict.save(path)
        saving, replay = time.perf_counter() - start, verify.replay(path)
        assert replay
        return f"{saving:.3f}", f"{path.stat().st_size / 1000:,.0f}", f"{replay.seconds:.2f}"


def processor_seconds():
    own = psutil.Process()
    return sum(sum(each.cpu_times()[:4]) for each in (own, *own.children()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--timeout", type=float, default=120, help="for each network and tolerance")
    parser.add_argument("--only", default="", help="take the networks whose name has this text")
    parser.add_argument("--taus", help="take only these tolerances")
    options = parser.parse_args()
    print("| Network | τ | Verdict | Seconds | Processor, s | Steps | Save, s | Evidence, kB | Replay, s |")
    print("| --- | --- | --- | ---: | ---: | ---: | ---: | ---: | ---: |")
    for name, network, tau in instances():
        if options.only in name and tau in (options.taus or tau).split(","):
            start = processor_seconds()
            verdict = verify.soundness(network, tau=tau, timeout=options.timeout)
            steps = "".join(re.findall(r"([\d,]+) steps?", verdict.method))
            effort = f"{verdict.seconds:.2f}", f"{processor_seconds() - start:.2f}", steps
            outcome = f"{verdict.status}{', vacuous' if verdict.vacuous else ''}"
            if verdict.unknown:
                outcome += f", {len(verdict.settled)} of {2 * network.shape[-1]} output states proved"
            evidence = evidence_cells(verdict) if verdict.has_evidence else ("",) * 3
            print(f"| {' | '.join([name, tau, outcome, *effort, *evidence])} |", flush=True)


if __name__ == "__main__":
    main()
