"""The scaling plot and the cactus plot."""

from pathlib import Path
from statistics import median

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from verify.core.verdict import Status
from verify.experiments.families import parse_shape, weight_count
from verify.experiments.sweeps.store import Record
from verify.formats.pictures import drawing

_SHORTEST = 1e-5  # a logarithmic axis can't show zero


def draw_plots(records: list[Record], folder: Path) -> None:
    series: dict[str, list[Record]] = {}
    for record in records:
        if record.job.shape and record.outcome != "bad input":
            series.setdefault(record.job.series, []).append(record)
    with drawing(folder / "scaling.png") as axes:
        axes.set(xscale="log", yscale="log")
        for label, group in series.items():
            _scaling(axes, label, group)
        if any(record.verdict is Status.UNKNOWN for group in series.values() for record in group):
            axes.scatter([], [], marker="x", color="grey", label="unknown: stopped here")
        _finish(axes, "Time by network size", "weights", "seconds per job (line: median)")
    with drawing(folder / "cactus.png") as axes:
        axes.set(xscale="log")
        for label, group in series.items():
            times = sorted(_seconds(record) for record in group if record.verdict is not Status.UNKNOWN)
            counts = range(1, len(times) + 1)
            axes.step(times, counts, ".-", where="post", label=f"{label}: {len(times)} of {len(group)}")
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        _finish(axes, "Jobs decided within a time limit", "seconds per job", "jobs decided")


def _scaling(axes: Axes, label: str, records: list[Record]) -> None:
    by_size: dict[int, list[float]] = {}
    for record in sorted(records, key=_weights):
        by_size.setdefault(_weights(record), []).append(_seconds(record))
    (line,) = axes.plot(list(by_size), [median(times) for times in by_size.values()], label=label)
    for marker, unknown in ((".", False), ("x", True)):
        shown = [record for record in records if (record.verdict is Status.UNKNOWN) == unknown]
        axes.scatter([*map(_weights, shown)], [*map(_seconds, shown)], marker=marker, color=line.get_color())


def _finish(axes: Axes, title: str, xlabel: str, ylabel: str) -> None:
    axes.set(title=title, xlabel=xlabel, ylabel=ylabel)
    axes.grid(alpha=0.3)
    for axis in (axes.xaxis, axes.yaxis):
        low, high = axis.get_view_interval()
        plain = StrMethodFormatter("{x:,g}")
        axis.set_major_formatter(plain)
        axis.set_minor_formatter(plain if high < 10 * low else NullFormatter())
    if axes.lines:
        axes.legend(fontsize="small")


def _weights(record: Record) -> int:
    return weight_count(parse_shape(record.job.shape))


def _seconds(record: Record) -> float:
    return max(record.seconds, _SHORTEST)
