"""From a sigmoid network to a belief base: extract it, classify with it, and audit it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from verify import deadline
from verify.api.loading import ModelSource, Names, RowSource, load_network, load_rows, rounding_notes
from verify.errors import InputError, unknown_name
from verify.exact import Number
from verify.extraction.drawing import flow_svg
from verify.extraction.report import ExtractedBase, SufficientBase
from verify.extraction.sufficient import Extraction
from verify.extraction.synaptic import DIRECTIONS, synaptic_base
from verify.formats import files

if TYPE_CHECKING:
    from verify.checks.comparison import Classification, ToleranceReport

KINDS = ("sufficient", *DIRECTIONS)
USUAL_TOLERANCES = ("0.01", "0.05", "0.1", "0.15", "0.2", "0.25", "0.3", "0.35", "0.4", "0.45")


@files.protecting_inputs()
def extract(
    network: ModelSource,
    output: files.FileName | None = None,
    *,
    tau: Number,
    kind: str = "sufficient",
    rules: int | None = None,
    count: bool = False,
    svg: files.FileName | None = None,
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
) -> ExtractedBase:
    """The belief base of a network with sigmoid or tanh layers, as `.base`; written to `output` as `.cl`.

    `kind` is "sufficient" for the base of sufficient (in)activators, else a synaptic base, "forward" or
    "backward". For the first, the result shows the `rules` shortest rules of each neuron, with the `count` of
    all its rules if asked, and `svg` names a file for a drawing of the information flow.
    """
    if kind not in KINDS:
        raise unknown_name("kind of base", kind, KINDS)
    if kind != "sufficient" and (rules is not None or count or svg):
        raise InputError("--rules, --count and --svg are for the base of sufficient (in)activators")
    if rules is not None and rules < 0:
        raise InputError(f"the number of rules can't be negative, as {rules} is")
    extraction = Extraction.of(load_network(network, head=head, names=names, activation=activation), tau)
    for path in filter(None, (output, svg)):
        files.check_writable(path)
    if kind == "sufficient":
        result: ExtractedBase = SufficientBase(
            extraction, extraction.base, _notes(extraction), rules, count, bool(output)
        )
    else:
        result = ExtractedBase(extraction, synaptic_base(extraction, kind), _notes(extraction))
    if output:
        files.write(output, result.text())
    if svg:
        files.write(svg, flow_svg(extraction))
    return result


def classify(
    network: ModelSource,
    rows: RowSource,
    *,
    tau: Number,
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
    timeout: float | None = None,
) -> Classification:
    """The state of each output for each row: by the network, by System Z and by the cautious classifier.

    If time runs out on System Z, the result is `unknown` and has the other two. If it runs out even before
    those are known, `Undecided` is raised.
    """
    report = tolerances(
        network, rows, taus=[tau], head=head, names=names, activation=activation, timeout=timeout
    )
    return report.classifications[0]


def tolerances(
    network: ModelSource,
    rows: RowSource,
    *,
    taus: str | Sequence[Number] = USUAL_TOLERANCES,
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
    timeout: float | None = None,
) -> ToleranceReport:
    """How many of the rows' outputs each classifier decides at each τ, and the τ that is `suggested`."""
    from verify.checks.comparison import Classification, ToleranceReport
    from verify.extraction.states import outside

    with deadline.limit(timeout):
        model = load_network(network, head=head, names=names, activation=activation)
        extractions = [
            Extraction.of(model, tau) for tau in (taus.split(",") if isinstance(taus, str) else taus)
        ]
        if not extractions:
            raise InputError("give at least one value of tau")
        table = load_rows(rows, model)
        strays, notes = outside(model, table), (*table.notes, *_notes(extractions[0]))
        return ToleranceReport(tuple(Classification.of(each, table, strays, notes) for each in extractions))


def _notes(extraction: Extraction) -> tuple[str, ...]:
    return rounding_notes(extraction.box, extraction.network)
