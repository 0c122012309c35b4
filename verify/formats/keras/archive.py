"""The two containers of a Keras model: a `.keras` archive, and the older single HDF5 file."""

import io
import json
import re
from collections import Counter
from typing import Any
from zipfile import ZipFile

from verify.core import files
from verify.errors import InputError, Undecided
from verify.formats.keras.hdf5 import Hdf5, read_hdf5

Config = dict[str, Any]
"""A layer or a model, as Keras describes it."""


def saved_model(content: bytes) -> Config:
    """The model's description, in which each layer has gained its `weights`."""
    try:
        if not content.startswith(b"PK"):
            return _from_hdf5(read_hdf5(content))
        with ZipFile(io.BytesIO(content)) as archive:
            text, weights = (
                files.read_limited(archive.open(name), archive.getinfo(name).file_size)
                for name in ("config.json", "model.weights.h5")
            )
        _attach_by_class(model := json.loads(text), read_hdf5(weights), "")
        return model
    except (InputError, Undecided):
        raise
    except Exception as error:  # zipfile, zlib and json each have their own
        raise InputError(f"not a whole Keras model: {str(error)[:200]}") from None


def layers_of(layer: Config) -> list[Config]:
    """Of a model; a plain layer has none."""
    config = layer["config"]
    return config if isinstance(config, list) else config.get("layers", [])


def is_operation(layer: Config) -> bool:
    """Such as `x + y`, which Keras lists among the layers, under the same name as the layer `Add`."""
    return ".ops" in (layer.get("module") or "")


def _attach_by_class(model: Config, stored: Hdf5, folder: str) -> None:
    """An archive files each layer under its class, counting from the second of a class."""
    seen = Counter[str]()
    for layer in layers_of(model):
        if is_operation(layer):
            continue
        kind = re.sub("(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", layer["class_name"]).lower()
        path = f"{folder}layers/{kind}" + f"_{seen[kind]}" * bool(seen[kind])
        seen[kind] += 1
        layer["weights"] = weights = list[Any]()
        while (key := f"{path}/vars/{len(weights)}") in stored.arrays:
            weights.append(stored.arrays[key])
        name = layer["config"].get("name")
        if weights and stored.attributes[f"{path}/vars"].get("name", [name]) != [name]:
            raise InputError(f"the weights in the place of the layer {name!r} are another layer's")
        _attach_by_class(layer, stored, f"{path}/")


def _from_hdf5(stored: Hdf5) -> Config:
    if "model_config" not in stored.attributes[""]:
        raise InputError('it holds no model, at most its weights; save it with model.save("model.keras")')
    model = json.loads(stored.attributes[""]["model_config"][0])
    for layer in layers_of(model):
        folder = f"model_weights/{layer['config']['name']}"
        names = stored.attributes.get(folder, {}).get("weight_names", [])
        _attach_by_name(layer, {name: stored.arrays[f"{folder}/{name}"] for name in names})
    return model


def _attach_by_name(layer: Config, weights: dict[str, Any]) -> None:
    """A nested model's weights come as one list, in an order that depends on which were being trained."""
    layer["weights"] = list(weights.values())
    for inner in layers_of(layer):
        name = inner["config"]["name"]
        own = {path: each for path, each in weights.items() if name in path.split("/")[:-1]}
        _attach_by_name(inner, own or weights if layers_of(inner) else own)
