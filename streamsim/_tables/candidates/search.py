"""Finding each record's candidates, by its text, by its fields and by its vectors."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ..._base.cores import slices
from ..._base.types import Ints
from ..._feeding.candidates import ByPoints, Finder
from ..._inputs.records import Rows
from ..columns.study import Study
from ..columns.table import Table
from ..pairs import distinct_pairs
from .sparse_search import at_unit_length, nearest

CANDIDATES = 10  # For each record, by each search.
_SAMPLES = (2, 6), (4, 36)  # One record in so many searches one in so many.
_MOST_FOR_VECTORS = 100_000  # Records. Searching vectors takes time by the square of their number.


class Search:
    """One search is by the whole text. In another each field counts by how much it tells, which
    finds records that agree on one short field. Each vector has its own.
    """

    def __init__(self, study: Study) -> None:
        whole, by_field, self._points = study.search_keys()
        self._rows = [whole, at_unit_length(sparse.hstack(by_field, "csr"))] if by_field else []

    def __call__(self, queries: Ints, targets: Ints, k: int, share: float = 1) -> Ints:
        """Distinct pairs of each query with its k nearest targets by each search."""
        found = [nearest(rows, queries, targets, k, share) for rows in self._rows]
        for points in self._points if len(targets) <= _MOST_FOR_VECTORS else ():
            items = Rows.numeric(points.astype(float))
            found.append(found_by(ByPoints(None, items[targets]), items, queries, targets, k))
        return distinct_pairs(*found)


def found_by(finder: Finder, items: Rows, queries: Ints, targets: Ints, k: int) -> Ints:
    """Pairs of each query with the k targets that a finder among those gives."""
    spans = slices(len(queries), 2000)
    places = np.vstack(
        [np.empty((0, k), int), *(finder.nearest(items[queries[s]], k) for s in spans)]
    )
    return np.column_stack([queries.repeat(k), targets[places.ravel()]])[places.ravel() >= 0]


def candidates(table: Table, search: Callable[[Ints, Ints, int], Ints], k: int) -> Ints:
    if not table.is_linked:
        return search(table.left, table.right, k + 1)  # A record finds itself too.
    # The records of a much larger table mostly have no partner, and get fewer candidates.
    left, right = len(table.left), len(table.right)
    back = int(np.clip(2 * CANDIDATES * left // right, 1, CANDIDATES))
    return distinct_pairs(search(table.left, table.right, k), search(table.right, table.left, back))


def table_candidates(study: Study, search: Search, k: int) -> Ints:
    """Within one table, they are among its distinct records, and one copy of each."""
    if study.table.is_linked:
        return candidates(study.table, search, k)
    rows, random = study.sides[0], np.random.default_rng(0)
    copies = study.copies()
    found = [search(rows, rows, k + 1), copies[np.unique(copies[:, 0], return_index=True)[1]]]
    # A record's nearest never leave its part of a large entity. Its nearest in a sample do.
    for step, one_in in _SAMPLES:
        if len(rows) // one_in > k:
            sample = np.sort(random.choice(rows, len(rows) // one_in, replace=False))
            found.append(search(rows[::step], sample, 2, 1 / one_in))
    return distinct_pairs(*found)
