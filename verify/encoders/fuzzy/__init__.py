"""Encodings of the prover's questions. Each has a page under encodings/."""
