"""Limits on input, well above real use. Whatever exceeds one is refused before work is spent on it."""

FILE_BYTES = 2**30
NUMBER_DIGITS = 100_000
NUMBER_EXPONENT = 1_000
NETWORK_WEIGHTS = 20_000_000
"""Those that are not zero."""
NETWORK_CELLS = 100_000_000
"""The numbers in a tensor, or in all layers together, with the zeros."""
NETWORK_INPUTS = 1_000_000
NESTING = 1_000_000
