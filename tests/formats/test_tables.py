"""Tables with text columns, and the typed domains that come from them or from a file."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import verify
from verify.domains.domain import Domain, Feature
from verify.errors import InputError
from verify.exact import Interval, Rational
from verify.formats.domains import resolve_domain
from verify.formats.loading import load, load_rows
from verify.networks.network import Layer, Network

FEATURES = (
    Feature("age", missing=True),
    Feature("sex", categories=("Female", "Male"), inputs=(None, "sex=Male")),
    Feature("hours_per_week"),
    Feature("home", categories=("?", "own", "rent")),
)
INPUTS = tuple(name for each in FEATURES for name in each.input_names if name)
PIPELINE = Network((Layer.of([[1, 2, 4, 8, 16, 32, 64]]),), input_names=INPUTS, features=FEATURES)
TABLE = "home,age,income,sex,hours-per-week\nown,30,>50K,Male,0.1\n?,,<=50K,Female,40\nrent,17,<=50K,Male,2\n"
ENCODED = [[30, 0, 1, 0.1, 0, 1, 0], [0, 1, 0, 40, 1, 0, 0], [17, 0, 1, 2, 0, 0, 1]]
DUMMIES = "n,job_a,job_type_x,job_b_c,job_type_y,p_1,p_2\n1,True,1,False,0,0,0\n4,False,0,True,1,1,0\n"
AGE, HOURS = {"name": "age", "range": [20, 40]}, {"name": "hours-per-week", "range": [0, 2.5]}


def bare(width):
    return Network((Layer.of([list(range(1, width + 1))]),))


@pytest.fixture
def saved(tmp_path):
    def save(text, name="rows.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def covered(model, box=None, **reading):
    return resolve_domain(box, [load(model, **reading)], reading)


def test_files_frames_and_lists_are_encoded_alike(saved):
    lists = [[30, "Male", 0.1, "own"], [None, "Female", 40, "?"], [17, "Male", 2, "rent"]]
    for source in (
        saved(TABLE),
        pd.read_csv(saved(TABLE)),
        pd.read_csv(saved(TABLE)).convert_dtypes(),
        lists,
    ):
        assert load_rows(source, PIPELINE).floats.tolist() == ENCODED
    assert load_rows(saved(TABLE), PIPELINE).exact(0)[3] == Rational(1, 10)
    assert verify.evaluate(PIPELINE, saved(TABLE)).outputs[1] == 2 + 320 + 16


def test_text_may_hold_a_delimiter_and_be_composed_otherwise(saved):
    domain = {"features": [{"name": "home", "categories": ["a; b", "café|bar"]}, AGE]}
    rows = saved("age,home\n10,a;\u00a0b\n20,cafe\u0301|bar\n")
    assert verify.evaluate(bare(3), rows, domain=domain).outputs.tolist() == [[1 + 30], [2 + 60]]


def test_long_texts_in_many_rows(saved):
    homes = ["a house that one owns", "a flat that one rents"]
    rows = saved("home,age\n" + "".join(f"{homes[row % 2]},{row}.{'0' * 20}\n" for row in range(6000)))
    domain = {"features": [{"name": "home", "categories": homes}, AGE]}
    outputs = verify.evaluate(bare(3), rows, domain=domain).outputs
    assert outputs.ravel().tolist() == [1 + row % 2 + 3 * row for row in range(6000)]


def test_a_translation_reads_the_same_table(saved):
    formulas = verify.translate(PIPELINE, data=saved(TABLE)).model
    assert load_rows(saved(TABLE), formulas).floats.tolist() == ENCODED


def test_data_gives_types_ranges_and_the_users_spelling(saved):
    found = covered(PIPELINE, data=saved(TABLE))
    assert found.domain.texts() == [
        "age in 17..30 or missing",
        "sex in {Female, Male}",
        "hours-per-week in [0.1, 40]",
        "home in {?, own, rent}",
    ]
    assert found.rows.inside(found.domain).all()


def test_a_models_categories_hold_under_a_box():
    assert covered(PIPELINE, "1:2,5:9").domain.texts()[1:3] == [
        "sex in {Female, Male}",
        "hours_per_week in [5, 9]",
    ]
    with pytest.raises(InputError, match="--data"):
        covered(PIPELINE)


def test_dummies_are_one_feature_only_if_exactly_one_is_set(saved):
    found = verify.info(bare(7), data=saved(DUMMIES))
    assert found.domain.texts() == [
        "n in 1..4",
        "job in {a, b_c}",
        "job_type in {x, y}",
        "p_1 in 0..1",
        "p_2 in 0..0",
    ]
    assert [group["inputs"] for group in found.to_json()["possible_groups"]] == [[None, "p_1", "p_2"]]


@pytest.mark.parametrize(("model", "table"), [(PIPELINE, TABLE), (bare(7), DUMMIES)])
def test_a_saved_domain_is_the_same_domain(saved, tmp_path, model, table):
    first = verify.info(model, data=saved(table), save_domain=tmp_path / "domain.json").domain
    again = covered(model, domain=tmp_path / "domain.json", data=saved(table))
    assert (again.domain.features, again.domain.names, again.domain) == (first.features, first.names, first)
    assert again.rows.inside(first).all()


def test_a_domain_narrows_a_models_categories(saved):
    stated = [
        AGE,
        HOURS,
        {"name": "sex", "categories": ["Male"]},
        {"name": "home", "categories": ["?", "own"]},
    ]
    found = covered(PIPELINE, domain={"features": stated}, data=saved(TABLE))
    assert found.domain.texts() == [
        "age in [20, 40]",
        "sex in {Male}",
        "hours-per-week in [0, 2.5]",
        "home in {?, own}",
    ]
    assert found.rows.inside(found.domain).tolist() == [True, False, False]


def test_a_domain_encodes_text_for_a_bare_network(saved):
    domain = {"features": [{"name": "home", "categories": ["own", "rent"]}, AGE]}
    assert verify.evaluate(bare(3), saved("age,home\n10,rent\n"), domain=domain).outputs == 2 + 30
    assert verify.evaluate(bare(3), [[0, 1, 10]], domain=domain).outputs == 2 + 30


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("rent", "Rnet", r"line 4, column 1 \(home\): unknown category 'Rnet'; did you mean 'rent'"),
        ("Female", "", r"line 3, column 4 \(sex\): the cell is empty"),
        (",40", ",", "line 3, column 5 .*: the cell is empty"),
        ("home", "hme", "not 'home'; is 'hme' meant"),
    ],
)
def test_bad_tables(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        load_rows(saved(TABLE.replace(old, new)), PIPELINE)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"name": "hom", "categories": ["own"]}, "unknown feature 'hom'; did you mean 'home'"),
        ({"name": "home", "categories": ["owner"]}, "'home': unknown category 'owner'; did you mean 'own'"),
        ({"name": "home", "range": [0, 1]}, "takes a category"),
        ({"name": "home", "categoris": ["own"]}, "did you mean 'categories'"),
        (AGE, "occurs twice"),
    ],
)
def test_bad_domains(saved, entry, message):
    with pytest.raises(InputError, match=f"domain.json: .*{message}"):
        covered(PIPELINE, domain=saved(json.dumps({"features": [AGE, HOURS, entry]}), "domain.json"))


def test_a_value_that_the_model_ignores_puts_its_row_outside(saved):
    found = covered(replace(PIPELINE, ignores_unknown=("sex",)), data=saved(TABLE.replace("Female", "X")))
    assert found.rows.inside(found.domain).tolist() == [True, False, True]


def test_rows_inside_a_domain_are_those_that_it_holds():
    side = Interval(Rational(1), Rational(2))
    features = [
        Feature("n", side, True, True),
        Feature("c", categories=("a", "b", "c"), inputs=(None, "b", "c")),
    ]
    domain = Domain(features, ["n", "n=missing", "b", "c"])
    points = list(product(["0", "0.5", "1", "1.0000000000000000000001", "2", "3"], repeat=4))
    rows = load_rows(np.array(points), bare(4))
    assert rows.inside(domain).tolist() == [domain.holds(rows.exact(index)) for index in range(len(rows))]
    assert rows.inside(domain).sum() == 9
