"""Compiled kernels on disk, in place of Numba's own cache.

That one fails on a damaged file, passes over a folder that is read-only, and has an index that two
processes can spoil. Here each signature has one file, which is checked and replaced whole.
"""

import hashlib
import os
import pickle
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize

from .._base.atomic_write import write_atomically

_HERE = Path(__file__).parent
# A kernel is compiled with those that it calls, so a change to any of them renews them all.
_SOURCES = hashlib.sha256(b"".join(p.read_bytes() for p in sorted(_HERE.rglob("*.py")))).hexdigest()
_CHECKSUM = 32  # Bytes.


def folders() -> list[Path]:
    """Each is read. The first that can be written to gets what is compiled."""
    if given := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(given)]
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return [_HERE / "__pycache__", Path(users, "streamsim", "kernels")]


def folder_for_writing() -> Path | None:
    for folder in folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryFile(dir=folder):
                return folder
    return None


class KernelCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Any) -> None:
        self._function = function

    def _name(self, signature: Any, codegen: Any) -> str:
        own = self._function
        source = Path(own.__code__.co_filename).read_bytes()
        key = _SOURCES, source, own.__qualname__, str(signature), codegen.magic_tuple()
        digest = hashlib.sha256(repr((key, numba.__version__, sys.version)).encode())
        return f"{own.__name__}-{digest.hexdigest()[:20]}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        for folder in folders():
            with suppress(OSError):
                data = (folder / self._name(signature, context.codegen())).read_bytes()
                if data[:_CHECKSUM] == hashlib.sha256(body := data[_CHECKSUM:]).digest():
                    return compiler.CompileResult._rebuild(context, *pickle.loads(body))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        # With dynamic globals, it holds addresses of this process.
        if not compiled.library.has_dynamic_globals and (folder := folder_for_writing()):
            body = serialize.dumps(compiled._reduce())
            with suppress(OSError):  # As for a full disk.
                file = folder / self._name(signature, compiled.codegen)
                write_atomically(file, hashlib.sha256(body).digest() + body)
