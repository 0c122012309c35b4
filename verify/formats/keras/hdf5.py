"""Read an HDF5 file in a process of its own, since one damaged byte can make the library loop or crash."""

import io
from base64 import b64decode, b64encode
from pathlib import Path
from threading import Timer
from typing import Any, NamedTuple

import numpy as np

from verify import limits
from verify.core import deadline
from verify.core.processes import Pool, Process, serve
from verify.errors import InputError

_PATIENCE_SECONDS = 5
_LEAST_BYTES_A_SECOND = 2**19
_ATTRIBUTES = {"model_config", "weight_names", "name"}


class Hdf5(NamedTuple):
    """A file's arrays and the attributes that matter, by path. The optimiser's state is left out."""

    arrays: dict[str, Any]
    attributes: dict[str, dict[str, list[str]]]


def _started() -> Process:
    process = Process(Path(__file__))
    if not process.receive():
        raise InputError("reading a Keras file needs h5py, which did not start")
    return process


_readers = Pool(_started)


def read_hdf5(content: bytes) -> Hdf5:
    with _readers.lending() as process:
        allowed = _PATIENCE_SECONDS + len(content) / _LEAST_BYTES_A_SECOND
        (timer := Timer(min(allowed, deadline.remaining()), process.kill)).start()
        try:
            process.send(b64encode(content).decode())
            reply = process.receive()
        finally:
            timer.cancel()
        if reply is None:
            deadline.check()
            raise InputError("not a whole Keras model: the HDF5 library hangs or crashes on it")
    if isinstance(reply, str):
        raise InputError(reply)
    arrays = {
        path: np.frombuffer(b64decode(data), kind).reshape(shape)
        for path, (kind, shape, data) in reply[0].items()
    }
    return Hdf5(arrays, reply[1])


def _answer(request: str) -> Hdf5 | str:
    found, total = Hdf5({}, {}), 0

    def visit(path: str, item: Any) -> None:
        nonlocal total
        if path.startswith("optimizer"):
            return
        path = path.replace("\\", "/")  # as some versions write it on Windows
        found.attributes[path] = {
            key: _texts(item.attrs[key]) for key in _ATTRIBUTES.intersection(item.attrs)
        }
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "fiu":
            if item.external or item.is_virtual:
                raise InputError(f"{path!r} is kept in another file")
            if (total := total + item.size) > limits.NETWORK_WEIGHTS:
                raise InputError(f"it has more weights than the limit of {limits.NETWORK_WEIGHTS:,}")
            found.arrays[path] = item.dtype.str, item.shape, b64encode(item[()].tobytes()).decode()

    try:
        with h5py.File(io.BytesIO(b64decode(request))) as file:
            visit("", file)
            file.visititems(visit)  # which follows no link to another file
    except InputError as error:
        return str(error)
    except Exception as error:  # h5py raises many kinds
        return f"not a whole Keras model: {str(error)[:200]}"
    return found


def _texts(attribute: Any) -> list[str]:
    items = np.ravel(np.array(attribute, dtype=object))
    return [each.decode() if isinstance(each, bytes) else str(each) for each in items]


if __name__ == "__main__":
    import h5py

    serve(_answer, "ready")
