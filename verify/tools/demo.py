"""The three checks and a proved rule set, on small networks that ship with the package."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from verify.checks.reasoning.commands import consistent
from verify.checks.soundness.commands.soundness import soundness
from verify.core.command import command
from verify.core.verdict import Json, Result, Status, Verdict
from verify.explanations.commands import rules
from verify.translations.commands import translate

NETWORKS = Path(__file__).with_name("demo_networks")


class DemoStep(NamedTuple):
    title: str
    expected: Status
    verdict: Verdict

    @property
    def status(self) -> Status:
        if self.verdict.unknown:
            return Status.UNKNOWN
        return Status.PROVED if self.verdict.status is self.expected else Status.REFUTED


@dataclass(frozen=True, repr=False)
class Demo(Result):
    steps: list[DemoStep]

    @property
    def status(self) -> Status:
        """Proved if each check gave the verdict that it should."""
        return Status.of_batch(step.status for step in self.steps)

    @property
    def exit_status(self) -> int:
        return self.status.exit_status

    def lines(self) -> list[str]:
        lines = []
        for number, step in enumerate(self.steps, start=1):
            lines += [f"{number}. {step.title}", *step.verdict.lines(), ""]
        if self.status is not Status.PROVED:
            return [*lines, "A check did not give the verdict that it should."]
        return [
            *lines,
            "Each check gave the verdict that it should. Try your own: nesy-verify info MODEL.onnx",
        ]

    def to_json(self) -> Json:
        return {
            "verdict": str(self.status),
            "method": "demo",
            "seconds": round(sum(step.verdict.seconds for step in self.steps), 6),
            "steps": [
                {"title": title, "expected": str(expected)} | verdict.to_json()
                for title, expected, verdict in self.steps
            ],
        }


@command("see the three checks, a published claim refuted, and proved rules", group="model")
def demo() -> Demo:
    """Run the three checks on trained iris networks, refute the published soundness claim, and find rules."""
    relu, sigmoid, small = (NETWORKS / f"{name}.json" for name in ("iris_relu", "iris_sigmoid", "case_split"))
    proved, refuted = Status.PROVED, Status.REFUTED
    return Demo(
        [
            DemoStep(
                "Translation equivalence: a trained 4-8-3 ReLU network, as fuzzy logic",
                proved,
                translate(relu),
            ),
            DemoStep(
                "Belief-base consistency: a trained 4-4-3 sigmoid network",
                proved,
                consistent(sigmoid, tau=0.3),
            ),
            DemoStep(
                "Soundness of Z-classification: that network, at τ = 0.3", proved, soundness(sigmoid, tau=0.3)
            ),
            DemoStep(
                "The published claim fails in general: a 1-2-1 network", refuted, soundness(small, tau=0.3)
            ),
            DemoStep("It fails on the trained network too, at τ = 0.2", refuted, soundness(sigmoid, tau=0.2)),
            DemoStep(
                "Rules that are sound by proof: a scikit-learn pipeline, on 300 made-up loan applications",
                proved,
                rules(NETWORKS / "loans.json", data=NETWORKS / "loans.csv", max_rules=3),
            ),
        ]
    )
