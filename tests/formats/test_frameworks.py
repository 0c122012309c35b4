import numpy as np
import pytest
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MaxAbsScaler,
    MinMaxScaler,
    Normalizer,
    RobustScaler,
    StandardScaler,
)

import verify
from support.formats import torch_module as module
from verify import InputError, Layer

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal(3, 2, (30, 4))
CLASSES = np.arange(30) % 3
SMALL = {"hidden_layer_sizes": (5, 3), "max_iter": 2, "random_state": 0}


@pytest.mark.parametrize(
    ("scalers", "activation", "targets", "names"),
    [
        ([], "relu", CLASSES, ("y0", "y1", "y2")),
        ([StandardScaler(with_mean=False)], "tanh", CLASSES + 5, ("class_5", "class_6", "class_7")),
        ([RobustScaler(), MinMaxScaler((-1, 1))], "logistic", np.where(CLASSES, "ill", "fit"), ("ill",)),
        ([MaxAbsScaler(), "passthrough"], "identity", CLASSES > 0, ("class_1",)),
        ([make_pipeline(StandardScaler())], "relu", X[:, :2] > 3, ("y0", "y1")),
    ],
)
def test_classifiers(scalers, activation, targets, names):
    model = make_pipeline(*scalers, MLPClassifier(activation=activation, **SMALL)).fit(X, targets)
    result = verify.evaluate(model, X)
    np.testing.assert_allclose(result, model.predict_proba(X)[:, -len(names) :], atol=1e-12)
    assert result.names == names
    assert bool(verify.load(model).scaler) == bool(scalers)


def test_a_regressor_with_feature_names():
    model = MLPRegressor(**SMALL).fit(X, X[:, 0])
    np.testing.assert_allclose(verify.evaluate(model, X).outputs[:, 0], model.predict(X), atol=1e-12)
    model.feature_names_in_ = np.array(list("abcd"), dtype=object)
    assert verify.load(model).inputs == tuple("abcd")


@pytest.mark.parametrize(
    ("step", "message"), [(Normalizer(), "Normalizer"), (FunctionTransformer(np.abs), "FunctionTransformer")]
)
def test_other_steps_are_refused(step, message):
    with pytest.raises(InputError, match=message):
        verify.load(make_pipeline(step, MLPClassifier(**SMALL)).fit(X, CLASSES))


@pytest.mark.parametrize(
    ("model", "message"), [(MLPClassifier(), "not fitted"), (StandardScaler(), "ends in"), (3, "not a model")]
)
def test_what_is_no_model(model, message):
    with pytest.raises(InputError, match=message):
        verify.load(model)


WEIGHTS = np.array([[1.0, -2], [0.5, 3]])
LINEAR = module("Linear", weight=WEIGHTS, bias=None, in_features=2)


def test_a_sequential():
    statistics = {"running_mean": np.array([1.0, 2]), "running_var": np.array([2.0, 3]), "eps": 0.1}
    inner = [
        module("BatchNorm1d", weight=None, bias=None, **statistics),
        module("LeakyReLU", negative_slope=0.5),
    ]
    model = module(
        "Sequential", [LINEAR, module("Sequential", inner), module("Dropout"), LINEAR, module("Tanh")]
    )
    hidden = (WEIGHTS @ [1, 2] - [1, 2]) / np.sqrt([2.1, 3.1])
    expected = np.tanh(WEIGHTS @ np.maximum(hidden, hidden / 2))
    np.testing.assert_allclose(verify.evaluate(model, [1, 2]).outputs[0], expected)


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (module("GELU"), r"module 1 \(GELU\)"),
        (module("Softmax", dim=0), r"module 1 \(Softmax\)"),
        (module("Dropout", training=True), r"model\.eval\(\)"),
        (module("ReLU", _forward_hooks={0: print}), "hook"),
        (module("Sequential", [LINEAR], library="residual"), "plain Sequential"),
    ],
)
def test_modules_that_may_compute_anything_else_are_refused(last, message):
    with pytest.raises(InputError, match=message):
        verify.load(module("Sequential", [LINEAR, last]))


@pytest.mark.parametrize(
    "model",
    [
        [(WEIGHTS, [1, 0]), (WEIGHTS, None)],
        [WEIGHTS, np.array([1, 0]), WEIGHTS.tolist()],
        {"0.weight": WEIGHTS, "0.bias": [1, 0], "2.weight": WEIGHTS},
        {
            "layers": [
                {"weights": WEIGHTS.tolist(), "bias": [1, 0], "activation": "relu"},
                {"weights": WEIGHTS.tolist()},
            ]
        },
        [Layer.of(WEIGHTS, [1, 0], "relu"), Layer.of(WEIGHTS)],
    ],
)
def test_arrays(model):
    assert verify.evaluate(model, [1, 2], activation="relu").outputs.tolist() == [[-13, 19.5]]


def test_a_loaded_model_does_not_follow_further_training():
    weights = WEIGHTS.copy()
    network = verify.load([weights])
    weights += 1
    assert (network.layers[0].weights == WEIGHTS).all()
