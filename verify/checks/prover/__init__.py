"""Validity, satisfiability and degree of fuzzy formulas."""
