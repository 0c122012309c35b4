"""Fuzz one parser with atheris, which is installed apart: python tests/fuzz.py cl -max_total_time=600

Anything but a result or an `InputError` stops the run, and leaves the input in the working directory.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["verify"]):
    from support.parsers import PARSERS
    from verify import InputError

parse, sample = PARSERS[sys.argv[1]]


def attempt(content):
    with suppress(InputError):
        parse(content)


with tempfile.TemporaryDirectory() as corpus:
    Path(corpus, "sample").write_bytes(sample)
    atheris.Setup([sys.argv[0], corpus, *sys.argv[2:]], attempt)
    atheris.Fuzz()
