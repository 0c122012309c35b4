"""Fitted scikit-learn models."""

from dataclasses import replace
from typing import Any

from verify.errors import InputError
from verify.formats.agreement import check_agreement, sample_rows
from verify.formats.live.objects import check_unaltered, class_in, running
from verify.networks.assembly import Scale, Step, assemble, name_classes
from verify.networks.network import Layer, Network
from verify.networks.operators import Head, Operator


def from_sklearn(model: Any) -> Network:
    *scalers, final = _leaves(model) or [model]
    if class_in("sklearn", final) not in ("MLPClassifier", "MLPRegressor"):
        raise InputError(f"the model ends in {type(final).__name__}, not in an MLPClassifier or MLPRegressor")
    for part in (*scalers, final):
        if not hasattr(part, "n_features_in_") and class_in("sklearn", part):
            raise InputError(f"the {type(part).__name__} is not fitted; call fit first")
    width = len(final.coefs_[0])
    steps: list[Step] = [_sklearn_scale(scaler, width) for scaler in scalers]
    for weights, bias in zip(final.coefs_, final.intercepts_):
        steps += [Layer.of(weights.T, bias), Operator.kind_named(final.activation)()]
    ending = final.out_activation_
    steps[-1] = Head.SOFTMAX if ending == "softmax" else Operator.kind_named(ending)()
    network = assemble(steps, width)
    if class_in("sklearn", final) == "MLPRegressor":
        network, run = replace(network, classes=()), model.predict
    elif len(final.classes_) < 2:
        raise InputError("the MLPClassifier was fitted on one class only")
    else:
        network, run = name_classes(network, final.classes_), model.predict_proba
    rows = sample_rows(network, 10)
    with running("scikit-learn can't run the model"):
        check_agreement(network, rows, run(rows.copy()), "scikit-learn")
    features = getattr((*scalers, final)[0], "feature_names_in_", None)
    return network if features is None else replace(network, input_names=tuple(map(str, features)))


def _leaves(model: Any) -> list[Any]:
    if not class_in("sklearn", model):
        return [model]
    check_unaltered(model, f"the {type(model).__name__}")
    if class_in("sklearn", model) == "Pipeline":
        return [
            leaf for _, step in model.steps if step not in (None, "passthrough") for leaf in _leaves(step)
        ]
    return _leaves(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]


def _sklearn_scale(scaler: Any, width: int) -> Scale:
    match class_in("sklearn", scaler):
        case _ if getattr(scaler, "clip", False):
            raise InputError(f"a {type(scaler).__name__} that clips is not supported")
        case "MinMaxScaler":
            return Scale.of(width, scaler.scale_, scaler.min_)
        case "MaxAbsScaler":
            return Scale.standardising(width, spread=scaler.scale_)
        case "StandardScaler":
            centre = scaler.mean_ if scaler.with_mean else 0
            return Scale.standardising(width, centre, scaler.scale_ if scaler.with_std else 1)
        case "RobustScaler":
            centre = scaler.center_ if scaler.with_centering else 0
            return Scale.standardising(width, centre, scaler.scale_ if scaler.with_scaling else 1)
    raise InputError(
        f"the step {type(scaler).__name__} is not supported; only StandardScaler, MinMaxScaler, "
        "RobustScaler and MaxAbsScaler may come before the network"
    )
