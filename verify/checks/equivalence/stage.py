"""What is left to show, in one normal form. Each stage rebuilds the one before with what was learnt."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from verify import deadline
from verify.encoders.lowering import Lowering
from verify.encoders.normal_form import (
    CONSTANT,
    FlatForm,
    Form,
    Kind,
    NormalForm,
    Value,
    combine,
    flatten,
    substitute,
)
from verify.encoders.obligations import input_symbol
from verify.encoders.smtlib import linear, within
from verify.evidence.equivalence.question import Question
from verify.exact import ONE, ZERO
from verify.graph import building

_TEMPLATES = {
    Kind.SUM: "{}",
    Kind.RELU: "(relu {})",
    Kind.TANH: "(squash {})",
    Kind.PRODUCT: "(* {} {})",
    Kind.RESIDUUM: "(residuum {} {})",
}


class Merge(NamedTuple):
    """A unit is proved to equal a form over earlier ones, given the definitions of the `window`."""

    form: Form
    window: list[int]


def difference(a: Form, b: Form) -> Form:
    return combine((ONE, a), (-ONE, b))


@dataclass(eq=False)
class Stage:
    graph: NormalForm
    pairs: list[tuple[Form, Form]]
    """The results that are not yet known to be equal."""
    number: int = 0
    previous: "Stage | None" = None
    merges: dict[int, Merge] = field(default_factory=dict)
    """Of this stage's units. The next stage applies them."""
    images: dict[int, Value] = field(default_factory=dict)
    """The value here of each unit of the previous stage."""
    fetched: dict[int, list[int]] = field(default_factory=dict)
    """The units here that each unit of the previous stage asked for."""

    @classmethod
    def first(cls, question: Question) -> "tuple[Stage, list[Lowering]]":
        graph = NormalForm(question.box)
        lowerings = [Lowering(graph, model, question.heads_differ) for model in question.models]
        sides = (question.compared(list(map(flatten, each.results)), difference) for each in lowerings)
        return cls(graph, _unequal(zip(*sides))), lowerings

    @building()
    def rebuilt(self) -> "Stage":
        graph, old = FlatForm(self.graph.box), self.graph.units
        stage = Stage(graph, [], self.number + 1, self)
        roots = {unit for pair in self.pairs for form in pair for unit in form}
        for unit in self.graph.cone(
            roots, lambda u: self.merges[u].form if u in self.merges else old[u].parents
        ):
            deadline.check()
            cited = len(graph.fetched)
            if old[unit].kind is Kind.GIVEN:
                image = graph.value(unit)
            elif unit in self.merges:
                image = substitute(self.merges[unit].form, stage.images)
            else:
                image = graph.copy(old[unit], stage.images)
            stage.images[unit], stage.fetched[unit] = graph.share(image), graph.fetched[cited:]
        stage.pairs = _unequal((stage._image(a), stage._image(b)) for a, b in self.pairs)
        return stage

    def _image(self, form: Form) -> Form:
        return flatten(substitute(form, self.images))

    @cached_property
    def differences(self) -> list[Form]:
        return [difference(*pair) for pair in self.pairs]

    @cached_property
    def one_sided(self) -> set[int]:
        """The units that only one of the models has."""
        left, right = (set(self.graph.cone(set().union(*side))) for side in zip(*self.pairs))
        return {unit for unit in left ^ right if self.graph.units[unit].arguments}

    @cached_property
    def cuts(self) -> list[Form]:
        """The values that the models themselves name or share, and so may well have in common."""
        if self.previous is None:
            return []
        inherited = [self._image(form) for form in self.previous.cuts if form.keys() <= self.images.keys()]
        forms = [*inherited, *map(flatten, self.images.values())]
        return list({frozenset(form.items()): form for form in forms if len(form) > 1}.values())

    def symbol(self, unit: int) -> str:
        return f"u{self.number}_{unit}" if self.graph.units[unit].arguments else input_symbol(unit - 1)

    def text(self, form: Form) -> str:
        summands = ((factor, self.symbol(unit)) for unit, factor in form.items() if unit != CONSTANT)
        return linear(summands, form.get(CONSTANT, ZERO))

    def expression(self, unit: int) -> str:
        kind, arguments, *_ = self.graph.units[unit]
        return _TEMPLATES[kind].format(*map(self.text, arguments))

    def definition(self, unit: int) -> str:
        return f"(= {self.symbol(unit)} {self.expression(unit)})"

    def ranges(self, units: Iterable[int]) -> list[str]:
        return [within(self.symbol(u), self.graph.units[u].bounds) for u in sorted(set(units) - {CONSTANT})]

    def premises(self, window: list[int], form: Form) -> list[str]:
        """The window's units by their definitions, and the units that it reads by their bounds alone."""
        read = set(form).union(*(self.graph.units[unit].parents for unit in window))
        return [*map(self.definition, window), *self.ranges(read.difference(window))]


def _unequal(pairs: Iterable[tuple[Form, Form]]) -> list[tuple[Form, Form]]:
    return [(a, b) for a, b in pairs if a != b]
