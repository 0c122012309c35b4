"""What a model can be translated to, and the file that holds each."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from verify.core.files import FileName
from verify.encoders.normal_form.layering import as_network
from verify.errors import InputError, unknown_name
from verify.exact import Box
from verify.formats.fuzzy_file import model_text, parse_fuzzy, parse_term_file
from verify.formats.models import Model
from verify.formats.network_json import network_text, parse_network
from verify.fuzzy.term import Term
from verify.networks.network import Network
from verify.translations.formulas import to_formulas
from verify.translations.terms import to_terms

KINDS = ("formula", "term", "network")


class FileType(NamedTuple):
    kind: str
    write: Callable[[Any], Any]
    read: Callable[[Any], Model]
    holds_floats: bool = False


def _onnx_bytes(network: Network) -> bytes:
    from verify.formats.onnx.writer import onnx_bytes

    return onnx_bytes(network)


def _parse_onnx(content: bytes) -> Network:
    from verify.formats.onnx.reader import parse_onnx

    return parse_onnx(content, Path())


_FILE_TYPES = {
    ".fuzzy": FileType("formula", model_text, parse_fuzzy),
    ".term": FileType("term", model_text, parse_term_file),
    ".json": FileType("network", network_text, parse_network),
    ".onnx": FileType("network", _onnx_bytes, _parse_onnx, holds_floats=True),
}


def file_type(name: FileName, kind: str | None) -> FileType:
    found = _FILE_TYPES.get(Path(name).suffix.lower())
    if found is None:
        raise InputError(f"{name}: a translation's file name must end in {', '.join(_FILE_TYPES)}")
    if kind not in (None, found.kind):
        raise InputError(f"{name}: this name is for a {found.kind}, not for a {kind}")
    return found


def convert(model: Model, box: Box, kind: str, logic: str) -> Model:
    """The translation, not yet proved."""
    if kind not in KINDS:
        raise unknown_name("kind of translation", kind, KINDS)
    if kind == "network":
        return as_network(model, box)
    if kind == "term":
        return to_terms(model, box)
    is_direct = isinstance(model, Network) or isinstance(model.outputs[0].body, Term)
    return to_formulas(model if is_direct else to_terms(model, box), box, logic)
