"""One BLAS thread while learning: LAPACK's last bits depend on the number of threads."""

import ctypes
import sys
import threading
from contextlib import ContextDecorator, suppress
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  Loads the BLAS that kernels call, so that it can be found.
from threadpoolctl import OpenBLASController, ThreadpoolController

_ACCELERATE, _SINGLE_THREADED = "/System/Library/Frameworks/Accelerate.framework/Accelerate", 1


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@cache
def _accelerate() -> Any:
    """Apple's BLAS, which threadpoolctl does not know. From macOS 15 each thread has a setting."""
    with suppress(OSError):
        library = ctypes.CDLL(_ACCELERATE) if sys.platform == "darwin" else None
        return library if hasattr(library, "BLASSetThreading") else None
    return None


def _set(counts: list[int]) -> None:
    """From any thread. Left alone, threadpoolctl would silently obey only the first that asked."""
    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in zip(_libraries(), counts, strict=True):
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


class _OneThread(ContextDecorator):
    """A process-wide limit that lasts until the last thread inside it has left."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._before: list[int] = []
        self._own = threading.local()

    def __enter__(self) -> None:
        if library := _accelerate():
            vars(self._own).setdefault("before", []).append(library.BLASGetThreading())
            library.BLASSetThreading(_SINGLE_THREADED)
        with self._lock:
            if not self._inside:
                self._before = [library.get_num_threads() for library in _libraries()]
                _set([1] * len(self._before))
            self._inside += 1

    def __exit__(self, *exception: object) -> None:
        if library := _accelerate():
            library.BLASSetThreading(self._own.before.pop())
        with self._lock:
            self._inside -= 1
            if not self._inside:
                _set(self._before)


one_thread = _OneThread()
