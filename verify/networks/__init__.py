"""Fully connected networks with exact weights, and their plain evaluators."""
