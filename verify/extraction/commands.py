"""From a sigmoid network to a belief base: extract it, classify with it, and audit it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from verify.beliefs.base import BeliefBase
from verify.core import deadline, files
from verify.errors import InputError, unknown_name
from verify.exact import Number
from verify.extraction.drawing import flow_svg
from verify.extraction.report import ExtractedBase, SufficientBase
from verify.extraction.sufficient import Extraction
from verify.extraction.synaptic import DIRECTIONS, synaptic_base
from verify.formats.cl import read_base
from verify.formats.domains import named_coverage
from verify.formats.loading import ModelSource, Reading, RowSource, load_network, load_rows, rounding_notes

if TYPE_CHECKING:
    from verify.checks.soundness.proof.audit.premises import Audited
    from verify.checks.soundness.search.audit import Audit
    from verify.checks.soundness.search.comparison import Classification, ToleranceReport

KINDS = ("sufficient", *DIRECTIONS)
USUAL_TOLERANCES = ("0.01", "0.05", "0.1", "0.15", "0.2", "0.25", "0.3", "0.35", "0.4", "0.45")


@files.protecting_inputs()
def extract(
    network: ModelSource,
    output: files.FileName | None = None,
    *,
    tau: Number | None = None,
    kind: str = "sufficient",
    rules: int | None = None,
    count: bool = False,
    svg: files.FileName | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> ExtractedBase:
    """The belief base of a network with sigmoid or tanh layers, as `.base`; written to `output` as `.cl`.

    `kind` is "sufficient" for the base of sufficient (in)activators, else a synaptic base, "forward" or
    "backward". Only the first needs `tau`. Its result shows the `rules` shortest rules of each neuron, with
    the `count` of all its rules if asked, and `svg` names a file for a drawing of the information flow.
    Counts and softmax heads can take long; running out of time raises `Undecided`.
    """
    if kind not in KINDS:
        raise unknown_name("kind of base", kind, KINDS)
    if kind != "sufficient" and (rules is not None or count or svg):
        raise InputError("--rules, --count and --svg are for the base of sufficient (in)activators")
    if kind == "sufficient" and tau is None:
        raise InputError("a network's belief base depends on the tolerance; give one, as in --tau 0.3")
    if rules is not None and rules < 0:
        raise InputError(f"the number of rules can't be negative, as {rules} is")
    if svg and not str(svg).lower().endswith(".svg"):
        raise InputError(f"{svg}: the drawing's name must end in .svg")
    with deadline.limit(timeout):
        extraction = Extraction.of(load_network(network, **reading), 0 if tau is None else tau)
        coverage = named_coverage(extraction.box, extraction.network, reading)
        for path in filter(None, (output, svg)):
            files.check_writable(path)
        if output:
            files.check_ending(output, "a belief base", ".cl")
        result: ExtractedBase
        if kind == "sufficient":
            result = SufficientBase.of(
                extraction, _notes(extraction), rules, count=count, to_file=bool(output)
            )
        else:
            result = ExtractedBase(extraction, synaptic_base(extraction, kind), _notes(extraction))
        if output:
            files.write(output, result.text())
        if svg:
            files.write(svg, flow_svg(extraction))
        return replace(result, coverage=coverage)


def classify(
    network: ModelSource,
    rows: RowSource,
    *,
    tau: Number,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Classification:
    """The state of each output for each row: by the network, by System Z and by the cautious classifier.

    If time runs out on System Z, the result is `unknown` and has the other two. If it runs out even before
    those are known, `Undecided` is raised.
    """
    report = tolerances(network, rows, taus=[tau], timeout=timeout, **reading)
    return report.classifications[0]


def tolerances(
    network: ModelSource,
    rows: RowSource,
    *,
    taus: str | Sequence[Number] = USUAL_TOLERANCES,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> ToleranceReport:
    """How many of the rows' outputs each classifier decides at each τ, and the τ that is `suggested`."""
    from verify.checks.soundness.search.comparison import compare

    with deadline.limit(timeout):
        model = load_network(network, **reading)
        extractions = [
            Extraction.of(model, tau) for tau in (taus.split(",") if isinstance(taus, str) else taus)
        ]
        if not extractions:
            raise InputError("give at least one value of tau")
        table = load_rows(rows, model, reading.get("ignore"))
        return compare(extractions, table, _notes(extractions[0]))


def audit(
    network: ModelSource,
    *,
    tau: Number,
    claim: str | None = None,
    beliefs: BeliefBase | files.FileName | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Audit:
    """Check a claim of the belief-base paper on this network; by default Propositions 1 to 5 and Lemma 1.

    `claim` is "proposition-1" to "proposition-5" or "lemma-1". It can also be "forward-faithful" or
    "backward-faithful", that System Z on a synaptic base classifies as the network does, which is rarely so.
    `beliefs` is a base to audit instead of the extracted one. Its signature lists all neurons layer by layer.
    """
    from verify.checks.soundness.search.audit import (
        FAITHFULNESS,
        PROPOSITIONS,
        Audit,
        check_faithfulness,
        check_propositions,
    )

    statements = PROPOSITIONS | FAITHFULNESS
    if claim is not None and claim not in statements:
        raise unknown_name("claim", claim, statements)
    on_synaptic_bases = ("proposition-1", *FAITHFULNESS)
    if beliefs is not None and claim in on_synaptic_bases:
        raise InputError(f"{claim} is about the synaptic bases, and --beliefs is a base of sufficient sets")
    usual = [each for each in PROPOSITIONS if beliefs is None or each not in on_synaptic_bases]

    def search() -> Audit:
        extraction = Extraction.of(load_network(network, **reading), tau)
        coverage = named_coverage(extraction.box, extraction.network, reading)
        if claim in FAITHFULNESS:
            verdict = check_faithfulness(extraction, claim)
        else:
            verdict = check_propositions(_audited(extraction, beliefs), [claim] if claim else usual)
        notes = (*verdict.notes, *_notes(extraction))
        return replace(verdict, box=extraction.box, coverage=coverage, notes=notes)

    return Audit.decide(
        search, timeout, claim=statements[claim] if claim else "the paper's propositions hold"
    )


def encode_audit(
    network: ModelSource,
    *,
    tau: Number,
    claim: str | None = None,
    beliefs: BeliefBase | files.FileName | None = None,
    **reading: Unpack[Reading],
) -> str:
    """The claims of `audit` that are about real values, as one SMT-LIB script."""
    from verify.checks.soundness.proof.audit.obligations import STATES_CONCERNED, joint_script

    if claim is not None and claim not in STATES_CONCERNED:
        raise InputError(
            f"the claims with an encoding are {', '.join(STATES_CONCERNED)}; "
            "for the others, `extract` the base and encode `consistent` or `query`"
        )
    extraction = Extraction.of(load_network(network, **reading), tau)
    return joint_script(_audited(extraction, beliefs), [claim] if claim else list(STATES_CONCERNED))


def _audited(extraction: Extraction, beliefs: BeliefBase | files.FileName | None) -> Audited:
    from verify.checks.soundness.proof.audit.premises import Audited

    if beliefs is None:
        beliefs = extraction.base
    return Audited(
        extraction.network, extraction.tau, beliefs if isinstance(beliefs, BeliefBase) else read_base(beliefs)
    )


def _notes(extraction: Extraction) -> tuple[str, ...]:
    return rounding_notes(extraction.box, extraction.network)
