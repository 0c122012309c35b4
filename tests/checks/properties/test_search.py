import threading
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import ROOT
from support.bounds import at_most, hard_case, needle
from support.differential.bounds import against_sampling, against_z3
from verify.checks.properties.problem.encoding import encode_cases
from verify.checks.properties.search import branch_and_bound as search
from verify.checks.properties.search.reachability import check_cases, check_unreachable
from verify.core import deadline
from verify.core.verdict import Verdict
from verify.errors import InputError, Undecided
from verify.exact import Box, Interval, Rational
from verify.experiments.families import relu_network
from verify.networks.condition import AllOf, AnyOf, Case
from verify.networks.evaluate import exact_scores
from verify.networks.network import Layer, Network
from verify.networks.operators import SIGMOID

SYMMETRIC = Box([Interval(Rational(-1), Rational(1))])
ABSOLUTE = Network((Layer.of([[1], [-1]], ["-1/3", "1/3"], "relu"), Layer.of([[1, 1]])))
"""|x − 1/3|"""


@settings(max_examples=40)
@given(st.integers(0, 2**32))
def test_agrees_with_plain_z3(seed):
    against_z3(seed)


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_no_sample_violates_what_is_proved_of_sigmoid_and_tanh(seed):
    against_sampling(seed)


@pytest.mark.parametrize(
    ("bound", "strict", "proved"),
    [
        ("0", True, True),
        ("0", False, False),
        ("1e-12", True, False),
        ("-1e-12", False, True),
        ("1e-40", True, False),
    ],
)
def test_no_tolerance_decides(bound, strict, proved):
    verdict = check_unreachable(ABSOLUTE, SYMMETRIC, at_most(bound, strict=strict))
    assert verdict.proved is proved
    (verdict.counterexample or verdict.certify()).check()


def test_a_sigmoid_is_decided_to_1e_9_and_a_tie_stays_unknown():
    network = Network((Layer.of([[3]], [0], "sigmoid"), Layer.of([[1]])))
    least = SIGMOID.enclose(Interval(Rational(-3), Rational(-3))).low
    assert check_unreachable(network, SYMMETRIC, at_most(least - Rational("1e-9"))).proved
    assert check_unreachable(network, SYMMETRIC, at_most(least + Rational("1e-12"))).refuted
    with pytest.raises(Undecided, match="less than bounds"):
        check_unreachable(network, Box.unit(1), at_most("1/2", strict=True))


@pytest.mark.parametrize("inputs", [2, 12])
def test_finds_a_violation_that_gradients_do_not_lead_to(inputs):
    assert check_unreachable(needle(inputs), Box.unit(inputs), at_most("-1/2000")).refuted
    assert check_unreachable(needle(inputs), Box.unit(inputs), at_most("-1/500")).proved


@pytest.mark.parametrize("dropped", [0, 1])
def test_decides_a_network_that_encodes_clauses(dropped):
    """The first output counts unsatisfied clauses, and the second is zero only at Boolean inputs."""
    size, clauses = 10, list(product([1, -1], repeat=3))[dropped:]
    rows = [[-sign for sign in clause] + [0] * (size - 3) for clause in clauses]
    bias = [1 - clause.count(-1) for clause in clauses] + [0] * size + [-1] * size
    hidden = Layer.of(np.vstack([rows, np.eye(size), 2 * np.eye(size)]), bias, "relu")
    outputs = [[1] * len(rows) + [0] * 2 * size, [0] * len(rows) + [1] * size + [-1] * size]
    violation = AllOf((at_most(0, [1, 0]), at_most(0, [0, 1])))
    verdict = check_unreachable(Network((hidden, Layer.of(outputs))), Box.unit(size), violation)
    assert verdict.refuted is bool(dropped)
    (verdict.counterexample or verdict.certify()).check()


def test_every_case_counts_and_keeps_its_own_box():
    left, right = (Box([Interval(Rational(low), Rational(low + 1))]) for low in (-1, 1))
    safe = [Case(left, at_most("1/4")), Case(right, at_most("1/2"))]
    assert check_cases(ABSOLUTE, safe).proved
    for engine in ("auto", "z3"):
        verdict = check_cases(ABSOLUTE, [Case(left, at_most("1/2")), *safe], engine=engine)
        assert verdict.refuted and left.holds(verdict.counterexample.point)


