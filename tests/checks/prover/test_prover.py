import csv
import json
import sys
from fractions import Fraction
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import verify
from support import DATA, fuzzy
from support import fuzzy_families as families
from support.equivalence import cvc5_answer
from verify import InputError
from verify.checks.prover.search import engines
from verify.checks.prover.search import settle as search
from verify.core import deadline
from verify.encoders.normal_form import layering
from verify.errors import Rejected
from verify.exact import Rational
from verify.experiments.families import relu_network
from verify.formats.fuzzy_file import parse_fuzzy
from verify.fuzzy.evaluate import value
from verify.fuzzy.formula import atom

KNOWN = list(csv.DictReader((DATA / "fuzzy" / "known.csv").read_text("utf-8").splitlines()))
MODEL = """
input size range [10, 20] scale [0, 40]
let big = size (+) size
output y scale [0, 100] = big (-) 1/4
"""


@pytest.fixture
def model(tmp_path):
    (tmp_path / "m.fuzzy").write_text(MODEL)
    return tmp_path / "m.fuzzy"


@pytest.mark.parametrize("row", KNOWN, ids=lambda row: row["note"])
def test_known_formulas(row):
    assert verify.prove(row["formula"]).proved == (row["valid"] == "true")
    found = verify.degree(row["formula"])
    assert found.attained == ("not attained" not in row["note"])
    if row["min_degree"]:
        assert found.degree == Fraction(row["min_degree"])
    else:
        low, high = found.enclosure
        assert (3 - 2 * high) ** 2 < 5 < (3 - 2 * low) ** 2
        assert high - low < 1e-18


