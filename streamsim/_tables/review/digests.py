"""Digests: sixteen bytes by which a labelled record can be found in a table."""

from hashlib import blake2b
from zlib import crc32

import numpy as np

from ..._base.types import Array, Floats
from ..._inputs.records import Rows
from ..._inputs.spelling import as_saved, bare_cells

MOST_FEATURES = 32  # Of a record's numbers, those that count.
_CELLS = 4
_MULTIPLIERS = np.uint64(0x9E3779B97F4A7C15) ** np.arange(1, MOST_FEATURES + 1, dtype=np.uint64)


def _of_id(name: object) -> int:
    return crc32(as_saved(str(name)).encode("utf-8", "replace")) if name else 0


def digests(ids: Array, items: Rows) -> Array:
    """Two numbers for each item: hashes of its id and its first cells, and a hash of its content.

    The content of an item with text is that alone.
    """
    found = np.zeros((len(items), 2), np.uint64)
    found[:, 0] = [_of_id(name) << 32 for name in ids.tolist()]
    found[:, 1] = _of_numbers(items.values[:, :MOST_FEATURES])
    for row in np.flatnonzero(items.texts).tolist():
        cells = [cell.encode() for cell in bare_cells(items.texts[row])]
        found[row, 0] |= np.uint64(int.from_bytes([crc32(c) % 255 + 1 for c in cells[:_CELLS]]))
        found[row, 1] = int.from_bytes(blake2b(b" ".join(cells), digest_size=8).digest())
    return found


def _of_numbers(values: Floats) -> Array:
    with np.errstate(over="ignore"):
        bits = (values.astype(np.float32) + 0).view(np.uint32).astype(np.uint64) + np.uint64(1)
    hashes: Array = (bits * ~np.isnan(values)) @ _MULTIPLIERS[: values.shape[1]]
    return hashes


def share_most_cells(one: int, other: int) -> bool:
    """Whether, by the first parts of their digests, two records are one that was edited."""
    ours, theirs = (own.to_bytes(8)[-_CELLS:].lstrip(b"\0") for own in (one, other))
    return 2 * sum(map(ours.__contains__, theirs)) > max(len(ours), len(theirs))
