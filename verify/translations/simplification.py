"""Replace each weight by the simplest fraction that its effect on the scores allows."""

from dataclasses import replace

import numpy as np

from verify.checks.properties.search.answer import in_floats
from verify.checks.properties.search.closeness import check_close
from verify.checks.properties.search.propagation import layer_bounds
from verify.core import deadline
from verify.core.verdict import Verdict
from verify.errors import InputError, Undecided
from verify.exact import ONE, ZERO, Box, Rational, brief, simplest_between
from verify.exact.arrays import Exact, Floats, exact_array
from verify.networks.evaluate import float_outputs
from verify.networks.network import Layer, Network, Scaler


class Rounder:
    """Makes candidates of the same shape as the network. It promises nothing: each needs a proof."""

    def __init__(self, network: Network, box: Box) -> None:
        # A formula takes each input's place in its range, so that is what the fractions should be small for.
        lows, widths = exact_array([(side.low, side.width or ONE) for side in box]).T
        first, *rest = network.folded.layers
        layers = (first.after(widths, lows), *rest)
        self._network = replace(network, layers=layers, scaler=None, notes=())
        self._scaler = Scaler(1 / widths, -lows / widths)
        ranges = [(np.zeros((1, len(box))), np.array([[float(side.width > 0) for side in box]]))]
        for layer, sums in zip(layers, layer_bounds(self._network, *ranges[0])):
            ranges.append(layer.activation.image(*sums))
        self._middles = [(low + high)[0] / 2 for low, high in ranges]
        self._reaches = [(high - low)[0] / 2 for low, high in ranges]
        # Roughly how much the scores move with each neuron. Not at all, if that never moves itself.
        self._gains = [np.ones(network.shape[-1])]
        for layer, reach in zip(layers[:0:-1], self._reaches[-2::-1]):
            gains = np.linalg.norm(self._gains[0][:, None] * layer.float_weights, axis=0)
            self._gains.insert(0, gains * (reach > 0))

    def rounded(self, tolerance: float) -> Network:
        """Each number may move the scores by about `tolerance`. One that does less than that becomes zero."""
        layers: list[Layer] = []
        used = np.ones(self._network.shape[-1], dtype=bool)
        for number, layer in reversed(list(enumerate(self._network.layers))):
            with np.errstate(divide="ignore", over="ignore"):
                slack = np.where(used, tolerance / self._gains[number], np.inf)
                slacks = slack[:, None] / self._reaches[number]
            weights = np.array(list(map(_simplest, layer.float_weights, slacks)))
            # The bias makes up for the change at the middle of the values' range.
            change = (layer.float_weights - weights.astype(np.float64)) @ self._middles[number]
            bias = _simplest(layer.float_bias + change, slack)
            layers.insert(0, Layer(weights, bias, layer.activation))
            used = np.count_nonzero(weights, axis=0) > 0
        return replace(self._network, layers=tuple(layers), scaler=self._scaler).folded


def _simplest(values: Floats, slacks: Floats) -> Exact:
    deadline.check()
    fractions = [
        simplest_between(Rational(value - slack), Rational(value + slack)) if abs(value) > slack else ZERO
        for value, slack in zip(values.tolist(), slacks.tolist())
    ]
    return np.array(fractions, dtype=object)


_SAMPLES = 512
_HEADROOM = 0.6
"""Sampling misses the worst input, and a proof is quick only if it has room to spare."""
_SECONDS_PER_PROOF = 1.5
_ATTEMPTS = 60


@in_floats()
def simplify(network: Network, box: Box, epsilon: Rational) -> tuple[Network, Verdict]:
    """A network with short fractions and fewer weights, and the proof that its outputs are within epsilon.

    Rounding gets finer until the proof succeeds in good time. Raises `Undecided`.
    """
    if epsilon <= 0:
        raise InputError(f"the error allowed to a simplification must be positive, not {brief(epsilon)}")
    low, high = np.array(box, dtype=np.float64).T
    rows = low + np.random.default_rng(0).uniform(-0.25, 1.25, (_SAMPLES, len(box))).clip(0, 1) * (high - low)
    outputs, rounder = float_outputs(network, rows), Rounder(network, box)
    allowed = float(min(epsilon, 2**100))
    tolerance, seconds = 4 * allowed, _SECONDS_PER_PROOF
    for _ in range(_ATTEMPTS):
        candidate = rounder.rounded(tolerance)
        excess = abs(float_outputs(candidate, rows) - outputs).max() / (_HEADROOM * allowed)
        if excess > 1:
            tolerance /= min(max(excess, 1.2), 8)
            continue
        try:
            with deadline.limit(seconds):
                verdict = check_close(network, candidate, box, epsilon)
        except Undecided:
            deadline.check("no simpler network proved close yet")
            tolerance, seconds = tolerance / 3, 1.5 * seconds
            continue
        if verdict.proved:
            return candidate, verdict
        tolerance /= 1.5
    raise Undecided("no rounding could be proved that close; allow a larger error")
