"""Fitted scikit-learn models, alone or at the end of a pipeline."""

import importlib.util
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from verify.errors import InputError
from verify.formats.agreement import FLOAT32_TOLERANCE, check_agreement, sample_table
from verify.formats.live.objects import class_in, running
from verify.formats.live.sources import TableColumn
from verify.formats.live.transformers import (
    SCALERS,
    Cells,
    Numbers,
    PendingNan,
    Transforming,
    parts_of,
    scale_of,
)
from verify.networks.assembly import Scale, name_classes
from verify.networks.graph import Table, build
from verify.networks.network import Layer, Network
from verify.networks.operators import SIGMOID, Head, Operator
from verify.networks.values import Values

_LOGISTIC = ("LogisticRegression", "LogisticRegressionCV")
_LINEAR = (
    "LinearRegression", "Ridge", "RidgeCV", "Lasso", "LassoCV", "ElasticNet", "ElasticNetCV", "SGDRegressor",
    "HuberRegressor", "BayesianRidge",
)  # fmt: skip
_MLPS = ("MLPClassifier", "MLPRegressor")


def from_sklearn(model: Any) -> Network:
    *steps, final = parts_of(model) or [model]
    targets = []
    while class_in("sklearn", final) == "TransformedTargetRegressor":
        _check_fitted(final, "regressor_")
        targets += parts_of(final.transformer_)
        *inner, final = parts_of(final.regressor_)
        steps += inner
    if class_in("sklearn", final) not in (*_MLPS, *_LOGISTIC, *_LINEAR):
        raise InputError(
            f"the model ends in {type(final).__name__}, not in an MLPClassifier, an MLPRegressor, "
            "a LogisticRegression or a linear regression"
        )
    _check_fitted(final, "coefs_" if hasattr(final, "hidden_layer_sizes") else "coef_")
    labels = getattr(final, "classes_", ())
    if len(labels) == 1:
        raise InputError(f"the {type(final).__name__} was fitted on one class only")
    network, sources = read_pipeline(steps, final, lambda x: _untransformed(_predicted(final, x), targets))
    network = name_classes(network, labels) if len(labels) else replace(network, classes=())
    columns, rows = sample_table(network)
    with running("scikit-learn can't run the model"):
        table = as_table(
            columns, sources, is_frame=network.input_names is not None and hasattr(model, "feature_names_in_")
        )
        theirs = np.asarray((model.predict_proba if len(labels) else model.predict)(table))
    allowance = {"tolerance": FLOAT32_TOLERANCE} if theirs.dtype == np.float32 else {}
    check_agreement(network, rows, theirs, "scikit-learn", **allowance)
    return network


def read_pipeline(
    steps: list[Any], final: Any, ending: Callable[[Values], Values]
) -> tuple[Network, list[TableColumn]]:
    """The network from the table's columns through the steps, and then through `ending`."""
    fitted = [
        step for step in (*steps, final) if class_in("sklearn", step) not in ("", "FunctionTransformer")
    ]
    for step in fitted:
        _check_fitted(step, "n_features_in_")
    names = next(
        (
            tuple(map(str, each.feature_names_in_))
            for each in ((*steps, final)[0], fitted[0])
            if hasattr(each, "feature_names_in_")
        ),
        None,
    )
    sources = list(map(TableColumn, names or (f"x{place}" for place in range(fitted[0].n_features_in_))))
    Transforming(sources).result(steps)
    features = [source.feature() for source in sources]
    if all(feature.is_real and not source.ignores_unknown for source, feature in zip(sources, features)):
        row = Values(len(sources))
        output = ending(Transforming(sources, [Numbers(row, at) for at in range(row.width)]).result(steps))
        return replace(build([row], output), input_names=names), sources
    table, inputs = Table(), []
    for place, (source, feature) in enumerate(zip(sources, features)):
        ignores_unknown = source.ignores_unknown and bool(feature.categories)
        own = table.add(feature, Values(len(feature.input_names)), ignores_unknown=ignores_unknown)
        inputs.append(Numbers(own, 0, PendingNan(Cells(place), own.take([1])) if feature.missing else None))
    return table.network(ending(Transforming(sources, inputs).result(steps))), sources


def as_table(columns: list[list[Any]], sources: list[TableColumn], *, is_frame: bool) -> Any:
    """Sampled columns as the model takes them. One that was fitted on a data frame may need one."""
    arrays = {}
    for source, column in zip(sources, columns):
        values = list(map(source.categories().get, column, column))
        is_text = any(isinstance(value, str | bool | None) for value in values)
        arrays[source.name] = np.array(values, dtype=object if is_text else None)
    if is_frame and importlib.util.find_spec("pandas"):
        pandas = importlib.import_module("pandas")
        return pandas.DataFrame(
            {name: pandas.Series(each, dtype=each.dtype) for name, each in arrays.items()}
        )
    if is_frame and importlib.util.find_spec("polars"):
        lists = {name: each.tolist() for name, each in arrays.items()}
        return importlib.import_module("polars").DataFrame(lists, strict=False)
    return np.column_stack(list(arrays.values()))


def _check_fitted(part: Any, attribute: str) -> None:
    if not hasattr(part, attribute):
        raise InputError(f"the {type(part).__name__} is not fitted; call fit first")


def _predicted(final: Any, x: Values) -> Values:
    if class_in("sklearn", final) in _MLPS:
        if (ending := final.out_activation_) == "exp":
            raise InputError("an MLPRegressor with the Poisson loss ends in exp, which is not supported")
        *hidden, last = (Layer.of(weights.T, bias) for weights, bias in zip(final.coefs_, final.intercepts_))
        for layer in hidden:
            x = x.then(layer).then(Operator.kind_named(final.activation)())
        return x.then(last).then(Head.SOFTMAX if ending == "softmax" else Operator.kind_named(ending)())
    weights = np.atleast_2d(final.coef_.toarray() if hasattr(final.coef_, "toarray") else final.coef_)
    x = x.then(Layer.of(weights, np.broadcast_to(final.intercept_, len(weights))))
    return x.then(SIGMOID if x.width == 1 else Head.SOFTMAX) if class_in("sklearn", final) in _LOGISTIC else x


def _untransformed(y: Values, transformers: list[Any]) -> Values:
    """A regressor's prediction, back in the target's units."""
    for each in reversed(transformers):
        if class_in("sklearn", each) in SCALERS:
            scale = scale_of(each)
            y = y.then(Scale.standardising(y.width, scale.offset, scale.factor))
        elif class_in("sklearn", each) != "FunctionTransformer" or each.inverse_func is not None:
            raise InputError(
                f"the target's transform, a {type(each).__name__}, is not supported; only scalers are"
            )
    return y
