"""Belief bases of networks that take categories, integers and missing values."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import verify
from support import DATA
from support.differential import soundness as differential
from verify.domains.domain import Feature
from verify.exact.arrays import exact_array
from verify.networks.network import Scaler
from verify.networks.operators import LINEAR, SIGMOID, side_by_side

MISLEADING = verify.load(DATA / "soundness" / "ambiguous_input.json")


def domain(**entry):
    return {"features": [{"name": "x0", **entry}]}


def with_sex(sex=(0, 0), scale=1):
    """The misleading network, with a category beside its input."""
    first = verify.Layer.of([[40, *sex], [-40, *sex]], [-24, 16], "sigmoid")
    features = Feature("dose"), Feature("sex", categories=("F", "M"))
    scaler = Scaler(exact_array(["1/10", scale, 1]), exact_array([0, 0, 0]))
    return verify.Network((first, MISLEADING.layers[1]), MISLEADING.head, scaler, features=features)


def test_typed_verdicts_agree_with_enumeration():
    verdicts = list(map(differential.soundness_on_tables, (*range(24), 58)))
    assert {(each.proved, each.vacuous) for each in verdicts} == {(True, True), (True, False), (False, False)}


def test_a_witness_is_a_row_of_the_table():
    verdict = verify.soundness(with_sex((8, 0)), tau=0.3)
    assert verdict.to_json()["counterexample"]["input"] == ["5", "M"]
    assert "dose = 5, sex = M" in repr(verdict) and verify.replay(verdict, model=with_sex((8, 0)))
    nobody = replace(verdict.counterexample, point=(*verdict.counterexample.point[:2], verify.exact.ZERO))
    assert verify.replay(nobody).refuted


def test_no_impossible_row_refutes():
    """Only someone of neither sex would fall between the two neurons."""
    network = with_sex((8, 8))
    assert verify.soundness(replace(network, features=None), tau=0.3).refuted
    verdict = verify.soundness(network, tau=0.3)
    assert verdict.proved and "sex in {F, M}" in repr(verdict) and verify.replay(verdict)


@pytest.mark.parametrize("system", ["z", "p"])
@pytest.mark.parametrize(
    ("entry", "top", "status"),
    [
        ({"range": [0, 1], "integer": True}, 1, "proved"),
        ({"range": [0, 3], "integer": True}, 3, "proved"),
        ({"range": [0, 4], "integer": True}, 4, "refuted"),
        ({"range": [0, 0.35]}, 1, "proved"),
        ({"range": [0.45, 7]}, 1, "refuted"),
    ],
)
def test_a_domain_narrows_the_claim(entry, top, status, system):
    network = replace(MISLEADING, scaler=Scaler(exact_array([f"1/{top}"]), exact_array([0])))
    verdict = verify.soundness(network, tau=0.3, domain=domain(**entry), system=system)
    assert verdict.status == status and verify.replay(verdict)
    if verdict.proved and not verdict.vacuous:
        proof = verdict.evidence()
        assert verify.replay(replace(proof, claim=replace(proof.claim, domain=None))).refuted


def test_every_command_takes_a_table(tmp_path):
    network, rows = with_sex((30, -45)), tmp_path / "rows.csv"
    rows.write_text("dose,sex\n0,F\n10,M\n5,F\n12,M\n")
    text = repr(verify.extract(network, tau=0.3, rules=9, data=rows))
    assert "sex = F and sex ≠ M" in text and "dose ≥ 7" in text and "covers 3 of 4 rows" in text
    classes = verify.classify(network, rows, tau=0.3)
    assert classes.z[:3, 0].tolist() == [1, 0, 1] and classes.outside.tolist() == [False] * 3 + [True]
    assert verify.tolerances(network, rows).suggested
    assert verify.replay(verify.soundness(network, tau=0.3, rows=rows))
    assert verify.audit(network, tau=0.3) and verify.consistent(network, tau=0.3)
    unfaithful = verify.audit(network, tau=0.3, claim="forward-faithful")
    assert unfaithful.to_json()["counterexample"]["input"][1] in "FM" and verify.replay(unfaithful)
    assert verify.query(network, "(y0|sex_F,!sex_M)", tau=0.3)
    assert verify.rank(network, "sex_F,!sex_M,!y0", tau=0.3).ranks[0] > 0


def test_no_rule_asks_for_two_categories():
    result = verify.extract(with_sex((30, 30)), tau=0.3, rules=20)
    assert "sex = F and sex = M" not in repr(result) and "sex ≠ F and sex ≠ M" not in repr(result)
    assert {"sex=F": True, "sex=M": True} in result.minimal_sets("h1_0")


def test_a_missing_number_is_outside_the_domain():
    first = verify.Layer.of([[40, 0], [-40, 0]], [-16, 24], "sigmoid")
    network = replace(
        MISLEADING, layers=(first, MISLEADING.layers[1]), features=(Feature("x", missing=True),)
    )
    assert verify.classify(network, [[1], [np.nan]], tau=0.3).outside.tolist() == [False, True]
    verdict = verify.soundness(network, tau=0.3)
    assert verdict.proved and "x in [0, 1]\n" in repr(verdict) and verify.replay(verdict)


def test_a_fitted_pipeline():
    pandas = pytest.importorskip("pandas")
    from sklearn.compose import make_column_transformer
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

    table = pandas.DataFrame(product(range(20, 61, 8), "ABC"), columns=["age", "job"])
    columns = make_column_transformer((MinMaxScaler(), ["age"]), (OneHotEncoder(), ["job"]))
    mlp = MLPClassifier((3,), "logistic", solver="lbfgs", alpha=0, random_state=0, max_iter=500)
    pipeline = make_pipeline(columns, mlp).fit(table, (table.age > 40) | (table.job == "C"))
    verdict = verify.soundness(pipeline, tau=0.2, data=table)
    assert not verdict.unknown and "job in {A, B, C}" in repr(verdict) and verify.replay(verdict)
    assert ((verify.classify(pipeline, table, tau=0.2).network[:, 0] > 0) == pipeline.predict(table)).all()


@pytest.mark.parametrize("command", [verify.extract, verify.audit, verify.soundness, verify.consistent])
def test_what_cannot_be_taken_is_refused_with_the_reason(command):
    skipping = MISLEADING.layers[0].but(activation=side_by_side([SIGMOID, LINEAR]))
    with pytest.raises(verify.InputError, match="side by side"):
        command(replace(MISLEADING, layers=(skipping, MISLEADING.layers[1])), tau=0.3)
    with pytest.raises(verify.InputError, match="scales the one-hot inputs of 'sex'"):
        command(with_sex(scale=2), tau=0.3)
    with pytest.raises(verify.InputError, match="no value of 'x0'"):
        command(MISLEADING, tau=0.3, domain=domain(range=[17, 90]))
