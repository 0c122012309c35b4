"""The pytest plugin: options, and the closing table. It imports no solver and no NumPy."""

import os
from collections.abc import Generator
from pathlib import Path

import pytest

from verify.testing import ledger

_PROPERTY = "nesy-verify"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("nesy-verify", "proofs on random networks (nesy-verify)")
    group.addoption("--verify-seed", type=int, default=0, metavar="N", help="the first seed (default: 0)")
    group.addoption("--verify-sizes", metavar="4-8-2,...", help="shapes to use instead of each test's own")
    group.addoption(
        "--verify-count", type=int, metavar="N", help="networks per shape, instead of each test's own"
    )
    group.addoption(
        "--verify-save",
        default="counterexamples",
        metavar="FOLDER",
        help="where failing tests save their counterexamples (default: counterexamples)",
    )
    group.addoption(
        "--verify-networks",
        choices=["json", "onnx"],
        default="json",
        help="how shrunk networks are saved (default: json)",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    option, start = item.config.getoption, item.config.invocation_params.dir
    test = ledger.RunningTest(
        entries=[],
        node="::".join([_shortest(item.path, start), *item.nodeid.split("::")[1:]]),
        folder=start / option("verify_save"),
        seed=option("verify_seed"),
        sizes=option("verify_sizes"),
        networks_per_shape=option("verify_count"),
        network_format=option("verify_networks"),
    )
    token = ledger.running.set(test)
    try:
        return (yield)
    finally:
        ledger.running.reset(token)
        if test.entries:
            # As a property of the report, the entries also arrive from pytest-xdist's workers.
            item.user_properties.append((_PROPERTY, test.entries))


def _shortest(path: Path, start: Path) -> str:
    try:
        return os.path.relpath(path, start)
    except ValueError:  # on Windows, no relative path leads to another drive
        return str(path)


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:  # public since pytest 8.4
    entries = [
        entry
        for outcome in ("passed", "failed")
        for report in terminalreporter.getreports(outcome)
        for name, value in getattr(report, "user_properties", ())
        if name == _PROPERTY
        for entry in value
    ]
    if entries:
        terminalreporter.section("proofs")
        for line in ledger.table(entries):
            terminalreporter.line(line)
