"""Replay saved evidence, and take a counterexample home as a row or a plot."""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Unpack

from verify.core import deadline
from verify.core.command import READING, TIMEOUT, Argument, command, option
from verify.core.evidence import Evidence, Stated, load_evidence, rejecting_malformed
from verify.core.files import FileName
from verify.core.verdict import Json, Status, Verdict
from verify.errors import InputError, Rejected, Undecided
from verify.exact import Number
from verify.formats.subjects import describe, description_line

if TYPE_CHECKING:
    from verify.formats.loading import Reading

_SHOWN_CHARACTERS = 600
_SECONDS_ON_VACUITY = 5.0


@dataclass(frozen=True, repr=False, eq=False)
class Replay(Verdict):
    """Whether evidence stands, and what it is evidence of."""

    stated: Stated = field(default_factory=dict)
    """The parts of the claim as they were parsed, and its domain."""
    models: tuple[Json, ...] = ()
    """Each one's type, shape, names and digest, and as `tied_to` which of the user's it is."""

    def findings(self) -> list[str]:
        found = []
        for label, part in self.stated.items():
            text = part if isinstance(part, str) else ", ".join(part)
            more = " … (--json has it all)" * (len(text) > _SHOWN_CHARACTERS)
            found.append(f"{label}: {text[:_SHOWN_CHARACTERS]}{more}")
        for number, model in enumerate(self.models, start=1):
            label = f"model {number}" if len(self.models) > 1 else "model"
            tied = f"{model['tied_to']}, which is " if "tied_to" in model else ""
            found.append(f"{label}: {tied}{description_line(model)}")
        doubt = ["perhaps vacuous: no input that it covers was found"] * (self.vacuous is None)
        return found + doubt + super().findings()

    def details(self) -> Json:
        return {"stated": self.stated, "models": list(self.models)} if self.stated else {}

    def lines(self) -> list[str]:
        """A name in the file must not start a line of its own, or steer the terminal."""
        return ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in super().lines()]


@command(
    "re-check a saved counterexample or certificate",
    (
        Argument("evidence", metavar="FILE"),
        option("--model", "MODEL", "it must be about this model or base; repeat for two", action="append"),
        *READING,
        option("--tau", "T", "of a network's base, if its thresholds don't show it"),
        option("--row", "ROW.csv", "write the counterexample's input, in your units"),
        option("--plot", "PLOT.png", "draw where the claim fails"),
        TIMEOUT,
    ),
    group="evidence",
    example="evidence.json --model model.onnx",
)
def replay(
    evidence: FileName | Verdict | Evidence,
    *,
    model: Any = None,
    tau: Number | None = None,
    row: FileName | None = None,
    plot: FileName | None = None,
    timeout: float | None = None,
    **reading: "Unpack[Reading]",
) -> Replay:
    """Re-check a saved file's or a verdict's evidence. Proved means that it stands, refuted that it doesn't.

    With `model`, or a list of them, it stands only if it is about that very model or belief base.
    `tau` is for evidence about a network's base, where the base's thresholds don't show it.
    For a counterexample that is an input, `row` names a CSV file to write it to, and `plot` a picture.
    """

    if model is None and any(option is not None for option in (tau, *reading.values())):
        raise InputError("--head, --names and the like say how to read a --model, and none is given")

    def recheck() -> Replay:
        try:
            loaded = _loaded(evidence)
            with rejecting_malformed():
                shown = loaded.check()
                stated = {label: part for label, part in loaded.stated().items() if part}
                models = tuple(map(describe, loaded.subjects()))
        except Rejected as fault:
            return Replay(Status.REFUTED, "replay", reason=str(fault))
        if model is not None:
            from verify.tools.ties import tie

            try:
                for place, label in tie(loaded, model, tau, reading).items():
                    models[place]["tied_to"] = label
            except Rejected as fault:
                return Replay(Status.REFUTED, "replay", reason=str(fault), stated=stated, models=models)
        if row or plot:
            from verify.tools.export import export_witness

            export_witness(loaded, row, plot)
        method, vacuous = f"replay of {loaded.kind}", _is_vacuous(loaded)
        return Replay(Status.PROVED, method, reason=shown, vacuous=vacuous, stated=stated, models=models)

    return Replay.decide(recheck, timeout, claim="the evidence stands")


def _loaded(source: FileName | Verdict | Evidence) -> Evidence:
    evidence = source.evidence() if isinstance(source, Verdict) else source
    if isinstance(evidence, Evidence):
        return evidence.from_json(json.loads(json.dumps(evidence.to_json())))  # as a file would hold it
    return load_evidence(evidence)  # type: ignore[arg-type]


def _is_vacuous(evidence: Evidence) -> bool | None:
    with suppress(Undecided), deadline.limit(_SECONDS_ON_VACUITY):
        vacuous = evidence.is_vacuous()
        return _search_vacuity(evidence) if vacuous is None else vacuous
    return None


def _search_vacuity(proof: Any) -> bool | None:
    """A certificate needn't show that it covers some input, so the check's own search looks for one."""
    match proof.kind.split("."):
        case "query", _:
            from verify.checks.properties.search.vacuity import says_nothing

            return says_nothing(proof.statement)
        case "properties", "rules":
            from verify.checks.properties.search.vacuity import says_nothing

            return any(map(says_nothing, proof.problem.statements))
        case "properties", "pairs" | "extremes":
            from verify.checks.properties.search.changes import cannot_vary

            return cannot_vary(proof.problem)
        case "fuzzy", _:
            from verify.checks.prover.search.verdicts import check_satisfiable

            return check_satisfiable(replace(proof.question, goal=None), "auto").refuted
        case "soundness", "rows":
            from verify.checks.soundness.search.rows import never_decides_on

            return never_decides_on(proof.claim, proof.rows)
        case "soundness", _:
            from verify.checks.soundness.search.everywhere import never_decides

            return never_decides(proof.claim)
    return None
