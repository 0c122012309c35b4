"""A counterexample as a CSV row in the user's units, and as a plot."""

import math
import textwrap
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from verify.core import files
from verify.core.evidence import Evidence
from verify.domains.domain import MISSING, Domain
from verify.domains.witness import InputWitness
from verify.errors import InputError
from verify.exact import number_text
from verify.exact.algebraic import Algebraic, Real
from verify.exact.arrays import Floats
from verify.formats.table import csv_text

_FAILS, _HOLDS = "#c0392b", "#2c6fbb"
_LABEL_WIDTH = 42
_MOST_LABELS = 24


def export_witness(evidence: Evidence, row: files.FileName | None, plot: files.FileName | None) -> None:
    if not isinstance(evidence, InputWitness):
        raise InputError(f"only an input of a model makes a row or a plot, and this is a {evidence.kind}")
    if row:
        files.check_ending(row, "CSV", ".csv")
        files.check_writable(row)
    if plot:
        _draw(evidence, plot)
    if row:
        files.write(row, csv_text(_table(evidence)))


def _table(witness: InputWitness) -> list[list[object]]:
    """In the user's columns: a group of dummies stays a column for each, and a missing number is empty."""
    domain = witness.domain
    cells: dict[int, tuple[str, object]] = {}
    for feature, own, value in zip(domain.features, domain.places, domain.show(witness.point)):
        places = [place for place in own if place is not None]
        if not feature.is_column:
            cells |= {place: (domain.names[place], _cell(witness.point[place])) for place in places}
        else:
            cells[places[0]] = (
                feature.name,
                ("" if value == MISSING else value) if isinstance(value, str) else _cell(value),
            )
    return list(map(list, zip(*(cells[place] for place in sorted(cells)))))


def _cell(value: Real) -> object:
    """A decimal wherever one is exact, since other tools read no fractions."""
    if isinstance(value, Algebraic):
        return float(value)  # irrational; the saved file has it exactly
    return Decimal(float(value)) if float(value) == value else number_text(value)


class _Axis(NamedTuple):
    """One feature's values."""

    name: str
    places: list[int]
    inputs: Floats
    """A row for each value."""
    ticks: Floats
    spot: float
    labels: Sequence[str] = ()
    """Of the categories."""
    is_discrete: bool = False

    def mark(self, axis: Any) -> None:
        from matplotlib.ticker import MaxNLocator

        axis.set_label_text(self.name)
        if self.labels:
            step = math.ceil(len(self.labels) / _MOST_LABELS)
            shown = slice(int(self.spot) % step, None, step)
            slant = {"rotation": 40, "ha": "right"} if axis.axis_name == "x" and len(self.labels) > 4 else {}
            axis.set_ticks(self.ticks[shown], [label[:24] for label in self.labels[shown]], **slant)
        elif self.is_discrete:
            axis.set_major_locator(MaxNLocator(integer=True))


def _draw(witness: InputWitness, path: files.FileName) -> None:
    """The failure along one feature, or over two. Further features stay at the counterexample's values."""
    from verify.formats.pictures import drawing

    domain = witness.domain
    free = [_axis(domain, witness.point, index) for index in _telling_features(witness, domain)]
    label, failure = _failure_over(witness, free)
    ticks, spot = [each.ticks for each in free], [each.spot for each in free]
    is_smooth = not any(each.is_discrete for each in free)
    with drawing(path) as axes:
        if len(free) == 1:
            if is_smooth:
                axes.plot(ticks[0], failure, color=_HOLDS)
                axes.fill_between(ticks[0], failure, where=failure > 0, color=_FAILS, alpha=0.3)
            else:
                axes.bar(ticks[0], failure, color=np.where(failure > 0, _FAILS, _HOLDS).tolist())
            axes.axhline(0, color="grey", linewidth=0.8)
            axes.set_ylabel(label)
            spot.append(np.interp(spot[0], ticks[0], failure))
        else:
            reach = np.abs(failure).max() or 1.0
            colours = {"cmap": "RdBu_r", "vmin": -reach} if failure.min() < 0 else {"cmap": "Reds", "vmin": 0}
            shading: Any = "gouraud" if is_smooth else "nearest"
            mesh = axes.pcolormesh(*ticks, failure, vmax=reach, shading=shading, rasterized=True, **colours)
            axes.figure.colorbar(mesh, label=label)
            if is_smooth and failure.min() < 0 < failure.max():
                axes.contour(*ticks, failure, [0], colors=_FAILS, linewidths=1)
        axes.plot(*spot, "o", color="gold", markeredgecolor="black", clip_on=False, label="counterexample")
        for each, axis in zip(free, (axes.xaxis, axes.yaxis)):
            each.mark(axis)
        rest = "\n(other inputs as in the counterexample)" if len(domain.features) > len(free) else ""
        axes.set_title(f"The claim fails in the red region{rest}")
        axes.legend()


def _telling_features(witness: InputWitness, domain: Domain) -> list[int]:
    """The two along which the failure varies most."""
    axes = {index: _axis(domain, witness.point, index, 9) for index in range(len(domain.features))}
    free = [index for index, axis in axes.items() if len(axis.ticks) > 1] or [0]
    return sorted(sorted(free, key=lambda index: np.ptp(_failure_over(witness, [axes[index]])[1]))[-2:])


def _axis(domain: Domain, point: Sequence[Real], index: int, count: int = 201) -> _Axis:
    """Across the domain, and through the counterexample itself, however narrow the failure is."""
    feature, own = domain.features[index], domain.places[index]
    places = [place for place in own if place is not None]
    at = np.array([float(point[place]) for place in places])
    if not feature.range:
        labels, held = domain.allowed(index), dict(zip(feature.categories, own))
        inputs = np.array([[held[label] == place for place in places] for label in labels], float)
        spot = float((inputs == at).all(axis=1).argmax())
        return _Axis(feature.name, places, inputs, np.arange(float(len(labels))), spot, labels, True)
    if at[1:].any():
        return _Axis(feature.name, places, at[None], np.zeros(1), 0, [MISSING], True)
    ticks = np.linspace(float(feature.range.low), float(feature.range.high), count)
    ticks = np.union1d(ticks.round() if feature.integer else ticks, at[:1])
    inputs = np.outer(ticks, np.arange(len(places)) == 0)
    return _Axis(feature.name, places, inputs, ticks, at[0], (), feature.integer and len(ticks) < count)


def _failure_over(witness: InputWitness, free: list[_Axis]) -> tuple[str, Floats]:
    grid = np.meshgrid(*(np.arange(len(axis.ticks)) for axis in free))
    rows = np.tile(np.array(witness.point, dtype=float), (grid[0].size, 1))
    for axis, chosen in zip(free, grid):
        rows[:, axis.places] = axis.inputs[chosen.ravel()]
    label, failure = witness.failure(rows)
    finite = np.nan_to_num(failure, posinf=0, neginf=0)
    return textwrap.fill(label, _LABEL_WIDTH), finite.reshape(grid[0].shape)
