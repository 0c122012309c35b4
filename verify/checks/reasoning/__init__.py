"""The algorithms of the conditional reasoner, one module for each system of inference."""
