"""A question to one or more networks: is there an input at which their values meet a condition?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.goal import Goal
from verify.exact import Interval, Rational
from verify.exact.arrays import Floats
from verify.networks.condition import Case, Condition
from verify.networks.evaluate import enclose_outputs, float_outputs
from verify.networks.network import Network
from verify.networks.operators import LINEAR


class Signal(NamedTuple):
    """One value inside a network.

    Layer k holds stage 2k before its activation and stage 2k + 1 after it. The head gives the last stage.
    """

    network: int
    stage: int
    position: int


def output_stage(network: Network) -> int:
    """The outputs after the head, which without one are the scores."""
    return score_stage(network) + (network.head is not None)


def score_stage(network: Network) -> int:
    return 2 * len(network.layers) - 1


def signals_at(number: int, network: Network, stage: int) -> list[Signal]:
    width = network.shape[min(stage // 2 + 1, len(network.layers))]
    return [Signal(number, stage, position) for position in range(width)]


def up_to(network: Network, stage: int) -> Network:
    """The network whose outputs are the values at this stage."""
    if stage == output_stage(network):
        return network
    *before, last = network.layers[: stage // 2 + 1]
    last = last if stage % 2 else last.but(activation=LINEAR)
    return Network((*before, last), scaler=network.scaler)


@dataclass(frozen=True, eq=False)
class Question:
    """Does some case hold at some input? The cases are the ways in which a claim can fail."""

    networks: tuple[Network, ...]
    wiring: tuple[tuple[int, ...], ...]
    """For each network, which of the question's inputs it takes."""
    signals: tuple[Signal, ...]
    """What the scores in the cases' conditions stand for."""
    cases: tuple[Case, ...]
    input_names: tuple[str, ...]
    claim: str
    """What is true if no case ever holds, as a clause."""

    @classmethod
    def on_same_inputs(
        cls, networks: Sequence[Network], signals: Sequence[Signal], cases: Sequence[Case], claim: str
    ) -> "Question":
        names = next((each.input_names for each in networks if each.input_names), networks[0].inputs)
        wiring = (tuple(range(len(names))),) * len(networks)
        return cls(tuple(networks), wiring, tuple(signals), tuple(cases), names, claim)

    @cached_property
    def sources(self) -> dict[tuple[int, int], Network]:
        """For each network and stage that a signal reads, the network that outputs that stage."""
        stages = {signal[:2] for signal in self.signals}
        return {(number, stage): up_to(self.networks[number], stage) for number, stage in stages}

    def inputs_of(self, number: int, point: Sequence[Rational]) -> list[Rational]:
        return [point[index] for index in self.wiring[number]]

    def enclose(self, point: Sequence[Rational], bits: int = 64) -> list[Interval]:
        """Intervals that hold the signals at one input."""
        values = {
            key: enclose_outputs(source, self.inputs_of(key[0], point), bits)
            for key, source in self.sources.items()
        }
        return [values[signal[:2]][signal.position] for signal in self.signals]

    def estimate(self, rows: Floats) -> Floats:
        """The signals for many inputs, in floats."""
        values = {
            key: float_outputs(source, rows[:, self.wiring[key[0]]]) for key, source in self.sources.items()
        }
        columns = [values[signal[:2]][:, signal.position] for signal in self.signals]
        return np.reshape(columns, (len(columns), len(rows))).T

    def depth(self, violation: Condition) -> Callable[[Floats], Floats]:
        """For many inputs, in floats: by what margin the violation holds. Negative where it doesn't."""
        goal = Goal.of(violation, len(self.input_names), len(self.signals))
        return lambda rows: goal.depths(rows, self.estimate(rows))
