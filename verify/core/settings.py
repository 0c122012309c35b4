"""Shield a job from what the caller's process has set, so that no setting changes a verdict."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from verify.errors import Undecided

_ENVIRONMENT_BYTES = 256
"""More than any platform's `fenv_t`."""


@contextmanager
def standard_arithmetic() -> Iterator[None]:
    """IEEE 754's defaults in the processor and in gmpy2, and no traps in NumPy.

    A library that isn't imported yet has no setting of the caller's.
    """
    with ExitStack() as stack:
        if not _rounds_as_usual():
            stack.enter_context(_default_float_environment())
        if gmpy2 := sys.modules.get("gmpy2"):
            stack.enter_context(gmpy2.context())
        if decimal := sys.modules.get("decimal"):
            stack.enter_context(decimal.localcontext(decimal.Context(28, decimal.ROUND_HALF_EVEN)))
        if numpy := sys.modules.get("numpy"):
            stack.enter_context(numpy.errstate(all="ignore"))
        yield


def _rounds_as_usual(least_normal: float = sys.float_info.min, speck: float = 2.0**-60) -> bool:
    """To nearest, and with subnormal numbers. As arguments, the numbers escape constant folding."""
    return least_normal / 4 * 4 == least_normal and 1 + speck == 1 == 1 - speck


@contextmanager
def _default_float_environment() -> Iterator[None]:
    """PyTorch's `set_flush_denormal`, or loading a library built with fast math, changes this thread's."""
    import ctypes

    libc = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    saved = ctypes.create_string_buffer(_ENVIRONMENT_BYTES)
    libc.fegetenv(saved)
    try:
        # C's FE_DFL_ENV is a macro, which each platform expands in its own way.
        if sys.platform == "win32":
            libc._fpreset()
        elif sys.platform == "darwin":
            libc.fesetenv(ctypes.byref(ctypes.c_char.in_dll(libc, "_FE_DFL_ENV")))
        elif sys.platform == "linux":
            libc.fesetenv(ctypes.c_void_p(-1))
        if not _rounds_as_usual():
            raise Undecided("this process flushes subnormal floats or rounds them otherwise than to nearest")
        yield
    finally:
        libc.fesetenv(saved)
