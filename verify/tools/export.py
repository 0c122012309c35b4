"""A counterexample as a CSV row in the user's units, and as a plot."""

import textwrap
from decimal import Decimal

import numpy as np

from verify.core import files
from verify.core.evidence import Evidence
from verify.domains.witness import InputWitness
from verify.errors import InputError
from verify.exact import number_text
from verify.exact.algebraic import Algebraic, Real
from verify.exact.arrays import Floats
from verify.formats.table import csv_text

_FAILS, _HOLDS = "#c0392b", "#2c6fbb"
_LABEL_WIDTH = 42


def export_witness(evidence: Evidence, row: files.FileName | None, plot: files.FileName | None) -> None:
    if not isinstance(evidence, InputWitness):
        raise InputError(f"only an input of a model makes a row or a plot, and this is a {evidence.kind}")
    if row:
        files.check_ending(row, "CSV", ".csv")
        files.check_writable(row)
    if plot:
        _draw(evidence, plot)
    if row:
        files.write(row, csv_text([evidence.input_names, [_cell(value) for value in evidence.point]]))


def _cell(value: Real) -> object:
    """A decimal wherever one is exact, since other tools read no fractions."""
    if isinstance(value, Algebraic):
        return float(value)  # irrational; the saved file has it exactly
    return Decimal(float(value)) if float(value) == value else number_text(value)


def _draw(witness: InputWitness, path: files.FileName) -> None:
    """The failure along one input, or over two. Further inputs stay at the counterexample's values."""
    from verify.formats.pictures import drawing

    free = _telling_inputs(witness)
    ticks = [_ticks(witness, index) for index in free]
    label, failure = _failure_over(witness, free, ticks)
    names, spot = (
        [witness.input_names[index] for index in free],
        [float(witness.point[index]) for index in free],
    )
    with drawing(path) as axes:
        if len(free) == 1:
            axes.plot(ticks[0], failure, color=_HOLDS)
            axes.fill_between(ticks[0], failure, where=failure > 0, color=_FAILS, alpha=0.3)
            axes.axhline(0, color="grey", linewidth=0.8)
            names.append(label)
            spot.append(np.interp(spot[0], ticks[0], failure))
        else:
            reach = np.abs(failure).max() or 1.0
            colours = {"cmap": "RdBu_r", "vmin": -reach} if failure.min() < 0 else {"cmap": "Reds", "vmin": 0}
            mesh = axes.pcolormesh(*ticks, failure, vmax=reach, shading="gouraud", rasterized=True, **colours)
            axes.figure.colorbar(mesh, label=label)
            if failure.min() < 0 < failure.max():
                axes.contour(*ticks, failure, [0], colors=_FAILS, linewidths=1)
        axes.plot(*spot, "o", color="gold", markeredgecolor="black", clip_on=False, label="counterexample")
        rest = "\n(other inputs as in the counterexample)" if len(witness.point) > len(free) else ""
        axes.set(xlabel=names[0], ylabel=names[1], title=f"The claim fails in the red region{rest}")
        axes.legend()


def _telling_inputs(witness: InputWitness) -> list[int]:
    """The two inputs along which the failure varies most."""

    def variation(index: int) -> float:
        return np.ptp(_failure_over(witness, [index], [_ticks(witness, index, 9)])[1])

    free = [index for index, side in enumerate(witness.box) if side.width] or [0]
    return sorted(sorted(free, key=variation)[-2:])


def _ticks(witness: InputWitness, index: int, count: int = 201) -> Floats:
    """Across the box, and through the counterexample itself, however narrow the failure is."""
    low, high = witness.box[index]
    return np.union1d(np.linspace(float(low), float(high), count), [float(witness.point[index])])


def _failure_over(witness: InputWitness, free: list[int], ticks: list[Floats]) -> tuple[str, Floats]:
    grid = np.meshgrid(*ticks)
    rows = np.tile(np.array(witness.point, dtype=float), (grid[0].size, 1))
    rows[:, free] = np.stack([axis.ravel() for axis in grid], axis=1)
    label, failure = witness.failure(rows)
    return textwrap.fill(label, _LABEL_WIDTH), np.nan_to_num(failure, posinf=0, neginf=0).reshape(
        grid[0].shape
    )
