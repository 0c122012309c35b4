import os
import signal
import subprocess
import sys
from threading import Timer

import psutil
import pytest

import verify
from support import fuzzy_families as families
from verify.core.smtlib import Script, real
from verify.errors import Rejected
from verify.exact import UNIT, Rational
from verify.solvers import smt
from verify.solvers.discharge import discharge

HARD = families.rows_and_columns(6, families.PRODUCT)
"""Z3's nonlinear engine never finishes this."""


def workers(parent=None):
    return [child for child in psutil.Process(parent).children() if "smt_worker" in " ".join(child.cmdline())]


def test_values_come_back_exact():
    script = Script('a "comment"\n(assert false)')
    number, flag, free = (
        script.define(real(Rational(-1, 3**50))),
        script.declare("b", "Bool"),
        script.bounded(UNIT),
    )
    solution = smt.solve(script.asking(flag))
    assert (solution[number], solution[flag], UNIT.holds(solution[free])) == (Rational(-1, 3**50), True, True)
    assert smt.solve(script.asking(f"(> {free} 1.0)")) is None


def test_a_bad_script_is_an_error_and_no_verdict():
    with pytest.raises(smt.ScriptError):
        smt.solve("(assert false) (assert (> undeclared 0))")
    assert smt.solve("(assert true)") == {}


@pytest.mark.parametrize("cores", ["1", "2", "3"])
def test_no_obligation_is_skipped_on_several_cores(cores, monkeypatch):
    monkeypatch.setenv("NESY_VERIFY_CORES", cores)
    sound = [f";{'.' * 30_000 * size}\n(assert false)" for size in (3, 1, 4, 2, 5)]
    discharge(sound)
    for index, script in enumerate(sound):
        for planted, fault in (("true", "does not hold"), ("undeclared", "is malformed")):
            with pytest.raises(Rejected, match=f"obligation {index + 1} {fault}"):
                discharge([*sound[:index], script.replace("false", planted), *sound[index + 1 :]])


def test_giving_up_is_undecided():
    with pytest.raises(verify.Undecided, match="gave up"):
        smt.solve(verify.encode("prove", HARD).text, {"rlimit": 100})


def test_a_time_out_is_unknown_and_ends_the_worker():
    smt.solve("")
    before = len(workers())
    assert verify.prove(HARD, engine="z3", timeout=0.2).unknown
    assert len(workers()) == before - 1


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_surfaces_and_ends_the_worker():
    smt.solve("")
    before, script = len(workers()), verify.encode("prove", HARD).text
    with pytest.raises(KeyboardInterrupt):
        Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        smt.solve(script)
    assert len(workers()) == before - 1


def test_a_worker_dies_with_its_parent():
    program = "import sys, verify\nfor f in 'p', sys.argv[1]: print(verify.prove(f, engine='z3'), flush=True)"
    with subprocess.Popen([sys.executable, "-c", program, HARD], stdout=subprocess.PIPE) as parent:
        try:
            parent.stdout.readline()
            [worker] = workers(parent.pid)
        finally:
            parent.kill()
    psutil.wait_procs([worker], timeout=3)
    assert not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE
