"""A sigmoid network as the layers whose neurons have states."""

from dataclasses import replace

from verify.errors import InputError
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, Mixed, SCurve


def sigmoid_stages(network: Network) -> tuple[Layer, ...]:
    """The sigmoid and tanh layers, then the layer of scores. A linear layer is multiplied into the next one.

    The scaler is left out, so the first stage takes scaled inputs. Unbounded neurons are refused.
    """
    stages: list[Layer] = []
    for number, layer in enumerate(network.layers, start=1):
        if isinstance(layer.activation, Mixed):
            raise InputError(
                f"layer {number} has different activations side by side ({layer.activation.name}), as after "
                "a skip connection or a clipping scaler, and belief bases need a chain of sigmoid or tanh "
                "layers. For this network, `check --rule` proves or refutes a rule"
            )
        if layer.activation != LINEAR and not isinstance(layer.activation, SCurve):
            raise InputError(
                f"layer {number} is a {layer.activation.name} layer, and belief bases need sigmoid or tanh "
                "layers: a ReLU or the like has no upper bound, so it can outweigh any set of states. "
                "For this network, `translate` gives an equivalent fuzzy formula, "
                "and `check --rule` proves or refutes a rule"
            )
        if stages and stages[-1].activation == LINEAR:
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
    return network.head is not None and network.head.curve is None


def stage_curves(network: Network) -> list[SCurve | None]:
    """The activation of each of `sigmoid_stages`. The last is the head's, and a softmax has none."""
    hidden = [layer.activation for layer in network.layers if isinstance(layer.activation, SCurve)]
    return [*hidden, network.head.curve if network.head else None]
