"""What a network's class is, as a condition on its scores."""

from collections.abc import Sequence

from verify.exact import ONE, ZERO
from verify.networks.condition import AllOf, Comparison, Condition, negate
from verify.networks.network import Network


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
