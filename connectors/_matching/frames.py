"""`dedupe` and its kin, for data frames, and for lists of dicts."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from streamsim._base import checks
from streamsim._engine.engine import Engine
from streamsim._feeding.trainer import PairTrainer
from streamsim._learners.base import Learner, trainer_of
from streamsim._tables.entities.rules import Rules, names_in
from streamsim._tables.review.explaining import Explanation
from streamsim._tables.scoring.labels import Labels

from .._base.progress import progress
from .._files.sheets import Sheet
from .._records.options import Reading
from .._running.session import Session
from . import tasks
from .audit import audited
from .consolidating import consolidated
from .frame_io import like, sheet_of
from .inputs import Inputs, TableOptions
from .matching import STEPS, Matching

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
    unique: Names = (),
    match_on: Names | Sequence[Sequence[str]] = (),
    must_agree: Names = (),
    previous: Any = None,
) -> Any:
    """Give each record of a table an entity, which its duplicates share.

    It returns a table of the same kind and in the same order, with `id`, `entity` and `confidence`.
    Sorting by `confidence` brings the likeliest mistakes to the top.

    Parameters
    ----------
    table
        A pandas, Polars or Arrow frame, or a list of dicts. A dict of those is several sources, by
        name, and the result then starts with `source`.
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
    unique
        Sources that have no duplicates. An entity has at most one record of each.
    match_on
        Records that are equal in all these columns always match. A list of lists is several rules.
    must_agree
        Records that differ in one of these columns never share an entity.
    previous
        An earlier result. Entities keep the ids that they have there, and close calls lean its way.

    Examples
    --------
    >>> from streamsim import dedupe
    >>> shops = [{"name": n} for n in ("Harlow Bakery", "Dunmore Garage", "HARLOW BAKERY Ltd.")]
    >>> [row["entity"] for row in dedupe(shops)]
    [1, 2, 1]

    """
    checks.number("threshold", threshold, 0, 1)
    options = _options(id, None, None, missing, rename, kinds)
    rules = Rules.of(unique, match_on, must_agree)
    with _matching([table], options, ignore, labels, model) as matching:
        found = tasks.Deduplicated(matching, threshold, rules, _earlier(previous))
    columns = found.columns(True) if full else found.columns(False) | found.confidence()
    return like(table, columns, keeps_index=not isinstance(table, Mapping))


def explain(
    table: Any,
    a: Any,
    b: Any,
    *,
    id: str | None = None,
    labels: Any = None,
    model: Any = None,
    threshold: float = 0.5,
    ignore: Names = (),
    missing: Names = (),
    rename: Mapping[str, str] | None = None,
    kinds: Mapping[str, str] | None = None,
    unique: Names = (),
    match_on: Names | Sequence[Sequence[str]] = (),
    must_agree: Names = (),
    previous: Any = None,
) -> Explanation:
    """Say why `dedupe`, with the same arguments, puts two records in one entity, or does not.

    `a` and `b` are their ids. Among several sources, write one as `"crm:17"`. The answer prints as
    a table, and has `together`, `probability`, `evidence` and `reasons`.

    Examples
    --------
    >>> from streamsim import explain
    >>> shops = [{"name": "Harlow Bakery", "vat": 118}, {"name": "Harlow Bakery", "vat": 407}]
    >>> explain(shops, 0, 1, must_agree="vat").reasons
    ['0 and 1 differ in vat, which must agree.']

    """
    checks.number("threshold", threshold, 0, 1)
    options = _options(id, None, None, missing, rename, kinds)
    rules = Rules.of(unique, match_on, must_agree)
    with _matching([table], options, ignore, labels, model) as matching:
        return tasks.explain(matching, [a, b], threshold, rules, _earlier(previous))


def consolidate(result: Any, prefer: Names | None = None, newest: str | None = None) -> Any:
    """Make one row for each entity, from a result of `dedupe` with `full=True`.

    Each column has the entity's commonest value, and of those the fullest. Missing values lose.

    Parameters
    ----------
    prefer
        Sources, best first. A value from the best that has one comes before all else.
    newest
        A column of dates or numbers. The latest record's value comes before the commonest.

    Examples
    --------
    >>> from streamsim import consolidate, dedupe
    >>> shops = [{"name": "Harlow Bakery"}, {"name": "Harlow Bakery Ltd", "town": "Hull"}]
    >>> consolidate(dedupe(shops, full=True))
    [{'entity': 1, 'entity_size': 2, 'name': 'Harlow Bakery Ltd', 'town': 'Hull'}]

    """
    columns = consolidated(sheet_of("the result", result), names_in(prefer or ()), newest)
    if len(columns) == 2:
        raise ValueError("the result has none of the records' columns; give dedupe full=True")
    return like(result, columns)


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
    options = _options(id, left_id, right_id, missing, rename, kinds)
    with _matching([left, right], options, ignore, labels, model) as matching:
        return like(left, tasks.link(matching, threshold, top, one_to_one, full).columns)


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
    random: bool = False,
    ignore: Names = (),
    missing: Names = (),
    rename: Mapping[str, str] | None = None,
    kinds: Mapping[str, str] | None = None,
) -> Any:
    """List the `n` pairs most worth labelling, within one table, between two, or among sources.

    It returns a table with both ids, each field as `left_…` and `right_…`, and an empty `label`.
    Fill that in, and give it to `dedupe`, `link` or `suggest` as `labels`. No labelled pair is
    asked about again, and another `seed` gives other pairs. With `random`, the pairs are a sample
    for `audit`. The other arguments are as for `link`.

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
    options = _options(id, left_id, right_id, missing, rename, kinds)
    tables = [table] if right is None else [table, right]
    with _matching(tables, options, ignore, labels, model) as matching:
        return like(table, tasks.suggest(matching, n, seed, random).columns)


