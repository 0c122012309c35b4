import functools
import math

import pytest

import verify
from verify import Status, Undecided, Verdict
from verify.core import deadline


def search_forever():
    while True:
        deadline.report("nothing settled")


def test_unknown_is_neither_true_nor_false():
    assert Verdict(Status.PROVED, "m")
    assert not Verdict(Status.REFUTED, "m")
    with pytest.raises(Undecided, match="ran out with nothing settled"):
        bool(Verdict.decide(search_forever, 0.01))


def test_an_inner_limit_cannot_outlast_an_outer_one():
    with deadline.limit(5), deadline.limit(500):
        assert deadline.remaining() <= 5
    assert deadline.remaining() == math.inf


def test_a_batch_is_refuted_before_it_is_unknown():
    assert Status.of_batch(Status) is Status.REFUTED
    assert Status.of_batch([Status.PROVED, Status.UNKNOWN]) is Status.UNKNOWN


@pytest.mark.parametrize(
    ("fault", "status"), [(ZeroDivisionError, 4), (Undecided, 3), (KeyboardInterrupt, 130)]
)
def test_a_fault_or_a_stop_never_exits_as_a_verdict(cli, monkeypatch, fault, status):
    @functools.wraps(verify.replay)
    def fail(**options):
        raise fault

    monkeypatch.setattr(verify, "replay", fail, raising=False)
    run = cli("replay", "any.json", "--json")
    assert run.status == status
    assert run.json.get("verdict", "unknown") == "unknown"


@pytest.mark.parametrize("seconds", ["0", "-1", "nan"])
def test_a_time_out_must_be_positive(cli, seconds):
    assert cli("prove", "p", f"--timeout={seconds}").status == 2