@pytest.mark.parametrize("connectives", [fuzzy.LUKASIEWICZ, fuzzy.PRODUCT, fuzzy.EVERYTHING])
@settings(max_examples=25)
@given(data=st.data())
def test_agrees_with_plain_z3_and_exact_evaluation(connectives, data):
    goal, *premises = data.draw(st.lists(fuzzy.trees(connectives, 5), min_size=1, max_size=3))
    question = {"formula": fuzzy.text(goal), "given": [fuzzy.text(premise) for premise in premises]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(search, "_MOST_SAMPLES", 0)
        verdict = verify.prove(**question)
    assert bool(verdict) == bool(verify.prove(**question, engine="z3"))
    models = (point for point in fuzzy.grid(2) if all(fuzzy.value(each, point) == 1 for each in premises))
    assert verdict.refuted or all(fuzzy.value(goal, point) == 1 for point in models)


@pytest.mark.parametrize("logic", [families.LUKASIEWICZ, families.PRODUCT])
def test_families_beyond_the_plain_encoding(logic):
    assert verify.prove(families.powered_axiom(300, 6, logic), timeout=30)
    assert verify.prove(families.rows_and_columns(6, logic), timeout=30)
    assert not verify.prove(families.rows_and_columns(6, logic).replace("p0_0", "q", 1), timeout=30)


@pytest.mark.parametrize(("share", "method"), [(0.1, "SAT on multiples of 1/2"), (0.6, "on a SAT core")])
def test_many_clauses_go_to_the_grid(share, method):
    clauses = families.random_clauses(80, 1, share)
    verdict = verify.satisfy(" & ".join(f"({clause})" for clause in clauses))
    assert verdict.method.endswith(method)
    assert bool(verdict) == bool(verify.satisfy(clauses, engine="z3"))
    assert verify.replay(verdict)


def test_a_deep_formula_is_sampled_before_it_is_encoded():
    deep = "".join(f"(p{index} {'&|'[index % 2]} " for index in range(2000)) + "q" + ")" * 2000
    assert verify.prove(deep).method == "sampling"


def test_a_degree_that_runs_out_of_time_says_what_is_known(monkeypatch):
    def too_slow(*_, **__):
        monkeypatch.setattr(deadline, "time", SimpleNamespace(monotonic=lambda: 1e18))
        deadline.check()

    monkeypatch.setattr("verify.checks.prover.search.degree.solve_exactly", too_slow)
    assert "known to lie in [0, " in verify.degree("p | ~p", timeout=100).reason


def test_an_answer_between_the_grid_points_is_found():
    padding = [f"a{index} (+) b{index}" for index in range(30)]
    assert verify.satisfy("(p (+) p) <-> ~p", padding).valuation["p"] == Fraction(1, 3)


def test_strictness_is_exact():
    assert verify.prove("p -> 1/3", given="(p (+) p) -> ~p")
    assert not verify.prove("p -> 0.333333333333", given="(p (+) p) -> ~p")
    assert verify.prove("p => q", given="~p")
    assert not verify.satisfy("p => 0", "1e-30 -> p")


def test_contradictory_premises_are_pointed_out():
    assert "no valuation satisfies" in verify.prove("q", given=["p", "~p"]).notes[0]
    assert not verify.prove("q", given=["p", "p -> q"]).notes
    found = verify.degree("q", given=["p", "~p"])
    assert (found.degree, found.attained, len(found.notes)) == (1, False, 1)


@pytest.mark.parametrize("engine", ["auto", "z3"])
def test_degrees_under_premises(engine):
    assert verify.degree("q", given=["0.8 -> p", "0.7 -> (p -> q)"], engine=engine).degree == Fraction(1, 2)
    found = verify.degree("1/3 (+) p", given="(p => 0) => 0", engine=engine)
    assert (found.degree, found.attained) == (Fraction(1, 3), False)


def test_a_rational_degree_with_a_long_denominator_is_exact():
    assert verify.degree("p * p", given="0.1234567 -> p").degree == Fraction("0.1234567") ** 2


def test_an_irrational_witness_is_saved_and_replayed(cli, tmp_path):
    run = cli("prove", "0", "--given", "p * p <-> 1/2", "--json", "--save", tmp_path / "c.json")
    assert run.status == 1
    assert run.json["counterexample"]["valuation"]["p"]["polynomial"] == ["-1", "0", "2"]
    assert verify.replay(tmp_path / "c.json")
    other_root = fuzzy.tampered(tmp_path / "c.json", lambda content: content["valuation"]["p"].update(root=1))
    assert verify.replay(other_root).refuted


def test_a_wrong_witness_is_never_returned(monkeypatch):
    monkeypatch.setattr(search, "solve_exactly", lambda _: engines.Settlement("planted", {"p": Rational(0)}))
    with pytest.raises(Rejected):
        verify.prove("p -> p")


def test_deep_formulas():
    formula = p = atom("p")
    for _ in range(2 * sys.getrecursionlimit()):
        formula = ~(formula >> ~p)
    assert verify.prove(formula >> p)


def test_commands(cli):
    assert cli("prove", "p | ~p", "--json").json["counterexample"]["value"] == "0.5"
    assert Fraction(cli("satisfy", "p <-> ~p", "q", "--json").json["valuation"]["p"]) == Fraction(1, 2)
    assert json.loads(cli("degree", "~p | p (+) p", "--json").out)["degree"] == "2/3"
    assert cli("satisfy", "p", "~p").status == 1
    assert "premise 2: column 2" in cli("prove", "p", "--given", "q", "--given", "q)").err
    assert "one formula" in cli("prove", "p", "q").err


def test_a_file_gives_names_and_ranges(cli, model):
    assert cli("prove", model, "1/4 -> y", "--rescaled").status == 0
    assert cli("prove", "1/4 -> y", "--model", model, "--rescaled").status == 0
    run = cli("prove", "y -> 1/2", "--model", model, "--rescaled", "--json")
    assert 15 < Fraction(run.json["counterexample"]["input"][0]) <= 20
    assert run.json["box"] == [["10", "20"]]
    assert verify.degree(model, rescaled=True).degree == Fraction(1, 4)
    assert verify.prove(atom("y") >> atom("big"), model=model, rescaled=True)
    with pytest.raises(InputError, match="did you mean 'big'"):
        verify.prove("bigg", model=model)
    with pytest.raises(InputError, match="can't read it"):
        verify.prove("y", model="network.onnx")


@pytest.mark.parametrize("logic", ["rpl-product", "rpl"])
def test_claims_about_a_network_agree_with_z3(logic, monkeypatch):
    model = verify.translate(relu_network("2-4-2", 0), logic=logic, box=(-1, 1)).model
    first = model.inputs[0]
    premise = atom(first.name) >> first.truth(Rational(1, 2))
    about = {"given": premise, "model": model, "rescaled": True}
    least = verify.degree("y0", **about).degree
    monkeypatch.setattr(search, "_MOST_SAMPLES", 0)
    monkeypatch.setattr(search, "_NETWORK_SIZE", 0)
    monkeypatch.setattr(search, "_LARGE_NETWORK_SIZE", 0)
    below, above = (
        verify.prove(max(0, least + Rational(step, 1000)) >> atom("y0"), **about) for step in (-1, 1)
    )
    assert below.proved and "branch and bound" in below.method
    assert verify.replay(below, model=model).stated["formula"].endswith("-> y0")
    assert above.refuted and value(premise, above.counterexample.valuation) == 1


def test_a_wrong_rewriting_into_a_network_proves_nothing(monkeypatch):
    model = parse_fuzzy("input p\ninput q\noutput y = (p & q) (+) (p & ~q)")
    assert verify.prove("~y", model=model).refuted
    honest = layering._layer

    monkeypatch.setattr(layering, "_layer", lambda neurons, *rest: honest([{}] * len(neurons), *rest))
    for limit in ("_MOST_SAMPLES", "_NETWORK_SIZE", "_LARGE_NETWORK_SIZE"):
        monkeypatch.setattr(search, limit, 0)
    with pytest.raises(Rejected, match="differs from them"):
        verify.prove("~y", model=model)


@pytest.mark.parametrize(
    ("command", "formula", "answer"),
    [("prove", '"a|b)" -> "a|b)"', "unsat"), ("degree", "p | ~p", "sat"), ("satisfy", "p & ~p", "unsat")],
)
def test_plain_encodings_suit_another_solver(command, formula, answer):
    assert cvc5_answer(verify.encode(command, formula).text) == answer
