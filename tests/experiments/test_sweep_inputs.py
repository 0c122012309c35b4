"""A sweep's record is about the files as they are now, and says which inputs it covers."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import verify
from support import DATA, EXPORTS
from verify.core import deadline
from verify.experiments.sweeps.jobs import model_jobs
from verify.experiments.sweeps.supervisor import Limits, Worker

ROBUSTNESS = ("sweep", "robustness", "--models", "models", "-o", "out")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("models").mkdir()
    return Path(shutil.copy(DATA / "faults" / "standardised.json", "models"))


def column(name):
    with Path("out/results.csv").open(newline="", encoding="utf-8") as file:
        return [row[name].removeprefix("'") for row in csv.DictReader(file)]


def test_a_job_is_run_again_when_its_box_changes(cli):
    Path("box.csv").write_text("0,0\n0.2,0.2\n")
    assert cli(*ROBUSTNESS, "--box", "box.csv").status == 0
    assert cli(*ROBUSTNESS, "--box", "box.csv", "--json").json["resumed"] == 1
    Path("box.csv").write_text("-2,-2\n2,2\n")
    assert cli(*ROBUSTNESS, "--box", "box.csv").status == 1
    assert cli(*ROBUSTNESS, "--box", "0:0.1,0:0.2").status == 0
    assert column("box") == ["0:0.2", "-2:2", "0:0.1,0:0.2"]


@pytest.mark.parametrize("check", ["robustness", "equivalence", "simplification"])
def test_a_model_needs_a_box_or_its_own_ranges(cli, model, check):
    run = cli("sweep", check, *ROBUSTNESS[2:])
    assert (run.status, column("verdict")) == (2, ["unknown"])
    assert "--box" in run.out
    model.write_text(json.dumps(json.loads(model.read_text()) | {"ranges": [[0, 0.1], [0, 0.2]]}))
    assert cli("sweep", check, *ROBUSTNESS[2:]).status == 0
    assert column("box")[-1] == "0:0.1,0:0.2"


def test_a_random_networks_box_is_recorded(cli):
    cli("sweep", "robustness", "--shapes", "2-2-1", "--seeds", "1", "-o", "out")
    assert (column("box"), column("outcome")) == (["0.45:0.55"], ["finished"])


def test_a_model_without_classes_has_no_robust_one(cli, model):
    shutil.copy(DATA / "faults" / "plus_100.json", model)
    assert cli(*ROBUSTNESS, "--box", "0:1").status == 2
    assert cli(*ROBUSTNESS, "--box", "0:1", "--head", "sigmoid").status == 0


def test_a_side_file_of_any_name_is_part_of_the_job(model):
    model.unlink()
    graph = onnx.load(EXPORTS / "iris_torch_relu_logits_4-8-3_legacy.onnx")
    onnx.save(graph, "models/net.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)
    (before,) = model_jobs("robustness", "models", "0:1", "")
    side = Path("models/weights.bin")
    side.write_bytes(bytes(4) + side.read_bytes()[4:])
    (after,) = model_jobs("robustness", "models", "0:1", "")
    assert before.identity != after.identity

    worker = Worker()
    outcomes = [
        worker.run(job._replace(engine="auto"), Limits(60, 4000))["outcome"] for job in (before, after)
    ]
    worker.kill()
    assert outcomes == ["bad input", "finished"]


def test_a_sweep_with_a_very_long_box_resumes(model):
    inputs = 4000
    ranges = [[f"0.{index:020}", f"1.{index:020}"] for index in range(inputs)]
    model.write_text(json.dumps({"layers": [{"weights": [[1] * inputs], "bias": [0]}], "ranges": ranges}))
    assert [verify.sweep("rearrangement", "out", models="models").resumed for _ in range(2)] == [0, 1]


def test_a_job_that_stops_by_itself_is_recorded_as_out_of_time(cli):
    options = "--shapes 20-60-60-4 --seeds 1 --engine z3 --timeout 0.3 -o out"
    assert cli("sweep", "equivalence", *options.split()).status == 3
    assert column("outcome") == ["time limit"]


@pytest.mark.parametrize("loss", ["kill", "terminate"])
def test_losing_the_scheduler_is_an_error_after_which_the_sweep_resumes(loss):
    distributed = pytest.importorskip("distributed")

    def start(program, options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *options.split()]
        command += ["--host", "127.0.0.1", "--scheduler-file", "cluster.json", "--no-dashboard"]
        return subprocess.Popen([*command, "--dashboard-address", "127.0.0.1:0"], stderr=subprocess.DEVNULL)

    scheduler, worker = start("scheduler", "--port 0"), start("worker", "--nthreads 1 --no-nanny")
    options = {"shapes": "8-32-32-2", "seeds": 40}

    def lose(settled, share):
        getattr(scheduler, loss)()
        scheduler.wait()

    try:
        with distributed.Client(scheduler_file="cluster.json", timeout=120, set_as_default=False) as client:
            address = client.scheduler.address
        with deadline.listening(lose), pytest.raises(verify.InputError, match="lost the Dask scheduler"):
            verify.sweep("equivalence", "out", scheduler=address, **options)
    finally:
        for process in (scheduler, worker):
            process.kill()
            process.wait()
    recorded = len(column("verdict"))
    assert verify.sweep("equivalence", "out", **options).resumed == recorded > 0
    assert column("verdict") == ["proved"] * 40
