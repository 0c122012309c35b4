"""The one shared graph into which networks, formulas and terms are lowered, and the way back to a network."""
