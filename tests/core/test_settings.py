"""No setting of the caller's process changes a verdict."""

import ctypes
import pickle
import platform
import sys
from contextlib import contextmanager

import gmpy2
import numpy as np
import pytest

import verify
from support import DATA
from verify.exact import brief, rational

FAULTS = DATA / "faults"
on_x86_linux = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="sets the MXCSR register through glibc"
)
FLUSHING, UPWARDS = 0x8040, 0x4000


@contextmanager
def float_mode(bits):
    libc, saved = ctypes.CDLL(None), (ctypes.c_uint32 * 8)()
    libc.fegetenv(saved)
    libc.fesetenv((ctypes.c_uint32 * 8)(*saved[:7], saved[7] | bits))
    try:
        yield
    finally:
        libc.fesetenv(saved)


@pytest.mark.parametrize(
    "setting",
    [
        lambda: gmpy2.context(precision=8),
        lambda: gmpy2.context(precision=11, round=gmpy2.RoundUp, trap_inexact=True, emax=3),
        lambda: np.errstate(all="raise"),
        pytest.param(lambda: float_mode(UPWARDS), marks=on_x86_linux),
    ],
)
def test_a_narrowly_false_rule_is_refuted_under_any_setting(setting):
    with setting():
        verdict = verify.check(FAULTS / "log_softmax.json", rule="(y0 <= -1.0983 | Top)", box=(0, 1))
        assert verdict.refuted and verify.replay(verdict).proved


@on_x86_linux
def test_subnormal_weights_count_while_the_caller_flushes_them():
    weights = np.array([[1e-40]], np.float32)
    with float_mode(FLUSHING):
        assert not weights.astype(float).any()
        verdict = verify.check([(weights, [0])], activation="relu", rule="(y0 <= 0 | Top)", box=(0, 1))
        assert not weights.astype(float).any(), "the caller gets its setting back"
    assert verdict.refuted


@pytest.mark.parametrize(
    "decide",
    [
        lambda: verify.prove("p -> p"),
        lambda: verify.prove("p"),
        lambda: verify.check(FAULTS / "relu.json", rule="(y0 >= 0 | Top)", box=(-1, 1)),
        lambda: verify.equiv(FAULTS / "identity.json", FAULTS / "relu.json", box=(0, 1)),
        lambda: verify.translate(FAULTS / "relu.json"),
        lambda: verify.soundness(DATA / "soundness" / "cases_but_sound.json", tau=0.3),
        lambda: verify.audit(DATA / "soundness" / "cases_but_sound.json", tau=0.3),
        lambda: verify.consistent(DATA / "stored" / "thresholds.cl"),
        lambda: verify.query(DATA / "stored" / "thresholds.cl", "(Top|Top)"),
    ],
)
def test_a_verdict_survives_pickling_with_its_evidence(decide):
    verdict = decide()
    loaded = pickle.loads(pickle.dumps(verdict))
    assert loaded.to_json() == verdict.to_json() and verify.replay(loaded).proved


def test_a_fraction_becomes_the_nearest_float():
    assert verify.evaluate(FAULTS / "identity.json", [["1/10"]]).outputs.tolist() == [[0.1]]


def test_a_float_is_shown_as_a_short_decimal():
    assert [brief(rational(each)) for each in (np.float32(0.1), "1/3", 0.375)] == [
        "≈0.100000001",
        "1/3",
        "0.375",
    ]
