"""The saved format, for files and topics alike: an .npz of arrays and a JSON header.

The header holds the format's version, a checksum, and the state without its arrays. Each array is
stored under its path in the state, such as `model/matrices`. Nothing is pickled.
"""

import hashlib
import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import msgspec
import numpy as np

from .errors import FormatError
from .types import Array, State
from .upgrade import VERSION, check_version, upgrade

T = TypeVar("T")


def _json(value: Any) -> str:
    def scalar(name: Any) -> Any:
        if isinstance(name, np.generic):
            return name.item()
        raise TypeError(
            f"cannot save {name!r}: names, ids and classes must be text, numbers or tuples of them"
        )

    return json.dumps(value, default=scalar)


def _split(state: State, prefix: str, arrays: dict[str, Array]) -> State:
    plain = {}
    for key, value in state.items():
        if isinstance(value, np.ndarray):
            arrays[prefix + key] = value
        else:
            plain[key] = _split(value, f"{prefix}{key}/", arrays) if type(value) is dict else value
    return plain


def _checksum(plain: State, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(_json(plain).encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()


def fingerprint(state: State) -> str:
    arrays: dict[str, Array] = {}
    return _checksum(_split(state, "", arrays), arrays)


def to_bytes(state: State) -> bytes:
    arrays: dict[str, Any] = {}
    plain = _split(state, "", arrays)
    header = {"format": VERSION, "checksum": _checksum(plain, arrays), "state": plain}
    buffer = io.BytesIO()
    text = np.frombuffer(_json(header).encode(), np.uint8)
    np.savez(buffer, allow_pickle=False, header=text, **arrays)
    return buffer.getvalue()


def from_bytes(data: bytes, origin: object) -> State:
    """The state in `data`. Errors name the `origin`."""
    with opening(origin):
        header, arrays = read_archive(data, origin)
        state: State = header["state"]
        if _checksum(state, arrays) != header["checksum"]:
            raise ValueError("its checksum does not match")
        for name, array in arrays.items():
            *parents, key = name.split("/")
            branch = state
            for parent in parents:
                branch = branch[parent]
            branch[key] = array
        return upgrade(state, header["format"], origin)


def packed(value: Any, **marks: Any) -> bytes:
    """Dataclasses, lists and arrays, nested in any way."""
    arrays: dict[str, Array] = {}

    def set_aside(array: Array) -> State:
        arrays[name := str(len(arrays))] = array
        return {"__array__": name}

    text = msgspec.json.encode(value, enc_hook=set_aside).decode()
    return to_bytes({"value": text} | marks | arrays)


def unpacked(data: bytes, kind: type[T], origin: object = "a part of the store") -> T:
    state = from_bytes(data, origin)
    with opening(origin):
        plain = json.loads(
            state["value"], object_hook=lambda o: state.get(o.get("__array__", ""), o)
        )
        return msgspec.convert(plain, kind)


def read_archive(data: bytes, origin: object) -> tuple[State, dict[str, Array]]:
    if not data.startswith(b"PK"):
        raise ValueError("it is not an .npz file")
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    check_version(header["format"], origin)
    return header, arrays


@contextmanager
def opening(origin: object) -> Iterator[None]:
    """Turn whatever zipfile, NumPy or a constructor raises on bad data into a FormatError."""
    try:
        yield
    except FormatError:
        raise
    except Exception as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise FormatError(f"{origin} is damaged, or not saved by streamsim: {cause}") from error


def restored(array: Array, like: Array) -> Array:
    """A saved array, checked against the one it replaces: kernels trust shapes blindly."""
    if array.shape != like.shape or array.dtype != like.dtype:
        raise ValueError(f"an array is {array.dtype}{array.shape}, not {like.dtype}{like.shape}")
    return np.array(array, order="C")
