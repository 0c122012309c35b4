"""No row or column of a table is guessed."""

import json
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def among_the_faults(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[1] / "data" / "faults")


RULE = ("--rule", "(y0 >= 0 | Top)")


@pytest.mark.parametrize("option", ["--box", "--names"])
@pytest.mark.parametrize(
    "file, columns", [("spare_column.csv", "price, area, rooms"), ("true_false.csv", "smoker, age, risk")]
)
def test_a_spare_column_is_not_dropped(cli, option, file, columns):
    run = cli("check", "difference.json", *RULE, option, file)
    assert run.status == 2 and columns in run.err and "--ignore" in run.err


@pytest.mark.parametrize(
    "command, place",
    [
        (("info", "difference.json", "--names", "true_false.csv"), "smoker, age, risk"),
        (("check", "identity.json", *RULE, "--box", "bad_first_cell.csv"), "line 2"),
        (("eval", "difference.json", "bad_first_row.csv"), "line 2"),
        (("eval", "sum_of_three.json", "years.csv"), "line 1"),
        (("eval", "difference.json", "totals.csv"), "line 5"),
    ],
)
def test_a_doubtful_table_is_refused_with_the_place(cli, command, place):
    run = cli(*command)
    assert run.status == 2 and place in run.err


@pytest.mark.parametrize("file", ["x1_x0.csv", "x_1_x_0.csv"])
def test_numbered_columns_go_to_their_inputs(cli, file):
    assert json.loads(cli("eval", "difference.json", file, "--json").out)["outputs"] == [[0.75]]
