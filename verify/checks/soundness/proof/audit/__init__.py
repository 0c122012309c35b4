"""Evidence on whether a belief base describes a network."""
