"""Explain a row's class by conditions on its features that provably guarantee it."""

from contextvars import Context
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from verify.api.loading import (
    BoxSource,
    ModelSource,
    Names,
    RowSource,
    load,
    load_rows,
    resolve_box,
    rounding_notes,
)
from verify.api.vnnlib import network_on
from verify.checks.explanation import Explainer, classes_at, keeping
from verify.encoders.questions.classes import is_multilabel
from verify.errors import InputError
from verify.exact import Box, Rational, number_text
from verify.formats.rule import rule_name
from verify.networks.condition import negate
from verify.networks.network import Network
from verify.text import counted
from verify.verdict import Json, Status, Verdict

if TYPE_CHECKING:
    from verify.formats.rows import Rows

_SHOWN_CONDITIONS = 20


class FeatureCondition(NamedTuple):
    """An end is None where the feature may go as far as the box does."""

    feature: str
    low: Rational | None
    high: Rational | None

    def __str__(self) -> str:
        name = rule_name(self.feature)
        low, high = (None if end is None else number_text(end) for end in self[1:])
        if low is None or high is None:
            return f"{name} <= {high}" if low is None else f"{name} >= {low}"
        return f"{name} = {low}" if low == high else f"{low} <= {name} <= {high}"


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Verdict):
    """Proved means that the conditions guarantee the class, for every input of the box."""

    label: str = ""
    """The row's class, as a rule would name it."""
    conditions: tuple[FeatureCondition, ...] = ()
    minimal: bool = False
    """Whether each condition was shown to be needed."""
    covered: int = 0
    """How many of the rows lie in the box and meet the conditions."""
    rows: int = 0

    @property
    def rule(self) -> str:
        """The explanation as `check` takes it."""
        return f"({self.label} | {', '.join(map(str, self.conditions)) or 'Top'})"

    def findings(self) -> list[str]:
        if not self.proved:
            return []
        lines = [f"  {condition}" for condition in self.conditions[:_SHOWN_CONDITIONS]]
        if hidden := len(self.conditions) - len(lines):
            lines.append(f"  … and {hidden} more; --json has them all")
        needed = "minimal: none can be left out" if self.minimal else "sound, but may not be minimal"
        return [*lines, needed, f"covers {self.covered:,} of {counted(self.rows, 'row')}"]

    def details(self) -> Json:
        if not self.proved:
            return {}
        conditions = [
            {
                "feature": name,
                **{key: None if end is None else number_text(end) for key, end in zip(("low", "high"), ends)},
            }
            for name, *ends in self.conditions
        ]
        found = {"class": self.label, "conditions": conditions, "rule": self.rule, "minimal": self.minimal}
        return found | {"covered": self.covered, "rows": self.rows}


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

    Rows count from 0, and a header is not a row. If time runs out, the conditions still guarantee the class,
    but `minimal` is false.
    """

    def run() -> Explanation:
        model = load(network, head=head, names=names, activation=activation)
        table, covered = load_rows(rows, model), resolve_box(box, model)
        if not isinstance(row, int | np.integer) or not 0 <= row < len(table):
            raise InputError(f"there is no row {row}: the {counted(len(table), 'row')} count from 0")
        explained = network_on(model, covered)
        if table.names and not explained.input_names:
            explained = replace(explained, input_names=tuple(table.names))
        notes = (*table.notes, *rounding_notes(covered, model))
        return replace(_explain(explained, table, row, covered), box=covered, notes=notes)

    return Explanation.decide(run, timeout)


def _explain(network: Network, rows: "Rows", row: int, box: Box) -> Explanation:
    point = rows.exact(row)
    for name, value, side in zip(network.inputs, point, box):
        if not side.holds(value):
            raise InputError(
                f"row {row} has {name!r} = {number_text(value)}, outside the box's {side}; "
                "--box with the file of rows covers them all"
            )
    classes = classes_at(network, point)
    explainer = Explainer(network, box, point, negate(keeping(network, classes)))
    explainer.run()
    conditions = tuple(
        FeatureCondition(name, *(None if end == outer else end for end, outer in zip(side, whole)))
        for name, side, whole in zip(network.inputs, explainer.region, box)
        if side != whole
    )
    literals = [f"{'' if given else '!'}{rule_name(name)}" for name, given in zip(network.outputs, classes)]
    label = ", ".join(literals) if is_multilabel(network) else literals[classes.index(True)]
    claim = f"{counted(len(conditions), 'condition')} will guarantee the class of row {row}: {label}"
    return Explanation(
        Status.PROVED,
        "branch and bound, freeing features in turn",
        claim,
        certify=lambda: explainer.certificate(claim),
        label=label,
        conditions=conditions,
        minimal=not explainer.untested,
        covered=Context().run(_count_within, rows, explainer.region),  # even if the time is up
        rows=len(rows),
    )


def _count_within(rows: "Rows", region: Box) -> int:
    lows, highs = zip(*region)
    return int(((rows.compare(lows) >= 0) & (rows.compare(highs) <= 0)).all(axis=1).sum())
