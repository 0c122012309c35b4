"""Models to real arithmetic, clauses and the normal form. An encoder knows no solver."""
