"""A replay shows what was proved and of which model, and `--model` ties that to the user's own file."""

import json
import shutil
from dataclasses import replace

import pytest

import verify
from support import DATA
from verify.core.evidence import digest

BIRDS = "signature b,f,p conditionals birds{(f|b), (b|p), (!f|p)}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(DATA / "faults", tmp_path, dirs_exist_ok=True)
    for name in ("network.json", "network.fuzzy", "network.term"):
        shutil.copy(DATA / "stored" / name, tmp_path)
    for name in ("ambiguous_input.json", "cases_but_sound.json"):
        shutil.copy(DATA / "soundness" / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "birds.cl").write_text(BIRDS)
    (tmp_path / "other.cl").write_text(BIRDS.replace("(b|p)", "(f|p)"))
    (tmp_path / "ab.csv").write_text("a,b\n0.25,0.5\n1,0\n")
    fuzzy = (tmp_path / "network.fuzzy").read_text()
    (tmp_path / "other.fuzzy").write_text(fuzzy.replace("a (-) b", "a (+) b"))


def saved(cli, *command):
    assert cli(*command, "--save", "e.json").status in (0, 1)
    return "e.json"


@pytest.mark.parametrize(
    ("command", "label", "text"),
    [
        (("prove", "p & q -> p"), "formula", "p & q -> p"),
        (("prove", "p | ~p"), "formula", "p | ~p"),
        (("prove", "q", "--given", "p & q"), "premises", "p & q"),
        (("satisfy", "p (+) q"), "formulas", "p (+) q"),
        (("prove", "network.fuzzy", "y1 -> y0", "--rescaled"), "formula", "y1 -> y0"),
        (("check", "identity.json", "first_column.vnnlib"), "violation", "Y_0 >= 0.5"),
        (("check", "binary_01.onnx", "both_columns.vnnlib"), "violation", "Y_1"),
        (("check", "identity.json", "--rule", "(y0 >= 0 | Top)", "--box=0:3"), "rule", "y0 >= 0"),
        (("check", "identity.json", "--rule", "(y0 >= 1 | Top)", "--box=0:3"), "domain", "x0 in [0, 3]"),
        (("equiv", "identity.json", "relu.json", "--box=0:2"), "domain", "x0 in [0, 2]"),
        (("query", "birds.cl", "(f|p)"), "not inferred", "(f|p)"),
        (("audit", "ambiguous_input.json", "--tau", "0.3"), "tau", "0.3"),
    ],
)
def test_the_claim_is_shown(cli, command, label, text):
    run = cli("replay", saved(cli, *command))
    [line] = [line for line in run.out.splitlines() if line.startswith(f"  {label}: ")]
    assert run.status == 0 and text in line
    assert text in str(cli("replay", "e.json", "--json").json["stated"][label])


def test_the_model_is_shown_with_a_digest_of_its_function(cli):
    def model(name):
        proof = saved(cli, "check", name, "--rule", "(x0 >= 0 | Top)", "--box=0:1")
        [described] = cli("replay", proof, "--json").json["models"]
        assert described["digest"] in cli("replay", proof).out
        return described

    named, plain, other = map(model, ("age_dose.json", "difference.json", "identity.json"))
    assert (named["shape"], named["inputs"]) == ("2-1", ["age", "dose"])
    assert named["digest"] == plain["digest"] != other["digest"]


def test_a_name_starts_no_line_of_its_own():
    network = replace(verify.load("identity.json"), input_names=("a\n  model: \x1b[2Jyours",))
    shown = repr(verify.replay(verify.check(network, rule="(y0 >= 0 | Top)", box=(0, 1))))
    assert shown.count("\n  model: ") == 1 and "\x1b" not in shown


@pytest.mark.parametrize(
    ("command", "vacuous"),
    [
        (("check", "difference.json", "--rule", "(y0 >= 5 | x0 >= 0.7, x0 + x1 <= 0.2)", "--box=0:1"), True),
        (("check", "difference.json", "--rule", "(x0 <= 2 | Top)", "--box=0:1"), False),
        (("check", "identity.json", "inverted.vnnlib"), True),
        (("prove", "q", "--given", "p & ~p"), True),
        (("prove", "q", "--given", "p & q"), False),
        (("satisfy", "p & ~p"), False),
        (("query", "birds.cl", "(f|b,!b)"), True),
        (("query", "birds.cl", "(b|p,f,b)", "--system", "p"), False),
        (("soundness", "cases_but_sound.json", "--tau", "0"), True),
        (("soundness", "cases_but_sound.json", "--tau", "0.3"), False),
    ],
)
def test_a_proof_about_no_input_is_marked(cli, command, vacuous):
    assert cli("replay", saved(cli, *command), "--json").json["vacuous"] is vacuous
    assert ("vacuous" in cli("replay", "e.json").out) is vacuous


