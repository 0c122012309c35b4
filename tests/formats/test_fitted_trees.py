import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer as by_column
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline as chain
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from verify import InputError
from verify.formats.live import tree as reader
from verify.formats.live.tree import fitted_tree

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "job": RANDOM.choice(["clerk", "cook", "nurse"], 90),
        "age": RANDOM.integers(18, 70, 90).astype(float),
        "dose": np.where(np.arange(90) % 5, RANDOM.normal(0, 1, 90), np.nan),
    }
)
LABELS = RANDOM.choice(["a", "b", "c"], 90)
GAPS = chain(SimpleImputer(add_indicator=True), MinMaxScaler(clip=True))


def meets(value, allowed):
    if isinstance(value, str):
        return value in allowed.categories
    low, high = allowed.low, allowed.high
    if value != value:
        return allowed.missing
    return (not low or (value, low.is_included) > (low.value, False)) and (
        not high or (value, False) < (high.value, high.is_included)
    )


@pytest.mark.parametrize(
    ("steps", "columns"),
    [
        ([], ["age"]),
        (
            [by_column((GAPS, ["dose"]), (OneHotEncoder(drop="first"), ["job"]), remainder="passthrough")],
            list(TABLE),
        ),
        ([by_column((StandardScaler(), ["age"]), (OrdinalEncoder(), ["job"]))], list(TABLE)),
    ],
)
def test_each_row_is_in_one_leaf_of_its_class_even_beside_a_cut(steps, columns):
    model = chain(*steps, DecisionTreeClassifier(max_depth=5, random_state=0)).fit(TABLE[columns], LABELS)
    tree = fitted_tree(model)
    assert [each.name for each in tree.features] == columns and tree.are_named
    cuts = {
        (name, float(it.high.value))
        for leaf in tree.leaves
        for name, it in leaf.conditions.items()
        if it.high
    }
    near = [
        TABLE[:15].assign(**{name: np.nextafter(cut, cut + step)})
        for name, cut in cuts
        for step in (-1, 0, 1)
    ]
    rows = pd.concat([TABLE, *near])[columns]
    for row, label in zip(rows.to_dict("records"), model.predict(rows)):
        found = [
            leaf for leaf in tree.leaves if all(meets(row[name], it) for name, it in leaf.conditions.items())
        ]
        assert [leaf.label for leaf in found] == [label]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (chain(SimpleImputer(), PCA(), DecisionTreeClassifier()), "more than one column"),
        (DecisionTreeClassifier(), "branches on gaps"),
        (RandomForestClassifier(2), "ends in RandomForestClassifier"),
    ],
)
def test_what_is_no_set_of_rules_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        fitted_tree(model.fit(TABLE[["age", "dose"]], TABLE.dose.isna()))


def test_a_misplaced_cut_is_caught(monkeypatch):
    model = DecisionTreeClassifier(max_depth=1).fit([[0], [1]], [0, 1])
    assert [leaf.label for leaf in fitted_tree(model).leaves] == ["class_0", "class_1"]
    monkeypatch.setattr(reader, "End", lambda cut, is_included, end=reader.End: end(cut + 1e-15, is_included))
    with pytest.raises(InputError, match="another class"):
        fitted_tree(model)
