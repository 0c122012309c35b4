"""Put a rule to a network, in the names that its user or its extracted base gives to features and neurons."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from verify.checks.properties.problem.cases import split_cases
from verify.checks.properties.problem.classes import in_class
from verify.checks.properties.problem.question import Question, Signal, output_stage, score_stage, signals_at
from verify.checks.properties.problem.rewriting import within
from verify.domains.domain import Domain
from verify.errors import InputError, located
from verify.exact import ONE, UNIT, Box, Rational, brief
from verify.extraction.logistic import name_atoms, name_neurons, to_logistic, tolerance
from verify.formats import linear
from verify.formats.cl_writer import plain_names
from verify.formats.linear import CONSTANT, INPUT, SIGNAL, Linear
from verify.formats.rule import ParsedRule, RuleNames, Truth, parse_rule, rule_name
from verify.networks.condition import AllOf, Condition, comparisons
from verify.networks.network import Network
from verify.networks.operators import Head, SCurve
from verify.networks.stages import stage_curves


class NetworkRule(NamedTuple):
    """A rule as conditions on the network's signals: its scores, its outputs, then any hidden neurons."""

    network: Network
    signals: list[Signal]
    parsed: ParsedRule
    claim: str

    @property
    def names_a_class(self) -> bool:
        scores = range(self.network.shape[-1])
        return any(index in scores for part in comparisons(self.parsed.violation) for index, _ in part.scores)

    def question(self, condition: Condition, box: Box) -> Question:
        """Does the condition hold anywhere in the box?"""
        hidden = range(2 * self.network.shape[-1], len(self.signals))
        cases = split_cases(AllOf((*within(box), condition)), self.network.inputs, hidden, box)
        return Question.on_same_inputs([self.network], self.signals, cases, self.claim)


def read_rule(
    network: Network, rule: str, tau: Rational | None, box: Box | None = None, where: str | None = None
) -> NetworkRule:
    """Without `tau`, an output's name means its class. With it, any neuron's name means that it is active."""
    in_logarithms = tau is not None and network.head is Head.LOG_SOFTMAX
    if in_logarithms:  # states are about the probabilities, which leaves no signal for the outputs themselves
        network = replace(network, head=Head.SOFTMAX)
    count, width = network.shape[0], network.shape[-1]
    signals = [*signals_at(0, network, score_stage(network)), *signals_at(0, network, output_stage(network))]
    values: list[Linear] = [{(INPUT, index): ONE} for index in range(count)]
    values += [] if in_logarithms else [{(SIGNAL, width + index): ONE} for index in range(width)]
    if network.classes and network.head is Head.SIGMOID:
        values.append({CONSTANT: ONE, (SIGNAL, width): -ONE})
    places, refused = spellings_of(network)
    if tau is None:
        classes = [Truth.two_valued(in_class(network, index)) for index in range(width)]
        classes += _first_class(network, classes)
        atoms = {name: classes[place - count] for name, place in places.items() if place >= count}
        # A name that stands alone is a class, even if a feature has that name too.
        atoms |= dict(zip(_own_names(network)[count:], classes))
    else:
        atoms, hidden = _states(network, tolerance(tau), places)
        signals += hidden
    numbers = {name: values[place] for name, place in places.items() if place < len(values)}
    typed = box if isinstance(box, Domain) and box.is_typed else None
    parsed = parse_rule(rule, RuleNames(numbers, atoms, refused, typed), where)
    at_tau = "" if tau is None else f" at τ = {brief(tolerance(tau))}"
    return NetworkRule(network, signals, parsed, f"the rule {parsed.text} holds{at_tau}")


def feature_spellings(network: Network) -> list[str]:
    """How a rule can name each feature: by its own name, unless an output has that too."""
    places, _ = spellings_of(network)
    others = {place: spelling for spelling, place in places.items()}
    return [name if name in places else others.get(place, name) for place, name in enumerate(network.inputs)]


def _own_names(network: Network) -> tuple[str, ...]:
    """The inputs, the outputs, and last a binary classifier's first class, which has no output."""
    return (*network.inputs, *network.outputs, *(network.classes or ())[:1])


def _first_class(network: Network, outputs: Sequence[Truth]) -> list[Truth]:
    """A binary classifier's first class is the opposite of its one output."""
    return [Truth(outputs[0].false, outputs[0].true)] if network.classes else []


