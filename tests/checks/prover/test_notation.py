"""Δ, powers and Gödel's implication, against an evaluator and an encoding that share nothing with ours."""

import random
from fractions import Fraction

import numpy as np
import pytest

import verify
from support import fuzzy
from support.equivalence import cvc5_answer
from verify import InputError, atom, parse_formula
from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.cases import as_cases
from verify.checks.prover.search import polarity
from verify.checks.prover.search import settle as search
from verify.checks.prover.search.grid import GridEncoding
from verify.exact import Rational
from verify.formats.bare_formulas import bare_model, is_bare, over_same_atoms
from verify.formats.fuzzy_file import model_text, parse_fuzzy
from verify.fuzzy.evaluate import float_values, value
from verify.fuzzy.sizes import sizes
from verify.solvers.sat import Sat

p, q = atom("p"), atom("q")
NEW = ["Δ", "->G", "->G", "^"]
LINEAR, IN_LOGARITHMS = [*fuzzy.LUKASIEWICZ, *NEW], ["Δ", "->G", "*", "=>", "&", "|"]


def draw(generator, connectives, depth=3):
    """The text, and the same formula as a tree of `support.fuzzy`, with the new connectives defined."""
    if not depth or generator.random() < 0.15:
        constants = fuzzy.CRISP if connectives is IN_LOGARITHMS else [*fuzzy.CRISP, Fraction(1, 2)]
        leaf = generator.choice([*fuzzy.ATOMS * 3, *constants])
        return str(leaf), leaf
    op = generator.choice(connectives)
    (left, a), (right, b) = (draw(generator, connectives, depth - 1) for _ in range(2))
    if op == "^":
        return f"({left})^3", ("(*)", a, a, a)
    if op in ("~", "Δ"):
        return f"{op}({left})", ("~", a) if op == "~" else ("->G", ("~", a), Fraction(0))
    return f"({left} {op} {right})", (op, a, b)


@pytest.fixture(autouse=True)
def godel(monkeypatch):
    monkeypatch.setitem(fuzzy.MEANINGS, "->G", (lambda a, b: 1 if a <= b else b, "(ite (> a b) b 1.0)"))
    monkeypatch.setattr(search, "_MOST_SAMPLES", 0)


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("Δp -> p", p.delta() >> p),
        ("ΔΔ p & delta(q)", p.delta().delta() & q.delta()),
        ("~p^3 * q²", ~(p**3) * q**2),
        ("Δp² (+) (p | q)¹⁰", (p**2).delta() + (p | q) ** 10),
        ("Δ0.5 | p^1 | q^0", parse_formula("Δ(1/2) | p | 1")),
        ("p →G q ->G p →_G Δq", p.godel_implies(q.godel_implies(p.godel_implies(q.delta())))),
        ("p ->G & delta", p >> (atom("G") & atom("delta"))),
        ("p^2 (*) q", (p**2) @ q),
    ],
)
def test_spellings(text, meant):
    assert parse_formula(text) is meant
    assert parse_formula(meant.text()) is parse_formula(meant.text("unicode")) is meant


@pytest.mark.parametrize(
    "text", ["p^q", "p^1/2", "p^-1", "p^1001", "p^", "p^2^3", "p²^3", "p^2³", "Δ", "²", "p²q"]
)
def test_doubtful_spellings_are_refused(text):
    with pytest.raises(InputError, match="column"):
        parse_formula(text)


def test_a_declared_name_is_never_taken_apart():
    model = parse_fuzzy("input t\ninput Δt\ninput Δ\noutput y = Δt (+) Δ(t) (+) Δ (+) t²")
    assert parse_fuzzy(model_text(model)).outputs == model.outputs
    assert (
        value(model.outputs[0].body, {"t": Rational(1, 2), "Δt": Rational(1, 8), "Δ": Rational(1, 4)})
        == 0.375
    )
    with pytest.raises(InputError, match="put it in quotes"):
        verify.prove("Δt -> t", model=model)


@pytest.mark.parametrize("seed", range(30))
def test_the_evaluators_the_printer_and_the_definitions_agree_with_brute_force(seed):
    text, tree = draw(random.Random(seed), LINEAR)
    formula = parse_formula(text)
    assert parse_formula(formula.text()) is formula
    for point in fuzzy.grid(2 + 2 * (seed % 2)):
        exact = {name: Rational(each) for name, each in point.items()}
        (rough,) = float_values([formula], {name: np.float64(each) for name, each in point.items()})
        assert (
            value(formula, exact) == value(verify.expand(formula), exact) == rough == fuzzy.value(tree, point)
        )


