"""A rule set as one HTML page, which needs no other file and runs no script."""

from collections.abc import Iterator
from itertools import cycle
from typing import NamedTuple

import numpy as np

from verify.core.text import counted
from verify.core.verdict import Verdict, notebook_html
from verify.domains.domain import MISSING, Domain
from verify.domains.rows import Rows
from verify.exact.arrays import Flags
from verify.explanations.conditions import CategorySet, FeatureRange, RuleCondition, meeting
from verify.explanations.rule_set import RuleSet, Tally
from verify.formats.subjects import describe

_GAPS, _TICKS, _COLOURS = 5, 10, 6


class _Table(NamedTuple):
    """Some rows, and what the rules make of them."""

    name: str
    tally: Tally
    rows: int
    out_of_scope: int
    """Of the rows in the domain."""
    curve: list[float]
    """The share that is covered by no rule, by the first, by the first two, and so on."""

    @classmethod
    def of(cls, name: str, result: RuleSet, rows: Rows, tally: Tally) -> "_Table":
        added = np.bincount(tally.deciders[tally.deciders >= 0] + 1, minlength=len(result.rules) + 1)
        strays = rows.inside(result.domain) & ~meeting(result.scope, rows)
        return cls(name, tally, len(rows), int(strays.sum()), (added.cumsum() / len(rows)).tolist())


class _Gap(NamedTuple):
    condition: RuleCondition
    rows: int
    uncovered: int


def report_html(result: RuleSet, *, is_page: bool = True) -> str:
    """Unless `is_page`, it is a fragment for a notebook."""
    import jinja2

    assert result.network and result.rows and result.tally
    given = (("Training rows", result.rows, result.tally), ("Test rows", result.test_rows, result.test_tally))
    tables = [_Table.of(name, result, rows, tally) for name, rows, tally in given if rows and tally]
    classes = dict.fromkeys(name for table in tables for name in table.tally.by_class)
    classes |= dict.fromkeys(rule.label.name for rule in result.rules)
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("verify.explanations", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"count": "{:,}".format, "share": _share, "counted": counted}
    return environment.get_template("report.html.jinja").render(
        result=result,
        is_page=is_page,
        tables=tables,
        colours=dict(zip(classes, cycle(range(_COLOURS)))),
        ticks=range(0, len(result.rules) + 1, -(-len(result.rules) // _TICKS)),
        gaps=_gaps(result.domain, result.rows, result.tally.deciders < 0),
        model=describe(result.network),
        features=[
            (feature.name, text.removeprefix(f"{feature.name} in "))
            for feature, text in zip(result.domain.features, result.domain.texts(whole=True))
        ],
    )


@notebook_html.register
def _in_notebook(result: RuleSet) -> str:
    return report_html(result, is_page=False) if result.rules else notebook_html.dispatch(Verdict)(result)


def _share(value: float) -> str:
    """Nearly all is not all, and a few are not none."""
    return f"{min(max(value, 0.001), 0.999):.1%}" if 0 < value < 1 else f"{value:.0%}"


def _gaps(domain: Domain, rows: Rows, uncovered: Flags) -> list[_Gap]:
    """The conditions whose rows are uncovered most beyond their share, at most one for each feature."""
    inside = rows.inside(domain)
    usual = (uncovered & inside).sum() / max(inside.sum(), 1)

    def gap(condition: RuleCondition) -> _Gap:
        met = inside & condition.holds(rows)
        return _Gap(condition, int(met.sum()), int((met & uncovered).sum()))

    def excess(found: _Gap) -> float:
        return found.uncovered - usual * found.rows

    features = range(len(domain.features))
    best = [max(map(gap, _parts(domain, at, rows)), key=excess) for at in features]
    return sorted((each for each in best if excess(each) >= 1), key=excess, reverse=True)[:_GAPS]


def _parts(domain: Domain, index: int, rows: Rows) -> Iterator[RuleCondition]:
    """Each category of a feature, or either side of each quartile."""
    feature, places = domain.features[index], domain.places[index]
    for name, own in zip(feature.categories, places):
        yield CategorySet(feature.name, (name,), (), (own, *(place for place in places if place != own)))
    if feature.missing:
        yield CategorySet(feature.name, (MISSING,), (), places[1:])
    if not feature.categories:
        place, flag = places[0] or 0, (*places, None)[1]
        order = np.argsort(rows.floats[:, place])
        for value in sorted({rows.exact(order[len(rows) * part // 4])[place] for part in (1, 2, 3)}):
            yield FeatureRange(feature.name, None, value, place, flag)
            yield FeatureRange(feature.name, value, None, place, flag)
