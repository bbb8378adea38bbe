"""Letting threads share an object, one call at a time."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
Lock = AbstractContextManager[Any]


class OwnLock:
    """An attribute that is a lock. It is made on first use, so an unpickled object has one too."""

    def __set_name__(self, kind: object, name: str) -> None:
        self._name = name

    def __get__(self, owner: object, kind: object = None) -> Any:
        return self if owner is None else vars(owner).setdefault(self._name, threading.RLock())


def lock_of(owner: Any) -> Lock:
    """An object's lock, if it has one."""
    return cast(Lock, getattr(owner, "_lock", nullcontext()))


def locked(method: F) -> F:
    """A method that holds its object's lock."""

    @wraps(method)
    def holding(self: Any, *arguments: Any, **options: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **options)

    return cast(F, holding)
