"""Fuzzy formulas and ReLU-polynomials, and their plain evaluators."""
