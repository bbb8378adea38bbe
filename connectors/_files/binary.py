"""Parquet and .npz, a slice at a time."""

import zipfile
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from typing import IO, Any

import numpy as np

from .._errors import InputError
from .._records.decoder import Decoder
from .._records.roles import Expect
from .entries import Entries, Reader

Rows = Iterator[list[dict[str, Any]]]

_VALUES_AT_ONCE = 1 << 17
_MOST_ROW_BYTES = 1 << 26


def read(file: IO[bytes], kind: str, reader: Reader, decoder: Decoder) -> Entries:
    reader.unit = "row"
    slices = _guarded(
        _parquet(file) if kind == "Parquet" else _npz(file, decoder), kind, reader.origin
    )
    first = next(slices, [])
    reader.decode = decoder.for_objects(reader.origin, first[:200]).from_value
    for number, row in enumerate(chain(first, chain.from_iterable(slices)), 1):
        yield number, row, reader


def _guarded(slices: Rows, kind: str, origin: str) -> Rows:
    try:
        yield from slices
    except ImportError:
        raise InputError(
            f"{origin} is Parquet, which needs the extra: pip install pyarrow"
        ) from None
    except Exception as error:  # The libraries raise a dozen kinds on damaged files.
        raise InputError(f"{origin} cannot be read as {kind}: {error}") from error


def _parquet(file: IO[bytes]) -> Rows:
    from pyarrow import parquet

    with parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False) as table:
        for batch in table.iter_batches(batch_size=256, use_threads=False):
            yield _rows(dict(zip(batch.schema.names, map(_cells, batch.columns), strict=True)))


def _cells(column: Any) -> list[Any]:
    """Numbers and vectors go through NumPy. Arrow's own conversion makes an object for each."""
    from pyarrow import types

    def are_numbers(array: Any) -> bool:
        return not array.null_count and (
            types.is_floating(array.type) or types.is_integer(array.type)
        )

    if are_numbers(column):
        return list(column.to_numpy().tolist())
    lists = types.is_list, types.is_large_list, types.is_fixed_size_list
    if (
        any(is_a(column.type) for is_a in lists)
        and not column.null_count
        and are_numbers(column.flatten())
    ):
        return [vector.tolist() for vector in column.to_numpy(zero_copy_only=False)]
    return list(column.to_pylist(maps_as_pydicts="strict"))


def _rows(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _npz(file: IO[bytes], decoder: Decoder) -> Rows:
    with zipfile.ZipFile(file) as archive, ExitStack() as stack:
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        if not members:
            is_workbook = "xl/workbook.xml" in archive.namelist()
            raise ValueError(
                "it is an Excel workbook; save it as CSV" if is_workbook else "it holds no arrays"
            )
        columns = {
            name[:-4]: _Column(name, stack.enter_context(archive.open(name))) for name in members
        }
        columns = {name: column for name, column in columns.items() if column.shape}
        if (
            len(lengths := {name: c.shape[0] for name, c in columns.items()})
            and len(set(lengths.values())) > 1
        ):
            raise ValueError(f"its arrays differ in length: {lengths}")
        count = max(lengths.values(), default=0)
        step = max(1, min(1000, _VALUES_AT_ONCE // max(1, sum(c.width for c in columns.values()))))
        for start in range(0, count, step):
            size = min(step, count - start)
            values = {name: column.take(size) for name, column in columns.items()}
            if decoder.expect is Expect.CATALOGUE and "id" not in values:
                values["id"] = values.pop("ids", []) or list(range(start, start + size))
            for plural in ("labels", "left_ids", "right_ids"):
                if plural in values:
                    values.setdefault(plural[:-1], values.pop(plural))
            yield _rows(values)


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
        self._file, self._taken = file, 0
        # Rows of an array in Fortran order are scattered, so it has to be loaded whole.
        self._whole = (
            np.frombuffer(file.read(), self._dtype).reshape(self.shape, order="F")
            if by_column
            else None
        )

    def take(self, count: int) -> list[Any]:
        if self._whole is None:
            data = self._file.read(count * self.width * self._dtype.itemsize)
            rows = np.frombuffer(data, self._dtype).reshape(count, *self.shape[1:])
        else:
            rows = self._whole[self._taken : self._taken + count]
        self._taken += count
        if rows.dtype.kind in "SM":
            rows = rows.astype(str)
        return list((rows[:, 0] if self.shape[1:] == (1,) else rows).tolist())
