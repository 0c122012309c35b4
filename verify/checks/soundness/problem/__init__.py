"""The claim that a classifier implies a network, and the premises that it reasons from."""
