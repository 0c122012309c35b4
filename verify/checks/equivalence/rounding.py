"""How far a network moves when its numbers are rounded to floats."""

from dataclasses import replace

from verify.exact import Box, Rational
from verify.networks.network import Network
from verify.networks.rounding import score_drift


def rounding_error(exact: Network, rounded: Network, box: Box) -> Rational:
    """A bound on how far their scores differ on the box. They must differ in weights and biases alone."""
    layers = []
    for old, new in zip(exact.folded.layers, rounded.folded.layers, strict=True):
        assert (old.activation, old.slope) == (new.activation, new.slope)
        moved = max(abs(old.weights - new.weights).max(), abs(old.bias - new.bias).max())
        layers.append(new.but(rounding=moved))
    return score_drift(replace(rounded.folded, layers=tuple(layers)), box)
