"""The network, System Z and the cautious classifier side by side on rows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack, overload

from verify.checks.properties.commands.rules import classify_by_rules
from verify.checks.properties.search.classification import RuleClassification
from verify.checks.soundness.search.comparison import Classification, ToleranceReport, compare
from verify.core import deadline
from verify.core.command import NETWORK, READING, ROWS, TIMEOUT, Argument, command, option, tau_option
from verify.errors import InputError
from verify.exact import Number
from verify.extraction.kinds import BaseKind
from verify.extraction.logistic import tolerance
from verify.extraction.sufficient import Extraction
from verify.formats.loading import ModelSource, Reading, RowSource, load_rows, rounding_notes
from verify.formats.rule_file import RuleSource

USUAL_TOLERANCES = ("0.01", "0.05", "0.1", "0.15", "0.2", "0.25", "0.3", "0.35", "0.4", "0.45")
KIND = Argument(
    "--kind", choices=list(map(str, BaseKind)), help="of base, as for extract; default: sufficient"
)
RULES = option("--rules", "FILE", "instead of --tau: classify by these rules, such as `rules` writes")


@overload
def classify(
    network: ModelSource,
    rows: RowSource,
    *,
    tau: Number,
    kind: str = ...,
    timeout: float | None = ...,
    **reading: Unpack[Reading],
) -> Classification: ...
@overload
def classify(
    network: ModelSource,
    rows: RowSource,
    *,
    rules: RuleSource,
    timeout: float | None = ...,
    **reading: Unpack[Reading],
) -> RuleClassification: ...
@command(
    "classify rows by the network, and by System Z or a set of rules",
    (NETWORK, ROWS, tau_option(required=False), KIND, RULES, TIMEOUT, *READING),
    group="beliefs",
    example="net.onnx rows.csv --tau 0.3",
)
def classify(
    network: ModelSource,
    rows: RowSource,
    *,
    tau: Number | None = None,
    kind: str = "sufficient",
    rules: RuleSource | None = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Classification | RuleClassification:
    """The state of each output for each row: by the network, by System Z and by the cautious classifier.

    System Z reasons from the base of this `kind`. If time runs out on it, the result is `unknown` and has the
    other two. If it runs out even before those are known, `Undecided` is raised.

    With `rules` instead of `tau`: each row's class by the network, and by the first rule that it meets.
    """
    if rules is not None and tau is None and kind == "sufficient":
        with deadline.limit(timeout):
            return classify_by_rules(network, rows, rules, reading)
    if rules is not None or tau is None:
        raise InputError("give either --tau, for the extracted base of some --kind, or --rules FILE")
    report = tolerances(network, rows, taus=[tau], kind=kind, timeout=timeout, **reading)
    return report.classifications[0]


@command(
    "count what each classifier decides at each tau, and suggest one",
    (
        NETWORK,
        ROWS,
        option("--taus", "T,T,...", "default: ten values from 0.01 to 0.45"),
        KIND,
        TIMEOUT,
        *READING,
    ),
    group="beliefs",
    example="net.onnx rows.csv",
)
def tolerances(
    network: ModelSource,
    rows: RowSource,
    *,
    taus: str | Sequence[Number] = USUAL_TOLERANCES,
    kind: str = "sufficient",
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> ToleranceReport:
    """How many of the rows' outputs each classifier decides at each τ, and the τ that is `suggested`."""

    with deadline.limit(timeout):
        values = [tolerance(tau) for tau in (taus.split(",") if isinstance(taus, str) else taus)]
        if not values:
            raise InputError("give at least one value of tau")
        first = Extraction.read(network, values[0], reading)
        model, extractions = first.network, [replace(first, tau=tau) for tau in values]
        table = load_rows(rows, model, reading.get("ignore"), first.domain)
        return compare(extractions, table, BaseKind.named(kind), rounding_notes(extractions[0].box, model))
