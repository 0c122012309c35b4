import json

import pytest

import verify
from support import ROOT
from support import fuzzy_families as families
from support.equivalence import cvc5_answer
from support.fuzzy import tampered
from verify.checks.prover.problem.entailment import Entailment
from verify.checks.prover.proof.proofs import Lemma, LemmaProof
from verify.checks.prover.search.grid import GridEncoding
from verify.checks.prover.search.polarity import PolarityEncoding
from verify.formats.fuzzy_syntax import parse_formula

GRADED = "((0.8 -> p) (*) (0.7 -> (p -> q))) -> (0.5 -> q)"
CANCELLATION = "((r => 0) => 0) => (((p * r) => (q * r)) => (p => q))"


@pytest.fixture
def saved(tmp_path):
    def save(verdict):
        verdict.save(tmp_path / "proof.json")
        return tmp_path / "proof.json"

    return save


@pytest.mark.parametrize(
    ("formula", "engine"),
    [
        (GRADED, "auto"),
        (GRADED, "z3"),
        (CANCELLATION, "auto"),
        ("(p (*) q) -> (p * q)", "auto"),
        ("(p * ~p) -> 1/4", "auto"),
        (families.rows_and_columns(3, families.LUKASIEWICZ), "auto"),
    ],
)
def test_z3_and_cvc5_accept_every_obligation(formula, engine, saved):
    path = saved(verify.prove(formula, engine=engine))
    assert verify.replay(path)
    assert set(map(cvc5_answer, json.loads(path.read_text())["content"]["obligations"])) == {"unsat"}


def rebuilt(change):
    """A forger who also makes the stored obligations fit the change."""

    def forge(content):
        change(content)
        content["obligations"] = LemmaProof.from_json(content).obligations()

    return forge


def change_a_constant(content):
    content["formulas"] = content["formulas"].replace("0.5 -> q", "0.6 -> q")


@pytest.mark.parametrize(
    "change",
    [
        change_a_constant,
        rebuilt(change_a_constant),
        lambda content: content["obligations"].pop(0),
        lambda content: content["lemmas"].pop(),
        rebuilt(lambda content: content["lemmas"][-1].update(cites=[])),
        rebuilt(lambda content: content["lemmas"][0].update(claim="false")),
        lambda content: content["lemmas"][0].update(claim="(+ 1.0 n0)"),
        rebuilt(lambda content: content["goal"].update(strictly=False)),
    ],
)
def test_a_changed_proof_is_rejected(change, saved):
    assert verify.replay(tampered(saved(verify.prove(GRADED)), change)).refuted


@pytest.mark.parametrize(
    "lemmas",
    [
        [Lemma("false", [], [0])],
        [Lemma("false", [], [-1])],
        [Lemma("true", [], [])],
        [Lemma("false)) (assert (not true", [], []), Lemma("false", [], [0])],
    ],
)
def test_forged_lemmas_prove_nothing(lemmas):
    assert verify.replay(LemmaProof(Entailment((), parse_formula("p")), [], lemmas)).refuted


def test_logarithms_are_only_for_product_logic(saved):
    def change(content):
        content["formulas"] = content["formulas"].replace("r => 0", "r => 1/2")

    assert "not in product logic" in verify.replay(tampered(saved(verify.prove(CANCELLATION)), change)).reason


def test_a_degree_is_shown_from_both_sides(saved):
    path = saved(verify.degree("~p | p (+) p"))
    assert verify.replay(path).reason.endswith("one gives it 2/3")
    assert verify.replay(tampered(path, rebuilt(lambda content: content["goal"].update(below="0.7")))).refuted
    assert verify.replay(tampered(path, lambda content: content["nearest"].update(p="2"))).refuted


def dimacs(grid):
    clauses = [*grid.clauses.pending, *([selector] for selector in grid.selectors)]
    rows = [
        f"p cnf {grid.clauses.variables} {len(clauses)}",
        *(" ".join(map(str, [*each, 0])) for each in clauses),
    ]
    return "\n".join([*rows, ""])


def instances():
    question = Entailment((parse_formula("0.8 -> p"),), parse_formula("(p (*) q (*) r) -> (q & r)"))
    return {
        "fuzzy-plain.smt2": verify.encode("prove", "p -> (q => p)").text,
        "fuzzy-pieces.smt2": str(PolarityEncoding(question).script()),
        "fuzzy-logarithms.smt2": verify.prove("p * p => p").evidence().obligations()[0],
        "fuzzy-grid.cnf": dimacs(GridEncoding(Entailment((parse_formula("p <-> ~p"),)), 2)),
    }


def test_the_published_instances_are_current():
    for name, script in instances().items():
        assert (ROOT / "encodings" / name).read_text("utf-8") == script
