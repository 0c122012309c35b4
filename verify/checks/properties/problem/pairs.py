"""Approximate equivalence of two networks, as questions."""

from verify.checks.properties.problem.classes import in_class, is_multilabel
from verify.checks.properties.problem.question import Question, output_stage, score_stage, signals_at
from verify.domains.names import places_by_name
from verify.errors import InputError
from verify.exact import ONE, Box, Rational, brief
from verify.networks.condition import AllOf, AnyOf, Case, Comparison, negate
from verify.networks.network import Network


def closeness(first: Network, second: Network, box: Box, epsilon: Rational) -> Question:
    """Does some output, after the head, differ by more than epsilon?"""
    if epsilon < 0:
        raise InputError(f"epsilon can't be negative, and is {brief(epsilon)}")
    width = _common_width(first, second)
    apart = [
        Comparison((), ((index, sign), (width + index, -sign)), -epsilon, strict=True)
        for index in range(width)
        for sign in (ONE, -ONE)
    ]
    signals = [*signals_at(0, first, output_stage(first)), *signals_at(1, second, output_stage(second))]
    claim = f"the outputs of the two models differ by at most {brief(epsilon)}"
    return Question.on_same_inputs([first, second], signals, [Case(box, AnyOf(tuple(apart)))], claim)


def same_class(first: Network, second: Network, box: Box) -> Question:
    """Does one network give a class that the other doesn't?"""
    width = _common_width(first, second)
    if is_multilabel(first) != is_multilabel(second):
        raise InputError("one model picks the highest score, while the other decides each output on its own")
    places = enumerate(class_places(first, second))
    pairs = [(in_class(first, index), in_class(second, place, width)) for index, place in places]
    pairs += [pair[::-1] for pair in pairs if is_multilabel(first)]
    violation = AnyOf(tuple(AllOf((one, negate(other))) for one, other in pairs))
    signals = [*signals_at(0, first, score_stage(first)), *signals_at(1, second, score_stage(second))]
    claim = "the two models give the same class"
    return Question.on_same_inputs([first, second], signals, [Case(box, violation)], claim)


def class_places(first: Network, second: Network) -> list[int]:
    """Where the second network has each class of the first. It keeps its own order, which breaks its ties."""
    return places_by_name(first.outputs, second.outputs) or list(range(first.shape[-1]))


def _common_width(first: Network, second: Network) -> int:
    for what, end in (("inputs", 0), ("outputs", -1)):
        if first.shape[end] != second.shape[end]:
            raise InputError(f"the models have {first.shape[end]} and {second.shape[end]} {what}")
    return first.shape[-1]
