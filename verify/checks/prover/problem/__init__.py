"""The prover's questions: about formulas alone, and about a network."""
