"""How kernels are compiled and cached."""

import functools
import logging
import zlib
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])

# Numba notices a change to a kernel's own file, but not to a kernel that it calls. Naming each
# cache entry after all the sources keeps an upgrade from running stale code.
_SOURCES = zlib.crc32(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.rglob("*.py"))))
_REORDERED = {"reassoc", "contract"}

ZERO: Any = np.int64(0)  # Passed a literal 0, a kernel would be compiled a second time for it.


class _Notice(event.Listener):  # type: ignore[misc]
    """Logs one line to explain the pause when a kernel is not in the cache yet."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith(__package__):
            self.given = True
            logging.getLogger("streamsim").info("compiling kernels; later runs will start at once")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def _compile(function: F, **options: Any) -> F:
    function.__qualname__ += f"_{_SOURCES:08x}"
    options = {"error_model": "numpy", "fastmath": False, **options}
    try:
        return cast(F, numba.njit(function, cache=True, **options))
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return cast(F, numba.njit(function, **options))


def kernel(function: F) -> F:
    """Compile with strict IEEE arithmetic."""
    return _compile(function)


def simd_kernel(function: F) -> F:
    """Compile with leave to reorder sums, which lets loops use vector instructions."""
    return _compile(function, fastmath=_REORDERED)


def checked_kernel(function: F) -> F:
    """Compile a kernel that follows indices from outside: one out of range raises IndexError."""
    return _compile(function, boundscheck=True)


def threaded_kernel(function: F) -> F:
    """Compile a kernel that releases the GIL, so that threads can run it side by side."""
    return _compile(function, nogil=True)


def threaded_simd_kernel(function: F) -> F:
    return _compile(function, fastmath=_REORDERED, nogil=True)


@functools.cache
def threaded_twin(compiled: Any) -> Any:
    """A kernel again, but releasing the GIL. Each of the two is compiled only if it is called."""
    twin = FunctionType(compiled.py_func.__code__, compiled.py_func.__globals__)
    twin.__qualname__ += "_threaded"  # It needs a cache entry of its own.
    return threaded_kernel(twin)


def template(function: F) -> F:
    """Compile into each caller, where it can be vectorised, or take kernels and be cached."""
    return _compile(function, inline="always")
