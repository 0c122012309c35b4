"""Questions about outputs over a domain: how far do they go, and how do they change with some features?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from verify.checks.properties.problem.cases import split_cases
from verify.checks.properties.problem.classes import in_class, is_multilabel
from verify.checks.properties.problem.pairing import Pairing, in_order, in_steps, pairs_within
from verify.checks.properties.problem.readout import Readout
from verify.checks.properties.problem.rewriting import TRUE, within
from verify.checks.properties.problem.rules import read_rule
from verify.core.evidence import Stated
from verify.core.problem import Problem
from verify.domains.domain import Domain, StoredDomain
from verify.domains.witness import Point, domain_text
from verify.errors import InputError, unknown_name
from verify.exact import ONE, ZERO, Rational, brief
from verify.formats.stored_models import StoredNetwork, require_box
from verify.networks.condition import AllOf, AnyOf, Case, Comparison, Condition, comparisons, holds, negate
from verify.networks.network import Network

CHANGE = Comparison((), ((0, -ONE), (1, ONE)), ZERO)
"""As an objective: the score at a pair's second input, less that at its first."""
SCORE = Comparison((), ((0, ONE),), ZERO)
_DIRECTIONS = {"increasing": 1, "decreasing": -1, "independent": 0}
_ALWAYS = "(0 < 1 | Top)"


@dataclass(frozen=True, eq=False)
class OutputProblem(Problem):
    network: StoredNetwork
    box: StoredDomain
    where: str | None
    features: Sequence[str]
    """Those in which two inputs may differ."""
    output: str | None
    scores: bool
    """Whether the values before the head are meant."""

    def __post_init__(self) -> None:
        require_box(self.box, self.network.shape[0])
        if self.domain.names != self.network.inputs:
            raise InputError("the domain's inputs are not the model's")
        known = [each.name for each in self.domain.features]
        if unknown := [name for name in self.features if name not in known]:
            raise unknown_name("feature", unknown[0], known)

    @cached_property
    def domain(self) -> Domain:
        return Domain.of(self.box, self.network.inputs)

    @cached_property
    def readout(self) -> Readout:
        return Readout.named(self.network, self.output, self.scores)

    @cached_property
    def varied(self) -> list[int]:
        """The places of `features` among the domain's."""
        return [index for index, each in enumerate(self.domain.features) if each.name in self.features]

    @cached_property
    def _where(self) -> tuple[Condition, str]:
        if self.where is None:
            return TRUE, ""
        rule = read_rule(self.network, _ALWAYS, None, self.box, self.where).parsed
        if any(part.scores for part in comparisons(rule.premise)):
            raise InputError("--where: here it can speak only of features, and not of outputs")
        return rule.premise, f", where {rule.text.partition(' | ')[2][:-1]}"

    @cached_property
    def premise(self) -> Condition:
        return self._where[0]

    @cached_property
    def cases(self) -> tuple[Case, ...]:
        """The inputs that meet the premise."""
        return split_cases(AllOf((*within(self.box), self.premise)), self.domain.names, domain=self.box)

    @cached_property
    def pairs(self) -> Pairing:
        """Every pair that is asked about, with no condition on the scores yet."""
        return pairs_within(self.network, self.domain, self.premise, self.varied)

    def covers(self, *points: Point) -> bool:
        """Whether they meet the premise, and differ only in `features`."""
        if not all(self.box.holds(point) and holds(self.premise, point, ()) for point in points):
            return False
        values = zip(*map(self.domain.show, points))
        return all(index in self.varied or len(set(own)) == 1 for index, own in enumerate(values))

    def stated(self) -> Stated:
        return {"claim": self.claim, "domain": domain_text(self.box, self.domain.names)}

    @property
    def _only_these_change(self) -> str:
        return f"when only {' and '.join(self.features)} {'change' if len(self.features) > 1 else 'changes'}"


@dataclass(frozen=True, eq=False)
class OutputRange(OutputProblem):
    """The least and the greatest value of an output or, with `features`, of its change."""

    @property
    def claim(self) -> str:
        if not self.features:
            return f"{self.readout} keeps within these bounds{self._where[1]}"
        change = f"{self.readout} changes by no more than this {self._only_these_change}"
        return change + self._where[1]

    @cached_property
    def changes(self) -> Pairing:
        return self.pairs.asking(self.readout.network(), TRUE)

    @property
    def objective(self) -> Comparison:
        """On `changes`, or on `readout.score` with either sign."""
        return CHANGE if self.features else SCORE


