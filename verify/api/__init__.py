"""The functions that `verify` exports. They take files or in-memory models, and each is one command."""
