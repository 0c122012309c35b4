"""Models in memory: scikit-learn, PyTorch, ONNX and plain arrays. Their libraries are never imported.

Classes are matched by module and name, never as a base class, because a subclass may compute anything.
"""

import copy
import inspect
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from verify.errors import InputError, located
from verify.exact.arrays import Floats
from verify.formats import tensors
from verify.formats.agreement import check_agreement, sample_rows
from verify.formats.network_json import network_from_json
from verify.formats.onnx.reader import parse_onnx
from verify.networks.assembly import Scale, Step, assemble, leaky, name_classes
from verify.networks.network import Layer, Network
from verify.networks.operators import LINEAR, Head, Operator, Softplus

_EXPORT = "export it to ONNX instead, which records what it computes"
_CHECKED_ROWS = 10


def network_in_memory(model: Any, activation: str | None) -> Network:
    if _class_in("sklearn", model):
        return _from_sklearn(model)
    if hasattr(model, "named_parameters"):
        return _from_torch(model)
    if hasattr(model, "SerializeToString"):
        return parse_onnx(model.SerializeToString())
    if isinstance(model, dict) and "layers" in model:
        return network_from_json(model)
    if isinstance(model, Mapping):
        return tensors.network_from_tensors({str(key): _array(model[key]) for key in model}, activation)
    if isinstance(model, list | tuple) and model and all(isinstance(each, Layer) for each in model):
        return Network(tuple(model))
    if isinstance(model, list | tuple):
        return tensors.network_from_pairs(_pairs(model), activation)
    raise InputError(
        f"a {type(model).__name__} is not a model; give a file, a fitted scikit-learn MLP or Pipeline, "
        "a PyTorch Sequential, or a list of (weights, bias) arrays"
    )


def _pairs(items: Any) -> tensors.Pairs:
    """From [(weights, bias), …], or from [weights, bias, weights, bias, …]."""
    pairs: tensors.Pairs = {}
    loose = {}
    for index, item in enumerate(items):
        if isinstance(item, list | tuple) and len(item) == 2 and _array(item[0]).ndim == 2:
            pairs[f"{index}.weight"] = _array(item[0]), None if item[1] is None else _array(item[1])
        elif item is not None:
            loose[f"{index}.weight"] = _array(item)
    if pairs and any(each.ndim == 1 for each in loose.values()):
        raise InputError("give every bias in a pair with its weights, or none")
    pairs |= tensors.pair_in_turn(loose)
    return {name: pairs[name] for index in range(len(items)) if (name := f"{index}.weight") in pairs}


def _array(values: Any) -> Any:
    if hasattr(values, "detach"):
        if values.is_complex():
            raise InputError("complex numbers are not supported")
        return values.detach().cpu().double().numpy()
    try:
        return values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    except ValueError:
        raise InputError("each layer must be a matrix of weights, or a pair (weights, bias)") from None


def _class_in(library: str, model: Any) -> str:
    """The name of the model's class if the library defines it, else nothing."""
    return type(model).__name__ if type(model).__module__.startswith(f"{library}.") else ""


def _check_unaltered(part: Any, place: str) -> None:
    if replaced := [name for name in vars(part) if inspect.isroutine(getattr(type(part), name, None))]:
        raise InputError(f"{place} has its own {replaced[0]!r}, which may compute anything")


def _cross_check(network: Network, run: Callable[[Floats], Any], source: str) -> None:
    rows = sample_rows(network, _CHECKED_ROWS)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            theirs = np.asarray(run(rows.copy()), dtype=np.float64)
    except Exception as error:  # the model is the user's code
        raise InputError(f"{source} can't run the model on rows of numbers: {str(error)[:200]}") from None
    check_agreement(network, rows, theirs, source)


