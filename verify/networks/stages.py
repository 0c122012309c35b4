"""A sigmoid network as the layers whose neurons have states."""

from dataclasses import replace

from verify.errors import InputError
from verify.networks.network import Activation, Head, Layer, Network


def sigmoid_stages(network: Network) -> tuple[Layer, ...]:
    """The sigmoid and tanh layers, then the layer of scores. A linear layer is multiplied into the next one.

    The scaler is left out, so the first stage takes scaled inputs. Unbounded neurons are refused.
    """
    stages: list[Layer] = []
    for number, layer in enumerate(network.layers, start=1):
        if layer.activation in (Activation.RELU, Activation.LEAKY_RELU):
            raise InputError(
                f"layer {number} is a ReLU layer, and belief bases need sigmoid or tanh layers: a ReLU has "
                "no upper bound, so it can outweigh any set of active or inactive parents. For this network, "
                "`translate` gives an equivalent fuzzy formula, and `check --rule` proves or refutes a rule"
            )
        if stages and stages[-1].activation is Activation.LINEAR:
            before = stages.pop()
            bias = layer.weights @ before.bias + layer.bias
            layer = replace(layer, weights=layer.weights @ before.weights, bias=bias)
        stages.append(layer)
    if network.head is None:
        raise InputError(
            "the network ends in bare logits, which are neither active nor inactive; "
            "say what follows them with --head sigmoid or --head softmax"
        )
    if has_softmax(network) and network.shape[-1] == 1:
        raise InputError("a softmax over one output is always 1; a single logit needs --head sigmoid")
    return tuple(stages)


def has_softmax(network: Network) -> bool:
    return network.head in (Head.SOFTMAX, Head.LOG_SOFTMAX)
