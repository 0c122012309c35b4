"""Rigorous branch-and-bound on networks."""