def _from_sklearn(model: Any) -> Network:
    *scalers, final = _leaves(model) or [model]
    if _class_in("sklearn", final) not in ("MLPClassifier", "MLPRegressor"):
        raise InputError(f"the model ends in {type(final).__name__}, not in an MLPClassifier or MLPRegressor")
    for part in (*scalers, final):
        if not hasattr(part, "n_features_in_") and _class_in("sklearn", part):
            raise InputError(f"the {type(part).__name__} is not fitted; call fit first")
    width = len(final.coefs_[0])
    steps: list[Step] = [_sklearn_scale(scaler, width) for scaler in scalers]
    for weights, bias in zip(final.coefs_, final.intercepts_):
        steps += [Layer.of(weights.T, bias), Operator.kind_named(final.activation)()]
    ending = final.out_activation_
    steps[-1] = Head.SOFTMAX if ending == "softmax" else Operator.kind_named(ending)()
    network = assemble(steps, width)
    if _class_in("sklearn", final) == "MLPRegressor":
        network, run = replace(network, classes=()), model.predict
    elif len(final.classes_) < 2:
        raise InputError("the MLPClassifier was fitted on one class only")
    else:
        network, run = name_classes(network, final.classes_), model.predict_proba
    _cross_check(network, run, "scikit-learn")
    features = getattr((*scalers, final)[0], "feature_names_in_", None)
    return network if features is None else replace(network, input_names=tuple(map(str, features)))


def _leaves(model: Any) -> list[Any]:
    if not _class_in("sklearn", model):
        return [model]
    _check_unaltered(model, f"the {type(model).__name__}")
    if _class_in("sklearn", model) == "Pipeline":
        return [
            leaf for _, step in model.steps if step not in (None, "passthrough") for leaf in _leaves(step)
        ]
    return _leaves(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]


def _sklearn_scale(scaler: Any, width: int) -> Scale:
    match _class_in("sklearn", scaler):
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


def _from_torch(model: Any) -> Network:
    registry = sys.modules.get("torch.nn.modules.module")
    if any(getattr(registry, f"_global_forward_{kind}", None) for kind in ("hooks", "pre_hooks")):
        raise InputError("PyTorch has a global forward hook, which may change what any module computes")
    modules = list(_torch_modules(model, "the model"))
    sizes = (getattr(each, "in_features", getattr(each, "num_features", 0)) for _, each in modules)
    inputs = width = next(filter(None, sizes), 0)
    steps: list[Step] = []
    for place, module in modules:
        with located(place):
            step = _torch_step(module, width)
        steps.append(step)
        width = step.shape[0] if isinstance(step, Layer) else width
    if not inputs:
        raise InputError("the model has no Linear layer")
    network = assemble(steps, inputs)
    if callable(model):
        _cross_check(network, lambda rows: _run_in_float64(model, rows), "PyTorch")
    return network


def _run_in_float64(model: Any, rows: Floats) -> Any:
    """On a copy, since PyTorch converts a model in place."""
    wide = copy.deepcopy(model).cpu().double()
    return _array(wide(sys.modules["torch"].from_numpy(rows)))


def _torch_modules(module: Any, place: str) -> Iterator[tuple[str, Any]]:
    place = f"{place} ({type(module).__name__})"
    if module._forward_hooks or module._forward_pre_hooks:
        raise InputError(f"{place} has a hook, which may change what it computes; {_EXPORT}")
    _check_unaltered(module, place)
    if _class_in("torch.nn", module) == "Sequential":
        for index, child in enumerate(module):
            yield from _torch_modules(child, f"module {index}")
    else:
        yield place, module


def _torch_step(module: Any, width: int) -> Step:
    match name := _class_in("torch.nn", module):
        case "Linear":
            return Layer.of(_array(module.weight), None if module.bias is None else _array(module.bias))
        case "ReLU" | "Sigmoid" | "Tanh" | "Identity":
            return Operator.kind_named(name)()
        case "Softplus" if (
            module.beta == 1 and module.threshold >= 20
        ):  # from there on, it is z to within 3e-9
            return Softplus()
        case "LeakyReLU":
            return leaky(module.negative_slope)
        case "PReLU":
            return leaky(_array(module.weight))
        case "Flatten" if (module.start_dim, module.end_dim) == (1, -1):
            return LINEAR
        case "Softmax" | "LogSoftmax" if module.dim in (1, -1, None):
            return Head.SOFTMAX if name == "Softmax" else Head.LOG_SOFTMAX
        case "Dropout" | "AlphaDropout" | "BatchNorm1d" if module.training:
            raise InputError("it is in training mode; call model.eval() first")
        case "Dropout" | "AlphaDropout":
            return LINEAR
        case "BatchNorm1d" if module.running_mean is not None:
            gain = 1 if module.weight is None else _array(module.weight)
            shift = 0 if module.bias is None else _array(module.bias)
            mean, variance = _array(module.running_mean), _array(module.running_var)
            return Scale.batch_norm(width, gain, shift, mean, variance, module.eps)
    raise InputError(
        "this module is not supported" if name else f"only a plain Sequential can be read; {_EXPORT}"
    )