@dataclass(frozen=True, eq=False)
class PairClaim(OutputProblem):
    relation: str
    epsilon: Rational | None = None
    """For independence, how much the outputs may change. Without it, the class may not."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.features or (self.direction and len(self.features) > 1):
            raise InputError(
                f"--{self.relation} takes {'one feature' if self.direction else 'some features'}"
            )
        if self.direction and self.domain.features[self.varied[0]].categories:
            raise InputError(f"{self.features[0]!r} is a category, and has no order; --independent takes one")
        if self.epsilon is not None and self.direction:
            raise InputError("--epsilon goes with --independent")
        if self.epsilon is not None and self.epsilon < 0:
            raise InputError(f"epsilon can't be negative, and is {brief(self.epsilon)}")
        if self.is_about_classes and (self.output is not None or self.scores):
            raise InputError("without --epsilon, --independent is about the class, and takes no output")

    @property
    def direction(self) -> int:
        return _DIRECTIONS[self.relation]

    @property
    def is_about_classes(self) -> bool:
        return not self.direction and self.epsilon is None

    @cached_property
    def readouts(self) -> list[Readout]:
        if self.direction or self.output is not None:
            return [self.readout]
        return [Readout(self.network, index, False, self.scores) for index in range(self.network.shape[-1])]

    @property
    def claim(self) -> str:
        if self.direction:
            verb = "falls" if self.direction > 0 else "rises"
            text = f"{self.readout} never {verb} as {self.features[0]} rises"
        elif self.epsilon is None:
            text = f"the class stays the same {self._only_these_change}"
        else:
            each = (
                self.readouts[0]
                if len(self.readouts) == 1
                else f"each {'score' if self.scores else 'output'}"
            )
            text = f"{each} changes by at most {brief(self.epsilon)} {self._only_these_change}"
        return text + self._where[1]

    @cached_property
    def premise(self) -> Condition:
        """A missing number is neither less nor greater than another."""
        flags = self.domain.places[self.varied[0]][1:] if self.direction else ()
        return AllOf((self._where[0], *(Comparison(((flag or 0, ONE),), (), ZERO) for flag in flags)))

    @cached_property
    def pairings(self) -> list[Pairing]:
        """The claim holds if no case of any of them does."""
        if self.direction:
            ordered = in_order(self.pairs, *self._number)
            return [ordered.asking(self.readout.score(self.direction), _falls(ZERO))]
        if self.epsilon is None:
            return [self.pairs.asking(Network(self.network.folded.layers), _class_changes(self.network))]
        networks = [each.network() if self.epsilon else each.score() for each in self.readouts]
        return [self.pairs.asking(network, _falls(self.epsilon)) for network in networks]

    @cached_property
    def shortened(self) -> list[Pairing]:
        """The same is true of these, which compare only neighbours if that is enough."""
        if self.direction and (steps := in_steps(self.network, self.domain, self.cases, *self._number)):
            return [steps.asking(self.readout.score(self.direction), _falls(ZERO))]
        return self.pairings

    @property
    def _number(self) -> tuple[int, bool]:
        """The input of the one feature, and whether it is whole."""
        return self.domain.places[self.varied[0]][0] or 0, self.domain.features[self.varied[0]].integer


def _falls(amount: Rational) -> Comparison:
    return Comparison((), CHANGE.scores, -amount, strict=True)


def _class_changes(network: Network) -> Condition:
    """The two inputs can swap, so one direction is enough. The last conjunct follows from the others."""
    width, ways = network.shape[-1], []
    if is_multilabel(network):
        for index in range(width):
            falls = Comparison((), ((index, -ONE), (width + index, ONE)), ZERO, strict=True)
            ways.append(AllOf((in_class(network, index), negate(in_class(network, index, width)), falls)))
        return AnyOf(tuple(ways))
    for own, rival in combinations(range(width), 2):
        before, after = ((own, -ONE), (rival, ONE)), ((width + own, ONE), (width + rival, -ONE))
        falls = Comparison((), before + after, ZERO, strict=True)
        ways.append(AllOf((in_class(network, own), in_class(network, rival, width), falls)))
    return AnyOf(tuple(ways))
