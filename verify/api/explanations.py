"""Explain a row's class by conditions on its features that provably guarantee it."""

from dataclasses import replace

import numpy as np

from verify.api.boxes import BoxSource, resolve_box
from verify.api.loading import ModelSource, Names, RowSource, load, load_rows, rounding_notes
from verify.checks.explanation.verdict import Explanation, explain_row
from verify.encoders.layering import as_network
from verify.errors import InputError
from verify.text import counted


def explain(
    network: ModelSource,
    rows: RowSource,
    *,
    row: int,
    box: BoxSource = None,
    head: str | None = None,
    names: Names = None,
    activation: str | None = None,
    timeout: float | None = None,
) -> Explanation:
    """A subset-minimal set of conditions on features that guarantees the class of one row, within the box.

    Rows count from 0, and a header is not a row. If time runs out, the verdict is unknown: the conditions
    still guarantee the class and can be saved, but they may not be minimal.
    """

    def run() -> Explanation:
        model = load(network, head=head, names=names, activation=activation)
        table, covered = load_rows(rows, model), resolve_box(box, model)
        if not isinstance(row, int | np.integer) or not 0 <= row < len(table):
            raise InputError(f"there is no row {row}: the {counted(len(table), 'row')} count from 0")
        explained = as_network(model, covered)
        if table.names and not explained.input_names:
            explained = replace(explained, input_names=tuple(table.names))
        notes = (*table.notes, *rounding_notes(covered, model))
        return replace(explain_row(explained, table, row, covered), box=covered, notes=notes)

    return Explanation.decide(run, timeout)
