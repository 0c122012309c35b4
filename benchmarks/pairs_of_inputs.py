"""Time `bound` and the claims about pairs of inputs, and compare them with known answers.

python benchmarks/pairs_of_inputs.py CORPUS [known] [whole] [fairify] [--timeout 30] [--replay]
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import verify

Row = tuple[str, str, bool]
"""The question, the answer, and whether that meets its target."""

_KNOWN_DIGITS = 1e-4


class Runs:
    def __init__(self, corpus: Path, timeout: float, replays: bool) -> None:
        self.tables, self.networks = corpus / "tables", corpus / "networks"
        self.timeout, self.replays = timeout, replays

    def ask(self, command: Callable[..., Any], model: Path, **options: Any) -> tuple[Any, str]:
        start = time.process_time()
        verdict = command(model, timeout=self.timeout, **options)
        cost = f"{time.process_time() - start:.2f} CPU s, {verdict.method}"
        if self.replays and verdict.has_evidence and not verify.replay(verdict):
            raise SystemExit(f"the evidence doesn't stand: {verdict}")
        return verdict, cost

    def known(self) -> Iterator[Row]:
        for name, known in json.loads((self.tables / "known.json").read_text("utf-8")).items():
            model, data = self.tables / f"{name}.onnx", self.tables / "adult.csv"
            for each in known["ranges"] + known["effects"]:
                effect = each.get("feature")
                verdict, cost = self.ask(
                    verify.bound, model, data=data, where=each["where"], effect=effect, scores=True
                )
                ends = {key: getattr(verdict, key) for key in ("least", "greatest") if key in each}
                agrees = verdict.proved and all(_overlap(end, *each[key]) for key, end in ends.items())
                yield (
                    f"{name} {'effect' if effect else 'range'}",
                    f"{', '.join(map(_span, ends.values()))}; {cost}",
                    agrees,
                )
            for each in known["monotone"]:
                verdict, cost = self.ask(
                    verify.check, model, data=data, where=each["where"], increasing=each["increasing"]
                )
                yield f"{name} increasing", f"{verdict.status}; {cost}", verdict.status == each["expected"]

    def whole(self) -> Iterator[Row]:
        """From the shell, in under three times what `info` takes."""
        for name, rows, *claim in (
            ("adult_blind", "adult", "--independent", "sex"),
            ("diabetes_monotone", "diabetes", "--increasing", "bmi"),
        ):
            files = [str(self.tables / f"{name}.onnx"), "--data", str(self.tables / f"{rows}.csv")]
            info, check = (
                min(_seconds(*words) for _ in range(3))
                for words in (["info", *files], ["check", *files, *claim])
            )
            yield f"{name} {' '.join(claim)}", f"proved; {check:.2f} CPU s, info {info:.2f}", check < 3 * info

    def fairify(self) -> Iterator[Row]:
        for model in sorted(
            (self.networks / "fairify").glob("*.h5"), key=lambda path: (path.name[0], len(path.name), path)
        ):
            domain, feature = (
                model.with_name(f"{model.name[:2]}.domain.json"),
                "sex" if model.name[0] == "A" else "age",
            )
            verdict, cost = self.ask(verify.check, model, domain=domain, independent=feature)
            yield f"{model.stem} independent of {feature}", f"{verdict.status}; {cost}", not verdict.unknown
            effect, cost = self.ask(verify.bound, model, domain=domain, effect=feature, scores=True)
            yield (
                f"{model.stem} effect on the score",
                f"{_span(effect.greatest)}; {cost}",
                effect.greatest.bound is not None,
            )


def _seconds(*words: str) -> float:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    subprocess.run([sys.executable, "-m", "verify", *words], check=True, capture_output=True)
    return spent() - before


def _overlap(end: Any, low: float, high: float) -> bool:
    first, last = sorted(map(float, end[:2]))
    return first <= high + _KNOWN_DIGITS and low - _KNOWN_DIGITS <= last


def _span(end: Any) -> str:
    ends = sorted(float(each) for each in end[:2] if each is not None)
    return f"[{', '.join(f'{each:.6g}' for each in ends)}]"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("parts", nargs="*", default=["known", "whole", "fairify"])
    parser.add_argument("--timeout", type=float, default=30)
    parser.add_argument("--replay", action="store_true", help="also re-check all evidence")
    options = parser.parse_args()
    runs, missed = Runs(options.corpus, options.timeout, options.replay), 0
    for part in options.parts:
        for question, answer, is_met in getattr(runs, part)():
            print(f"{'ok    ' if is_met else 'MISSED'}  {question:36}  {answer}", flush=True)
            missed += not is_met
    return int(missed > 0)


if __name__ == "__main__":
    sys.exit(main())
