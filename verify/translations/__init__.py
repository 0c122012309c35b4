"""Networks to formulas and back. Nothing here is trusted: the checks prove each result."""
