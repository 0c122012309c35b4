"""Counterexamples and certificates: saved as one file, replayed without the search."""
