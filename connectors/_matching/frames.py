"""`dedupe`, `link` and `suggest` for data frames, and for lists of dicts."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import narwhals
import numpy as np

from streamsim._base import checks
from streamsim._engine.engine import Engine
from streamsim._feeding.trainer import PairTrainer
from streamsim._inputs.mixed_items import is_missing
from streamsim._learners.base import Learner, trainer_of
from streamsim._tables.labels import Labels
from streamsim._tables.locating import RowsById

from .._base.errors import InputError
from .._base.progress import progress
from .._files.sheets import Sheet, columns_of
from .._records import cells
from .._records.json_message import MOST_NESTING
from .._records.options import Reading
from .._running.session import Session
from .columns import find_column, unknown_column
from .inputs import Inputs, TableOptions, id_text
from .tasks import STEPS, Columns, Matching

Names = str | Sequence[str]


def dedupe(
    table: Any,
    *,
    id: str | None = None,
    labels: Any = None,
    model: Any = None,
    threshold: float = 0.5,
    full: bool = False,
    ignore: Names = (),
    missing: Names = (),
    rename: Mapping[str, str] | None = None,
) -> Any:
    """Give each record of a table an entity, which its duplicates share.

    It returns a table of the same kind and in the same order, with `id`, `entity` and `confidence`.
    Sorting by `confidence` brings the likeliest mistakes to the top.

    Parameters
    ----------
    table
        A pandas, Polars or Arrow frame, or a list of dicts.
    id
        The column of ids. By default the one called `id`, or else pandas' index, or else the
        rows' numbers from 0.
    labels
        A table with `left_id`, `right_id` and `label`, such as one from `suggest` once it is filled
        in. A label is yes or no, or True or False. A blank one is passed over.
    model
        A trained learner, such as `load` gives for a state folder.
    threshold
        The probability above which two records are linked.
    full
        Return every column of the table, then `entity`, `entity_size` and `confidence`.
    ignore
        Columns that are not to be compared.
    missing
        Further values that mean "not known".
    rename
        New names for columns. Two columns that are given one name are joined.

    Examples
    --------
    >>> from streamsim import dedupe
    >>> shops = [{"name": n} for n in ("Harlow Bakery", "Dunmore Garage", "HARLOW BAKERY Ltd.")]
    >>> [row["entity"] for row in dedupe(shops)]
    [1, 2, 1]

    """
    checks.number("threshold", threshold, 0, 1)
    options = TableOptions(id, None, rename or {}, _listed(missing))
    with _matching({"the table": table}, options, ignore, labels, model) as matching:
        columns = matching.dedupe(threshold, full)[0].columns
    result = _like(table, columns)
    if (index := getattr(table, "index", None)) is not None and not callable(index):
        result.index = index if len(index) == len(result) else result.index
    return result


def link(
    left: Any,
    right: Any,
    *,
    id: str | None = None,
    left_id: str | None = None,
    right_id: str | None = None,
    labels: Any = None,
    model: Any = None,
    threshold: float = 0.5,
    one_to_one: bool = False,
    top: int | None = None,
    full: bool = False,
    ignore: Names = (),
    missing: Names = (),
    rename: Mapping[str, str] | None = None,
) -> Any:
    """Find the records of two tables that match.

    It returns a table of the left one's kind, with `left_id`, `right_id`, `similarity` and
    `probability`. The arguments that are not listed here are as for `dedupe`.

    Parameters
    ----------
    left_id, right_id
        Each table's own column of ids, where they differ.
    one_to_one
        Give each record at most one partner.
    top
        List so many partners for each left record, whatever their probability.
    full
        Add both records' columns, as `left_…` and `right_…`.

    Examples
    --------
    >>> from streamsim import link
    >>> ours = [{"id": "a", "name": "Harlow Bakery"}, {"id": "b", "name": "Dunmore Garage"}]
    >>> theirs = [{"id": 7, "Name": "Dunmore Garage Ltd"}, {"id": 8, "Name": "Pell & Sons"}]
    >>> [(row["left_id"], row["right_id"]) for row in link(ours, theirs, one_to_one=True)]
    [('b', 7)]

    """
    checks.number("threshold", threshold, 0, 1)
    checks.whole("top", 1 if top is None else top, 1, 1000)
    options = TableOptions(left_id or id, right_id or id, rename or {}, _listed(missing))
    tables = {"the left table": left, "the right table": right}
    with _matching(tables, options, ignore, labels, model) as matching:
        return _like(left, matching.link(threshold, top, one_to_one, full).columns)


def suggest(
    table: Any,
    right: Any = None,
    *,
    n: int = 100,
    id: str | None = None,
    left_id: str | None = None,
    right_id: str | None = None,
    labels: Any = None,
    model: Any = None,
    seed: int = 0,
    ignore: Names = (),
    missing: Names = (),
    rename: Mapping[str, str] | None = None,
) -> Any:
    """List the `n` pairs most worth labelling, within one table or between two.

    It returns a table with both ids, each field as `left_…` and `right_…`, and an empty `label`.
    Fill that in, and give it to `dedupe`, `link` or `suggest` as `labels`. No labelled pair is
    asked about again, and another `seed` gives other pairs. The other arguments are as for `link`.

    Examples
    --------
    >>> from streamsim import dedupe, suggest
    >>> shops = [{"name": n} for n in ("Harlow Bakery", "Harlow Bakery Two", "Pell & Sons")]
    >>> review = suggest(shops, n=1)
    >>> review[0]["right_name"]
    'Harlow Bakery Two'
    >>> review[0]["label"] = "no"
    >>> [row["entity"] for row in dedupe(shops, labels=review)]
    [1, 2, 3]

    """
    checks.whole("n", n, 1)
    options = TableOptions(left_id or id, right_id or id, rename or {}, _listed(missing))
    both = {"the left table": table, "the right table": right}
    tables = {"the table": table} if right is None else both
    with _matching(tables, options, ignore, labels, model) as matching:
        return _like(table, matching.suggest(n, seed).columns)


def _listed(values: Names) -> list[str]:
    return [values] if isinstance(values, str | int | float) else list(values)


@contextmanager
def _matching(
    tables: dict[str, Any], options: TableOptions, ignore: Names, labels: Any, learner: Any
) -> Iterator[Matching]:
    session = Session.start(None, {"learner": "matcher"}, {"ignore": ignore})
    if learner is not None:
        is_ours = isinstance(getattr(learner, "learner", learner), Learner)
        if not is_ours or not isinstance(trainer := trainer_of(learner), PairTrainer):
            raise TypeError(f"model takes one of streamsim's learners of pairs, not {learner}")
        if trainer.model.seen:
            own = copy.deepcopy(getattr(learner, "learner", learner))  # It may be learning.
            engine = Engine({}, own)
            engine.learned_pairs = trainer.labelled or engine.learned_pairs
            session = Session.for_using(Session(engine), {"ignore": ignore})
    with progress(STEPS, " steps") as on_done:
        sheets = [_sheet(table, name) for name, table in tables.items()]
        inputs = Inputs(sheets, options, session, _listed(ignore))
        further = None if labels is None else _labels(_sheet(labels, "the labels"), inputs)
        yield Matching(inputs, session.engine, list(map(str, options.missing)), on_done, further)


def _sheet(table: Any, name: str) -> Sheet:
    index = None
    if isinstance(table, list | tuple) and all(isinstance(row, Mapping) for row in table):
        columns = columns_of(list(map(dict, table)))
    else:
        frame = narwhals.from_native(table, eager_only=True, pass_through=True)
        if not isinstance(frame, narwhals.DataFrame):
            kinds = "a pandas, Polars or Arrow frame, or a list of dicts"
            raise TypeError(f"{name} must be {kinds}, not {checks.brief(table)}")
        columns = {str(own): frame.get_column(own).to_list() for own in frame.columns}
        index = narwhals.maybe_get_index(frame)
    columns = {own: list(map(_plain, values)) for own, values in columns.items()}
    numbers = list(range(len(table))) if index is None else index.tolist()
    return Sheet(name, columns, numbers)


def _plain(cell: Any) -> Any:
    cell = cell.tolist() if isinstance(cell, np.ndarray | np.number | np.bool_) else cell
    if isinstance(cell, Mapping | list | tuple):
        _check_nesting([cell])
    return None if is_missing(cell) else cell


def _check_nesting(cells: list[Any]) -> None:
    for _ in range(MOST_NESTING):
        parts = (own.values() if isinstance(own, Mapping) else own for own in cells)
        inner = (part for own in parts for part in own if type(part) is not float)
        if not (cells := [part for part in inner if isinstance(part, Mapping | list | tuple)]):
            return
    raise InputError(f"a record is nested deeper than the limit of {MOST_NESTING}")


def _labels(sheet: Sheet, inputs: Inputs) -> Labels:
    names = [find_column(name, sheet.columns) for name in ("left_id", "right_id", "label")]
    if None in names and sheet.numbers:
        raise unknown_column(("left_id", "right_id", "label")[names.index(None)], [sheet])
    meaning, rows, pairs, answers = cells.Labels(Reading()), RowsById(inputs.table), [], []
    for row, (*ids, word) in enumerate(
        zip(*(sheet.columns.get(str(n), ()) for n in names), strict=True)
    ):
        try:
            if (answer := meaning(word)) is not None:
                pairs.append(sorted(rows.only(id_text(own), side) for side, own in enumerate(ids)))
                answers.append(answer)
        except ValueError as error:
            raise InputError(f"{sheet.where(row)}: {str(error).partition('; --')[0]}") from None
    return Labels.of(pairs, answers)


def _like(table: Any, columns: Columns) -> Any:
    """A table of the same library. A column that came from it keeps its values."""
    lists = {name: values.tolist() for name, values in columns.items()}
    if isinstance(table, list | tuple):
        return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]
    backend = narwhals.from_native(table, eager_only=True).implementation
    if backend.is_pandas_like():  # An empty column must be able to take any label.
        return type(table)({n: columns[n] if n == "label" else own for n, own in lists.items()})
    return narwhals.from_dict(lists, backend=backend).to_native()
