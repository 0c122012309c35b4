"""What is asked of any framework's objects.

Classes are matched by module and name, never as a base class, because a subclass may compute anything.
"""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from verify.errors import InputError, Undecided


def plain_array(values: Any) -> Any:
    if hasattr(values, "detach"):
        if values.is_complex():
            raise InputError("complex numbers are not supported")
        return values.detach().cpu().double().numpy()
    try:
        return values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
    except ValueError:
        raise InputError("each layer must be a matrix of weights, or a pair (weights, bias)") from None


def class_in(library: str, model: Any) -> str:
    """The name of the model's class if the library defines it, else nothing."""
    return type(model).__name__ if type(model).__module__.startswith(f"{library}.") else ""


def check_unaltered(part: Any, place: str) -> None:
    if replaced := [name for name in vars(part) if inspect.isroutine(getattr(type(part), name, None))]:
        raise InputError(f"{place} has its own {replaced[0]!r}, which may compute anything")


@contextmanager
def running(failure: str) -> Iterator[None]:
    """Around the user's code, which may warn of or raise anything."""
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    except (InputError, Undecided):
        raise
    except Exception as error:
        raise InputError(f"{failure}: {str(error).strip().partition(chr(10))[0][:200]}") from None
