"""Spreading work that releases the GIL over the processor's cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def on_all_cores(work: Callable[[Any], T], tasks: Sequence[Any]) -> list[T]:
    if len(tasks) < 2:
        return list(map(work, tasks))
    with ThreadPoolExecutor(core_count()) as pool:
        return list(pool.map(work, tasks))


def slices(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]
