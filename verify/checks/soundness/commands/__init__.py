"""`soundness`, `audit`, `classify` and `tolerances`."""
