import csv
import math
from fractions import Fraction
from types import SimpleNamespace

import pytest

import verify
from support import plain_encoding_of
from support.queries import IDENTITY, flat_query, tampered
from verify import InputError, Layer, Network
from verify.checks.properties.problem.cases import split_cases
from verify.core import deadline
from verify.exact import Rational
from verify.formats.network_json import network_text
from verify.formats.vnnlib import parse_vnnlib
from verify.networks.condition import Comparison, comparisons
from verify.solvers.smt import solve

DOUBLE = Network((Layer.of([[2]], activation="leaky_relu", slope="1/2"),))
PAIR = """(vnnlib-version <2.0>)
(declare-network f (declare-input A real [1]) (declare-output B real [1]))
(declare-network g {} (declare-input C real [1, 1]) (declare-output D real []))
(assert (<= 0 A[0] 1))
"""


def check(assertions, network=IDENTITY, box=("0", "1"), **options):
    return verify.check(network, flat_query(network.shape[0], network.shape[-1], assertions, box), **options)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1e-5", "1/100000"),
        ("(- 1)", "-1"),
        ("(/ 1 3)", "1/3"),
        ("7", "7"),
        ("-0.1", "-1/10"),
        ("(- 5 1 (* 2 .5))", "3"),
    ],
)
def test_constants_are_exact(text, value):
    (part,) = comparisons(parse_vnnlib(flat_query(1, 1, f"(assert(<= Y_0 {text}))", None)).condition)
    assert part == Comparison((), ((0, 1),), Rational(value))


@pytest.mark.parametrize("engine", ["auto", "z3"])
@pytest.mark.parametrize(
    ("assertions", "holds"),
    [
        ("(assert (or (>= Y_0 0.5)(>= Y_0 2)))", False),  # the last disjunct is not the answer
        ("(assert (or (>= Y_0 2)(>= Y_0 0.5)))", False),
        ("(assert (or (>= Y_0 2)(>= Y_0 3)))(assert (>= Y_0 0))", True),  # not one more disjunct
        ("(assert (or (and (<= X_0 0.2) (>= Y_0 0.5)) (and (>= X_0 0.1) (>= Y_0 0.9))))", False),  # no leak
        ("(assert (or (and (<= X_0 0.2) (>= Y_0 0.5)) (and (>= X_0 0.6) (<= Y_0 0.5))))", True),
        ("(assert (> Y_0 1))", True),
        ("(assert (>= Y_0 1))", False),
        ("(assert (> Y_0 0.999999999999))", False),
        ("(assert (< X_0 1))(assert (>= Y_0 1))", True),
        ("(assert (== (* 3 X_0) 1))(assert (= Y_0 (/ 1 3)))", False),
        ("(assert (!= Y_0 X_0))", True),
        ("(assert (not (=> (>= X_0 0.5) (<= 0.25 Y_0 2))))", True),
    ],
)
def test_verdicts(assertions, holds, engine):
    verdict = check(assertions, engine=engine)
    assert bool(verdict) is holds
    assert verify.replay(verdict).proved


def test_depth_does_no_harm():
    depth = 3000
    assert check(
        f"(assert {'(not (and true ' * depth}(> {'(+ 0 ' * depth}Y_0{')' * depth} 2){'))' * depth})"
    ).proved


def test_disjunctions_are_not_multiplied_out():
    clauses = "".join(f"(assert (or (<= X_{index} 0.25) (>= X_{index} 0.75)))" for index in range(60))
    assert len(split_cases(parse_vnnlib(flat_query(60, 1, clauses)).condition, ["x"] * 60)) < 1000
    on_outputs = "".join(
        f"(assert (or (<= Y_0 {index / 100}) (>= Y_0 {index / 100 + 0.5})))" for index in range(60)
    )
    assert check(on_outputs).refuted
    assert check(on_outputs + "(assert (< 0 Y_0 1))").proved


def test_contradictory_bounds_are_called_vacuous():
    verdict = check("(assert (>= X_0 2))")
    assert verdict.proved
    assert "vacuous" in str(verdict)


def test_missing_bounds_come_from_the_box():
    with pytest.raises(InputError, match="X_0 has no upper bound"):
        check("(assert (>= X_0 0))(assert (> Y_0 3))", box=None)
    text = flat_query(1, 1, "(assert (> Y_0 3))", None)
    assert verify.check(IDENTITY, text, box=(0, 3)).proved
    assert verify.check(IDENTITY, text, box=(0, 4)).refuted


