"""The random families, under the name by which users import them."""

from verify.experiments.families import (
    case_split_network,
    rearranged,
    relu_network,
    relu_output_network,
    sigmoid_network,
    trained_relu_network,
    trained_sigmoid_network,
)

__all__ = [
    "case_split_network",
    "rearranged",
    "relu_network",
    "relu_output_network",
    "sigmoid_network",
    "trained_relu_network",
    "trained_sigmoid_network",
]
