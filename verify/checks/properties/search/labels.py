"""The classes that a network gives to rows, and their names."""

from typing import NamedTuple

import numpy as np

from verify.checks.properties.problem.classes import class_name, float_outputs, is_multilabel
from verify.domains.rows import Rows
from verify.exact.arrays import Flags, Indices
from verify.formats.rule import rule_name
from verify.networks.evaluate import float_scores
from verify.networks.network import Network


class ClassLabel(NamedTuple):
    name: str
    """For people and for JSON."""
    text: str
    """As the consequent of a rule."""
    outputs: tuple[bool, ...]
    """Which outputs say yes. Where they don't compete, each combination is a class."""

    @classmethod
    def of(cls, network: Network, outputs: tuple[bool, ...]) -> "ClassLabel":
        return cls(class_name(network, outputs), class_name(network, outputs, rule_name), outputs)


def outputs_on(network: Network, rows: Rows) -> Flags:
    """By row, which outputs say yes. This is in floats, and proves nothing."""
    with np.errstate(all="ignore"):
        return float_outputs(network, float_scores(network, rows.floats))


def classes_on(network: Network, rows: Rows) -> tuple[list[ClassLabel], Indices]:
    """The classes that some row has, in the network's order, and each row's place among them."""
    outputs = outputs_on(network, rows)
    keys = outputs if is_multilabel(network) else ~outputs
    _, firsts, which = np.unique(np.packbits(keys, axis=1), axis=0, return_index=True, return_inverse=True)
    return [ClassLabel.of(network, tuple(outputs[row].tolist())) for row in firsts], which.ravel()
