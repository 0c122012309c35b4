"""A formula means what a reader would take it to mean, or is refused, and its verdict shows it."""

import pytest

import verify
from support import DATA
from verify.checks.prover.search import verdicts
from verify.errors import Undecided
from verify.formats.fuzzy_file import parse_fuzzy
from verify.formats.fuzzy_syntax import parse_formula, parse_term
from verify.fuzzy.formula import atom
from verify.networks.network import Layer, Network

SIGMOID_HEAD = DATA / "faults" / "sigmoid_head.fuzzy"
SCALES = """
input p
input age range [20, 60] scale [0, 100]
output a scale [0, 10] = 0.5 * p
output b scale [0, 10] = p
output c scale [0, 1/10] = p
"""
OPERATORS = ["p²", "Δp", "pⁿ", "¼", "p½", "Σp", "pΛq", "ǃp", "pʼ", "_Lp", "false"]
LOOK_ALIKES = ["x₁", "𝑝", "ｐ", "\u212a", "µ", "\u1100\u1161"]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [(["prove", "p² -> p"], 0), (["prove", "Δp -> p"], 0), (["satisfy", "p²", "~p"], 1)],
)
def test_an_operator_is_not_part_of_an_atom(cli, arguments, status):
    assert cli(*arguments).status == status


@pytest.mark.parametrize("word", [*OPERATORS, *LOOK_ALIKES])
def test_a_misleading_word_is_a_name_only_in_quotes(word):
    for parse in [parse_term] if word in ("p²", "Δp") else [parse_formula, parse_term]:
        with pytest.raises(verify.InputError, match="put it in quotes"):
            parse(f"q * {word}")
    assert parse_formula(f'"{word}"') is parse_formula(atom(word).text()) is atom(word)


@pytest.mark.parametrize("word", ["φ", "größe", "возраст", "年齢", "データ", "p'", "_1", "top"])
def test_plain_words_of_any_script_need_no_quotes(word):
    assert parse_formula(word).text() == word


def test_a_file_may_declare_any_word_but_a_claim_must_quote_it():
    model = parse_fuzzy("input Δt\ninput m²\noutput y = Δt & m²")
    assert verify.prove('y -> "m²"', model=model)
    with pytest.raises(verify.InputError, match="superscript two"):
        verify.prove("y -> m²", model=model)
    with pytest.raises(verify.InputError, match=r"line 2.*subscript two"):
        parse_fuzzy("input p\noutput y = p₂")


@pytest.mark.parametrize("suffix", [".fuzzy", ".term"])
def test_any_feature_name_is_written_so_that_it_reads_back(tmp_path, suffix):
    names = (*OPERATORS, *LOOK_ALIKES, "p", "e\u0301", "a\nb", "let", "#")
    path = tmp_path / f"model{suffix}"
    assert verify.translate(Network((Layer.of([[1] * len(names)]),), input_names=names), path)
    assert tuple(each.name for each in verify.load(path).inputs) == names


@pytest.mark.parametrize("command", [["prove"], ["satisfy"], ["degree"], ["encode", "prove"]])
def test_an_output_with_a_head_is_not_silently_its_rescaled_score(cli, command):
    run = cli(*command, SIGMOID_HEAD, "0.4 -> y0")
    expected = {"prove": "REFUTED", "satisfy": "input: x0", "degree": "0.7193]", "encode": "logarithm"}
    assert expected[command[0]] in run.out and "rescaled" not in run.out + run.err
    assert cli(*command, SIGMOID_HEAD, "0.4 -> y0", "--rescaled").status == 0


def test_the_verdict_says_what_a_rescaled_name_stood_for(cli):
    run = cli("prove", SIGMOID_HEAD, "0.4 -> y0", "--rescaled")
    assert "y0: the place of the score before the sigmoid on the scale [-10, 10]" in run.out


def test_a_head_counts_even_on_the_unit_scale():
    with pytest.raises(verify.InputError, match="before the tanh"):
        verify.prove("p -> y", model=parse_fuzzy("head tanh\ninput p\noutput y = p"))


@pytest.mark.parametrize(
    ("formula", "given"),
    [("b -> c", []), ("age -> 0.6", []), ("p", ["0.5 -> age"]), ("~(b -> a)", []), (atom("b"), []), ([], [])],
)
def test_a_claim_that_scales_would_change_is_refused(formula, given):
    with pytest.raises(verify.InputError, match="--rescaled"):
        verify.prove(formula, given=given, model=parse_fuzzy(SCALES))


def test_names_on_one_scale_can_be_put_in_order_but_not_measured():
    model = parse_fuzzy(SCALES)
    assert verify.prove("(a -> b) & (p | (a <-> a))", given="0.5 -> p", model=model)
    assert verify.prove("b -> a", model=model).refuted
    with pytest.raises(verify.InputError, match="--rescaled"):
        verify.degree("b -> a", model=model)


def test_a_name_of_both_an_input_and_an_output_is_refused():
    model = verify.translate(DATA / "faults" / "feature_y1.json").model
    with pytest.raises(verify.InputError, match="ambiguous"):
        verify.prove("y1 -> y1", model=model)


@pytest.mark.parametrize("command", ["prove", "satisfy", "degree"])
def test_the_formula_is_shown_as_it_was_parsed(cli, command):
    assert "formula: p & q -> p\n" in cli(command, "((p∧q) → (p))").out
    assert cli(command, "p & q -> p", "--json").json["formulas"] == ["p & q -> p"]


def test_premises_are_shown_in_refuted_and_unknown_verdicts(monkeypatch):
    def give_up(*_):
        raise Undecided("too hard")

    assert "premise: p | q" in repr(verify.prove("p", given="p ∨ q"))
    monkeypatch.setattr(verdicts, "settle", give_up)
    verdict = verify.prove("p", given="p | q")
    assert verdict.unknown and verdict.to_json()["premises"] == ["p | q"]


def test_a_formula_whose_tree_is_exponential_is_shown_briefly():
    formula = atom("p")
    for _ in range(200):
        formula = formula & formula
    verdict = verify.satisfy(formula, [f"q{index}" for index in range(50)])
    assert len(repr(verdict)) < 2000 and "201 distinct parts" in repr(verdict) and "43 more" in repr(verdict)
    assert parse_formula(verdict.to_json()["formulas"][0]) is formula


@pytest.mark.parametrize("engine", ["auto", "z3"])
@pytest.mark.parametrize("command", ["prove", "degree"])
def test_a_proof_from_contradictory_premises_is_vacuous(cli, command, engine):
    asked = [command, "q -> q", "--engine", engine, "--given", "0.6 -> p", "--given"]
    assert cli(*asked, "p * p -> 0.35", "--json").json["vacuous"] is True
    assert "vacuous" in cli(*asked, "p -> 0.5").out
    assert cli(*asked, "p -> 0.6", "--json").json["vacuous"] is False


def test_premises_outside_the_ranges_make_a_proof_vacuous():
    assert verify.prove("c", given="0.7 -> age", model=parse_fuzzy(SCALES), rescaled=True).vacuous


def test_premises_that_stay_open_are_not_called_satisfiable(monkeypatch):
    def only_goals(question, engine="auto", honest=verdicts.settle):
        if question.goal is None:
            raise Undecided("too hard")
        return honest(question, engine)

    monkeypatch.setattr(verdicts, "settle", only_goals)
    verdict = verify.prove("p", given="p")
    assert verdict.proved and verdict.vacuous is None and "perhaps vacuous" in repr(verdict)
