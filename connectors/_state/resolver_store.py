"""The store in a resolver's state folder."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from streamsim._engine.saving import STORE
from streamsim._resolving.store import Store

from .._base.errors import InputError
from .folder import check_kind, has_store, locked


@contextmanager
def store_to_read(folder: Path) -> Iterator[Store]:
    """Its last commit. Reading that needs no lock."""
    check_kind(folder, of_resolver=True)
    if not has_store(folder):
        raise InputError(f"{folder} is not a state folder of `resolve`: it has no {STORE}")
    with closing(Store.for_reading(folder / STORE)) as store:
        if store.is_empty():
            raise InputError(f"nothing has been stored in {folder} yet")
        yield store


@contextmanager
def store_to_write(folder: Path | None) -> Iterator[Store]:
    """With no folder, it is in memory."""
    with ExitStack() as stack:
        if folder:
            stack.enter_context(locked(folder, of_resolver=True)).claim()
        yield stack.enter_context(closing(Store.for_writing(folder and folder / STORE)))
