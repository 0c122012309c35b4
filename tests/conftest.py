import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from verify.cli.main import main

settings.register_profile("suite", deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
settings.load_profile("suite")


@pytest.fixture(scope="session")
def corpus():
    """The public benchmarks, which belong to others and are not in this repository."""
    if not os.environ.get("NESY_VERIFY_CORPUS"):
        pytest.skip("set NESY_VERIFY_CORPUS to the folder that holds beliefs/ and networks/")
    return Path(os.environ["NESY_VERIFY_CORPUS"])


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as usage:
            status = usage.code
        return Run(status, *capsys.readouterr())

    return run
