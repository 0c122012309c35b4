"""A name means the same in a claim, in its evidence and in the user's model."""

import pytest

from support import DATA


@pytest.fixture(autouse=True)
def among_faults(monkeypatch):
    monkeypatch.chdir(DATA / "faults")


@pytest.mark.parametrize(
    ("evidence", "models"),
    [
        ("forged_spelling.json", ["unnamed_difference.json"]),
        ("forged_classless.json", ["binary_01.onnx"]),
        ("same_class_unnamed.json", ["says_benign.json", "says_malignant.json"]),
    ],
)
def test_evidence_is_not_tied_to_a_model_of_which_its_claim_is_false(cli, evidence, models):
    assert cli("replay", evidence).status == 0
    assert cli("replay", evidence, *(word for model in models for word in ("--model", model))).status == 1


@pytest.mark.parametrize("evidence", ["forged_rounding.json", "forged_same_class.json"])
def test_evidence_that_pairs_conflicting_names_does_not_stand(cli, evidence):
    assert cli("replay", evidence).status == 1


@pytest.mark.parametrize(
    ("model", "rule", "box", "status"),
    [
        ("top_and_bottom.json", "(Top | x0 >= 0.5)", "0:1", 2),
        ("top_and_bottom.json", '("Top" | x0 >= 0.5)', "0:1", 1),
        ("numbered_features.json", "(y0 <= 2019 | Top)", "-5:5", 2),
        ("numbered_features.json", '(y0 <= "2019" | Top)', "-5:5", 1),
        ("numbered_features.json", "(y0 <= 02019 | Top)", "-5:5", 0),
    ],
)
def test_the_syntax_of_rules_shadows_no_name(cli, model, rule, box, status):
    assert cli("check", model, "--rule", rule, "--box", box).status == status


def test_digits_that_stand_apart_are_not_run_together(cli):
    assert cli("equiv", "digits_apart.json", "digits_apart_otherwise.json", "--box", "0:1").status == 2
