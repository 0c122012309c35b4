"""Explain a row's class by conditions on its features that provably guarantee it."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from verify.checks.equivalence.search.rewriting import proved_network
from verify.core.command import BOX, NETWORK, READING, ROWS, SAVE, TIMEOUT, command, option
from verify.core.text import counted
from verify.errors import InputError
from verify.explanations.verdict import Explanation, explain_row
from verify.formats.domains import BoxSource, resolve_box
from verify.formats.loading import (
    ModelSource,
    Reading,
    RowSource,
    load,
    load_rows,
    named_rows,
    require_classes,
    rounding_notes,
)
from verify.networks.network import Network


@command(
    "a minimal set of feature conditions that guarantees a row's class",
    (
        NETWORK,
        ROWS,
        option("--row", "N", "0 is the first row after any header", type=int, required=True),
        BOX,
        *READING,
        TIMEOUT,
        SAVE,
    ),
    group="ask",
    example="net.onnx rows.csv --row 0",
)
def explain(
    network: ModelSource,
    rows: RowSource,
    *,
    row: int,
    box: BoxSource = None,
    timeout: float | None = None,
    **reading: Unpack[Reading],
) -> Explanation:
    """A subset-minimal set of conditions on features that guarantees the class of one row, within the box.

    Without `box` or ranges of the model's own, the box is the rows' ranges, or [0, 1] if they all lie there.
    Rows count from 0, and a header is not a row. If time runs out, the verdict is unknown: the conditions
    still guarantee the class and can be saved, but they may not be minimal.
    """

    def run() -> Explanation:
        model = load(network, **reading)
        require_classes(model)
        ignore = reading.get("ignore")
        table = load_rows(rows, model, ignore)
        if not isinstance(row, int | np.integer) or not 0 <= row < len(table):
            raise InputError(f"there is no row {row}: the {counted(len(table), 'row')} count from 0")
        # The rows' header names the inputs first, so that a file for the box is read by the same names.
        if table.names and isinstance(model, Network) and not model.input_names:
            model = replace(model, input_names=table.names)
        named = named_rows(model, reading)
        covered = resolve_box(box, model, rows=[table] if named is None else [table, named], ignore=ignore)
        explained = proved_network(model, covered)
        notes = rounding_notes(covered, model)
        return replace(explain_row(explained, table, row, covered), box=covered, notes=notes)

    return Explanation.decide(run, timeout)
