"""How files are read and written: within limits, atomically, and never over an input or another output."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import IO, NamedTuple, TextIO

from verify import limits
from verify.errors import InputError, located

FileName = str | os.PathLike[str]

_CHUNK_BYTES = 2**16
_FORMAT_ENDINGS = (
    ".json .onnx .nnet .npy .npz .safetensors .pt .pth .pkl .h5 .keras .fuzzy .term .cl .vnnlib "
    ".smt .smt2 .smtlib .cnf .wcnf .icnf .qcnf .dimacs .qdimacs .opb .wbo .lp .mps .aig .aag .btor .btor2 "
    ".tptp .cvc .mzn .fzn .drat .lrat .csv .tsv .xls .xlsx .parquet .xml .yaml .yml .toml .html .md .tex .py "
    ".png .jpg .jpeg .gif .svg .pdf .dot .gz .bz2 .xz .zst .zip .tar"
)

_Mark = tuple[int | str, ...]


class _Command(NamedTuple):
    """The files of the running command."""

    inputs: list[Path]
    outputs: dict[_Mark, FileName]


_command: ContextVar[_Command | None] = ContextVar("command", default=None)


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """Within this block or decorated function, no output can be an input or another output."""
    token = _command.set(_running())
    try:
        yield
    finally:
        _command.reset(token)


@contextmanager
def listing_reads() -> Iterator[list[Path]]:
    """A list that gains each file that the block reads."""
    enclosing = _running()
    token = _command.set(block := enclosing._replace(inputs=[]))
    try:
        yield block.inputs
    finally:
        _command.reset(token)
        enclosing.inputs.extend(block.inputs)


def _running() -> _Command:
    return _command.get() or _Command([], {})


def _marks(path: Path) -> list[_Mark]:
    """Two names of one file share a mark, through any link or spelling, even before the file exists."""
    real = Path(os.path.realpath(path))
    name = real.name.casefold() if sys.platform in ("darwin", "win32") else real.name
    marks: list[_Mark] = []
    with suppress(OSError):
        marks.append((*_inode(real.parent.stat()), name))
        marks.append(_inode(real.stat()))
    return marks


def _inode(status: os.stat_result) -> _Mark:
    return status.st_dev, status.st_ino


def _output_at(path: Path) -> FileName | None:
    outputs = _running().outputs
    return next((outputs[mark] for mark in _marks(path) if mark in outputs), None)


@contextmanager
def _reporting(action: str, name: FileName) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{name}: can't {action} it: {error.strerror}") from None


def format_ending(name: FileName) -> str:
    """The ending that tells what reading the file gives, such as `.onnx` for `MODEL.ONNX.gz`."""
    return Path(Path(name).name.lower().removesuffix(".gz")).suffix


def read_bytes(name: FileName) -> bytes:
    """The content, unpacked if the name ends in `.gz`."""
    path = Path(name)
    with _reporting("read", name), path.open("rb") as file:
        if path.is_file() and (output := _output_at(path)):
            raise InputError(f"{output}: won't write over an input; choose another name")
        with located(name):
            content = read_limited(file, path.stat().st_size)
            if path.suffix.lower() == ".gz":
                content = _unpacked(content)
    _running().inputs.append(path)
    return content


def read_limited(stream: IO[bytes] | io.BufferedIOBase, size: int = 0) -> bytes:
    """A pipe, a device or packed data has no size to trust, so it is read piece by piece up to the limit."""
    total, chunks = 0, []
    while max(size, total) <= limits.FILE_BYTES and (chunk := stream.read(max(size - total, _CHUNK_BYTES))):
        chunks.append(chunk)
        total += len(chunk)
    if max(size, total) > limits.FILE_BYTES:
        raise InputError(f"larger than the limit of {limits.FILE_BYTES >> 20:,} MiB")
    return b"".join(chunks)


def _unpacked(content: bytes) -> bytes:
    import gzip
    import zlib

    try:
        with located("once unpacked"):
            return read_limited(gzip.GzipFile(fileobj=io.BytesIO(content)))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"not a whole gzip file: {error}") from None


def read_text(name: FileName) -> str:
    """UTF-8 text, with every line ending as a newline."""
    try:
        text = read_bytes(name).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}: line {line}: not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_ending(name: FileName, content: str, *endings: str) -> None:
    """Refuse a name that promises another format than `content`, which has these `endings`."""
    ending = Path(name).suffix.lower()
    if ending in _FORMAT_ENDINGS.split() and ending not in endings:
        raise InputError(f"{name}: this would hold {content}, not {ending}; end its name in {endings[0]}")


def check_writable(name: FileName) -> None:
    """Reserve an output's name before the work that would fill it. Call this once for each output."""
    _check_replaceable(name)
    if other := _output_at(Path(name)):
        raise InputError(f"{name}: the same file as another output, {other}; give each its own")
    _running().outputs.update(dict.fromkeys(_marks(Path(name)), name))


def reserve_stream(stream: TextIO, description: str) -> None:
    """A stream that the shell has sent to a file is an output too."""
    with suppress(OSError, ValueError, AttributeError):  # no file is behind it
        _running().outputs[_inode(os.fstat(stream.fileno()))] = description


def _check_replaceable(name: FileName) -> None:
    path = Path(name)
    with _reporting("write", name):
        if not path.parent.is_dir():
            raise InputError(f"{name}: can't write it: the folder {path.parent} doesn't exist")
        if not path.is_file() and (path.exists() or Path(os.path.realpath(path)).is_symlink()):  # a loop
            raise InputError(f"{name}: can't write it: it is not a regular file")
        if path.exists() and any(each.exists() and path.samefile(each) for each in _running().inputs):
            raise InputError(f"{name}: won't write over an input; choose another name")


def write(name: FileName, content: str | bytes) -> None:
    """Replace the file in one step, so that it is never half-written."""
    _check_replaceable(name)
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
