import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_selector
from sklearn.compose import make_column_transformer as by_column
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline as chain
from sklearn.pipeline import make_union
from sklearn.preprocessing import (
    MaxAbsScaler,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    RobustScaler,
    StandardScaler,
)

import verify
from verify import InputError
from verify.formats.live import transformers
from verify.networks.evaluate import float_outputs

pytestmark = pytest.mark.filterwarnings("ignore")

RANDOM = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "job": RANDOM.choice(["clerk", "cook", "nurse", "pilot", "?"], 80, p=[0.4, 0.3, 0.15, 0.05, 0.1]),
        "age": RANDOM.integers(18, 70, 80),
        "sex": RANDOM.choice(["F", "M"], 80),
        "dose": np.where(np.arange(80) % 5, RANDOM.normal(3, 1, 80), np.nan),
        "town": pd.Series(RANDOM.choice(["Ayr", "Ely", "Rye"], 80)).mask(np.arange(80) % 7 == 0),
        "rooms": RANDOM.integers(1, 4, 80),
        "owner": RANDOM.random(80) < 0.5,
    }
)
LABELS = RANDOM.choice(["bad", "good"], 80)
SMALL = {"hidden_layer_sizes": (5, 3), "max_iter": 2, "random_state": 0}
AGE = (StandardScaler(), ["age"])


def encoded(network, table):
    """The network's inputs, made from their names alone."""

    def column(name):
        feature, _, category = name.partition("=")
        cells = table[feature]
        if category:
            return cells.isna() if category == "missing" else cells.astype(str) == category
        return pd.to_numeric(cells, errors="coerce").fillna(0)  # text is in a dropped column

    return np.array([column(name) for name in network.inputs], dtype=float).T


def assert_reproduces(model, table=TABLE):
    """Beyond the training range too, where clipping shows."""
    network = verify.load(model)
    rows = pd.concat([table, table.assign(age=table.age * 3 - 90, dose=table.dose * -2)])
    theirs = getattr(model, "predict_proba", model.predict)(rows).reshape(len(rows), -1)
    ours = float_outputs(network, encoded(network, rows))
    np.testing.assert_allclose(ours, theirs[:, -ours.shape[1] :], atol=1e-9)
    return network


BRANCHES = [
    (OneHotEncoder(), ["sex", "job", "rooms", "owner"]),
    (OneHotEncoder(drop="first"), ["job", "town"]),
    (OneHotEncoder(drop="if_binary", min_frequency=12, handle_unknown="infrequent_if_exist"), ["job", "sex"]),
    (OneHotEncoder(max_categories=3, drop="first", dtype=np.float32), ["job"]),
    (OneHotEncoder(categories=[["M", "F", "X"]]), ["sex"]),
    (chain(OrdinalEncoder(max_categories=3), MinMaxScaler()), ["job", "rooms"]),
    (OrdinalEncoder(encoded_missing_value=-1), ["town"]),
    (chain(OrdinalEncoder(), StandardScaler(), SimpleImputer(add_indicator=True)), ["town"]),
    (chain(SimpleImputer(strategy="most_frequent"), OneHotEncoder()), ["town", "sex"]),
    (chain(SimpleImputer(strategy="constant", fill_value="missing"), OneHotEncoder()), ["town", "sex"]),
    (chain(SimpleImputer(strategy="constant"), OneHotEncoder(handle_unknown="ignore")), ["town", "sex"]),
    (chain(SimpleImputer(strategy="most_frequent", add_indicator=True), OneHotEncoder()), ["town"]),
    (chain(SimpleImputer(missing_values="?", strategy="most_frequent"), OrdinalEncoder()), ["job"]),
    (chain(SimpleImputer(add_indicator=True), RobustScaler()), ["rooms", "dose"]),
    (chain(MinMaxScaler((1, 2), clip=True), SimpleImputer(strategy="median")), ["dose", "age"]),
    (chain(SimpleImputer(), MaxAbsScaler(), PCA(2, whiten=True)), ["dose", "age", "rooms"]),
    (make_union(OneHotEncoder(), StandardScaler()), ["rooms"]),
    (chain(StandardScaler(), SelectKBest(k=1)), ["age", "rooms"]),
    (OneHotEncoder(), make_column_selector("job|sex")),
    ("passthrough", [-2, 6]),
    (OneHotEncoder(), []),
]


@pytest.mark.parametrize("branch", BRANCHES)
def test_each_step_is_reproduced(branch):
    assert_reproduces(chain(by_column(branch, AGE), MLPClassifier(**SMALL)).fit(TABLE, LABELS))


