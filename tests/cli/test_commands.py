"""What all commands have in common."""

import subprocess
import sys

import pytest

import verify
from support import DATA, EXPORTS
from verify.solvers.smt import solve

RELU = EXPORTS / "iris_torch_relu_logits_4-8-3_legacy.onnx"
SPLIT = DATA / "soundness" / "ambiguous_input.json"
BIRDS = "signature\nb,p,f\nconditionals\nbirds{(f|b),(b|p),(!f|p)}"
PROPERTY = "".join(f"(declare-const X_{i} Real)(assert (<= 0 X_{i} 1))" for i in range(4))
PROPERTY += "".join(f"(declare-const Y_{i} Real)" for i in range(3)) + "(assert (>= Y_0 100))"

# The arguments of each check, and whether its encoding is satisfiable.
ENCODED = {
    "equiv": ([RELU, RELU, "--box", "0.5:0.6"], False),
    "prove": (["p | ~p"], True),
    "satisfy": (["p (*) ~p"], False),
    "degree": (["p | ~p"], True),
    "consistent": (["birds.cl"], True),
    "query": (["birds.cl", "(!f|p,b)"], False),
    "audit": ([SPLIT, "--tau", "0.3", "--claim", "proposition-2"], False),
    "soundness": ([SPLIT, "--tau", "0.3"], True),
    "check": ([RELU, "high.vnnlib"], False),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "birds.cl").write_text(BIRDS)
    (tmp_path / "high.vnnlib").write_text(PROPERTY)
    return tmp_path


def test_the_demo_gives_the_verdicts_that_it_should(cli):
    run = cli("demo", "--json")
    assert run.status == 0
    assert [step["verdict"] for step in run.json["steps"]] == ["proved"] * 3 + ["refuted"] * 2 + ["proved"]
    assert any("values" in each for rule in run.json["steps"][-1]["rules"] for each in rule["conditions"])


def test_every_export_exists_and_is_documented():
    assert [name for name in dir(verify) if not getattr(verify, name).__doc__] == []


def test_help_imports_no_solver():
    run = subprocess.run([sys.executable, "-X", "importtime", "-m", "verify", "--help"], capture_output=True)
    modules = {line.rpartition("|")[2].strip() for line in run.stderr.decode().splitlines()}
    assert "verify.cli.main" in modules
    assert not {"numpy", "z3", "pysat", "gmpy2", "onnx"} & modules


def test_options_may_stand_between_files_and_take_negative_values(cli):
    assert cli("check", RELU, "--timeout", "60", "high.vnnlib").status == 0
    assert cli("equiv", RELU, "--box", "-1:1", RELU, "--json").json["box"] == [["-1", "1"]] * 4


@pytest.mark.parametrize("check", ENCODED)
def test_an_outside_solver_can_decide_the_encoding(cli, folder, check):
    arguments, satisfiable = ENCODED[check]
    assert cli("encode", check, *arguments, "-o", "plain.smt2").status == 0
    assert (solve((folder / "plain.smt2").read_text()) is not None) == satisfiable


def test_evidence_is_never_saved_over_an_input(cli, folder):
    assert cli("consistent", "birds.cl", "--save", "birds.cl").status == 2
    assert (folder / "birds.cl").read_text() == BIRDS


def test_a_counterexample_goes_home_as_a_row_and_a_plot(cli, folder):
    (folder / "names.csv").write_text("=$dose$\n0\n")
    assert cli("soundness", SPLIT, "--tau", "0.3", "--names", "names.csv", "--save", "c.json").status == 1
    assert cli("replay", "c.json", "--row", "row.csv", "--plot", "plot.svg").status == 0
    assert (folder / "row.csv").read_text() == "'=$dose$\n0.5\n"
    assert "=$dose$" in (folder / "plot.svg").read_text()
    assert cli("eval", SPLIT, "row.csv", "--json").json["outputs"][0][0] < 0.01


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [('"0.5"', '"0.9"', 1), ('"version":1', '"version":2', 2), ("soundness.", "os.", 2), ("{", "", 2)],
)
def test_a_tampered_file_fails_replay(cli, folder, old, new, status):
    cli("soundness", SPLIT, "--tau", "0.3", "--save", "c.json")
    (folder / "c.json").write_text((folder / "c.json").read_text().replace(old, new))
    assert cli("replay", "c.json").status == status
