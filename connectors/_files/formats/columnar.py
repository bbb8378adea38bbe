"""The reading that Parquet and .npz share, as formats that store columns."""

import zlib
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from streamsim._base.types import Array, Floats
from streamsim._inputs.records import Part

from ..._base.batch import MOST_RECORDS
from ..._base.errors import InputError
from ..._records import survey
from ..._records.decoder import Decoder
from ..._records.fast_decoder import Column, cells_of
from ..._records.options import MOST_VALUES, too_wide
from ..blocks import Block, Blocks, Reader

_VALUES_AT_ONCE = 1 << 18
_SURVEYED = 200
_ODD = 0x9E3779B97F4A7C15


def rows_at_once(width: int) -> int:
    if width > MOST_VALUES:
        raise ValueError(too_wide(width))
    return max(1, min(MOST_RECORDS, _VALUES_AT_ONCE // max(1, width)))


@dataclass
class Slice:
    """Some rows of a file, as columns. A row becomes a dict only if it is asked for."""

    columns: dict[str, Column]
    count: int

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[dict[str, Any]]:
        rows = zip(*map(cells_of, self.columns.values()), strict=True)
        return (dict(zip(self.columns, row, strict=True)) for row in rows)

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return next(iter(self[index : index + 1]))
        columns = {
            name: {k: v[index] for k, v in column.items()}
            if isinstance(column, dict)
            else column[index]
            for name, column in self.columns.items()
        }
        return Slice(columns, len(range(self.count)[index]))

    def marks(self) -> bytes:
        """A number for each cell, row by row, which is the same however the file is sliced."""
        if not self.count:
            return b""
        return np.array(list(map(_marks, self.columns.values()))).tobytes("F")


def _marks(column: Column) -> Array:
    if isinstance(column, dict):
        column = np.column_stack(list(column.values()))
    if isinstance(column, list) or column.dtype.kind not in "biuf":
        return np.array(list(map(_mark, cells_of(column))), np.uint64)
    return _summed(np.ma.filled(column.astype(float, copy=False), np.nan).reshape(len(column), -1))


def _summed(rows: Floats) -> Array:
    """Sums of whole numbers, which wrap around, so that no rounding depends on the slice."""
    bits = np.ascontiguousarray(rows).view(np.uint64)
    weights = np.arange(1, 2 * bits.shape[1], 2, dtype=np.uint64) * _ODD
    sums: Array = np.einsum("ij,j->i", bits ^ (bits >> 32), weights)
    return sums


def _mark(cell: Any) -> int:
    try:
        values = array("d", cell.values() if isinstance(cell, dict) else list(cell))
        return int(_summed(np.frombuffer(values)[None])[0])
    except TypeError:
        return zlib.crc32(repr(cell).encode())


def read_slices(
    slices: Iterator[Slice],
    kind: str,
    reader: Reader,
    decoder: Decoder,
    shared: Mapping[str, Any] = {},
) -> Blocks:
    """Every row has the `shared` cells too. They are no part of its checksum."""
    slices = _guarded(slices, kind, reader.origin)
    if (first := next(slices, None)) is None:
        return
    shared = {name: cell for name, cell in shared.items() if name not in first.columns}
    own = survey.for_objects(decoder, reader.origin, (row | shared for row in first[:_SURVEYED]))

    def many(rows: Slice) -> list[Part]:
        rows = Slice(
            rows.columns | {n: [cell] * len(rows) for n, cell in shared.items()}, len(rows)
        )
        columns = list(rows.columns.values())
        fast = own.fast_for(rows[0])
        if fast is None:
            return list(map(own.from_value, rows))
        every = range(len(rows))
        return fast.parts(columns.__getitem__, every, len(rows), lambda i: own.from_value(rows[i]))

    reader.unit, reader.one, reader.many = "row", lambda row: own.from_value(row | shared), many
    number = 1
    for rows in chain([first], slices):
        yield Block(reader, range(number, number + len(rows)), rows)
        number += len(rows)


def _guarded(slices: Iterator[Slice], kind: str, origin: str) -> Iterator[Slice]:
    try:
        yield from filter(None, slices)
    except Exception as error:  # The libraries raise a dozen kinds on damaged files.
        raise InputError(f"{origin} cannot be read as {kind}: {error}") from error
