"""`dedupe`, `link` and `suggest` for data frames, and for lists of dicts."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from streamsim._base import checks
from streamsim._engine.engine import Engine
from streamsim._feeding.trainer import PairTrainer
from streamsim._learners.base import Learner, trainer_of
from streamsim._tables.scoring.labels import Labels

from .._base.progress import progress
from .._records.options import Reading
from .._running.session import Session
from .frame_io import like, sheet_of
from .inputs import Inputs, TableOptions
from .tasks import STEPS, Matching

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
    kinds: Mapping[str, str] | None = None,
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
    kinds
        What columns hold, where the guess is wrong, as in `{"who": "person"}`.

    Examples
    --------
    >>> from streamsim import dedupe
    >>> shops = [{"name": n} for n in ("Harlow Bakery", "Dunmore Garage", "HARLOW BAKERY Ltd.")]
    >>> [row["entity"] for row in dedupe(shops)]
    [1, 2, 1]

    """
    checks.number("threshold", threshold, 0, 1)
    options = TableOptions(id, None, rename or {}, _listed(missing), None, kinds or {})
    with _matching({"the table": table}, options, ignore, labels, model) as matching:
        columns = matching.dedupe(threshold, full)[0].columns
    return like(table, columns, keeps_index=True)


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
    kinds: Mapping[str, str] | None = None,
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
    options = TableOptions(
        _first(left_id, id), _first(right_id, id), rename or {}, _listed(missing), None, kinds or {}
    )
    tables = {"the left table": left, "the right table": right}
    with _matching(tables, options, ignore, labels, model) as matching:
        return like(left, matching.link(threshold, top, one_to_one, full).columns)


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
    kinds: Mapping[str, str] | None = None,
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
    options = TableOptions(
        _first(left_id, id), _first(right_id, id), rename or {}, _listed(missing), None, kinds or {}
    )
    both = {"the left table": table, "the right table": right}
    tables = {"the table": table} if right is None else both
    with _matching(tables, options, ignore, labels, model) as matching:
        return like(table, matching.suggest(n, seed).columns)


def _first(own: Any, shared: Any) -> Any:
    return shared if own is None else own


def _listed(values: Names) -> list[str]:
    return [values] if isinstance(values, str | int | float) else list(values)


@contextmanager
def _matching(
    tables: dict[str, Any], options: TableOptions, ignore: Names, labels: Any, learner: Any
) -> Iterator[Matching]:
    session, ignored = None, list(map(str, _listed(ignore)))
    if learner is not None:
        is_ours = isinstance(getattr(learner, "learner", learner), Learner)
        if not is_ours or not isinstance(trainer := trainer_of(learner), PairTrainer):
            raise TypeError(f"model takes one of streamsim's learners of pairs, not {learner}")
        if trainer.model.seen:
            engine = Engine(
                {}, copy.deepcopy(getattr(learner, "learner", learner))
            )  # It may learn.
            engine.learned_pairs = trainer.labelled or engine.learned_pairs
            session = Session.for_using(Session(engine), {"ignore": ignored})
    with progress(STEPS, " steps") as on_done:
        ids = options.left_id, options.right_id
        sheets = [sheet_of(*own, id) for own, id in zip(tables.items(), ids, strict=False)]
        known = session.engine.model.field_names() if session else ()
        inputs = Inputs(sheets, options, Reading(ignore=tuple(ignored)), ignored, known)
        further = Labels() if labels is None else inputs.labels(sheet_of("the labels", labels))
        yield Matching(inputs, session, list(map(str, options.missing)), on_done, further)
