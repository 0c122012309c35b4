import csv
import shutil
import subprocess
import sys
import threading
import time

import psutil
import pytest

import verify
from support import DATA
from verify.experiments.sweeps.jobs import Job, grid_shapes
from verify.experiments.sweeps.supervisor import Limits, Worker

SLOW = Job("equivalence", "6-30-30-2", "0", logic="rpl-product", engine="z3")
QUICK = SLOW._replace(shape="2-2-1")


def results(folder):
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def verdicts(folder):
    return sorted((row["shape"], row["seed"], row["verdict"]) for row in results(folder))


def wait_until(condition):
    end = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < end, "it never happened"
        time.sleep(0.005)


def lines_in(folder):
    path = folder / "results.csv"
    return path.read_text(encoding="utf-8").count("\n") if path.exists() else 0


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_sizes_combine_into_shapes():
    assert grid_shapes("3-3", 2, "5,6", [0, 2], None) == [(3, 3), (2, 2), (2, 5, 5, 2), (2, 6, 6, 2)]


def test_a_killed_sweep_resumes_to_the_same_verdicts(tmp_path):
    arguments = ["robustness", "--shapes", "2-4-2,3-8-8-3", "--seeds", "20", "-o", tmp_path / "broken"]
    sweep = psutil.Popen([sys.executable, "-m", "verify", "sweep", *arguments], stdout=subprocess.DEVNULL)
    wait_until(lambda: lines_in(tmp_path / "broken") > 3)
    workers = sweep.children()
    sweep.kill()
    sweep.wait()
    wait_until(lambda: all(map(is_gone, workers)))
    recorded = results(tmp_path / "broken")
    with (tmp_path / "broken" / "results.csv").open("a") as file:
        file.write("robustness,2-4-2,19,,,,,,au")  # as if the kill had come in mid-line

    options = {"shapes": "2-4-2,3-8-8-3", "seeds": 20}
    resumed = verify.sweep("robustness", tmp_path / "broken", **options)
    verify.sweep("robustness", tmp_path / "whole", **options)

    assert resumed.resumed == len(recorded) < 40
    assert results(tmp_path / "broken")[: len(recorded)] == recorded
    assert verdicts(tmp_path / "broken") == verdicts(tmp_path / "whole")
    assert {row["verdict"] for row in results(tmp_path / "whole")} == {"proved", "refuted"}


def test_a_folder_of_models_with_a_bad_one(cli, tmp_path):
    models, out = tmp_path / "models", tmp_path / "out"
    shutil.copytree(DATA / "soundness", models)
    (models / "=broken.json").write_text("{")
    run = cli("sweep", "soundness", "--models", models, "-o", out, "--workers", "1")
    assert run.status == 2
    assert "bad input (1 job)" in run.out
    rows = {row["model"].rpartition("/")[2]: row for row in results(out)}
    assert rows["two_paper_neurons.json"]["vacuous"] == "yes"
    assert rows["cases_but_sound.json"]["verdict"] == "proved"
    assert "z3-solver" in rows["cases_but_sound.json"]["versions"]
    assert verify.replay(out / rows["ambiguous_input.json"]["counterexample"]).proved
    assert {"summary.txt", "scaling.png", "cactus.png"} <= {path.name for path in out.iterdir()}

    shutil.copy(models / "ambiguous_input.json", models / "=broken.json")
    again = cli("sweep", "soundness", "--models", models, "-o", out, "--json")
    assert (again.status, again.json["resumed"], again.json["jobs"]) == (1, 5, 6)


def test_a_job_past_its_memory_limit_is_killed():
    worker = Worker()
    result = worker.run(SLOW, Limits(60, 1))
    assert (result["verdict"], result["outcome"], worker.alive) == ("unknown", "memory limit", False)


@pytest.mark.parametrize(("accident", "outcome"), [("suspend", "time limit"), ("kill", "crashed")])
def test_a_hung_or_dead_worker_is_recorded(accident, outcome):
    before = set(psutil.Process().children())
    worker = Worker()
    assert worker.run(QUICK, Limits(60, 4000))["verdict"] == "proved"
    (process,) = set(psutil.Process().children()) - before
    getattr(process, accident)()
    result = worker.run(QUICK, Limits(0.1, 4000))
    assert (result["verdict"], result["outcome"], worker.alive) == ("unknown", outcome, False)


def test_a_dask_cluster_that_loses_a_worker(tmp_path):
    import distributed

    local = {"host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=0, scheduler_port=0, **local) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard"]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)
            threading.Thread(
                target=lambda: (wait_until(lambda: lines_in(tmp_path) > 3), workers[0].kill())
            ).start()
            done = verify.sweep("equivalence", tmp_path, shapes="8-32-32-2", seeds=40, scheduler=address)
            assert workers[0].wait(timeout=60) != 0
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert done.exit_status == 0
    assert verdicts(tmp_path) == sorted(("8-32-32-2", str(seed), "proved") for seed in range(40))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("equivalance --shapes 2-2", "did you mean 'equivalence'"),
        ("equivalence", "give either sizes"),
        ("equivalence --shapes 4x8", "not a shape"),
        ("equivalence --shapes 99999-99999", "past the limit"),
        ("equivalence --shapes 2-2 --tau 0.1", "no such option"),
        ("equivalence --shapes 2-2 --logic rlp", "unknown logic"),
        ("equivalence --shapes 2-2 --seeds 0", "seeds"),
        ("soundness --shapes 2-2 --tau 0.5", "outside"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(cli, tmp_path, arguments, message):
    run = cli("sweep", *arguments.split(), "-o", tmp_path / "out")
    assert run.status == 2
    assert message in run.err
    assert not (tmp_path / "out").exists()


def test_somebody_elses_results_file_is_left_alone(cli, tmp_path):
    (tmp_path / "results.csv").write_text("my,data")
    assert cli("sweep", "equivalence", "--shapes", "2-2", "-o", tmp_path).status == 2
    assert (tmp_path / "results.csv").read_text() == "my,data"
