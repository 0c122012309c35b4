"""The flow of information through a network, drawn as SVG in the manner of the paper's Figure 4.

Each rule is a dot. Lines lead to it from the parents that it mentions, and an arrow from it to its neuron.
"""

from dataclasses import dataclass
from xml.etree import ElementTree

from verify.exact import brief
from verify.extraction.rules import Rulebook, Rules
from verify.extraction.sufficient import Extraction

_ROW, _RULE_ROW, _GAP, _MARGIN, _TOP = 32, 13, 300, 20, 84
_BOX_HEIGHT, _LETTER, _LONGEST_NAME = 22, 7.2, 40
_RULES_PER_STATE, _LINES_PER_RULE, _CROWDED = 3, 6, 8
_LOOK = {True: {"stroke": "#1f6fb2"}, False: {"stroke": "#c2410c", "stroke-dasharray": "5 3"}}

Point = tuple[float, float]


@dataclass(frozen=True)
class _Column:
    labels: list[str]
    left: float
    pitch: float

    @property
    def right(self) -> float:
        return self.left + 16 + _LETTER * max(map(len, self.labels))

    def middle(self, position: int) -> float:
        return _TOP + (position + 0.5) * self.pitch


def flow_svg(extraction: Extraction) -> str:
    """A few of the shortest rules per state, or only the shortest if a layer is wide."""
    book, names = Rulebook(extraction), extraction.names
    most = 1 if max(map(len, names)) > _CROWDED else _RULES_PER_STATE
    height = max(
        len(names[0]) * _ROW, *(len(layer) * max(_ROW, (2 * most + 1) * _RULE_ROW) for layer in names[1:])
    )
    columns: list[_Column] = []
    for layer in names:
        left = columns[-1].right + _GAP if columns else _MARGIN
        columns.append(_Column([_label(name) for name in layer], left, height / len(layer)))
    size = max(columns[-1].right + _MARGIN, 560), _TOP + height + _MARGIN
    svg = ElementTree.Element(
        "svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {size[0]:.0f} {size[1]:.0f}"
    )
    svg.attrib |= {"font-family": "sans-serif", "font-size": "12"}
    _add(svg, "rect", width=size[0], height=size[1], fill="white")
    shown = f"up to {most} shortest rules" if most > 1 else "the shortest rule"
    _draw_legend(svg, f"tau = {brief(extraction.tau)}: {shown} of each state")
    for rules in book.rules(most):
        _draw_rules(svg, columns, book, rules)
    for column in columns:
        _draw_neurons(svg, column)
    ElementTree.indent(svg)
    return ElementTree.tostring(svg, encoding="unicode") + "\n"


def _draw_legend(svg: ElementTree.Element, subject: str) -> None:
    _add(svg, "text", f"Information flow at {subject}", x=_MARGIN, y=24, **{"font-size": 14})
    for left, active in ((_MARGIN, True), (_MARGIN + 110, False)):
        _draw_line(svg, (left, 44), (left + 36, 44), active)
        _add(svg, "text", "active" if active else "inactive", x=left + 42, y=48)
    hint = "A dot is a rule: the states on its left force the state on its right. +n: n more conditions."
    _add(svg, "text", hint, x=_MARGIN, y=68, fill="#555")


def _draw_rules(svg: ElementTree.Element, columns: list[_Column], book: Rulebook, rules: Rules) -> None:
    """Activating rules stand above their neuron's middle, and inactivating ones below."""
    effect = rules.effect
    parents, own = columns[effect.layer - 1 : effect.layer + 1]
    side, middle = -1 if effect.active else 1, own.middle(effect.position)
    for rank, causes in enumerate(rules.causes):
        group = _add(svg, "g")
        _add(group, "title", f"{book.describe(effect)} {book.condition(causes)}")
        x, y = own.left - 70, middle + side * (rank + 0.5) * _RULE_ROW
        for cause in causes[:_LINES_PER_RULE]:
            _draw_line(
                group, (parents.right, parents.middle(cause.position)), (x, y), cause.active, opacity=0.55
            )
        tip, colour = middle + side * 5, _LOOK[effect.active]["stroke"]
        _draw_line(group, (x, y), (own.left - 7, tip), effect.active, **{"stroke-width": 1.8})
        _add(group, "path", d=f"M{own.left:.1f} {tip:.1f}l-8 -4v8z", fill=colour)
        _add(group, "circle", cx=x, cy=y, r=4, fill=colour)
        if not 0 < len(causes) <= _LINES_PER_RULE:
            note = f"+{len(causes) - _LINES_PER_RULE}" if causes else "always"
            _add(group, "text", note, x=x + 6, y=y + 3.5 + side * 8, **{"font-size": 10})


def _draw_neurons(svg: ElementTree.Element, column: _Column) -> None:
    width = column.right - column.left
    for position, label in enumerate(column.labels):
        y = column.middle(position)
        frame = {"x": column.left, "y": y - _BOX_HEIGHT / 2, "width": width, "height": _BOX_HEIGHT, "rx": 6}
        _add(svg, "rect", **frame, fill="#f3f4f6", stroke="#444")
        _add(svg, "text", label, x=column.left + width / 2, y=y + 4, **{"text-anchor": "middle"})


def _draw_line(parent: ElementTree.Element, start: Point, end: Point, active: bool, **look: object) -> None:
    (x0, y0), (x1, y1) = start, end
    bend = (x0 + x1) / 2
    curve = f"M{x0:.1f} {y0:.1f}C{bend:.1f} {y0:.1f} {bend:.1f} {y1:.1f} {x1:.1f} {y1:.1f}"
    _add(parent, "path", d=curve, fill="none", **_LOOK[active], **look)


def _add(parent: ElementTree.Element, tag: str, text: str = "", /, **given: object) -> ElementTree.Element:
    attributes = {
        key: f"{value:g}" if isinstance(value, float) else str(value) for key, value in given.items()
    }
    element = ElementTree.SubElement(parent, tag, attributes)
    element.text = "".join(letter if letter.isprintable() else " " for letter in text) or None
    return element


def _label(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