@pytest.mark.parametrize(
    ("command", "own", "other"),
    [
        ("check identity.json --rule (y0>=0|Top) --box=0:1", "identity.json", "plus_100.json"),
        ("check identity.json first_column.vnnlib", "identity.json", "relu.json"),
        ("check binary_01.onnx both_columns.vnnlib", "binary_01.onnx", "binary_labels.onnx"),
        ("check network.fuzzy --rule (y0>=0|Top)", "network.fuzzy", "other.fuzzy"),
        ("check network.term --rule (y0>=1|Top) --box=0:0.5", "network.term", "other.fuzzy"),
        ("check difference.json --rule (y0>=-1|Top) --names ab.csv", "difference.json", "age_dose.json"),
        (
            "check difference.json --rule (y0|x0>x1) --box=0:1 --head sigmoid",
            "difference.json --head sigmoid",
            "difference.json",
        ),
        ("explain network.fuzzy ab.csv --row 0", "network.fuzzy", "difference.json"),
        ("equiv identity.json relu.json --box=0:1", "relu.json", "plus_100.json"),
        (
            "equiv identity.json relu.json --box=-1:1",
            "relu.json --model identity.json",
            "relu.json --model relu.json",
        ),
        ("equiv age_dose.json dose_age.json --box=0:1", "dose_age.json", "malignant.json"),
        ("equiv network.json network.term --epsilon 0.1", "network.term", "other.fuzzy"),
        ("translate network.json -o t.fuzzy", "network.json --model t.fuzzy", "other.fuzzy"),
        ("translate network.json -o t.onnx", "network.json --model t.onnx", "other.fuzzy"),
        ("translate network.fuzzy -o t.term --simplify 0.1", "network.fuzzy --model t.term", "other.fuzzy"),
        ("prove network.fuzzy y1->y0 --rescaled", "network.fuzzy", "other.fuzzy"),
        ("prove network.fuzzy a->a", "network.fuzzy", "other.fuzzy"),
        ("consistent birds.cl", "birds.cl", "other.cl"),
        ("consistent other.cl", "other.cl", "identity.json"),
        ("query birds.cl (f|b)", "birds.cl", "other.cl"),
        ("consistent ambiguous_input.json --tau 0.3", "ambiguous_input.json", "cases_but_sound.json"),
        ("consistent ambiguous_input.json --kind forward", "ambiguous_input.json", "birds.cl"),
        ("audit ambiguous_input.json --tau 0.3", "ambiguous_input.json", "cases_but_sound.json"),
        ("soundness ambiguous_input.json --tau 0.3", "ambiguous_input.json", "cases_but_sound.json"),
        ("soundness cases_but_sound.json --tau 0.3", "cases_but_sound.json", "birds.cl"),
    ],
)
def test_evidence_stands_only_for_its_own_model(cli, command, own, other):
    proof = saved(cli, *command.split())
    tied = cli("replay", proof, "--model", *own.split())
    assert tied.status == 0 and own.split()[0] in tied.out
    wrong = cli("replay", proof, "--model", *other.split())
    assert wrong.status == 1 and "not about" in wrong.out


def test_models_are_given_in_python_too():
    network = verify.load("identity.json")
    verdict = verify.equiv(network, "relu.json", box=(0, 1))
    assert verify.replay(verdict, model=network) and verify.replay(verdict, model=[network, "relu.json"])
    assert verify.replay(verdict, model=[network] * 3).refuted
    assert verify.replay(verify.prove("p -> p"), model=network).refuted
    for bad in ({"model": "missing.json"}, {"model": []}, {"head": "sigmoid"}):
        with pytest.raises(verify.InputError):
            verify.replay(verdict, **bad)


def test_swapped_names_tie_no_proof_to_a_model_without_names():
    swapped = replace(verify.load("two_outputs.json"), output_names=("y1", "y0"))
    verdict = verify.check(swapped, rule="(y1 >= 0.5 | Top)", box=(0, 1))
    assert verdict.proved and verify.replay(verdict, model="two_outputs.json").refuted


def test_dropped_names_pair_no_models_by_position(cli, tmp_path):
    saved(cli, "equiv", "difference.json", "difference.json", "--box=0:1")
    assert cli("replay", "e.json", "--model", "age_dose.json", "--model", "dose_age.json").status == 1
    document = json.loads((tmp_path / "e.json").read_text())
    document["content"]["left"]["network"]["inputs"] = ["age", "dose"]
    document["content"]["right"]["network"]["inputs"] = ["dose", "age"]
    (tmp_path / "e.json").write_text(json.dumps(document | {"sha256": digest(document["content"])}))
    assert cli("replay", "e.json").status == 1
