"""Cut points: values that simulation can't tell apart, up to a factor and an offset."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from verify.checks.equivalence.search.simulation import ExactRun, Simulation, exact_point
from verify.checks.equivalence.search.stage import Round
from verify.encoders.normal_form.forms import CONSTANT, Direction, Form, combine, without
from verify.encoders.normal_form.units import UnitKind
from verify.exact import ONE
from verify.exact.arrays import Floats

_TOLERANCE = 1e-7


class Candidate(NamedTuple):
    """A form that may be zero on the whole box."""

    form: Form
    readers: list[int]
    """Units that would merge if it is."""
    depth: int


class _Point(NamedTuple):
    form: Form
    readers: list[int]
    is_suspect: bool


def candidates(stage: Round, samples: Floats) -> Iterator[Candidate]:
    """From the inputs upwards. Each involves a unit in which the models are not yet known to agree."""
    points = _cut_points(stage)
    values = Simulation(stage.graph, [point.form for point in points])(samples)
    depths = [max(stage.graph.units[unit].depth for unit in point.form) for point in points]

    @cache
    def at_sample(index: int) -> ExactRun:
        return ExactRun(stage.graph, exact_point(samples[index], stage.graph.box))

    pairs = []
    for members in _lookalikes(values):
        first, *others = sorted(members, key=lambda index: (depths[index], len(points[index].form), index))
        pairs += [(other, first) for other in others if points[first].is_suspect or points[other].is_suspect]
    for later, earlier in sorted(pairs, key=lambda pair: (depths[pair[0]], len(points[pair[0]].form))):
        form = _residue(points[later].form, points[earlier].form, values[earlier], at_sample)
        yield Candidate(form, points[later].readers + points[earlier].readers, depths[later])


def _cut_points(stage: Round) -> list[_Point]:
    """The constant first, then every unit, argument and shared value, without multiples of each other."""
    graph = stage.graph
    suspects = stage.one_sided.union(*stage.differences)
    live = graph.cone(stage.roots)
    listed = [_Point({unit: ONE}, [], unit in suspects) for unit in live]
    for unit in live:
        listed += [_Point(form, [unit], unit in suspects) for form in graph.units[unit].arguments]
    listed += [_Point(form, [], not stage.one_sided.isdisjoint(form)) for form in stage.cuts]
    distinct: dict[Direction | None, _Point] = {None: _Point({CONSTANT: ONE}, [], is_suspect=False)}
    for point in listed:
        if varying := without(point.form, CONSTANT):
            form, readers, is_suspect = distinct.get(key := Direction(varying), (varying, [], False))
            distinct[key] = _Point(form, readers + point.readers, is_suspect or point.is_suspect)
    return list(distinct.values())


def _lookalikes(values: Floats) -> list[list[int]]:
    """Rows that are affine images of each other, grouped by one random projection of their shape."""
    sizes = abs(values).max(axis=1, keepdims=True)
    scaled = values / np.where(sizes > 0, sizes, 1)
    centred = scaled - scaled.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(centred, axis=1)
    varies = lengths > _TOLERANCE
    shadows = abs(centred @ np.random.default_rng(0).normal(size=values.shape[1]))
    keys = np.where(varies, shadows / np.where(varies, lengths, 1), -1)
    order = np.argsort(keys, kind="stable")
    groups = defaultdict(list)
    for index, group in zip(order, np.cumsum(np.diff(keys[order], prepend=-1) > _TOLERANCE)):
        groups[group].append(int(index))
    return [members for members in groups.values() if len(members) > 1]


def _residue(form: Form, other: Form, seen: Floats, at_sample: Callable[[int], ExactRun]) -> Form:
    """form − (factor · other + offset), with the factor and offset that make it zero at two samples."""
    start, end = at_sample(0), at_sample(int(np.argmax(abs(seen - seen[0]) >= np.ptp(seen) / 4)))
    if run := end(other) - start(other):
        form = combine((ONE, form), ((start(form) - end(form)) / run, other))
    return combine((ONE, form), (-start(form), {CONSTANT: ONE}))


def switches(stage: Round, candidate: Candidate, most: int = 5) -> list[Form]:
    """The arguments of a few ReLUs on whose state it depends whether the candidate's failure shows."""
    units = stage.graph.units
    nearest = sorted(candidate.form, key=lambda unit: (unit in stage.one_sided, unit), reverse=True)
    relus = [unit for unit in [*candidate.readers[:2], *nearest] if units[unit].kind is UnitKind.RELU]
    return [units[unit].arguments[0] for unit in list(dict.fromkeys(relus))[:most]] or [candidate.form]