def audit(result: Any, sample: Any) -> dict[str, dict[str, float]]:
    """Measure a result of `dedupe` or `link`, by a labelled sample from `suggest(random=True)`.

    It returns the pairwise `precision` and `recall`. Each has an `estimate`, and the `low` and
    `high` ends of a 95% interval. Don't give the same sample as `labels`.

    Examples
    --------
    >>> from streamsim import audit, dedupe, suggest
    >>> shops = [{"name": n} for n in ("Harlow Bakery", "Pell & Sons", "HARLOW BAKERY Ltd.")]
    >>> sample = suggest(shops, random=True)
    >>> for row in sample:
    ...     row["label"] = row["left_name"][0] == row["right_name"][0]
    >>> audit(dedupe(shops), sample)["recall"]
    {'estimate': 1.0, 'low': 1.0, 'high': 1.0}

    """
    return audited(sheet_of("the result", result), sheet_of("the sample", sample))


def _options(
    id: Any, left: Any, right: Any, missing: Names, rename: Any, kinds: Any
) -> TableOptions:
    left, right = (id if own is None else own for own in (left, right))
    return TableOptions(left, right, rename or {}, names_in(missing), None, kinds or {})


def _earlier(previous: Any) -> Sheet | None:
    return None if previous is None else sheet_of("the previous result", previous)


def _sheets(given: list[Any], options: TableOptions) -> tuple[list[Sheet], list[str]]:
    """With their names, if they are sources."""
    if len(given) == 2:
        left = sheet_of("the left table", given[0], options.left_id)
        return [left, sheet_of("the right table", given[1], options.right_id)], []
    if not (isinstance(sources := given[0], Mapping) and sources):
        return [sheet_of("the table", given[0], options.left_id)], []
    sheets = [sheet_of(str(name), own, options.left_id) for name, own in sources.items()]
    return sheets, [own.name for own in sheets]


@contextmanager
def _matching(
    given: list[Any], options: TableOptions, ignore: Names, labels: Any, learner: Any
) -> Iterator[Matching]:
    session, ignored = None, names_in(ignore)
    if learner is not None:
        inner = getattr(learner, "learner", learner)
        trainer = trainer_of(learner) if isinstance(inner, Learner) else None
        if not isinstance(trainer, PairTrainer):
            raise TypeError(f"model takes one of streamsim's learners of pairs, not {learner}")
        if trainer.model.seen:
            engine = Engine({}, copy.deepcopy(inner))  # It may learn.
            engine.learned_pairs = trainer.labelled or engine.learned_pairs
            session = Session.for_using(Session(engine), {"ignore": ignored})
    with progress(STEPS, " steps") as on_done:
        sheets, names = _sheets(given, options)
        known = session.engine.model.field_names() if session else ()
        inputs = Inputs(sheets, options, Reading(ignore=tuple(ignored)), ignored, known, names)
        further = Labels() if labels is None else inputs.labels(sheet_of("the labels", labels))
        yield Matching(inputs, session, further, on_done)
