"""Any model from its file, and inside evidence files. Only the reader that is needed is imported."""

from pathlib import Path
from typing import Any

from verify.core import files
from verify.core.verdict import Json
from verify.errors import InputError, located
from verify.formats.network_json import network_from_json, network_to_json, parse_network
from verify.fuzzy.model import SymbolicModel
from verify.fuzzy.term import Term
from verify.networks.network import Network

Model = Network | SymbolicModel[Any]

_TEXT_SUFFIXES = (".json", ".nnet", ".fuzzy", ".term")
_KERAS_SUFFIXES = (".keras", ".h5", ".hdf5")
NETWORK_SUFFIXES = (".onnx", ".json", ".nnet", *_KERAS_SUFFIXES)
"""Of the files that hold a whole network, activations included."""
_BINARY_SUFFIXES = (".onnx", *_KERAS_SUFFIXES, ".safetensors", ".npz")

_PICKLE = "this is a pickle, which can run any code when it is opened, so it is not read"
_TORCH_LINE = '  torch.onnx.export(model.eval(), (torch.zeros(1, n_inputs),), "model.onnx")'
_SKLEARN_LINE = (
    '  open("model.onnx", "wb").write(skl2onnx.to_onnx(model, X[:1].astype("float32")).SerializeToString())'
)
_REFUSALS = {
    (".pt", ".pth", ".ckpt"): f"{_PICKLE}. Export ONNX instead:\n{_TORCH_LINE}",
    (".pkl", ".pickle", ".joblib", ".sav"): (
        f"{_PICKLE}. Export ONNX instead, from scikit-learn or from PyTorch:\n{_SKLEARN_LINE}\n{_TORCH_LINE}"
    ),
}


def read_model(name: files.FileName, activation: str | None = None, raw_units: bool = False) -> Model:
    """The suffix decides the format. `activation` is for bare tensors, and `raw_units` for `.nnet`."""
    suffix = files.format_ending(name)
    if suffix in _TEXT_SUFFIXES:
        text = files.read_text(name)
        with located(name):
            return _parse_text(text, suffix, raw_units)
    content = files.read_bytes(name)
    with located(name):
        try:
            return _parse_bytes(content, suffix, Path(name).parent, activation)
        except InputError:
            if refusal := _refusal(content, suffix):
                raise InputError(refusal) from None
            raise


def input_names(model: Model) -> tuple[str, ...]:
    return model.inputs if isinstance(model, Network) else tuple(each.name for each in model.inputs)


def output_names(model: Model) -> tuple[str, ...]:
    return model.outputs if isinstance(model, Network) else tuple(each.name for each in model.outputs)


def reading_notes(model: Model) -> tuple[str, ...]:
    return model.notes if isinstance(model, Network) else ()


def model_to_json(model: Model) -> Json:
    if isinstance(model, Network):
        return {"network": network_to_json(model)}
    from verify.formats.fuzzy_file import model_text

    return {"term" if isinstance(model.outputs[0].body, Term) else "fuzzy": model_text(model)}


def model_from_json(content: Json) -> Model:
    match content:
        case {"network": network}:
            return network_from_json(network)
        case {"fuzzy": str(text)}:
            return _parse_text(text, ".fuzzy")
        case {"term": str(text)}:
            return _parse_text(text, ".term")
    raise InputError('a model must be given as "network", "fuzzy" or "term"')


def _parse_text(text: str, suffix: str, raw_units: bool = False) -> Model:
    if suffix == ".json":
        return parse_network(text)
    if suffix == ".nnet":
        from verify.formats.nnet import parse_nnet

        return parse_nnet(text, raw_units)
    from verify.formats.fuzzy_file import parse_fuzzy, parse_term_file

    return parse_fuzzy(text) if suffix == ".fuzzy" else parse_term_file(text)


def _parse_bytes(content: bytes, suffix: str, folder: Path, activation: str | None) -> Network:
    if suffix not in _BINARY_SUFFIXES:
        raise InputError(f"a model's file name must end in {', '.join(_BINARY_SUFFIXES + _TEXT_SUFFIXES)}")
    if suffix == ".onnx":
        from verify.formats.onnx.reader import parse_onnx

        return parse_onnx(content, folder)
    if suffix in _KERAS_SUFFIXES:
        from verify.formats.keras.reader import parse_keras

        return parse_keras(content)
    from verify.formats.tensors import network_from_tensors, parse_npz, parse_safetensors

    return network_from_tensors((parse_npz if suffix == ".npz" else parse_safetensors)(content), activation)


def _refusal(content: bytes, suffix: str) -> str | None:
    """What to do instead, if the name or the first bytes show a framework's own format."""
    if content.startswith(b"PK") and b"/data.pkl" in content[:400]:
        suffix = ".pt"
    elif (
        content.startswith((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")) and suffix != ".safetensors"
    ):
        suffix = ".pkl"
    return next((message for suffixes, message in _REFUSALS.items() if suffix in suffixes), None)
