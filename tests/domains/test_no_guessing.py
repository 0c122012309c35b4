"""A verdict is about the inputs, names and classes that the user meant, and says which."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import verify
from support import DATA
from verify.errors import InputError
from verify.exact import Box
from verify.formats.network_json import network_text, parse_network
from verify.testing import assert_proved

BIRDS = "signature b, f, p conditionals birds { (f|b), (b|p), (!f|p) }"


@pytest.fixture(autouse=True)
def among_the_faults(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(DATA / "faults", tmp_path / "faults"))


def network(weights, **keys):
    return parse_network(json.dumps({"layers": [{"weights": weights, "bias": [0] * len(weights)}], **keys}))


@pytest.mark.parametrize("classes", [None, [], ["no", "yes"]])
def test_network_json_keeps_ranges_and_classes(classes):
    again = parse_network(network_text(network([[1]], ranges=[[0, "1"]], classes=classes)))
    assert again.ranges == Box.unit(1)
    assert verify.info(again).to_json()["classes"] == classes and "ranges: [0, 1]" in str(verify.info(again))
    assert again.classes == (None if classes is None else tuple(classes))


@pytest.mark.parametrize(
    "keys",
    [
        {"ranges": []},
        {"ranges": [0, 1]},
        {"ranges": [[1, 0]]},
        {"ranges": [[0, 1], [0, 1]]},
        {"ranges": [[0, "wide"]]},
        {"classes": ["one"]},
        {"classes": ["same", "same"]},
    ],
)
def test_network_json_refuses_bad_ranges_and_classes(keys):
    with pytest.raises(InputError):
        network([[1]], **keys)


@pytest.mark.parametrize(
    "command",
    [
        ("check", "standardised.json", "--rule", "(!y0 | Top)"),
        ("encode", "check", "standardised.json", "--rule", "(!y0 | Top)"),
        ("equiv", "identity.json", "relu.json"),
        ("equiv", "identity.json", "relu.json", "--epsilon", "0.1"),
    ],
)
def test_no_domain_is_assumed(command, cli):
    run = cli(*command)
    assert run.status == 2 and "--box=0:1" in run.err and "--box rows.csv" in run.err


def test_the_rows_that_give_the_names_are_covered(cli):
    run = cli("check", "standardised.json", "--rule", "(!y0 | Top)", "--names", "standardised.csv", "--json")
    assert (run.status, run.json["box"]) == (1, [["-1.5", "1.6"], ["-1.3", "1.4"]])
    assert cli("equiv", "identity.json", "relu.json", "--names", "x.csv").status == 1
    run = cli("explain", "standardised.json", "standardised.csv", "--row", 2, "--json")
    assert run.json["box"] == [["-1.5", "1.6"], ["-1.3", "1.4"]]
    assert verify.check("standardised.json", rule=run.json["rule"], names="standardised.csv")


def test_rows_within_the_unit_box_keep_it_and_a_header_or_one_row_is_no_domain():
    for text in ("a\n", "a\n0.5\n", "a\n7\n7\n"):
        Path("rows.csv").write_text(text)
        with pytest.raises(InputError, match="--box"):
            verify.equiv("identity.json", "relu.json", names="rows.csv")
    with pytest.raises(InputError, match="single row"):
        verify.explain("standardised.json", [[0.2, 0.1]], row=0)
    Path("rows.csv").write_text("a,note\n0.5,3\n0.6,4\n")
    assert verify.equiv("identity.json", "relu.json", names="rows.csv", ignore="note").box == Box.unit(1)


def test_own_ranges_come_before_rows_and_say_what_they_leave_out():
    verdict = verify.check(network([[1]], ranges=[[0, 5]]), rule="(y0 >= 0 | Top)", names="x.csv")
    assert (verdict.proved, str(verdict.box), verdict.coverage) == (True, "[0, 5]", (1, 2))


def test_one_model_cannot_narrow_the_domain_of_another():
    wide = network([[1]], ranges=[[-1, 1]])
    narrow = verify.translate("relu.json", box=(0, 1)).model
    with pytest.raises(InputError, match="beyond the formula's range"):
        verify.equiv(wide, narrow)
    with pytest.raises(InputError, match="beyond the formula's range"):
        verify.equiv("identity.json", narrow, names="x.csv")
    assert verify.equiv("identity.json", narrow).box == Box.unit(1)
    relu = json.loads(Path("relu.json").read_text()) | {"ranges": [[0, 1]]}
    assert verify.equiv(wide, parse_network(json.dumps(relu))).refuted


@pytest.mark.parametrize(
    "command",
    [("soundness",), ("extract",), ("audit",), ("check", "--rule", "(y0 | Top)"), ("query", "(y0 | y0)")],
)
def test_the_papers_box_says_how_many_rows_it_covers(command, cli):
    arguments = (command[0], "scaled.json", *command[1:], "--tau", "0.3", "--names", "scaled.csv")
    assert "covers 0 of 4 rows" in cli(*arguments).out
    found = cli(*arguments, "--json").json
    assert (found["covered"], found["rows"]) == (0, 4)


@pytest.mark.parametrize(
    "command",
    [
        ("consistent", "--tau", "0.3", "--names"),
        ("soundness", "--tau", "0.3", "--rows"),
        ("classify", "--tau", "0.3"),
        ("tolerances",),
    ],
)
def test_other_commands_count_the_covered_rows(command, cli):
    assert "covers 0 of 4 rows" in cli(command[0], "scaled.json", *command[1:], "scaled.csv").out


@pytest.mark.parametrize(
    "box",
    [([0, 1], [2, 3]), ((0, 0), (1, 1)), (np.array([0, 1]), np.array([2, 3])), np.array([[0, 1], [2, 3]])],
)
def test_lows_and_highs_are_not_taken_for_ranges(box):
    with pytest.raises(InputError, match="lows and the highs"):
        verify.check("difference.json", rule="(y0 <= 0 | Top)", box=box)
    assert verify.check("difference.json", rule="(y0 <= 0 | Top)", box=[(0, 1), (2, 3)])


@pytest.mark.parametrize(
    ("premise", "vacuous"),
    [
        ("x0 >= 0.7, x0 + x1 <= 0.2", True),
        ("x0 + x1 > 2; x0 - x1 < -1", True),
        ("x0 + x1 <= 0.2, x0 - x1 > 0.2", True),
        ("x0 + x1 <= 0.2, x0 - x1 >= 0.2", False),
        ("Bottom", True),
        ("y0 > 1", True),
        ("y0 >= 1", False),
        ("Top", False),
    ],
)
def test_a_rule_about_no_input_is_vacuous(premise, vacuous, cli):
    run = cli("check", "difference.json", "--rule", f"(y0 >= -1 | {premise})", "--box=0:1", "--json")
    assert (run.status, run.json["vacuous"]) == (0, vacuous)


def test_a_vacuous_proof_says_so_and_fails_an_assertion():
    rule = verify.check("difference.json", rule="(y0 >= 5 | x0 >= 0.7, x0 + x1 <= 0.2)", box=(0, 1))
    for verdict in (rule, verify.check("identity.json", "inverted.vnnlib")):
        assert verdict.proved and verdict.to_json()["vacuous"] and "vacuous: " in str(verdict)
        with pytest.raises(AssertionError):
            assert_proved(verdict)


@pytest.mark.parametrize(("least", "vacuous"), [("0.2", False), ("0.21", True)])
def test_linear_constraints_can_leave_a_query_no_input(least, vacuous):
    query = f"""(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real)
        (assert (<= (+ X_0 X_1) 0.2)) (assert (>= (- X_0 X_1) {least})) (assert (>= Y_0 5))"""
    verdict = verify.check("difference.json", query, box=(0, 1))
    assert verdict.proved and verdict.vacuous is vacuous


@pytest.mark.parametrize("system", ["z", "p", "w", "lex", "c"])
def test_a_query_with_an_impossible_premise_is_vacuous(system):
    assert verify.query(BIRDS, "(f | b, !b)", system=system).vacuous
    assert not verify.query(BIRDS, "(f | b)", system=system).vacuous
    weak = "signature a, b, c conditionals weak { (b|a), (!b|a), (b|c) }"
    batch = verify.query(weak, "(c|a), (b|c)", system=system)
    assert batch.proved and batch.vacuous and [each.vacuous for each in batch.answers] == [True, False]


def test_an_undeclared_atom_does_not_sink_its_batch(cli):
    Path("birds.cl").write_text(BIRDS)
    run = cli("query", "birds.cl", "(f|b), (wings|b), (f|p)", "--json")
    assert run.status == 2 and "query 2: unknown atom 'wings'" in run.json["error"]
    assert [each["verdict"] for each in run.json["answers"]] == ["proved", "unknown", "refuted"]
    assert not verify.query(BIRDS, "(f|b), (wings|b)").proved
    assert cli("encode", "query", "birds.cl", "(f|b), (wings|b), (f|p)").status == 2


def test_a_rule_is_shown_as_it_was_parsed():
    rule = "(y0>=-1 // , x0 < 0\n | x0 < 1, x1 < 1; !x0 > 0)"
    claim = verify.check("difference.json", rule=rule, box=(0, 1)).claim
    assert claim == "the rule (y0>=-1 | (x0 < 1, x1 < 1); !(x0 > 0)) holds"


def test_a_query_is_shown_in_its_own_variables():
    assert verify.check("binary_01.onnx", "first_column.vnnlib").claim == "no input has Y_0 >= 0.5"
    assert "X_0 >= 1 and X_0 <= 0" in verify.check("identity.json", "inverted.vnnlib").claim


def test_a_query_indexes_the_columns_of_the_file(cli):
    assert cli("check", "binary_01.onnx", "first_column.vnnlib", "--result", "r.txt").status == 1
    values = dict(line.strip("( )").split() for line in Path("r.txt").read_text().splitlines()[1:])
    assert float(values["Y_0"]) > 0.88
    assert cli("check", "binary_01.onnx", "both_columns.vnnlib").status == 0


@pytest.mark.parametrize(
    ("model", "first", "second"),
    [("binary_labels.onnx", "benign", "malignant"), ("binary_01.onnx", "class_0", "class_1")],
)
def test_both_classes_of_a_binary_classifier_have_names(model, first, second, cli):
    def status(rule):
        return cli("check", model, "--rule", rule, "--box=0:1").status

    assert status(f"({first} | x0 <= 0.25)") == status(f"({second} | x0 >= 0.75)") == 0
    assert status(f"({first} | x0 >= 0.75)") == status(f"({second} | x0 <= 0.25)") == 1
    assert status(f"({first} > 0.88 | x0 <= 0.25)") == 0
    assert status("(y0 | x0 >= 0.75)") == status("(y0 >= 0.5 | x0 >= 0.75)") == status("(y1 | Top)") == 2
    assert verify.explain(model, [[0.1], [0.9]], row=0).label == first


def test_the_first_class_is_active_where_the_second_is_inactive():
    binary = network([[-4]], head="sigmoid", classes=["no", "yes"])
    assert verify.check(binary, rule="(no, !yes | x0)", tau=0.3)
    assert not verify.check(binary, rule="(no | x0 > 0)", tau=0.3)
    assert "yes" in verify.extract(binary, tau=0.3).base.signature


@pytest.mark.parametrize("model", ["regressor.onnx", "plus_100.json"])
def test_a_regressor_has_no_class(model, cli):
    explain = ("explain", model, "x.csv", "--row", 1, "--box=-2:1")
    assert cli(*explain).status == 2
    assert cli(*explain, "--head", "sigmoid").status == 0
    assert cli("equiv", model, "plus_100.json", "--same-class", "--box=0:1").status == 2
    assert cli("check", model, "--rule", "(y0 | Top)", "--box=0:1").status == 2
    assert cli("check", model, "--rule", "(y0 <= 1e9 | Top)", "--box=0:1").status == 0


def test_a_regressor_with_several_outputs_has_no_class():
    with pytest.raises(InputError, match="regressor"):
        verify.check(network([[1], [-1]], classes=[]), rule="(y0 | Top)", box=(0, 1))


def test_a_softmax_needs_two_logits(cli):
    run = cli("equiv", "identity.json", "plus_100.json", "--head", "softmax", "--same-class", "--box=-1:1")
    assert run.status == 2 and "two logits" in run.err


def test_models_are_paired_by_name(cli):
    assert cli("equiv", "age_dose.json", "dose_age.json", "--box=0:1").status == 1
    assert cli("equiv", "age_dose.json", "malignant.json", "--box=0:1").status == 2
    assert cli("equiv", "age_dose.json", "difference.json", "--box=0:1").status == 0
    assert verify.equiv("age_dose.json", "dose_age.json", box=(0, 1), names=["u", "v"]).refuted
    scaler = {"factor": [2, 4], "offset": [0, 0]}
    swapped = network([["-1/2", "1/4"]], inputs=["Dose", "Age"], scaler=scaler, ranges=[[0, 1], [5, 6]])
    verdict = verify.equiv("age_dose.json", swapped)
    assert verdict.proved and str(verdict.box) == "[5, 6] × [0, 1]"


def test_reordered_classes_break_ties_in_their_own_order():
    left, right = network([[1], [-1]], outputs=["cat", "dog"]), network([[-1], [1]], outputs=["dog", "cat"])
    assert verify.equiv(left, right, box=(-1, 1))
    assert verify.equiv(left, right, box=(0.1, 1), same_class=True)
    assert verify.equiv(left, right, box=(-1, 1), same_class=True).counterexample.point == (0,)


def test_given_names_do_not_quietly_replace_a_models_own():
    for names in (["dose", "age"], ["age", "weight"]):
        with pytest.raises(InputError, match="names conflict"):
            verify.load("age_dose.json", names=names)
    assert "age as years" in str(verify.info("age_dose.json", names=["years", "mg"]))
    Path("rows.csv").write_text("dose,age\n1,50\n2,60\n")
    verdict = verify.check("age_dose.json", rule="(benign >= 48 | Top)", names="rows.csv")
    assert verdict.proved and str(verdict.box) == "[50, 60] × [1, 2]"


def test_an_ambiguous_name_is_refused(cli):
    run = cli("check", "feature_y1.json", "--rule", "(y1 >= 0 | Top)", "--box=0:1")
    assert run.status == 2 and "ambiguous" in run.err
    with pytest.raises(InputError, match="'x0'"):
        verify.check(network([[1, 1]], inputs=["x1", "x2"]), rule="(x0 = x1 | Top)", box=(0, 1))


def test_no_old_answer_is_left_and_no_other_file_is_lost(cli):
    assert cli("check", "binary_01.onnx", "inverted.vnnlib", "--result", "r.txt").status == 0
    assert cli("check", "missing.json", "first_column.vnnlib", "--result", "r.txt").status == 2
    assert not Path("r.txt").exists()
    assert cli("check", "missing.json", "first_column.vnnlib", "--result", "x.csv").status == 2
    assert Path("x.csv").exists()


def test_a_query_in_floats_is_unsat_only_on_request(cli):
    run = cli("check", "plus_100.json", "float32.vnnlib", "--result", "r.txt")
    assert "in real arithmetic" in run.out.splitlines()[0] and Path("r.txt").read_text() == "unknown\n"
    assert cli("check", "plus_100.json", "float32.vnnlib", "--result", "r.txt", "--real").status == 0
    assert Path("r.txt").read_text() == "unsat\n"


@pytest.mark.parametrize("command", [("extract",), ("consistent",), ("query", "(y0|h1_0)"), ("rank", "y0")])
def test_a_synaptic_base_needs_no_tolerance(command, cli):
    assert cli(command[0], "scaled.json", *command[1:], "--kind", "forward").status == 0
    assert "--tau" in cli(command[0], "scaled.json", *command[1:]).err
