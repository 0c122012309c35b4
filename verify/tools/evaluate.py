"""Run a model on rows of inputs."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from verify.core import deadline, files
from verify.core.command import MODEL, command, option
from verify.core.text import aligned, counted
from verify.core.verdict import Json, Result
from verify.domains.rows import Rows
from verify.encoders.normal_form.layering import as_network
from verify.errors import InputError
from verify.exact import brief
from verify.exact.arrays import Floats, exact_array, nearest_floats
from verify.formats.domains import stated_domain
from verify.formats.loading import ModelSource, Reading, RowSource, load, load_rows
from verify.formats.models import Model, output_names, reading_notes
from verify.formats.table import csv_text
from verify.fuzzy import evaluate as symbolic
from verify.fuzzy.model import SymbolicModel
from verify.networks.evaluate import apply_head, float_scores

_SHOWN_ROWS = 20
_ROWS_AT_ONCE = 2048
_EXACT_ROWS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation(Result):
    """A model's outputs, after its head. NumPy takes the result itself as the array `outputs`."""

    outputs: Floats
    """One row for each row of inputs."""
    names: tuple[str, ...]
    notes: tuple[str, ...] = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.outputs, dtype=dtype, copy=copy)

    def lines(self) -> list[str]:
        shown = [
            [index, *(f"{value:.6g}" for value in row)]
            for index, row in enumerate(self.outputs[:_SHOWN_ROWS])
        ]
        lines = aligned([["row", *self.names], *shown])
        if len(self.outputs) > _SHOWN_ROWS:
            lines.append(
                f"… {counted(len(self.outputs), 'row')} in all; --json and -o FILE.csv have every one"
            )
        return lines + [f"note: {note}" for note in self.notes]

    def to_json(self) -> Json:
        return {"outputs": self.outputs.tolist(), "names": list(self.names), "notes": list(self.notes)}


@command(
    "run a model on rows of inputs",
    (
        *MODEL,
        option("rows", "ROWS.csv", "one input per row, in your own columns and units"),
        option("-o --output", "FILE.csv", "write all the outputs to this file"),
    ),
    group="model",
    example="model.onnx rows.csv -o out.csv",
    name="eval",
)
def evaluate(
    model: ModelSource,
    rows: RowSource,
    *,
    output: files.FileName | None = None,
    raw_units: bool = False,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Run a model on rows of inputs in its own units, in floats. `output` is a CSV file to write them to."""
    if output is not None:
        files.check_ending(output, "CSV", ".csv")
    loaded = load(model, raw_units=raw_units, **reading)
    table = load_rows(rows, loaded, reading.get("ignore"), stated_domain(loaded, reading))
    with np.errstate(all="ignore"):
        outputs = apply_head(loaded.head, _scores(loaded, table))
    for row, _ in np.argwhere(~np.isfinite(outputs))[:1]:
        raise InputError(f"{table.place(row)}: an output is beyond the range of floats")
    result = Evaluation(outputs, output_names(loaded), reading_notes(loaded))
    if output is not None:
        files.write(output, csv_text([result.names, *outputs.tolist()]))
    return result


def _scores(model: Model, rows: Rows) -> Floats:
    if isinstance(model, SymbolicModel):
        _check_ranges(model, rows)
        # In floats, a formula's wide scales can cancel every digit. Its network has no such scales.
        if len(rows) > _EXACT_ROWS:
            with suppress(InputError):  # not every formula has a network
                return _scores(as_network(model, model.box), rows)
        return _exact_scores(model, rows)
    chunks = np.split(rows.floats, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
    return np.concatenate([float_scores(model, chunk) for chunk in chunks])


def _check_ranges(model: SymbolicModel[Any], rows: Rows) -> None:
    lows, highs = zip(*model.box)
    for row, column in np.argwhere((rows.compare(lows) < 0) | (rows.compare(highs) > 0))[:1]:
        given, each = brief(rows.exact(row)[column]), model.inputs[column]
        raise InputError(f"{rows.place(row)}: {each.name} = {given} is outside its range {each.range}")
    for row in np.flatnonzero(~rows.inside(model.box))[:1].tolist() if model.features else ():
        raise InputError(f"{rows.place(row)}: the row is outside the model's domain, {model.box}")


def _exact_scores(model: SymbolicModel[Any], rows: Rows) -> Floats:
    scores = []
    for index in range(len(rows)):
        deadline.report(f"{index:,} of {len(rows):,} rows evaluated exactly", index / len(rows))
        scores.append(symbolic.exact_scores(model, rows.exact(index)))
    return nearest_floats(exact_array(scores))
