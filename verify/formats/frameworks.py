"""Models in memory: scikit-learn, PyTorch, Keras, ONNX and plain arrays."""

from collections.abc import Mapping
from typing import Any

from verify.errors import InputError
from verify.formats import tensors
from verify.formats.live.objects import class_in, plain_array
from verify.formats.live.pytorch import from_torch
from verify.formats.live.scikit import from_sklearn
from verify.formats.network_json import network_from_json
from verify.formats.onnx.reader import parse_onnx
from verify.networks.network import Layer, Network


def network_in_memory(model: Any, activation: str | None) -> Network:
    if class_in("sklearn", model):
        return from_sklearn(model)
    if any(kind.__module__.startswith(("keras.", "tf_keras.")) for kind in type(model).__mro__):
        from verify.formats.live.keras import from_keras

        return from_keras(model)
    if hasattr(model, "named_parameters"):
        return from_torch(model)
    if isinstance(model, tuple) and len(model) == 2 and hasattr(model[0], "named_parameters"):
        return from_torch(*model)
    if hasattr(model, "SerializeToString"):
        return parse_onnx(model.SerializeToString())
    if isinstance(model, dict) and "layers" in model:
        return network_from_json(model)
    if isinstance(model, Mapping):
        return tensors.network_from_tensors({str(key): plain_array(model[key]) for key in model}, activation)
    if isinstance(model, list | tuple) and model and all(isinstance(each, Layer) for each in model):
        return Network(tuple(model))
    if isinstance(model, list | tuple):
        return tensors.network_from_pairs(_pairs(model), activation)
    raise InputError(
        f"a {type(model).__name__} is not a model; give a file, a fitted scikit-learn model or Pipeline, "
        "a PyTorch or Keras model, or a list of (weights, bias) arrays"
    )


def _pairs(items: Any) -> tensors.Pairs:
    """From [(weights, bias), …], or from [weights, bias, weights, bias, …]."""
    pairs: tensors.Pairs = {}
    loose = {}
    for index, item in enumerate(items):
        if isinstance(item, list | tuple) and len(item) == 2 and plain_array(item[0]).ndim == 2:
            pairs[f"{index}.weight"] = plain_array(item[0]), None if item[1] is None else plain_array(item[1])
        elif item is not None:
            loose[f"{index}.weight"] = plain_array(item)
    if pairs and any(each.ndim == 1 for each in loose.values()):
        raise InputError("give every bias in a pair with its weights, or none")
    pairs |= tensors.pair_in_turn(loose)
    return {name: pairs[name] for index in range(len(items)) if (name := f"{index}.weight") in pairs}
