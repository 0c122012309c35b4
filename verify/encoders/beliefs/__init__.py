"""Propositions and belief bases as clauses and as SMT-LIB, and the Z-partition."""
