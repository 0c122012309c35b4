"""What a network's class is: as a condition on its scores, at given scores, and by name."""

from collections.abc import Callable, Sequence

import numpy as np

from verify.exact import ONE, ZERO, Rational
from verify.exact.arrays import Flags, Floats
from verify.networks.condition import AllOf, Comparison, Condition, holds, negate
from verify.networks.evaluate import enclose_scores
from verify.networks.network import Network

_BITS = 256


def is_multilabel(network: Network) -> bool:
    """Whether each output says yes or no on its own, so that the outputs don't compete."""
    return bool(network.head and network.head.curve) or network.shape[-1] == 1


def in_class(network: Network, index: int, first: int = 0) -> Condition:
    """The score is positive, or else the highest and the first such, as by `argmax`.

    The network's scores are the condition's from number `first` on.
    """
    own = (first + index, -ONE)
    if is_multilabel(network):
        return Comparison((), (own,), ZERO, strict=True)
    rivals = (rival for rival in range(network.shape[-1]) if rival != index)
    return AllOf(
        tuple(
            Comparison((), tuple(sorted([(first + rival, ONE), own])), ZERO, rival < index)
            for rival in rivals
        )
    )


def in_classes(network: Network, classes: Sequence[bool]) -> Condition:
    """That the network gives these classes and no others."""
    if not is_multilabel(network):
        return in_class(network, classes.index(True))
    pairs = [(in_class(network, index), given) for index, given in enumerate(classes)]
    return AllOf(tuple(each if given else negate(each) for each, given in pairs))


def exact_outputs(network: Network, point: Sequence[Rational]) -> list[bool | None]:
    """Which outputs say yes. None for one that is too close to a tie to tell."""
    scores = enclose_scores(network, point, _BITS)
    return [holds(in_class(network, index), point, scores) for index in range(len(scores))]


def float_outputs(network: Network, scores: Floats) -> Flags:
    """By row of scores, which outputs say yes. This proves nothing."""
    return scores > 0 if is_multilabel(network) else np.arange(scores.shape[1]) == scores.argmax(1)[:, None]


def near_ties(network: Network, scores: Floats) -> Flags:
    """The rows of scores whose class rounding may have changed."""
    margins = abs(scores).min(axis=1) if is_multilabel(network) else np.ptp(np.sort(scores)[:, -2:], axis=1)
    return ~(margins > 1e-6 * (1 + abs(scores).max(axis=1)))


def class_name(network: Network, outputs: Sequence[bool], spell: Callable[[str], str] = str) -> str:
    """The class in which these outputs say yes."""
    if network.classes:
        return spell(network.classes[outputs[0]])
    said = [pair for pair in zip(network.outputs, outputs) if pair[1] or is_multilabel(network)]
    return ", ".join("!" * (not given) + spell(output) for output, given in said)
