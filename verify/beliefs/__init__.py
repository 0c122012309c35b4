"""Conditional belief bases, and their plain evaluator."""
