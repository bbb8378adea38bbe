"""The forms that a batch of items, or of pairs, can take."""

import math
import sys
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._base import checks
from .._base.types import Array, Floats, Ints, Item
from .names import find_sides
from .pairs import pair_ids, pair_sides
from .records import Columns, Record, Rows

_CHUNK_VALUES = 1 << 16  # Values in one kernel call: they stay in cache, and Ctrl-C is heard.


class Table(NamedTuple):
    """Items that are all numbers under the same names. A range stands for vectors."""

    names: Sequence[Hashable]
    values: Floats

    def items(self) -> list[Item]:
        rows: list[Any] = self.values.tolist()
        if isinstance(self.names, range):
            return rows
        return [dict(zip(self.names, row, strict=True)) for row in rows]


def table_of(X: Any) -> Table | list[Item]:
    """Many items: a 2-D array, a data frame, or a sequence of items."""
    if hasattr(X, "columns"):
        return _from_frame(tuple(X.columns), X)
    if (
        getattr(X, "ndim", 0) == 1
        and not hasattr(X, "toarray")
        and np.asarray(X).dtype.kind in "OU"
    ):
        X = X.tolist()  # A series of arrays, dicts or strings.
    if isinstance(X, list | tuple) and not all(isinstance(x, list | tuple | np.ndarray) for x in X):
        return list(X)
    if isinstance(X, list | tuple) and not X:
        return []
    if _is_irregular(X):
        return X.tolist() if isinstance(X, np.ndarray) else list(X)
    values = checks.matrix(X)
    return Table(range(values.shape[1]), values)


def _is_irregular(X: Any) -> bool:
    """Whether rows hold gaps or words. Which of those are wrong is for the model to say."""
    try:
        values = np.asarray(X) if isinstance(X, np.ndarray | list | tuple) else np.empty(0)
    except ValueError:  # They differ in length.
        return any(isinstance(value, str) for value in X[0])
    kind = values.dtype.kind
    return values.ndim == 2 and (
        kind in "OU" or (kind == "f" and math.isnan(values.max(initial=0)))
    )


def _from_frame(names: tuple[Hashable, ...], frame: Any) -> Table | list[Item]:
    if len(set(names)) < len(names):
        raise ValueError("two columns have the same name")
    values = frame.to_numpy()
    if values.dtype.kind in "biuf" and (abs(values) <= checks.LARGEST).all():
        return Table(names, values.astype(float, copy=False))
    return [dict(zip(names, row, strict=True)) for row in values.tolist()]


def items_in(table: Table | list[Item]) -> list[Item]:
    return table.items() if isinstance(table, Table) else table


def example_of(table: Table | list[Item]) -> Any:
    """Its first item, if it has any."""
    first = Table(table.names, table.values[:1]).items() if isinstance(table, Table) else table
    return first[0] if first else None


class Pairs:
    """A batch of pairs, in any form that `learn_many` takes."""

    def __init__(self, X: Any) -> None:
        self._ids: Sequence[Sequence[Any]] = ()
        self.left, self.right = self._sides(X)
        self.count, right = (
            len(s.values if isinstance(s, Table) else s) for s in (self.left, self.right)
        )
        if self.count != right:
            raise ValueError(f"there are {self.count} left items but {right} right items")

    def _sides(self, X: Any) -> Iterator[Table | list[Item]]:
        if hasattr(X, "columns"):
            return self._frame_sides(X)
        if isinstance(X, np.ndarray) and X.ndim == 3 and X.shape[1] == 2:
            return map(table_of, (X[:, 0], X[:, 1]))
        if (
            isinstance(X, tuple)
            and len(X) == 2
            and all(type(x) is tuple and len(x) == 2 for x in X)
        ):
            raise ValueError(
                "a tuple of two pairs could also be (lefts, rights); give a list of pairs"
            )
        if isinstance(X, tuple) and (len(X) != 2 or isinstance(X[0], Mapping)):
            X = list(X)
        elif getattr(X, "ndim", 0) == 1:
            X = X.tolist()
        if isinstance(X, list) and all(isinstance(pair, Mapping | tuple) for pair in X):
            self._ids = list(zip(*map(pair_ids, X), strict=True))
            pairs = list(map(pair_sides, X))
            return iter(([left for left, _ in pairs], [right for _, right in pairs]))
        if isinstance(X, tuple | list) and len(X) == 2:
            return map(table_of, X)
        raise ValueError(
            "a batch of pairs is (left items, right items), a list of pairs or a data frame, "
            f"not {checks.brief(X)}"
        )

    def _frame_sides(self, frame: Any) -> Iterator[Table | list[Item]]:
        columns = list(frame.columns)
        names = [".".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in columns]
        sides = find_sides(names)
        ids = [[j for name, j in side.items() if name.lower() == "id"] for side in sides or ()]
        if ids and all(ids):
            self._ids = [list(frame[columns[found[0]]]) for found in ids]
        if "left" in columns and "right" in columns:
            return map(table_of, (list(frame["left"]), list(frame["right"])))
        if sides is None:
            raise ValueError(
                "a data frame of pairs has columns such as left.a and right.a, or left and right; "
                f"this one has {checks.brief(names)}"
            )
        kept = [{n: columns[j] for n, j in side.items() if n.lower() != "id"} for side in sides]
        return (_from_frame(tuple(side), frame[list(side.values())]) for side in kept)

    def reorder(self, order: Ints) -> None:
        self.left, self.right = (
            Table(side.names, side.values[order])
            if isinstance(side, Table)
            else [side[i] for i in order]
            for side in (self.left, self.right)
        )

    def items(self) -> list[tuple[Item, Item]]:
        return list(zip(items_in(self.left), items_in(self.right), strict=True))

    def example(self) -> Any:
        return example_of(self.left)

    def ids(self) -> Array:
        ids = np.empty((self.count, 2), object)
        for side, names in enumerate(self._ids):
            ids[:, side] = list(map(checks.identifier, names))
        return ids

    def names(self) -> Sequence[Hashable] | None:
        """The features, if every item is numbers under the same names."""
        left, right = self.left, self.right
        regular = isinstance(left, Table) and isinstance(right, Table) and left.names == right.names
        return left.names if regular else None  # type: ignore[union-attr]

    def batches(self, labels: Array, ids: Array) -> Iterator[Sequence[Columns | Record]]:
        if (names := self.names()) is None:
            records = list(map(Record, self.items(), labels.tolist(), map(tuple, ids.tolist())))
            yield from (records[start : start + 1000] for start in range(0, self.count, 1000))
            return
        step = max(16, _CHUNK_VALUES // (2 * len(names) + 1))
        for start in range(0, self.count, step):
            span = slice(start, start + step)
            sides = [side[1][span] for side in (self.left, self.right)]
            rows = Rows.numeric(np.ascontiguousarray(np.stack(sides, axis=1)))
            yield [Columns(names, rows, labels[span], ids[span], np.full(len(rows), np.nan))]


def like_its_frame(X: Any, answers: Any) -> Any:
    """For pairs in pandas, an array as a Series or a dict of them as a frame, with their index."""
    frame, pandas = X[0] if isinstance(X, tuple) and X else X, sys.modules.get("pandas")
    if not (pandas and isinstance(frame, pandas.DataFrame)):
        return answers
    kind = pandas.DataFrame if isinstance(answers, dict | pandas.DataFrame) else pandas.Series
    return kind(answers, index=frame.index)
