"""Z3, SAT and linear programming behind small interfaces that keep the deadline."""
