"""The plot of the verdicts' shares against the values that were swept."""

import math
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from verify.errors import InputError, unknown_name
from verify.exact import parse_number
from verify.experiments.sweeps.jobs import SIZES
from verify.experiments.sweeps.store import Record
from verify.formats.pictures import drawing

_COLOURS = {"refuted": "#c0392b", "unknown": "#a6a6a6", "proved": "#2c6fbb", "proved, but vacuous": "#b9d2ee"}
_NUMBER = re.compile(r"(?:^-)?(?:[^-]|(?<=e)-)+")
"""A number, or each one in a shape."""
_MOST_PANELS, _MOST_LABELS, _LABEL_LENGTH = 64, 12, 24


class Panel(NamedTuple):
    title: str
    axis: str
    bars: dict[str, Counter[str]]
    """For each of the axis's values in order, how many jobs ended in each way."""


def panels(records: list[Record], plotted: list[str]) -> list[list[Panel]]:
    """A grid, by the x-axis, the columns and the rows. Without those, each swept value in turn."""
    jobs = [
        ({**each.columns, **each.job.axes}, _ending(each)) for each in records if each.outcome != "bad input"
    ]

    def values(name: str) -> list[str]:
        return _in_order({cells.get(name, "") for cells, _ in jobs})

    def panel(axis: str, fixed: dict[str, str]) -> Panel:
        bars = {value: Counter[str]() for value in values(axis)}
        for cells, ending in jobs:
            if all(cells.get(name, "") == value for name, value in fixed.items()):
                bars[cells.get(axis, "")][ending] += 1
        return Panel(
            ", ".join(f"{_label(name)} = {value}" for name, value in fixed.items() if name), axis, bars
        )

    if not plotted or not jobs:
        swept = [name for name in (*SIZES, "family", *records[0].job.options) if len(values(name)) > 1]
        each = [panel(name, {}) for name in swept or ["model" if records[0].job.model else "shape"]]
        return [each[start : start + 3] for start in range(0, len(each), 3)]
    known = {name for cells, _ in jobs for name in cells}
    if unknown := [name for name in plotted if name not in known]:
        raise unknown_name("value to plot", unknown[0], sorted(known))
    axis, across, down = [*plotted, "", ""][:3]
    if len(values(across)) * len(values(down)) > _MOST_PANELS:
        raise InputError(f"--plot would draw more than {_MOST_PANELS} panels; put the longest list first")
    return [[panel(axis, {across: column, down: row}) for column in values(across)] for row in values(down)]


def draw_shares(records: list[Record], plotted: list[str], path: Path) -> None:
    grid = panels(records, plotted)
    with drawing(path) as whole:
        figure = whole.get_figure()
        assert figure
        whole.remove()
        figure.set(size_inches=(max(7, 3 * len(grid[0])), 1.4 + 2.2 * len(grid)))
        for row, cells in zip(grid, figure.subplots(len(grid), len(grid[0]), sharey=True, squeeze=False)):
            for each, axes in zip(row, cells):
                _draw_panel(axes, each)
            cells[0].set(ylabel="share of jobs")
            for unused in cells[len(row) :]:
                unused.remove()
        figure.suptitle(f"Verdicts on {records[0].job.check}")
        figure.legend(
            *figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
        )


def _draw_panel(axes: Axes, panel: Panel) -> None:
    places, below = np.arange(len(panel.bars)), np.zeros(len(panel.bars))
    for ending, colour in _COLOURS.items():
        shares = [counts[ending] / max(counts.total(), 1) for counts in panel.bars.values()]
        axes.bar(places, shares, bottom=below, color=colour, label=ending)
        below = below + shares
    step = math.ceil(len(places) / _MOST_LABELS) or 1
    labels = [value[:_LABEL_LENGTH] for value in panel.bars][::step]
    is_long = sum(map(len, labels)) > _LABEL_LENGTH
    axes.set_xticks(places[::step], labels, rotation=30 * is_long, ha="right" if is_long else "center")
    axes.set(xlabel=_label(panel.axis), ylim=(0, 1))
    axes.set_title(panel.title, fontsize="medium")
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _ending(record: Record) -> str:
    return "proved, but vacuous" if record.vacuous else str(record.verdict)


def _label(name: str) -> str:
    return "τ" if name == "tau" else name


def _in_order(values: set[str]) -> list[str]:
    try:
        return sorted(values, key=lambda value: [*map(parse_number, _NUMBER.findall(value))])
    except InputError:
        return sorted(values)
