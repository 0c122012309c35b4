"""Assertions, random families and Hypothesis strategies for guarding models with pytest."""
