"""Two inputs of one network that differ only in some features. See encodings/pairs-of-inputs.md."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from verify.checks.properties.problem.cases import split_cases
from verify.checks.properties.problem.joining import join
from verify.checks.properties.problem.question import Question, score_stage, signals_at
from verify.checks.properties.problem.rewriting import substitute, within
from verify.domains.domain import Domain
from verify.domains.witness import Point
from verify.exact import HALF, ONE, ZERO, Box, Interval, Rational
from verify.networks.condition import AllOf, Case, Comparison, Condition, comparisons
from verify.networks.network import Network

_EXACT_WHOLES = 2**52
_NUDGE = Rational(1, 2**20)


@dataclass(frozen=True, eq=False)
class Pairing:
    """Cases on *variables*, which give both inputs, and on the scores at the first and then at the second."""

    network: Network
    domain: Domain
    """Of each input."""
    partners: tuple[int, ...]
    """The variable of each of the second input's values. The first input is the first variables."""
    cases: tuple[Case, ...]
    rising: int | None = None
    """The input that every case has greater in the second than in the first, if there is one."""
    step: Rational | None = None
    """By how much, if that input has no second variable. Zero stands for the derivative."""

    def points(self, variables: Sequence[Rational]) -> tuple[Point, Point]:
        first, second = list(variables[: len(self.partners)]), [variables[each] for each in self.partners]
        if self.rising is not None and self.step is not None:
            first[self.rising] = min(first[self.rising], self.last_start)
            second[self.rising] = first[self.rising] + self.stride
        return tuple(first), tuple(second)

    def variables(self, first: Point, second: Point) -> Point:
        """For a pairing without a step."""
        return (*first, *(second[place] for place in self.columns))

    @cached_property
    def columns(self) -> list[int]:
        """The inputs that may differ."""
        return [place for place, own in enumerate(self.partners) if own != place or place == self.rising]

    @cached_property
    def stride(self) -> Rational:
        """A derivative is witnessed by two inputs that are close."""
        return self.step or _NUDGE * self._side.width

    @cached_property
    def last_start(self) -> Rational:
        return self._side.high - (ZERO if self.step else self.stride)

    @property
    def _side(self) -> Interval:
        return self.cases[0].box[self.columns[0]]

    @cached_property
    def joined(self) -> Network:
        """Two copies side by side, for Z3. For a pairing without a step."""
        count, network = len(self.partners), self.network
        signals = [
            signal for number in (0, 1) for signal in signals_at(number, network, score_stage(network))
        ]
        names = tuple(map(str, range(count + len(self.columns))))
        joined = join(
            Question((network,) * 2, (tuple(range(count)), self.partners), tuple(signals), (), names, "")
        )
        assert joined
        return joined[0]

    def asking(self, network: Network, violation: Condition) -> "Pairing":
        cases = tuple(Case(box, AllOf((condition, violation))) for box, condition in self.cases)
        return replace(self, network=network, cases=cases)


def pairs_within(network: Network, domain: Domain, premise: Condition, features: Sequence[int]) -> Pairing:
    """All pairs in which both inputs meet the premise. These features get second variables."""
    taken, mark = {*domain.names, *(each.name for each in domain.features)}, "′"
    while any(name + mark in taken for name in taken):
        mark += "′"
    columns = sorted(place for index in features for place in domain.places[index] if place is not None)
    partners = list(range(len(domain)))
    for number, place in enumerate(columns, start=len(domain)):
        partners[place] = number
    seconds = [
        replace(each, name=each.name + mark, inputs=tuple(name and name + mark for name in each.input_names))
        for each in map(domain.features.__getitem__, features)
    ]
    names = (*domain.names, *(domain.names[place] + mark for place in columns))
    both = Domain([*domain.features, *seconds], names, [*domain, *(domain[place] for place in columns)])

    def of_second(part: Comparison) -> Comparison:
        return replace(part, inputs=tuple(sorted((partners[index], factor) for index, factor in part.inputs)))

    condition = AllOf((*within(both), premise, substitute(premise, of_second)))
    return Pairing(network, domain, tuple(partners), split_cases(condition, names, domain=both))


def in_order(pairs: Pairing, place: int, is_whole: bool) -> Pairing:
    """Those pairs in which this input rises."""
    difference = (place, ONE), (pairs.partners[place], -ONE)
    order = Comparison(difference, (), -HALF * is_whole, strict=True)  # which no two integers tie with
    cases = [
        Case(box, AllOf((condition, order)))
        for box, condition in pairs.cases
        if box[place].low < box[pairs.partners[place]].high
    ]
    return replace(pairs, cases=tuple(cases), rising=place)


def in_steps(
    network: Network, domain: Domain, cases: Sequence[Case], place: int, is_whole: bool
) -> Pairing | None:
    """Neighbours along one input. None unless a chain of them joins any two inputs that meet the cases."""
    sides = {box[place] for box, _ in cases}
    parts = (part for _, condition in cases for part in comparisons(condition))
    if len(sides) != 1 or any(index == place for part in parts for index, _ in part.inputs):
        return None
    ((low, high),) = sides
    if low == high or max(-low, high) >= _EXACT_WHOLES:
        return None

    def shortened(box: Box) -> Box:
        starts = [*box[:place], Interval(low, high - 1), *box[place + 1 :]]
        return Domain.of(box, domain.names).within(starts) if is_whole else box

    steps = tuple(Case(shortened(box), condition) for box, condition in cases)
    return Pairing(network, domain, tuple(range(len(domain))), steps, place, ONE * is_whole)