def spellings_of(network: Network) -> tuple[dict[str, int], dict[str, str]]:
    """Each way to spell one of `_own_names`, with its place there; and why other spellings are refused.

    Beside its own name, each goes by its atom in `.cl`, by its name without the unit, and by x0, …, y0, ….
    An own name comes before an atom, and that before the rest. A spelling that fits two alike is refused.
    """
    names, count = _own_names(network), network.shape[0]
    positions = _positions(network.inputs, "x", 0)
    positions += [] if network.classes else _positions(network.outputs, "y", count)
    positions += [(label, count) for label in (network.classes or ())[1:]]
    unitless = [(name.partition(" (")[0], place) for place, name in enumerate(names)]
    meanings: dict[str, set[int]] = {}
    atoms, own = ([*zip(each, range(len(names)))] for each in (plain_names(names), names))
    for spellings in ([*positions, *unitless], atoms, own):
        found = defaultdict(set)
        for spelling, place in spellings:
            found[spelling].add(place)
        meanings |= found
    places = {spelling: min(found) for spelling, found in meanings.items() if len(found) == 1}
    refused = {}
    for spelling in meanings.keys() - places.keys():
        meant = [
            f"the {'feature' if place < count else 'output'} {names[place]!r}"
            for place in sorted(meanings[spelling])
        ]
        refused[spelling] = f"{spelling!r} is ambiguous: it could be {' or '.join(meant[:3])}"
    if network.classes:
        first, second = map(rule_name, network.classes)
        reason = f"a binary classifier's columns go by their names, {first} and {second}, and not by number"
        refused |= dict.fromkeys({"y0", "y1"} - meanings.keys(), reason)
    return places, refused


def _positions(names: Sequence[str], letter: str, first: int) -> list[tuple[str, int]]:
    """None at all if the own names count in another way, as x1, x2, … do."""
    numbered = {f"{letter}{index}": first + index for index in range(len(names))}
    agree = all(numbered.get(name, place) == place for place, name in enumerate(names, start=first))
    return list(numbered.items()) if agree else []


def _states(network: Network, tau: Rational, places: dict[str, int]) -> tuple[dict[str, Truth], list[Signal]]:
    """The atoms of the extracted base, and the hidden signals that they read, which follow the outputs."""
    hidden_names = [name for layer in name_atoms(name_neurons(to_logistic(network)))[1:-1] for name in layer]
    smooth = [
        (number, layer) for number, layer in enumerate(network.layers) if isinstance(layer.activation, SCurve)
    ]
    hidden = [signal for number, _ in smooth for signal in signals_at(0, network, 2 * number + 1)]
    *curves, head = stage_curves(network)
    spans = [head.span if head else UNIT] * network.shape[-1]
    spans += [curve.span for curve, (_, layer) in zip(curves, smooth) if curve for _ in layer.bias]
    levels = [*_scaled_inputs(network)]
    for index, span in enumerate(spans, start=network.shape[-1]):
        levels.append(
            linear.scale({(SIGNAL, index): ONE} | ({CONSTANT: -span.low} if span.low else {}), 1 / span.width)
        )
    truths = [
        Truth(linear.compare(level, ">=", {CONSTANT: 1 - tau}), linear.compare(level, "<=", {CONSTANT: tau}))
        for level in levels
    ]
    atoms = dict(zip(hidden_names, truths[len(truths) - len(hidden) :]))
    named = truths[: len(truths) - len(hidden)]
    named += _first_class(network, named[network.shape[0] :])
    return atoms | {name: named[place] for name, place in places.items()}, hidden


def _scaled_inputs(network: Network) -> Sequence[Linear]:
    if not network.scaler:
        return [{(INPUT, index): ONE} for index in range(network.shape[0])]
    pairs = zip(network.scaler.factor, network.scaler.offset)
    return [{(INPUT, index): factor, CONSTANT: offset} for index, (factor, offset) in enumerate(pairs)]


def narrowed(domain: Box, where: str | None, network: Network) -> Box:
    """The part of the domain that meets a premise of conditions on single features."""
    if where is None:
        return domain
    rule = read_rule(network, "(0 < 1 | Top)", None, domain, where)
    with located("--where"):
        cases = rule.question(rule.parsed.premise, domain).cases
        if not cases:
            raise InputError("no input of the domain meets it")
        if len(cases) > 1 or comparisons(cases[0].condition):
            raise InputError(
                "here it must be ranges (with <= and >=) and sets of categories, joined by commas"
            )
    return Domain.of(domain, network.inputs).within(cases[0].box)
