"""Outputs never destroy each other, and a command works wherever it is run."""

import os
import shutil
import subprocess
import sys
import tracemalloc
import venv
from pathlib import Path

import pytest

import verify
from support import DATA
from verify.core import files

RULE = ("identity.json", "--rule", "(y0 >= 0 | Top)", "--box=0:1")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes or ulimit")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in ("identity.json", "scaled.json", "first_column.vnnlib"):
        shutil.copy(DATA / "faults" / name, tmp_path)
    monkeypatch.chdir(tmp_path)


def contents():
    return {path: path.read_bytes() for path in Path().iterdir() if path.is_file()}


def command(*arguments, before=(), **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([*before, sys.executable, "-m", "verify", *arguments], **options)


@posix_only
@pytest.mark.parametrize("alias", ["f.json", "sub/../f.json", "here/f.json", "dangling", "hard"])
def test_two_outputs_cannot_be_one_file(cli, alias):
    Path("sub").mkdir()
    Path("here").symlink_to(".")
    Path("dangling").symlink_to("f.json")
    if alias == "hard":
        Path("f.json").write_text("old")
        Path("hard").hardlink_to("f.json")
    before = contents()
    run = cli("translate", "identity.json", "-o", "f.json", "--save", alias)
    assert (run.status, contents()) == (2, before)
    assert "another output" in run.err


def test_nor_in_python():
    refutation = verify.check("identity.json", rule="(y0 >= 0.5 | Top)", box=(0, 1))
    Path("link.csv").symlink_to("both.svg")
    with pytest.raises(verify.InputError, match="another output"):
        verify.replay(refutation, row="link.csv", plot="./both.svg")
    with pytest.raises(verify.InputError, match="another output"):
        verify.extract("scaled.json", output="both.svg", svg="both.svg", tau=0.3)
    assert not Path("both.svg").exists()


def test_nor_an_answer_and_its_evidence(cli):
    assert cli("check", "identity.json", "first_column.vnnlib", "--result", "r", "--save", "r").status == 2
    assert not Path("r").exists()


def test_nor_an_output_and_standard_output():
    with Path("e.json").open("w") as redirected:
        run = command("prove", "p -> p", "--save", "e.json", stdout=redirected)
    assert (run.returncode, b"standard output" in run.stderr) == (2, True)


def test_nothing_is_written_if_a_later_output_is_an_input(cli):
    before = contents()
    assert cli("translate", "identity.json", "-o", "f.fuzzy", "--save", "identity.json").status == 2
    assert contents() == before


@pytest.mark.parametrize("name", ["f.fuzzy", "proof.smt2"])
def test_evidence_gets_no_name_that_promises_another_format(cli, name):
    before = contents()
    assert cli("translate", "identity.json", "-o", "f.fuzzy", "--save", name).status == 2
    assert contents() == before


@pytest.mark.parametrize("name", ["x.cnf", "x.DIMACS", "x.opb", "x.json", "x.smt2.gz"])
def test_an_encoding_gets_no_name_that_promises_another_format(cli, name):
    assert cli("encode", "check", *RULE, "-o", name).status == 2
    assert not Path(name).exists()


@pytest.mark.parametrize("name", ["x.smt2", "x.txt", "x"])
def test_an_encoding_gets_any_other_name(cli, name):
    assert cli("encode", "check", *RULE, "-o", name).status == 0


@pytest.mark.parametrize(("encoding", "tau"), [("ascii", "tau"), ("cp1252", "tau"), ("utf-16", "τ")])
def test_output_survives_any_encoding(encoding, tau):
    environment = os.environ | {"PYTHONIOENCODING": encoding}
    run = command("soundness", "scaled.json", "--tau", "0.3", env=environment)
    assert run.returncode == 0
    assert f"{tau} = 0.3" in run.stdout.decode(encoding)
    assert command("info", "模型.json", env=environment).returncode == 2


@posix_only
@pytest.mark.parametrize("closing", [">&-", "2>&-"])
def test_the_verdict_survives_a_closed_stream(closing):
    assert command("prove", "p -> p", before=["sh", "-c", f'exec "$@" {closing}', "sh"]).returncode == 0


def test_a_read_allocates_what_the_file_needs():
    tracemalloc.start()
    files.read_bytes("identity.json")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**18


@posix_only
def test_a_pipe_is_read_to_its_end_and_no_further_than_the_limit(monkeypatch):
    def piped():
        with subprocess.Popen(
            [sys.executable, "-c", "print('x' * 300_000)"], stdout=subprocess.PIPE
        ) as writer:
            return files.read_bytes(f"/dev/fd/{writer.stdout.fileno()}")

    assert len(piped()) == 300_001
    monkeypatch.setattr("verify.limits.FILE_BYTES", 300_000)
    with pytest.raises(verify.InputError, match="larger than the limit"):
        piped()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces ulimit -v")
@pytest.mark.parametrize("arguments", [("info", "identity.json"), ("check", *RULE, "--engine", "z3")])
def test_a_small_job_needs_less_than_a_gigabyte_of_addresses(arguments):
    run = command(*arguments, before=["sh", "-c", 'ulimit -v 1000000; exec "$@"', "sh"])
    assert run.returncode == 0, run.stderr


def test_workers_find_packages_that_were_put_on_the_path_by_hand():
    venv.create("bare")
    Path("z3.py").write_text("raise SystemExit('a stray file was run')")
    folders = [str(Path(verify.__file__).parents[1]), *filter(None, sys.path)]
    script = (
        f"import sys; sys.path += {folders!r}; import verify;"
        "print(verify.sweep('equivalence', 'out', shapes='1-1', seeds=1, engine='z3').status,"
        "verify.prove('p -> p | q', engine='z3').status)"
    )
    python = Path("bare", "Scripts" if os.name == "nt" else "bin", "python").absolute()
    run = subprocess.run([python, "-E", "-c", script], capture_output=True, text=True)
    assert run.stdout.split() == ["proved", "proved"], run.stderr