@pytest.mark.parametrize(
    ("assertions", "message"),
    [
        ("(assert (<= Y_1 0))", "line 5: unknown variable 'Y_1'"),
        ("\n(assert (<= (* X_0 Y_0) 0))", "line 6: a product of two variables"),
        ("(assert (<= Y_0 (/ 1 0)))", "division by zero"),
        ("(assert (Y_0 < 1))", "expected an operator"),
        ("(assert (<= Y_0 1)", "ends before a closing parenthesis"),
        ("(assert (<= Y_0 1)))", "expected '\\('"),
        ("(assert (<= Y_0 1) (<= Y_0 2))", "takes one condition"),
        ("(assert (and Y_0 true))", "takes one or more conditions"),
        ("(assert (<= Y_0 1e999999999))", "exponent"),
        (f"(assert (<= Y_0 (* {'1e1000 ' * 200})))", "at most 100,000 digits"),
        ("(declare-const X_1 Bool)", "only real variables"),
        ("(declare-const X_1 Real)", "2 inputs and 1 output, but the model has 1 and 1"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_queries_name_their_fault(assertions, message):
    with pytest.raises(InputError, match=message):
        check(assertions)


def test_two_networks_on_equal_inputs():
    text = PAIR.format("") + "(assert (== A[0] C[0,0]))(assert (> (- D B[0]) {}))"
    assert verify.check(IDENTITY, text.format(1), other=DOUBLE).proved
    verdict = verify.check(IDENTITY, text.format(0.99), other=DOUBLE)
    assert verdict.to_json()["counterexample"]["input"] == ["1"]
    with pytest.raises(InputError, match="needs 2 network files"):
        verify.check(IDENTITY, text.format(1))


def test_equal_inputs_keep_both_their_ranges_and_both_their_places():
    adder, box = Network((Layer.of([[1, 1]]),)), [(0, 1), (0.5, 1)]
    text = flat_query(2, 1, "(assert (= X_0 X_1))(assert (<= Y_0 {}))", None)
    assert verify.check(adder, text.format(0.5), box=box).proved
    verdict = verify.check(adder, text.format(1), box=box)
    assert verdict.counterexample.point == (0.5, 0.5)
    assert verdict.box.holds(verdict.counterexample.point)
    assert verify.replay(verdict).proved


def test_every_case_of_a_property_needs_its_tree(tmp_path):
    verdict = check("(assert (or (and (<= X_0 0.2) (>= Y_0 0.5)) (and (>= X_0 0.6) (<= Y_0 0.5))))")
    path = tampered(verdict, tmp_path / "saved.json", lambda saved: saved["trees"].pop())
    assert verify.replay(path).reason == "1 tree for 2 cases"


def test_one_network_twice():
    text = PAIR.format("(equal-to f)") + "(assert (<= A[0] C[0,0] 1))(assert ({} D B[0]))"
    assert verify.check(DOUBLE, text.format("<")).proved
    assert verify.check(DOUBLE, text.format(">")).refuted
    with pytest.raises(InputError, match="declared equal"):
        verify.check(DOUBLE, text.format("<"), other=IDENTITY)


def test_result_files(cli, tmp_path):
    network, other, query, result = (tmp_path / name for name in ("f.json", "g.json", "q.vnnlib", "result"))
    network.write_text(network_text(IDENTITY))
    other.write_text(network_text(DOUBLE))
    pair = PAIR.format("") + "(assert (== A[0] C[0,0] 0.5))"
    for text, files, status, expected in [
        (flat_query(1, 1, "(assert (> Y_0 1))"), [], 0, "unsat\n"),
        (flat_query(1, 1, "(assert (>= Y_0 1))"), [], 1, "sat\n((X_0 1.0)\n (Y_0 1.0))\n"),
        (pair, [other], 1, "sat\nA real [1]\n0.5\nB real [1]\n0.5\nC real [1,1]\n0.5\nD real []\n1.0\n"),
    ]:
        query.write_text(text)
        assert cli("check", network, *files, query, "--result", result).status == status
        assert result.read_text() == expected
    assert cli("check", network, other, query, "--result", query).status == 2
    assert query.read_text() == pair


@pytest.mark.parametrize(
    ("text", "word"), [(flat_query(1, 1, ""), "timeout"), (PAIR.format("(equal-to f)"), "timed-out")]
)
def test_a_time_out_is_neither_sat_nor_unsat(text, word, tmp_path, monkeypatch):
    def too_slow(*_, **__):
        monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: math.inf))
        deadline.check()

    monkeypatch.setattr("verify.checks.properties.search.vacuity.answer", too_slow)
    assert verify.check(IDENTITY, text, box=(0, 1), result=tmp_path / "result", timeout=100).unknown
    assert (tmp_path / "result").read_text() == f"{word}\n"


@pytest.mark.parametrize(
    ("head", "assertion", "holds"),
    [
        ("sigmoid", "(> Y_0 0.7310585786300049)", True),
        ("sigmoid", "(> Y_0 0.7310585786300048)", False),
        ("sigmoid", "(< Y_0 0.5)", True),
        ("sigmoid", "(<= Y_0 0.5)", False),
        ("sigmoid", "(>= Y_0 1)", True),
        ("sigmoid", "(> (+ Y_0 Y_1) 1.001)", True),
        ("tanh", "(< Y_1 (- 0.76159415595576489))", True),
        ("tanh", "(< Y_1 (- 0.76159415595576488))", False),
        ("softmax", "(<= Y_0 Y_1)", False),
        ("softmax", "(< Y_0 Y_1)", True),
        ("softmax", "(>= Y_0 0.881)", True),
        ("softmax", "(>= Y_0 0.88)", False),
        ("log_softmax", "(> (- Y_0 Y_1) 2)", True),
        ("log_softmax", "(>= Y_0 (- 0.127))", False),
    ],
)
def test_properties_speak_of_the_outputs_after_the_head(head, assertion, holds):
    verdict = check(f"(assert {assertion})", verify.load(Network((Layer.of([[1], [-1]]),)), head=head))
    assert bool(verdict) is holds
    assert verify.replay(verdict).proved


def test_formulas_are_checked_too(tmp_path):
    path = tmp_path / "model.fuzzy"
    path.write_text("input a\noutput y = (a (+) a) & ~a\n")
    assert verify.check(path, flat_query(1, 1, "(assert (> Y_0 (/ 2 3)))")).proved
    assert verify.check(path, flat_query(1, 1, "(assert (>= Y_0 (/ 2 3)))")).counterexample.point == (
        Fraction(1, 3),
    )
    with pytest.raises(InputError, match="beyond the formula's range"):
        verify.check(path, flat_query(1, 1, "(assert (> Y_0 1))", ("0", "2")))


def test_a_condition_built_in_python():
    assert verify.check(IDENTITY, Comparison((), ((0, Rational(1)),), Rational(-2)), box=(-1, 1)).proved
    with pytest.raises(InputError, match="network lacks"):
        verify.check(IDENTITY, Comparison((), ((1, Rational(1)),), Rational(-2)), box=(0, 1))


def test_the_plain_encoding():
    assert solve(plain_encoding_of("check", IDENTITY, flat_query(1, 1, "(assert (> Y_0 1))"))) is None
    assert solve(plain_encoding_of("check", IDENTITY, flat_query(1, 1, "(assert (>= Y_0 1))")))["x0"] == 1


def test_a_moved_witness_is_rejected(tmp_path):
    for place in ("0.25", "2"):
        path = tampered(
            check("(assert (>= Y_0 0.5))"),
            tmp_path / "saved.json",
            lambda saved, place=place: saved.update(input=[place]),
        )
        assert verify.replay(path).refuted


def test_the_standards_examples_are_read(corpus):
    for path in (corpus / "networks" / "vnnlib2").glob("*/*.vnnlib"):
        if path.name == "monotonic_draft.vnnlib":
            with pytest.raises(InputError, match="line 30: expected an operator"):
                parse_vnnlib(path.read_text())
        else:
            assert parse_vnnlib(path.read_text()).version == 2


def test_pruned_acas_xu_networks_differ(corpus):
    folder = corpus / "networks" / "acasxu_pairs"
    with (folder / "expected.csv").open() as file:
        violated = [row for row in csv.DictReader(file) if row["expected"] == "sat"]
    assert violated
    for row in violated:
        verdict = verify.check(folder / row["onnx_f"], folder / row["vnnlib"], other=folder / row["onnx_g"])
        assert verdict.refuted
        assert verify.replay(verdict).proved
