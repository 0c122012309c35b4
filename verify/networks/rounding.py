"""How far a network with rounded weights can be from the one that it stands for."""

from decimal import ROUND_CEILING, Context, Decimal

from verify.exact import ZERO, Box, Interval, Rational
from verify.exact.arrays import exact_array
from verify.networks.network import Network


def score_drift(network: Network, box: Box) -> Rational:
    """A bound, over the box, on how far any score moves if each weight and bias moves by its `rounding`.

    With |x| ≤ size for the rounded network and |x − x'| ≤ drift, a neuron's sum moves by at most
    |W|·drift + rounding·(Σ(size + drift) + 1), and its activation stretches that by its steepest slope.
    """
    if not any(layer.rounding for layer in network.layers):
        return ZERO
    ends = exact_array(box).T
    if network.scaler:
        ends = ends * network.scaler.factor + network.scaler.offset
    size = abs(ends).max(axis=0)
    drift = size * ZERO
    for layer in network.layers:
        magnitudes = abs(layer.weights)
        steepest = layer.activation.steepest
        drift = steepest * (magnitudes @ drift + layer.rounding * ((size + drift).sum() + 1))
        reaches = magnitudes @ size + abs(layer.bias)
        images = (own.enclose(Interval(-reach, reach), 64) for own, reach in zip(layer.operators, reaches))
        size = exact_array([max(-low, high) for low, high in images])
    return drift.max()


def bound_text(bound: Rational) -> str:
    """Two digits, rounded up so that it is still a bound."""
    numerator, denominator = Decimal(int(bound.numerator)), Decimal(int(bound.denominator))
    return f"{Context(prec=2, rounding=ROUND_CEILING).divide(numerator, denominator):.1e}"