def test_constant_conditions():
    assert check_unreachable(ABSOLUTE, SYMMETRIC, AllOf(())).refuted
    assert check_unreachable(ABSOLUTE, SYMMETRIC, AnyOf(())).certify().check()


@pytest.mark.parametrize("last", ["-1", "1/5"])
def test_a_normal_form_too_large_to_write_out(last):
    choices = [AnyOf((at_most(2 + n), at_most(50 + n))) for n in range(30)]
    verdict = check_unreachable(ABSOLUTE, SYMMETRIC, AllOf((*choices, AnyOf((at_most(last), at_most(-2))))))
    assert verdict.proved is (last == "-1")


@pytest.mark.parametrize("weight", ["1e300", "1e-300"])
def test_numbers_too_large_for_bounds_go_to_z3(weight):
    network = Network((Layer.of([[weight]], [0], "relu"), Layer.of([[-1 / Rational(weight)]])))
    assert check_unreachable(network, SYMMETRIC, at_most(-1)).refuted
    assert check_unreachable(network, SYMMETRIC, at_most(-1, strict=True)).certify().check()


def test_the_witness_is_short_and_has_a_margin():
    witness = check_unreachable(ABSOLUTE, SYMMETRIC, at_most("1/10")).counterexample
    assert witness.point[0].denominator in (4, 8, 16) and witness.scores[0].high < 0.06


def test_running_out_of_time_is_unknown_with_the_progress():
    verdict = Verdict.decide(lambda: check_unreachable(*hard_case(60)), 0.3)
    assert verdict.unknown and "time limit" in verdict.reason


def test_an_interrupt_leaves_no_thread(monkeypatch):
    monkeypatch.setenv("NESY_VERIFY_CORES", "2")
    monkeypatch.setattr(search, "_SHORT_SEARCH", 0)
    before = threading.active_count()

    def interrupt(_settled, _share):
        if threading.active_count() > before:
            raise KeyboardInterrupt

    with deadline.listening(interrupt), pytest.raises(KeyboardInterrupt):
        check_unreachable(*hard_case(30))
    assert threading.active_count() <= before


def test_a_proof_that_outgrows_memory_has_no_certificate(monkeypatch):
    monkeypatch.setattr(search, "_KEPT_BYTES", 0)
    verdict = check_unreachable(ABSOLUTE, SYMMETRIC, at_most(-1))
    assert verdict.proved and verdict.notes and not verdict.has_evidence


def test_an_unknown_engine_is_an_input_error():
    with pytest.raises(InputError, match="engine"):
        check_unreachable(ABSOLUTE, SYMMETRIC, at_most(0), engine="z4")


def test_the_instance_in_encodings_is_current():
    script = encode_cases(ABSOLUTE, [Case(SYMMETRIC, at_most(0, strict=True))])
    assert (ROOT / "encodings" / "branch-and-bound.smt2").read_text() == script


def two_copies(nudge=0):
    first, second, last = relu_network((4, 10, 10, 1), 3).layers
    copy = first.weights.copy()
    copy[0, 0] += nudge
    doubled = [
        Layer.of(np.kron(np.eye(2, dtype=int), each.weights), [*each.bias] * 2, each.activation)
        for each in (second, last)
    ]
    return Network((Layer.of(np.vstack([first.weights, copy]), [*first.bias] * 2, "relu"), *doubled))


@pytest.mark.parametrize("bound", ["0", "-1e-9"])
def test_two_copies_of_a_network_cancel(bound):
    with deadline.limit(60):
        verdict = check_unreachable(two_copies(), Box.unit(4), at_most(bound, [1, -1], strict=True))
    assert verdict.proved and "1 node" in verdict.method
    verdict.certify().check()


def test_neurons_that_only_round_to_the_same_floats_are_not_shared():
    network = two_copies(Rational("1e-40"))
    assert two_copies().shared.shape == (4, 10, 10, 2) and network.shared.shape == (4, 11, 20, 2)
    point = np.array([Rational(1), Rational(1, 3), Rational(1), Rational(1, 7)])
    assert list(exact_scores(network.shared, point)) == list(exact_scores(network, point))
