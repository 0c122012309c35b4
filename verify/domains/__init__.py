"""The inputs that a claim covers: features, domains and rows."""
