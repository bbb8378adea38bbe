"""One BLAS thread while learning: LAPACK's last bits depend on the number of threads."""

import threading
from functools import cache
from typing import Any

import scipy.linalg  # noqa: F401  Loads the BLAS that kernels call, so that it can be found.
from threadpoolctl import OpenBLASController, ThreadpoolController


@cache
def _libraries() -> list[Any]:
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def _set(counts: list[int]) -> None:
    """From any thread. Left alone, threadpoolctl would silently obey only the first that asked."""
    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in zip(_libraries(), counts, strict=True):
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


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
                _set([1] * len(self._before))
            self._inside += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                _set(self._before)


one_thread = _OneThread()
