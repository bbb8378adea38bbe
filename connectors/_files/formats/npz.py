"""NumPy's .npz, a slice at a time."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

import numpy as np

from streamsim._base.types import Array

from ..._records.column_roles import Expect
from ..._records.decoder import Decoder
from ..blocks import Blocks, Reader
from .columnar import Slice, read_slices, rows_at_once

_MOST_ROW_BYTES, _MOST_WHOLE_BYTES = 1 << 26, 1 << 30


def recognises(names: list[str] | None) -> bool:
    return names is not None and all(name.endswith(".npy") for name in names)


def read(file: IO[bytes], reader: Reader, decoder: Decoder) -> Blocks:
    return read_slices(_slices(file, decoder), ".npz", reader, decoder)


def _slices(file: IO[bytes], decoder: Decoder) -> Iterator[Slice]:
    with zipfile.ZipFile(file) as archive, ExitStack() as stack:
        if not (members := archive.namelist()):
            raise ValueError("it holds no arrays")
        if len(members) > 1 and all(name.startswith("arr_") for name in members):
            raise ValueError(
                "its arrays have no names; save it as np.savez(file, left=…, right=…, label=…)"
            )
        if {"indptr.npy", "indices.npy"} <= set(members):
            raise ValueError(
                "it is one sparse matrix; save dense arrays named left, right and label"
            )
        columns = {
            name[:-4]: _Column(name, stack.enter_context(archive.open(name))) for name in members
        }
        columns = {name: column for name, column in columns.items() if column.shape}
        lengths = {name: column.shape[0] for name, column in columns.items()}
        if len(set(lengths.values())) > 1:
            raise ValueError(f"its arrays differ in length: {lengths}")
        count = max(lengths.values(), default=0)
        step = rows_at_once(sum(column.width for column in columns.values()))
        for start in range(0, count, step):
            size = min(step, count - start)
            values = {name: column.take(size) for name, column in columns.items()}
            if decoder.expect is Expect.CATALOGUE and "id" not in values:
                values["id"] = values.pop("ids", np.arange(start, start + size))
            for plural in ("labels", "left_ids", "right_ids"):
                if plural in values:
                    values.setdefault(plural[:-1], values.pop(plural))
            yield Slice(dict(values), size)


class _Column:
    """One array of an .npz, read in order without loading all of it."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        formats = np.lib.format
        old = formats.read_magic(file) == (1, 0)
        header = formats.read_array_header_1_0 if old else formats.read_array_header_2_0
        self.shape, by_column, self._dtype = header(file)
        self.width = int(np.prod(self.shape[1:]))
        if self._dtype.hasobject:
            raise ValueError(f"{name} holds pickled objects; save it as numbers or text")
        if len(self.shape) > 2 or self.width * self._dtype.itemsize > _MOST_ROW_BYTES:
            raise ValueError(f"{name} has shape {self.shape}, not one value or vector a row")
        rows_at_once(self.width)
        if by_column and self.width * self.shape[0] * self._dtype.itemsize > _MOST_WHOLE_BYTES:
            raise ValueError(
                f"{name} is over 1 GiB and in Fortran order; save np.ascontiguousarray of it"
            )
        self._file, self._taken = file, 0
        # Rows of an array in Fortran order are scattered, so it has to be loaded whole.
        self._whole = (
            np.frombuffer(file.read(), self._dtype).reshape(self.shape, order="F")
            if by_column
            else None
        )

    def take(self, count: int) -> Array:
        if self._whole is None:
            data = self._file.read(count * self.width * self._dtype.itemsize)
            rows = np.frombuffer(data, self._dtype).reshape(count, *self.shape[1:])
        else:
            rows = self._whole[self._taken : self._taken + count]
        self._taken += count
        if rows.dtype.kind in "SM":
            rows = rows.astype(str)
        return rows[:, 0] if self.shape[1:] == (1,) else rows
