"""How kernels are compiled."""

import functools
import logging
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np
from numba.core import event

from .cache import KernelCache
from .linking import Kernel

F = TypeVar("F", bound=Callable[..., Any])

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
    compiled = Kernel(function, {"error_model": "numpy", "fastmath": False, **options})
    compiled._cache = KernelCache(function)  # noqa: SLF001
    return cast(F, compiled)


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


def uncounted_kernel(function: F) -> F:
    """Compile a threaded kernel that makes no array, and so need not count references to any."""
    return _compile(function, nogil=True, _nrt=False)


def threaded_simd_kernel(function: F) -> F:
    return _compile(function, fastmath=_REORDERED, nogil=True)


@functools.cache
def threaded_twin(compiled: Any) -> Any:
    """A kernel again, but releasing the GIL. Each of the two is compiled only if it is called."""
    twin = FunctionType(compiled.py_func.__code__, compiled.py_func.__globals__)
    twin.__qualname__ += "_threaded"  # It needs a cache entry of its own.
    return threaded_kernel(twin)


def template(function: F) -> F:
    """Compile into each caller, so that it can take kernels as arguments and be cached."""
    return _compile(function, inline="always")
