"""Exports that load on first use, so that the command line answers without waiting for Numba."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def lazy_exports(
    package: str, **homes: str
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`, given the module of each name."""

    def export(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f".{homes[name]}", package), name)

    return export, lambda: sorted(homes)
