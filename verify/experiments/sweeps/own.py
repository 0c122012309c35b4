"""The user's own claims and families: from the file that they name, and on to the workers.

This is the only code of the user's that is ever run. What is unpickled was pickled by the same sweep.
"""

import base64
import hashlib
import inspect
import io
import pickle
import runpy
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from verify.core import files
from verify.errors import InputError, unknown_name

_PACKAGE = Path(__file__).parents[2]


class Own(NamedTuple):
    value: Any
    name: str
    packed: str = ""
    """For `unpacked` in a worker. Empty for what is built in."""
    digest: str = ""
    """Changes with the code, so that results of an earlier version are not taken for its own."""


def is_in_file(source: object) -> bool:
    return isinstance(source, str) and (".py:" in source or source.endswith(".py"))


def own(source: Any, importing: ExitStack) -> Own:
    """Of an object, or of `FILE.py:NAME`. Modules beside that file are found until `importing` ends."""
    if not is_in_file(source):
        return _packed(source, getattr(source, "__name__", "own"))
    if source.endswith(".py"):
        raise InputError(f"{source}: say which of its names is meant, as in {source}:NAME")
    path, _, name = source.rpartition(":")
    text = files.read_bytes(path)
    folder = Path(path).resolve().parent
    importing.enter_context(_on_path(str(folder)))
    try:
        names = runpy.run_path(path)
    except (Exception, SystemExit) as fault:
        lines = [each.lineno for each in traceback.extract_tb(fault.__traceback__) if each.filename == path]
        place = f"{path}: line {lines[-1]}" if lines else path
        raise InputError(f"{place}: {type(fault).__name__}: {fault}") from None
    if name not in names:
        raise InputError(f"{path}: {unknown_name('name', name, (each for each in names if each[0] != '_'))}")
    return _packed(names[name], name, name.encode() + b":" + text, _modules_in(folder))


@cache
def unpacked(packed: str) -> Any:
    try:
        return pickle.loads(base64.b64decode(packed))
    except ImportError as error:
        raise InputError(f"a worker can't import what your code does: {error}") from None


@contextmanager
def _on_path(folder: str) -> Iterator[None]:
    sys.path.append(folder)
    try:
        yield
    finally:
        sys.path.remove(folder)


def _modules_in(folder: Path) -> Iterator[Path]:
    """The files of the modules that have been imported from there."""
    for name, module in list(sys.modules.items()):
        source = vars(module).get("__file__") if inspect.ismodule(module) else None
        top = folder / name.partition(".")[0]
        if source and (source == f"{top}.py" or top in Path(source).parents):
            yield Path(source)


def _packed(value: Any, name: str, text: bytes = b"", imported: Iterable[Path] = ()) -> Own:
    """Functions of a script or a notebook travel whole, and those of a module by name."""
    import cloudpickle  # type: ignore[import-untyped]

    sources = set(imported)

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            reduced = super().reducer_override(part)
            if inspect.ismodule(part) or (reduced is NotImplemented and inspect.isfunction(part)):
                with suppress(TypeError):  # built in
                    sources.add(Path(inspect.getfile(inspect.unwrap(part) if callable(part) else part)))
            return reduced

    try:
        Pickler(content := io.BytesIO()).dump(value)
    except (pickle.PicklingError, TypeError, ValueError) as error:
        raise InputError(
            f"{name} can't be sent to the workers: {error}; make such an object inside your function"
        ) from None
    digest = hashlib.sha256(text or content.getvalue())
    for path in sorted(sources):
        if path.suffix == ".py" and path.is_file() and _PACKAGE not in path.parents:
            digest.update(files.read_bytes(path))
    return Own(value, name, base64.b64encode(content.getvalue()).decode(), digest.hexdigest()[:16])
