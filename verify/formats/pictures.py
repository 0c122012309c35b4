"""Matplotlib figures, written like any other file."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from verify.core import files
from verify.errors import InputError

_STYLE: Any = {"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}


@contextmanager
def drawing(path: files.FileName) -> Iterator[Axes]:
    """Axes to draw on, saved to `path` afterwards. Users' names stay text, dollar signs included."""
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in ("png", "svg", "pdf"):
        raise InputError(f"{path}: a plot's name must end in .png, .svg or .pdf")
    files.check_writable(path)
    with matplotlib.rc_context(_STYLE):
        figure, image = Figure(figsize=(7, 4.2), dpi=120, layout="constrained"), io.BytesIO()
        yield figure.subplots()
        figure.savefig(image, format=kind)
    files.write(path, image.getvalue())
