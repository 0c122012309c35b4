"""One module per question. Each takes models and gives a verdict."""
