"""A fuzzy constraint on a network's outputs after its head, and on its features."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Annotated

from verify.checks.properties.problem.cases import hull, split_cases
from verify.checks.properties.problem.rewriting import TRUE, substitute, within
from verify.checks.properties.problem.rules import read_rule, spellings_of
from verify.checks.prover.problem.entailment import Entailment
from verify.core.evidence import Stated
from verify.core.problem import Problem
from verify.core.stored import Form
from verify.domains.domain import Domain, StoredDomain
from verify.domains.witness import Point, domain_text
from verify.errors import InputError, unknown_name
from verify.exact import ONE, UNIT, ZERO, Box, Interval
from verify.formats.fuzzy_syntax import parse_formula
from verify.formats.stored_models import StoredNetwork, require_box
from verify.fuzzy import formula as formulas
from verify.fuzzy.formula import Formula, atom, strong_or
from verify.fuzzy.model import Input, SymbolicModel
from verify.fuzzy.notation import name_text
from verify.fuzzy.printing import expression_text
from verify.networks.condition import AllOf, Condition
from verify.networks.evaluate import enclose_outputs
from verify.networks.operators import Head

HEADS = (Head.SIGMOID, Head.SOFTMAX)
BITS = 256

_text = partial(expression_text, style="ascii")
StoredFormula = Annotated[Formula, Form(str, _text, parse_formula)]


@dataclass(frozen=True, eq=False)
class Constraint(Problem):
    """How low can the formula be at an input of the domain that meets `where` and satisfies the premises?"""

    network: StoredNetwork
    box: StoredDomain
    formula: StoredFormula | None
    premises: Sequence[StoredFormula] = ()
    where: str | None = None

    def __post_init__(self) -> None:
        require_box(self.box, self.network.shape[0])

    @cached_property
    def domain(self) -> Domain:
        return Domain.of(self.box, self.network.inputs)

    @cached_property
    def inputs(self) -> dict[Formula, int]:
        """The atoms that the names unfold to, with their places."""
        return {atom(f"x{place}"): place for place in range(self.network.shape[0])}

    @cached_property
    def outputs(self) -> dict[Formula, int]:
        return {atom(f"y{place}"): place for place in range(self.network.shape[-1])}

    @cached_property
    def question(self) -> Entailment:
        """The formulas over `inputs` and `outputs`, each of which has only its range."""
        unfolded = partial(formulas.substitute, meaning=self.meaning)
        sides = (Interval(max(low, ZERO), min(high, ONE)) for low, high in self._reach)
        atoms = [*map(Input, (each.payload for each in self.inputs), sides)]
        atoms += [Input(each.payload) for each in self.outputs]
        goal = None if self.formula is None else unfolded(self.formula)
        return Entailment(tuple(map(unfolded, self.premises)), goal, model=SymbolicModel(tuple(atoms), ()))

    @cached_property
    def scope(self) -> Condition:
        """`where`, on the inputs, and on the scores followed by the outputs."""
        if self.where is None:
            return TRUE
        return read_rule(self.network, "(0 < 1 | Top)", None, self.box, self.where).parsed.premise

    @cached_property
    def _reach(self) -> Box:
        """Holds the inputs that meet `where`."""
        if self.where is None:
            return self.box
        on_inputs = substitute(self.scope, lambda part: TRUE if part.scores else part)
        cases = split_cases(AllOf((*within(self.box), on_inputs)), self.network.inputs, (), self.box)
        return hull(cases) or self.box

    @cached_property
    def _spellings(self) -> tuple[dict[str, int], dict[str, str]]:
        return spellings_of(self.network)

    @cached_property
    def _categories_without_input(self) -> dict[str, list[int]]:
        return {
            f"{feature.name}={feature.categories[own.index(None)]}": [at for at in own if at is not None]
            for feature, own in zip(self.domain.features, self.domain.places)
            if None in own
        }

    def __contains__(self, name: object) -> bool:
        return name in self._spellings[0] or name in self._categories_without_input

    def known(self, name: str) -> Formula:
        """The name as an atom, if it has a `meaning`."""
        self.meaning(name)
        return atom(name)

    def meaning(self, name: str) -> Formula:
        """Raises `InputError` unless the name is for one number, which is a truth value."""
        (places, refused), count = self._spellings, len(self.inputs)
        if name in refused:
            raise InputError(refused[name])
        if name not in places and (others := self._categories_without_input.get(name)):
            return ~strong_or(atom(f"x{place}") for place in others)
        if name not in places:
            raise unknown_name("name", name, [*places, *self._categories_without_input])
        if (place := places[name]) < count:
            self._require_truth_value(place, name_text(name)[:80])
            return atom(f"x{place}")
        if self.network.head not in HEADS:
            hint = "" if self.network.head else "; if it is a logit, give --head sigmoid or --head softmax"
            raise InputError(f"{name_text(name)[:80]} is no truth value without a sigmoid or a softmax{hint}")
        return atom(f"y{place - count}") if place - count < len(self.outputs) else ~atom("y0")

    def _require_truth_value(self, place: int, name: str) -> None:
        if not all(map(UNIT.holds, side := self._reach[place])):
            raise InputError(f"{name} is no truth value, as it ranges over {side}; --where can speak of it")
        for feature, own in zip(self.domain.features, self.domain.places):
            if feature.missing and own[0] == place and self._reach[own[1] or 0].high:
                raise InputError(f"{name} is no truth value, as it can be missing; --where can exclude that")

    def atoms_at(self, point: Point) -> dict[str, Interval]:
        outputs = [Interval(low, min(high, ONE)) for low, high in enclose_outputs(self.network, point, BITS)]
        values = [*map(Interval, point, point), *outputs]
        return {each.payload: value for each, value in zip([*self.inputs, *self.outputs], values)}

    def stated(self) -> Stated:
        def texts(listed: Iterable[Formula]) -> list[str]:
            return [_text(each).replace("\n", "; ") for each in listed]

        premises = texts(self.premises)
        said: Stated = {"formulas": premises}
        if self.formula is not None:
            said = {"formula": texts([self.formula])[0], "premises": premises}
        return said | {"where": self.where or "", "domain": domain_text(self.box, self.network.inputs)}
