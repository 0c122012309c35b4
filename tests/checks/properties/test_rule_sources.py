"""Rules from a file or a tree, and rows classified by them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import verify
from support.domains import every_input, network_on, random_domain
from verify import InputError, Layer, Network
from verify.networks.evaluate import float_scores
from verify.tools.demo import NETWORKS

# The scores are a + b, 0.3 and c.
SUMS = Network((Layer.of([[1, 1, 0], [0, 0, 0], [0, 0, 1]], [0, "0.3", 0]),), input_names=("a", "b", "c"))
DOMAIN = '#@ domain: {"features": [\n' + ",\n".join(f'#@ {{"name": "{n}", "range": [0, 1]}}' for n in "abc")
DOMAIN += "]}\n"


@pytest.mark.parametrize(
    ("premise", "met"),
    [
        ("a <= 0.1", [True, False, True]),
        ("a > 0.1", [False, True, False]),
        ("-3*a > -0.3", [False, False, True]),
        ("a + b <= 0.3", [True, False, True]),
        ("a + b < 0.3", [False, False, True]),
        ("a + b = 0.3", [True, False, False]),
    ],
)
def test_a_row_is_decided_only_if_it_meets_the_rule_exactly(premise, met, tmp_path):
    (tmp_path / "rows.csv").write_text(f"a,b,c\n0.1,0.2,0\n0.1{'0' * 20}1,0.2,0\n0.0{'9' * 20},0.2,0\n")
    result = verify.classify(SUMS, tmp_path / "rows.csv", rules=[f"(y0 | {premise})"])
    assert [name == "y0" for name in result.classes] == met


def test_rounding_does_not_make_a_true_rule_look_false():
    result = verify.classify(SUMS, [["0.1", "0.2", "0"]], rules=["(y0 | a + b >= 0.3)"])
    assert (result.network, result.disagreeing) == (["y0"], [])
    result = verify.classify(SUMS, [["0.1", f"0.1{'9' * 20}", "0"]], rules=["(y1 | a + b < 0.3)"])
    assert (result.network, result.disagreeing) == (["y1"], [])


def test_the_first_rule_decides_and_a_false_one_shows():
    result = verify.classify(SUMS, [[1, 0, 0], [0, 0, 1]], rules=["(!y0, !y1 | c >= 1)", "(y1 | Top)"])
    assert (result.classes, result.deciders, result.disagreeing) == (["y1", "y2"], [1, 0], [0])
    assert "the network disagrees on 1 row" in str(result)


@pytest.mark.parametrize("rule", ["(!y0 | a > 0)", "(y0 > 1 | Top)", "(y0; a < 1 | Top)", "(y0 | !y1)"])
def test_a_rule_that_gives_no_class_from_the_features_is_refused(rule):
    with pytest.raises(InputError, match="rule 1: to classify"):
        verify.classify(SUMS, [[0, 0, 0]], rules=[rule])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", DOMAIN, "there is no rule"),
        ("a.txt", DOMAIN * 2 + "(y0 | Top)", "line 5: 'domain' is stated twice"),
        ("a.txt", "\n" + DOMAIN.replace("1]}", "1}") + "(y0 | Top)", "domain: line 3, column 32"),
        ("a.txt", DOMAIN.replace('"c"', '"d"') + "(y0 | Top)", "unknown input 'd'"),
        ("a.txt", "#@ domian: {}\n(y0 | Top)", "line 1: .*did you mean 'domain'"),
        ("a.txt", "#@ head: relu\n(y0 | Top)", "unknown head"),
        ("a.txt", "#@ {\n(y0 | Top)", "line 1: after #@"),
        ("a.cl", "//@ atom p: a > 1\nsignature p, q conditionals b{(q|p)}", "conditional 1: .*atom q"),
    ],
)
def test_bad_files_name_their_fault(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        verify.check(SUMS, rules=tmp_path / name)


def test_an_edited_base_keeps_its_brackets(tmp_path):
    legend = "//@ atom p: a >= 1; b >= 1\n//@ atom q: c <= 0\n//@ class y: y0\n"
    (tmp_path / "a.cl").write_text(legend + "signature p, q, y conditionals b{(y|p,!q), (y|!(p;q))}")
    result = verify.classify(SUMS, [[1, 0, 0], [1, 0, 1], [0, 0, 1], [0, 0, 0]], rules=tmp_path / "a.cl")
    assert result.deciders == [None, 0, 1, None]


@pytest.mark.parametrize("seed", range(4))
def test_each_leaf_of_a_tree_is_judged_as_by_enumeration(seed):
    rng = np.random.default_rng(seed)
    domain = random_domain(rng)
    network, (listed, inputs) = network_on(rng, domain, outputs=2), every_input(domain)
    scores = float_scores(network, inputs) @ [-1, 1]
    *hidden, last = network.layers
    layers = (*hidden, Layer.of(last.weights, last.float_bias + np.array([scores.mean(), 0])))
    network, classes = Network(layers, input_names=domain.names), (scores > scores.mean()).astype(int)
    rows = pd.DataFrame(listed, columns=[each.name for each in domain.features])
    gapped = rows.assign(m=pd.to_numeric(rows.m, errors="coerce"))
    encoder = make_column_transformer((OneHotEncoder(), ["c", "k"]), (SimpleImputer(), ["n", "m"]))
    tree = make_pipeline(encoder, DecisionTreeClassifier(max_leaf_nodes=7, random_state=0)).fit(
        gapped, classes
    )
    leaves, wrong = tree[-1].apply(tree[0].transform(gapped)), tree.predict(gapped) != classes
    expected = [(sum(at := leaves == leaf), sum(wrong[at]), not any(wrong[at])) for leaf in set(leaves)]
    answers = verify.check(network, rules=tree, domain=domain, data=rows).answers
    assert sorted((each.covered, each.broken, bool(each)) for each in answers) == sorted(expected)


def test_a_tree_in_onnx(cli, tmp_path):
    from skl2onnx import to_onnx

    model, path = NETWORKS / "loans.json", NETWORKS / "loans.csv"
    rows = pd.read_csv(path).drop(columns="label")
    classes = verify.classify(model, rows, rules=["(approve | Top)"]).network
    encoder = make_column_transformer((OneHotEncoder(), ["job", "history"]), remainder="passthrough")
    tree = make_pipeline(encoder, DecisionTreeClassifier(max_depth=3, random_state=0)).fit(rows, classes)
    typed = rows[:1].astype(dict.fromkeys(["age", "income", "loan"], np.float32))
    (tmp_path / "tree.onnx").write_bytes(to_onnx(tree, typed).SerializeToString())
    run = cli("check", model, "--rules", tmp_path / "tree.onnx", "--data", path, "--json")
    assert run.status == 1
    assert len(run.json["answers"]) == tree[-1].get_n_leaves()
    assert sum(each["broken"] for each in run.json["answers"]) == sum(tree.predict(rows) != classes) > 0
    assert verify.classify(model, rows, rules=tmp_path / "tree.onnx").classes == tree.predict(rows).tolist()


def test_a_tree_of_other_columns_or_classes_is_refused():
    for rows, labels, message in (
        ([[0], [1]], [0, 1], "1 feature"),
        (np.eye(3), list("pqr"), "unknown class"),
    ):
        with pytest.raises(InputError, match=message):
            verify.check(SUMS, rules=DecisionTreeClassifier().fit(rows, labels), box="0:1")