@pytest.mark.parametrize(
    ("final", "targets"),
    [
        (LogisticRegression(), LABELS),
        (GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2), TABLE.rooms),
        (LinearRegression(fit_intercept=False), TABLE.age),
        (Ridge(), TABLE[["age", "rooms"]]),
        (
            TransformedTargetRegressor(chain(PCA(3), MLPRegressor(**SMALL)), transformer=MinMaxScaler()),
            TABLE.age,
        ),
    ],
)
def test_each_last_step_is_reproduced(final, targets):
    steps = [
        ("text", OneHotEncoder(), ["sex", "job"]),
        ("gaps", SimpleImputer(), ["dose"]),
        ("out", "drop", ["town"]),
    ]
    columns = ColumnTransformer(steps, remainder="passthrough", transformer_weights={"gaps": 0.3})
    assert_reproduces(chain(columns, final).fit(TABLE, targets))


def test_features_are_the_tables_columns_in_its_order():
    town = chain(SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore"))
    columns = by_column((town, ["town"]), (SimpleImputer(), ["dose"]), (OrdinalEncoder(), ["sex"]), AGE)
    network = assert_reproduces(chain(columns, LogisticRegression()).fit(TABLE, LABELS))
    assert [feature.name for feature in network.features] == list(TABLE)
    assert network.inputs[1:10] == (
        *("age", "sex=F", "sex=M", "dose", "dose=missing"),
        *("town=Ayr", "town=Ely", "town=Rye", "town=missing"),
    )
    assert network.ignores_unknown == ("town",) and network.classes == ("bad", "good")
    assert float(network.scaler.factor[1]) == pytest.approx(1 / TABLE.age.std(ddof=0))


def test_a_gap_is_allowed_only_if_every_use_fills_it():
    columns = by_column((SimpleImputer(), ["age", "dose"]), AGE)
    network = assert_reproduces(chain(columns, LogisticRegression()).fit(TABLE, LABELS))
    assert [feature.name for feature in network.features if feature.missing] == ["dose"]


def test_a_pipeline_fitted_on_an_array():
    rows = np.array(list(itertools.product(["a", "b"], [1.5, 2, 4])), dtype=object)
    model = chain(by_column((OneHotEncoder(), [0]), remainder="passthrough"), Ridge()).fit(rows, range(6))
    network = verify.load(model)
    assert network.inputs == ("x0=a", "x0=b", "x1")
    assert float_outputs(network, np.array([[0, 1, 4.0]]))[0] == pytest.approx(model.predict(rows[-1:]))


@pytest.mark.parametrize(
    ("branch", "final", "message"),
    [
        ((KNNImputer(), ["dose"]), Ridge(), "in 'knnimputer': the step KNNImputer"),
        ((SimpleImputer(missing_values=1), ["rooms"]), Ridge(), "takes 1 in 'rooms' for a gap"),
        ((chain(StandardScaler(), OneHotEncoder()), ["rooms"]), Ridge(), "computed numbers"),
        (AGE, PoissonRegressor(), "ends in PoissonRegressor"),
        (AGE, TransformedTargetRegressor(Ridge(), func=np.log, inverse_func=np.exp), "target's transform"),
        (AGE, type("Ridge", (Ridge,), {"__module__": "mine"})(), "ends in Ridge"),
    ],
)
def test_what_is_not_supported_is_refused_by_name(branch, final, message):
    with pytest.raises(InputError, match=message):
        verify.load(chain(by_column(branch), final).fit(TABLE, TABLE.age))


def test_a_category_called_missing_is_not_taken_for_a_gap():
    table = TABLE.replace({"town": {"Rye": "missing"}})
    with pytest.raises(InputError, match="two different categories called 'missing'"):
        verify.load(chain(by_column((OneHotEncoder(), ["town"])), Ridge()).fit(table, TABLE.age))


def test_the_cross_check_sees_a_rare_category_and_a_gap(monkeypatch):
    model = chain(by_column((OneHotEncoder(), ["job"]), (SimpleImputer(), ["dose"])), Ridge()).fit(
        TABLE, TABLE.age
    )
    encodings, filled = transformers._encodings, transformers.Transforming._filled
    for owner, name, planted in (
        (transformers, "_encodings", lambda *given: encodings(*given) * [1, 1, 1, 1, 0]),
        (transformers.Transforming, "_filled", lambda self, numbers, fill: filled(self, numbers, 0)),
    ):
        with monkeypatch.context() as patch, pytest.raises(InputError, match="scikit-learn gives"):
            patch.setattr(owner, name, planted)
            verify.load(model)
