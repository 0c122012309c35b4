"""Round weights to short binary fractions, each as coarsely as its effect on the scores allows."""

from dataclasses import replace

import numpy as np

from verify.bounds.propagation import layer_bounds
from verify.bounds.relaxation import image
from verify.exact import Box
from verify.networks.network import Floats, Layer, Network


class Rounder:
    """Makes candidates of the same shape as the network. It promises nothing: each needs a proof."""

    def __init__(self, network: Network, box: Box) -> None:
        self._network = network.folded
        layers = self._network.layers
        low, high = np.array(box, dtype=np.float64).T[:, None]
        sums = layer_bounds(self._network, low, high)
        ranges = [
            (low, high),
            *(image(each.activation, float(each.slope), *ends) for each, ends in zip(layers, sums)),
        ]
        self._middles = [(low + high)[0] / 2 for low, high in ranges]
        self._reaches = [(high - low)[0] / 2 for low, high in ranges]
        self._gains = [np.ones(network.shape[-1])]
        for layer, reach in zip(layers[:0:-1], self._reaches[-2::-1]):
            self._gains.insert(
                0, np.linalg.norm(self._gains[0][:, None] * layer.float_weights, axis=0) * (reach > 0)
            )

    def rounded(self, tolerance: float) -> Network:
        """Each number may move the scores by about `tolerance`. One that does less than that becomes zero."""
        layers: list[Layer] = []
        used = np.ones(self._network.shape[-1], dtype=bool)
        for number, layer in reversed(list(enumerate(self._network.layers))):
            with np.errstate(divide="ignore", over="ignore"):
                slack = tolerance / self._gains[number]
                weights = _coarsely(layer.float_weights, slack[:, None] / self._reaches[number])
            # The bias makes up for the change at the middle of the values' range.
            bias = _coarsely(
                layer.float_bias + (layer.float_weights - weights) @ self._middles[number], slack
            )
            layers.insert(0, Layer.of(weights * used[:, None], bias * used, layer.activation, layer.slope))
            used = weights[used].any(axis=0)
        return replace(self._network, layers=tuple(layers), notes=())


def _coarsely(values: Floats, slack: Floats) -> Floats:
    """The multiple of the greatest power of two that is within `slack` of each value."""
    exponents = np.frexp(np.clip(2 * slack, 2.0**-200, 2.0**200))[1]
    step = np.ldexp(0.5, exponents)
    result = np.round(values / step) * step
    coarser = np.round(values / (2 * step)) * 2 * step
    return np.where(abs(values) <= slack, 0, np.where(abs(coarser - values) <= slack, coarser, result))
