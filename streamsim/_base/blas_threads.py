"""One BLAS thread while learning: LAPACK's last bits depend on the number of threads."""

import threading
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  Loads the BLAS that kernels call, so that it can be found.
from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


class _OneThread:
    """A process-wide limit that lasts until the last thread inside it has left."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0
        self._before: list[int] = []

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._before = [library.get_num_threads() for library in _libraries()]
                for library in _libraries():
                    library.set_num_threads(1)
            self._inside += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                for library, threads in zip(_libraries(), self._before, strict=True):
                    library.set_num_threads(threads)


one_thread = _OneThread()
