"""Witnesses, certificates and their checkers: all that a reader must trust."""
