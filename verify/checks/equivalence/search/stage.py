"""What is left to show, in one normal form. Each stage rebuilds the one before with what was learnt."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from verify.checks.equivalence.problem import Equivalence
from verify.checks.equivalence.proof.sign import SignProof
from verify.checks.equivalence.search.unit_text import UnitText
from verify.core import deadline
from verify.core.graph import building
from verify.domains.domain import Domain
from verify.encoders.normal_form.forms import CONSTANT, Form, Value, combine, flatten, substitute
from verify.encoders.normal_form.lowering import Lowering
from verify.encoders.normal_form.units import FlatForm, Log, NormalForm, UnitKind
from verify.exact import ONE


class Merge(NamedTuple):
    """A unit is proved to equal a form over earlier ones."""

    form: Form
    window: list[int]
    """The units whose definitions show it."""
    sign: SignProof | None = None
    """For a ReLU that never switches, the proof of its argument's sign."""


def difference(a: Form, b: Form) -> Form:
    return combine((ONE, a), (-ONE, b))


@dataclass(eq=False)
class Round:
    graph: NormalForm
    pairs: list[tuple[Form, Form]]
    """The results that are not yet known to be equal."""
    number: int = 0
    previous: "Round | None" = None
    merges: dict[int, Merge] = field(default_factory=dict)
    """Of this stage's units. The next stage applies them."""
    images: dict[int, Value] = field(default_factory=dict)
    """The value here of each unit of the previous stage."""
    logs: dict[int, Log] = field(default_factory=dict)
    """What was used here to find each image."""

    @classmethod
    def first(cls, question: Equivalence) -> "tuple[Round, list[Lowering]]":
        graph = NormalForm(question.box)
        lowerings = [Lowering(graph, model, question.heads_differ) for model in question.models]
        sides = (question.compared(list(map(flatten, each.results)), difference) for each in lowerings)
        return cls(graph, _unequal(zip(*sides))), lowerings

    @building()
    def rebuilt(self) -> "Round":
        graph, old = FlatForm(self.graph.box), self.graph.units
        stage = Round(graph, [], self.number + 1, self)
        for unit in self.graph.cone(self.roots, self.parents):
            deadline.check()
            if unit in self.merges:
                image = substitute(self.merges[unit].form, stage.images)
            elif old[unit].kind is UnitKind.GIVEN:
                image = graph.value(unit)
            else:
                image = graph.copy(old[unit], stage.images)
            stage.images[unit], stage.logs[unit] = graph.share(image), graph.take_log()
        stage.pairs = _unequal((stage._image(a), stage._image(b)) for a, b in self.pairs)
        return stage

    def merge_categories(self) -> None:
        """A category's inputs add up to 1, so the last is known from the others."""
        box = self.graph.box
        for feature, own in zip(box.features, box.places) if isinstance(box, Domain) else ():
            units = sorted(place + 1 for place in own if place is not None and box[place].width)
            if feature.categories and None not in own and units:
                self.merges[units[-1]] = Merge({CONSTANT: ONE} | dict.fromkeys(units[:-1], -ONE), [])

    def parents(self, unit: int) -> set[int]:
        return set(self.merges[unit].form) if unit in self.merges else self.graph.units[unit].parents

    @property
    def roots(self) -> set[int]:
        return {unit for pair in self.pairs for form in pair for unit in form}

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

    @cached_property
    def smt(self) -> UnitText:
        return UnitText(self.graph, prefix=f"u{self.number}_")


def _unequal(pairs: Iterable[tuple[Form, Form]]) -> list[tuple[Form, Form]]:
    return [(a, b) for a, b in pairs if a != b]
