"""Explain a row's class by conditions on its features that provably guarantee it."""
