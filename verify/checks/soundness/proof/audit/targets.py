"""What it takes for a neuron to be active or inactive (Definition 2), in its parents' own values.

The checks of an extracted base read the network through this module, which the extractor doesn't use.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verify.exact import ONE, UNIT, Box, Interval, Rational, at_least_log, linear_range
from verify.exact.arrays import Exact, exact_array
from verify.networks.network import Layer, Network
from verify.networks.operators import SCurve
from verify.networks.stages import sigmoid_stages, stage_curves


@dataclass(frozen=True)
class Parents:
    """The values of one layer: they lie in `span`, and have a state within τ of its width from either end."""

    span: Interval
    tau: Rational

    @property
    def reach(self) -> Rational:
        """How far a state keeps a value from the other end."""
        return (1 - self.tau) * self.span.width

    def box(self, states: Sequence[bool | None]) -> Box:
        """The values that are left if the parents are active (True), inactive (False) or free (None)."""
        low, high = self.span
        sides = {
            True: Interval(low + self.reach, high),
            False: Interval(low, high - self.reach),
            None: self.span,
        }
        return Box(sides[state] for state in states)


@dataclass(frozen=True, eq=False)
class Target:
    """A neuron takes a state if all, or else any, of the forms `weights @ parents + bias` reach ln(`odds`).

    For a softmax class that is only a sufficient condition, with one form per rival.
    """

    parents: Parents
    weights: Exact
    bias: Exact
    odds: Rational
    needs_all: bool

    def reached_at(self, values: Sequence[Rational]) -> bool:
        return self._reached(self.weights @ exact_array(values))

    def reached_on(self, box: Box) -> bool:
        """Whether the forms' least values suffice."""
        return self._reached(exact_array([linear_range(zip(row, box)).low for row in self.weights]))

    def _reached(self, sums: Exact) -> bool:
        return (all if self.needs_all else any)(at_least_log(form, self.odds) for form in sums + self.bias)


def targets(network: Network, tau: Rational) -> list[list[dict[bool, Target]]]:
    """For each neuron of each layer after the inputs, what makes it active (True) and inactive (False)."""
    layers, parents = [], Parents(UNIT, tau)
    for stage, curve in zip(sigmoid_stages(network), stage_curves(network)):
        layers.append(
            [
                {active: _target(parents, stage, curve, position, active) for active in (True, False)}
                for position in range(len(stage.bias))
            ]
        )
        parents = Parents(curve.span if curve else UNIT, tau)
    return layers


def _target(parents: Parents, stage: Layer, curve: SCurve | None, position: int, active: bool) -> Target:
    if not parents.tau:  # no sigmoid is ever 0 or 1
        return Target(parents, stage.weights[:0], stage.bias[:0], ONE, needs_all=False)
    weights, bias, odds = stage.weights[[position]], stage.bias[[position]], 1 / parents.tau - 1
    if curve is None:
        weights = weights - np.delete(stage.weights, position, axis=0)
        bias = bias - np.delete(stage.bias, position)
        odds *= len(bias) if active else 1
    factor = (1 if active else -1) * (curve.span.width if curve else 1)  # tanh(z) = 2σ(2z) − 1
    return Target(parents, factor * weights, factor * bias, odds, needs_all=active)
