"""The random families, under the name by which users import them."""

from verify.experiments.families import case_split_network, rearranged, relu_network, sigmoid_network

__all__ = ["case_split_network", "rearranged", "relu_network", "sigmoid_network"]
