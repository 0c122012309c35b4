import re
import shlex
import subprocess
import sys

import pytest

import verify
from support import DATA
from verify import Status, Verdict
from verify.testing import Claim, assert_claim, assert_proved, assert_refuted, ledger

USER_TESTS = """
from dataclasses import replace

import verify
from verify.testing import assert_claim, assert_translator


def forgets_the_last_bias(network):
    *hidden, last = network.layers
    return verify.translate(replace(network, layers=(*hidden, replace(last, bias=last.bias * 0)))).model


def test_mine():
    assert_translator(forgets_the_last_bias, shapes="3-6-2")


def test_theirs():
    assert_claim("equivalence")
"""


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


@pytest.fixture
def unrecorded(tmp_path):
    """Keeps a test's made-up verdicts out of the closing table."""

    def run(assertion, *arguments, **options):
        token = ledger.running.set(ledger.RunningTest([], folder=tmp_path))
        try:
            assertion(*arguments, **options)
        finally:
            ledger.running.reset(token)

    return run


def test_a_users_faulty_translator_is_caught_shrunk_saved_and_reproduced(tmp_path):
    (tmp_path / "test_user.py").write_text(USER_TESTS)
    output = run_pytest(tmp_path, "--verify-seed=7", "--verify-count=2")
    assert "1 failed, 1 passed" in output
    assert "3-6-2 network of seed 7, here shrunk to 1-1-1" in output
    assert re.search(r"equivalence +normal-form +6 +2-3-1 to 3-4-3-2 +proved +6 +0 +0 +0 ", output)
    assert re.search(r"sizes +expected +proved", output)
    assert "published" not in output
    assert verify.replay(re.search(r"saved: +(.+)", output)[1]).proved
    again = run_pytest(tmp_path, *shlex.split(re.search(r"reproduce: pytest (.+)", output)[1]))
    assert "1 failed in" in again
    assert "seed 7" in again


def test_the_table_says_that_the_published_claim_is_refuted_only_if_it_was():
    def table_of(claim, shape):
        token = ledger.running.set(test := ledger.RunningTest([]))
        try:
            assert_claim(claim, shape, 1)
        finally:
            ledger.running.reset(token)
        return "\n".join(ledger.table(test.entries))

    refuted = table_of("soundness-case-split", "2-3-1")
    assert re.search(r"2-3-1 +refuted +0 +1 ", refuted)
    assert "The published soundness claim is refuted" in refuted
    for claim, row in (("soundness", r"either +1 +0 "), ("needle", r"refuted +0 +1 ")):
        assert re.search(row, table := table_of(claim, "2-3-1"))
        assert "published" not in table


def test_the_plugin_imports_nothing_heavy():
    script = "import sys, verify.testing.plugin; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.split()
    assert "verify.testing.plugin" in modules
    assert not {"numpy", "z3", "pysat", "gmpy2", "onnx", "hypothesis"} & set(modules)


@pytest.mark.parametrize("assertion", [assert_proved, assert_refuted])
def test_unknown_fails(unrecorded, assertion):
    with pytest.raises(AssertionError, match="unknown"):
        unrecorded(assertion, Verdict(Status.UNKNOWN, "none"))


def test_unknown_fails_a_family_that_expects_either_verdict(unrecorded):
    with pytest.raises(AssertionError, match="unknown"):
        unrecorded(
            assert_claim, Claim("shrug", lambda network: Verdict(Status.UNKNOWN, "none"), expected=None)
        )


def test_vacuous_proofs_fail(unrecorded):
    network = verify.load(DATA / "soundness" / "two_paper_neurons.json")
    verdict = verify.soundness(network, tau=0.3)
    unrecorded(assert_proved, verdict, allow_vacuous=True)
    with pytest.raises(AssertionError, match="vacuous"):
        unrecorded(assert_proved, verdict)
    with pytest.raises(AssertionError, match=r"2 of the 2 proofs .* are vacuous"):
        unrecorded(assert_claim, Claim("empty", verify.soundness, lambda *_: network), "3-2-1", 2, tau=0.3)
