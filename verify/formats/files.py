"""How files are read and written: within limits, atomically, and never over an input."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from verify import limits
from verify.errors import InputError

FileName = str | os.PathLike[str]

_inputs: ContextVar[list[Path] | None] = ContextVar("inputs", default=None)


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Within this block or decorated function, a file that has been read can't be written."""
    enclosing = _inputs.get()
    token = _inputs.set([] if enclosing is None else enclosing)
    try:
        yield
    finally:
        _inputs.reset(token)


@contextmanager
def _reporting(action: str, name: FileName) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: can't {action} it: {error.strerror}") from None


def read_bytes(name: FileName) -> bytes:
    path = Path(name)
    with _reporting("read", name), path.open("rb") as file:
        # A pipe or a device has no size, so the read is capped too.
        too_large = path.stat().st_size > limits.FILE_BYTES
        if too_large or len(content := file.read(limits.FILE_BYTES + 1)) > limits.FILE_BYTES:
            raise InputError(f"{name}: larger than the limit of {limits.FILE_BYTES >> 20:,} MiB")
    if (inputs := _inputs.get()) is not None:
        inputs.append(path)
    return content


def read_text(name: FileName) -> str:
    """UTF-8 text, with every line ending as a newline."""
    try:
        text = read_bytes(name).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}: line {line}: not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_writable(name: FileName) -> None:
    """Refuse an output path now, before the work that would fill it."""
    path = Path(name)
    with _reporting("write", name):
        if not path.parent.is_dir():
            raise InputError(f"{name}: can't write it: the folder {path.parent} doesn't exist")
        if path.exists() and not path.is_file():
            raise InputError(f"{name}: can't write it: it is not a regular file")
        if path.exists() and any(each.exists() and path.samefile(each) for each in _inputs.get() or ()):
            raise InputError(f"{name}: won't write over an input; choose another name")


def write(name: FileName, content: str | bytes) -> None:
    """Replace the file in one step, so that it is never half-written."""
    check_writable(name)
    path = Path(name).resolve()
    draft = path.with_name(f".{path.name[:100]}.{os.getpid()}.part")
    with _reporting("write", name):
        try:
            draft.write_bytes(content.encode() if isinstance(content, str) else content)
            if path.exists():
                draft.chmod(path.stat().st_mode)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
