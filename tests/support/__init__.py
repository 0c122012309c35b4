"""Paths and brute-force references that tests and benchmarks share."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
EXPORTS = DATA / "exports"
