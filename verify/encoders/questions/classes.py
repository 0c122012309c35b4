"""What a network's class is, as a condition on its scores."""

from verify.exact import ONE, ZERO
from verify.networks.condition import AllOf, Comparison, Condition
from verify.networks.network import Head, Network


def is_multilabel(network: Network) -> bool:
    """Whether each output says yes or no on its own, so that the outputs don't compete."""
    return network.head in (Head.SIGMOID, Head.TANH) or network.shape[-1] == 1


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
