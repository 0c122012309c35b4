"""Paths and brute-force references that tests and benchmarks share."""

from pathlib import Path

import verify

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
EXPORTS = DATA / "exports"


def plain_encoding_of(*given, **options):
    return verify.encode(*given, **options).text
