"""Fillers: values that a column holds where nothing was known, found by how they behave."""

from collections.abc import Sequence

import numpy as np

from ..._base.types import Array
from .text_field import Cells

_LEAST_RECORDS, _LEAST_SHARE = 8, 0.01  # That have a filler.
_MOST_OF_THE_REST = 3  # Records for each of a column's other values, on average.
_MOST_IN_COMMON = 0.3  # How much commoner any token is among a filler's records than elsewhere.


def fillers(cells: Cells, others: Sequence[Cells]) -> list[int]:
    """The digests of values that are far too common, and whose records share nothing else."""
    digests, counts = np.unique(cells.values[cells.values != 0], return_counts=True)
    are_common = counts >= max(_LEAST_RECORDS, _LEAST_SHARE * counts.sum())
    rest = counts[~are_common]
    if not others or len(rest) < 5 * are_common.sum() or rest.sum() > _MOST_OF_THE_REST * len(rest):
        return []
    return [
        value
        for value in digests[are_common].tolist()
        if all(_in_common(own, cells.values == value) < _MOST_IN_COMMON for own in others)
    ]


def _in_common(cells: Cells, rows: Array) -> float:
    """The most by which the share of these rows with some token exceeds that of the others."""
    lead = cells.copies(rows) / rows.sum() - cells.copies(~rows) / max(1, (~rows).sum())
    return float(np.bincount(cells.tokens.slots, lead.repeat(cells.tokens.sizes), 1).max())
