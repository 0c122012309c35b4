"""Put a rule to a network, in the names that its user or its extracted base gives to features and neurons."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from verify.encoders.questions.cases import split_cases
from verify.encoders.questions.classes import in_class
from verify.encoders.questions.question import Question, Signal, output_stage, score_stage, signals_at
from verify.encoders.questions.rewriting import within
from verify.exact import HALF, ONE, Box, Rational, brief
from verify.extraction.logistic import name_atoms, name_neurons, to_logistic, tolerance
from verify.formats import linear
from verify.formats.cl_writer import plain_names
from verify.formats.linear import CONSTANT, INPUT, SIGNAL, Linear
from verify.formats.rule import Truth, Vocabulary, parse_rule
from verify.networks.condition import AllOf
from verify.networks.network import Activation, Head, Network

_SHOWN_CHARACTERS = 200


def rule_question(network: Network, rule: str, box: Box, tau: Rational | None) -> Question:
    """Without `tau`, an output's name means its class. With it, any neuron's name means that it is active."""
    in_logarithms = tau is not None and network.head is Head.LOG_SOFTMAX
    if in_logarithms:  # states are about the probabilities, which leaves no signal for the outputs themselves
        network = replace(network, head=Head.SOFTMAX)
    shown = " ".join(rule.split())
    claim = f"the rule {shown[:_SHOWN_CHARACTERS]}{'…' * (len(shown) > _SHOWN_CHARACTERS)} holds"
    width = network.shape[-1]
    signals = [*signals_at(0, network, score_stage(network)), *signals_at(0, network, output_stage(network))]
    variables = [(INPUT, index) for index in range(len(box))]
    variables += [] if in_logarithms else [(SIGNAL, width + index) for index in range(width)]
    places = _places(network)
    if tau is None:
        classes = [Truth.two_valued(in_class(network, index)) for index in range(width)]
        atoms = {name: classes[place - len(box)] for name, place in places.items() if place >= len(box)}
        # A name that stands alone is a class, even if a feature has that name too.
        counts = Counter(network.outputs)
        atoms |= {name: truth for name, truth in zip(network.outputs, classes) if counts[name] == 1}
    else:
        claim += f" at τ = {brief(tolerance(tau))}"
        atoms, hidden = _states(network, tolerance(tau), places)
        signals += hidden
    numbers = {name: variables[place] for name, place in places.items() if place < len(variables)}
    violation = AllOf((*within(box), parse_rule(rule, Vocabulary(numbers, atoms))))
    cases = split_cases(violation, network.inputs, hidden=range(2 * width, len(signals)))
    return Question.on_same_inputs([network], signals, cases, claim)


def _places(network: Network) -> dict[str, int]:
    """Each way to name an input or output, with its place among the inputs and then the outputs.

    Beside its own name, it goes by its atom in `.cl`, by its name without the unit, and by x0, …, y0, ….
    A spelling that fits two is left out.
    """
    names = (*network.inputs, *network.outputs)
    numbered = [
        f"{letter}{index}"
        for letter, own in zip("xy", (network.inputs, network.outputs))
        for index in range(len(own))
    ]
    places: dict[str, int] = {}
    for spellings in (numbered, [name.partition(" (")[0] for name in names], plain_names(names), names):
        counts = Counter(spellings)
        places |= {spelling: place for place, spelling in enumerate(spellings) if counts[spelling] == 1}
    return places


def _states(network: Network, tau: Rational, places: dict[str, int]) -> tuple[dict[str, Truth], list[Signal]]:
    """The atoms of the extracted base, and the hidden signals that they read, which follow the outputs."""
    hidden_names = [name for layer in name_atoms(name_neurons(to_logistic(network)))[1:-1] for name in layer]
    smooth = [(number, layer) for number, layer in enumerate(network.layers) if layer.activation.is_smooth]
    hidden = [signal for number, _ in smooth for signal in signals_at(0, network, 2 * number + 1)]
    tanh = [network.head is Head.TANH] * network.shape[-1]
    tanh += [layer.activation is Activation.TANH for _, layer in smooth for _ in layer.bias]
    levels = [*_scaled_inputs(network)]
    for index, rescaled in enumerate(tanh, start=network.shape[-1]):
        levels.append({(SIGNAL, index): HALF, CONSTANT: HALF} if rescaled else {(SIGNAL, index): ONE})
    truths = [
        Truth(linear.compare(level, ">=", {CONSTANT: 1 - tau}), linear.compare(level, "<=", {CONSTANT: tau}))
        for level in levels
    ]
    atoms = dict(zip(hidden_names, truths[len(truths) - len(hidden) :]))
    return atoms | {name: truths[place] for name, place in places.items()}, hidden


def _scaled_inputs(network: Network) -> Sequence[Linear]:
    if not network.scaler:
        return [{(INPUT, index): ONE} for index in range(network.shape[0])]
    pairs = zip(network.scaler.factor, network.scaler.offset)
    return [{(INPUT, index): factor, CONSTANT: offset} for index, (factor, offset) in enumerate(pairs)]
