"""What the network, System Z and the cautious classifier make of given rows."""
