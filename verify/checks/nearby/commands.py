"""`counterfactual` and `robust`."""

from collections.abc import Sequence
from functools import partial
from numbers import Integral
from typing import Unpack

from verify.checks.nearby.problem import Recourse, Robustness
from verify.checks.nearby.search.verdicts import Counterfactual, Robust, check_robust, find_counterfactual
from verify.checks.properties.problem.rules import narrowed
from verify.core import files
from verify.core.command import BOX, NETWORK, READING, ROWS, WHERE, command, option
from verify.core.problem import Posed
from verify.core.text import counted
from verify.domains.domain import Domain
from verify.domains.rows import Rows
from verify.errors import InputError
from verify.exact import Box, Number, Rational, as_typed
from verify.formats.domains import BoxSource, resolve_domain
from verify.formats.loading import (
    Columns,
    ModelSource,
    Reading,
    RowSource,
    listed_columns,
    load_network,
    load_rows,
    require_classes,
    rounding_notes,
)
from verify.formats.table import csv_text
from verify.networks.network import Network

_SHARED = (option("--fixed", "F,G", "features that can't change"), WHERE, BOX, *READING)


@command(
    "the nearest input of another class, and a proof that none is nearer",
    (
        NETWORK,
        ROWS,
        option("--row", "N", "0 is the first row after any header", type=int, required=True),
        option("--to", "CLASS", "the class that is wanted; default: any other"),
        *_SHARED,
    ),
    group="ask",
    example="net.onnx people.csv --row 0 --fixed age,sex --data train.csv",
).deciding(Counterfactual)
def counterfactual(
    network: ModelSource,
    rows: RowSource,
    *,
    row: int,
    to: str | None = None,
    fixed: Columns = None,
    where: str | None = None,
    box: BoxSource = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[Recourse, Counterfactual]:
    """Find the nearest input of the domain with another class than this row's. Refuted means there is none.

    The `distance` is the sum, over features, of the change divided by the domain's range, or 1 for a changed
    category. `bound` is a proved lower bound on it, and the verdict is proved when that is within 1%.
    """
    model, domain, widths, table, known = _read(network, rows, where, box, reading)
    if not isinstance(row, Integral) or not 0 <= row < len(table):
        raise InputError(f"there is no row {row}: the {counted(len(table), 'row')} count from 0")
    if not table.inside(domain)[row]:
        raise InputError(f"{table.place(row)}: the row lies outside the domain, which is {domain}")
    wanted = None if to is None else str(to)
    problem = Recourse(model, domain, listed_columns(fixed), table.exact(row), wanted, widths=widths)
    starts = known.floats[known.inside(domain)]
    return Posed(
        problem, partial(find_counterfactual, rows=starts), None, domain, None, rounding_notes(domain, model)
    )


@command(
    "does each row keep its class within a radius, or how far does it?",
    (
        NETWORK,
        ROWS,
        option("--radius", "R", "as a share of each number's range; default: find each row's own"),
        option("-o --output", "FILE.csv", "write each row's class, verdict and radius"),
        option("--plot", "PLOT.png", "draw the share of rows against the radius"),
        *_SHARED,
    ),
    group="ask",
    example="net.onnx test.csv --radius 0.02 --data train.csv",
).deciding(Robust)
def robust(
    network: ModelSource,
    rows: RowSource,
    *,
    radius: Number | None = None,
    fixed: Columns = None,
    output: files.FileName | None = None,
    plot: files.FileName | None = None,
    where: str | None = None,
    box: BoxSource = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Posed[Robustness, Robust]:
    """Decide for each row whether its class holds while each number moves by `radius` times its range.

    Categories stay fixed, and so does the domain. Without `radius`, each of the `answers` has a radius that
    is proved, and within 1% of the largest. `timeout` is for all rows, and the easy ones are answered first.
    """
    if radius is not None and as_typed(radius) < 0:
        raise InputError(f"the radius can't be negative, as {radius} is")
    model, domain, widths, table, _ = _read(network, rows, where, box, reading)
    for name, content, *endings in ((output, "CSV", ".csv"), (plot, "a picture", ".png", ".svg", ".pdf")):
        if name:
            files.check_ending(name, content, *endings)
    if output:
        files.check_writable(output)
    reach = None if radius is None else as_typed(radius)
    problem = Robustness(model, domain, listed_columns(fixed), table, reach, widths=widths)

    def finish(verdict: Robust) -> Robust:
        if plot and verdict.radii:
            _draw(verdict.radii, plot)
        if output and verdict.answers:
            lines = (
                [each.row, each.label, each.verdict, "" if each.radius is None else float(each.radius)]
                for each in verdict.answers
            )
            files.write(output, csv_text([["row", "class", "verdict", "radius"], *lines]))
        return verdict

    return Posed(problem, check_robust, None, domain, None, rounding_notes(domain, model), finish)


def _read(
    network: ModelSource, rows: RowSource, where: str | None, box: BoxSource, reading: Reading
) -> tuple[Network, Box, dict[str, Rational], Rows, Rows]:
    """The last rows are those of `data`, if it is given. The rows that are asked about are no domain."""
    model = load_network(network, **reading)
    require_classes(model)
    covered = resolve_domain(box, [model], reading)
    table = load_rows(rows, model, reading.get("ignore"), covered.domain)
    domain = narrowed(covered.domain, where, model)
    pairs = zip(covered.domain.features, Domain.of(domain, model.inputs).features)
    widths = {own.name: whole.range.width for whole, own in pairs if whole.range and whole.range != own.range}
    return model, domain, widths, table, table if covered.rows is None else covered.rows


def _draw(radii: Sequence[float], path: files.FileName) -> None:
    from verify.formats.pictures import drawing

    with drawing(path) as axes:
        axes.step([0, *radii], [1 - place / len(radii) for place in range(len(radii) + 1)], where="post")
        axes.set(
            xlabel="radius, as a share of each range",
            ylabel="share of rows proved to keep their class",
            xlim=(0, None),
            ylim=(0, 1.02),
        )
