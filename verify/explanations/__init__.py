"""Rules that people can read, each proved by a check."""
