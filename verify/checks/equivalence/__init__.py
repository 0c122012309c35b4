"""Are two models the same function on a box? The checker sees the two models, and no hints."""