@pytest.mark.parametrize("connectives", [LINEAR, IN_LOGARITHMS], ids=["linear", "logarithms"])
def test_the_prover_agrees_with_cvc5_and_its_evidence_replays(connectives):
    outcomes = set()
    for seed in range(40):
        generator = random.Random(seed)
        (goal, tree), (premise, given) = (draw(generator, connectives, depth) for depth in (3, 2))
        expected = cvc5_answer(fuzzy.script([given], f"(< {fuzzy.smtlib(tree)} 1)")) == "unsat"
        for engine in ("auto", "z3"):
            verdict = verify.prove(goal, given=premise, engine=engine, timeout=30)
            assert bool(verdict) == expected, (goal, premise, engine)
            assert verdict.evidence().check()
        outcomes.add(expected)
    assert outcomes == {True, False}


@pytest.mark.parametrize("seed", range(20))
def test_the_grid_agrees_with_brute_force(seed):
    text, tree = draw(random.Random(seed), LINEAR)
    for bound in (Rational(1, 4), Rational(1)):
        encoding = GridEncoding(Entailment((), parse_formula(text), bound), 4)
        assert Sat(encoding.clauses).satisfiable([]) == any(
            fuzzy.value(tree, at) < bound for at in fuzzy.grid(4)
        )


@pytest.mark.parametrize(
    ("text", "degree", "attained"),
    [
        ("Δp | ~Δp", "1", True),
        ("p -> Δp", "0", False),
        ("p | (p ->G 0)", "0", False),
        ("(1/3 ->G p) | ~p", "2/3", False),
        ("p -> p^3", "1/3", True),
        ("(p ->G q) | ~q", "1/2", True),
    ],
)
def test_degrees(text, degree, attained):
    found = verify.degree(text, timeout=60)
    assert (found.degree, found.attained) == (Fraction(degree), attained)
    assert verify.replay(found)


def test_linear_questions_stay_linear_and_are_echoed():
    assert "(set-logic QF_LRA)" in verify.encode("prove", "Δ(p -> q) -> (p^2 ->G q)").text
    assert "formula: Δ(p -> q) -> (p^2 ->G q)" in str(verify.prove("Δ(p → q) → (p² →G q)"))


def test_a_proof_from_a_wrong_definition_does_not_replay(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setattr(polarity, "definition", lambda op, result, arguments: f"(= {result} {arguments[0]})")
        verify.prove("p -> Δp").save(tmp_path / "proof.json")
    assert "obligation" in verify.replay(tmp_path / "proof.json").reason
    assert verify.replay(tmp_path / "proof.json").refuted


@pytest.mark.parametrize("text", ["~(Δp | q)", "~(p * p | q)"])
def test_only_continuous_linear_questions_are_put_to_a_network(text):
    assert as_cases(Entailment((), parse_formula(text), model=bare_model("p & q"))) is None


@pytest.mark.parametrize(
    ("text", "fragment"),
    [
        ("p^3", "Łukasiewicz"),
        ("Δp", "Łukasiewicz, with Δ"),
        ("p ->G q & 0", "Gödel logic"),
        ("Δp => q", "LΠ½"),
    ],
)
def test_fragments(text, fragment):
    assert verify.describe(parse_formula(text)).fragment == fragment


def test_a_logic_without_delta_refuses_it():
    with pytest.raises(InputError, match="lpi-full would fit"):
        parse_fuzzy("logic rpl\ninput p\noutput y = Δp")


def test_sizes_count_binary_connectives():
    assert sizes([parse_formula("p & q & ~p")]) == sizes([parse_formula("p & (q & ~p)")]) == (5, 6)
    doubled = p
    for _ in range(2000):
        doubled += doubled
    assert str(sizes([doubled])) == "2,001 when shared, about 2.30e+602 as a tree"


def test_bare_formulas_as_models():
    assert [is_bare(each) for each in (p, "p & q", "net (1).onnx", "model", 3)] == [True, True] + [False] * 3
    assert [each.name for each in bare_model("x10 & x2 & y").inputs] == ["x2", "x10", "y"]
    assert verify.equiv(*over_same_atoms("p & (q | p)", "p"))
    assert not verify.equiv(*over_same_atoms("p (-) q", "q (-) p"))
    with pytest.raises(InputError, match="unknown input 'q'"):
        bare_model("x0 & q", ["x0", "x1"])
