"""One record for each entity, from the best of its members' cells."""

from collections.abc import Collection, Sequence

import numpy as np

from streamsim._base.checks import brief, listed
from streamsim._base.types import Array, Floats, Ints
from streamsim._inputs.spelling import letters_of
from streamsim._tables.columns.cells import text_of
from streamsim._tables.columns.kinds import KINDS, kind_of
from streamsim._tables.columns.placeholders import without_placeholders
from streamsim._window.nodes import distinct

from .._base.errors import InputError
from .._files.sheets import Sheet
from .inputs import column_in
from .results import Columns, Taken


def consolidated(
    sheet: Sheet,
    prefer: Sequence[str] = (),
    newest: str | None = None,
    without: Collection[str | None] = (),
    missing: Collection[str] = (),
) -> Columns:
    """Of a full result. Each cell is from a preferred source, then the newest, then the commonest,
    and then the fullest.
    """
    entity = column_in("entity", sheet)
    groups, lasts = distinct(map(text_of, sheet.cells(entity)))
    ranks = [_recency(sheet, newest)] if newest else []
    ranks += [_preference(sheet, prefer)] if prefer else []
    ours = {entity, "entity_size", "confidence", "id", *without}
    ours |= {"source"} if list(sheet.columns)[:2] == ["source", "id"] else set()
    columns: Columns = {"entity": Taken(sheet, entity, lasts), "entity_size": np.bincount(groups)}
    for name in (name for name in sheet.columns if name not in ours):
        texts = without_placeholders(list(map(text_of, sheet.cells(name))), missing)[0]
        spellings, examples = distinct(texts)
        values = distinct(letters_of(texts[row]) for row in examples)[0][spellings]
        lengths = np.array([len(texts[row]) for row in examples])[spellings]
        merits = lengths, _votes(groups, spellings), _votes(groups, values), *ranks, lengths > 0
        order = np.lexsort([-np.arange(len(texts)), *merits, groups])  # The last key leads.
        columns[name] = Taken(sheet, name, order[np.bincount(groups).cumsum() - 1])
    return columns


def _votes(groups: Ints, values: Ints) -> Array:
    """How many of its entity's records have each one's value."""
    _, which, counts = np.unique(groups << 32 | values, return_inverse=True, return_counts=True)
    return np.asarray(counts[which])


def _preference(sheet: Sheet, prefer: Sequence[str]) -> Array:
    sources = list(map(text_of, sheet.cells(column_in("source", sheet))))
    for name in (name for name in prefer if name not in sources):
        raise InputError(
            f"there is no source {brief(name)}; the sources are {listed(dict.fromkeys(sources))}"
        )
    ranks = {name: len(prefer) - place for place, name in enumerate(prefer)}
    return np.array([ranks.get(name, 0) for name in sources])


def _recency(sheet: Sheet, name: str) -> Floats:
    """From a column of times, dates or numbers. A record that has none is the oldest."""
    texts = list(map(text_of, sheet.cells(column_in(name, sheet))))
    own = KINDS[kind_of("", [texts])]
    kind = own(own.settings_for([texts], ["."]))
    places = {text: kind.position(kind.clean(text, 0)) for text in set(texts) - {""}}
    found = np.array([places.get(text, np.nan) for text in texts])
    if 2 * np.isfinite(found).sum() <= sum(map(bool, texts)):
        raise InputError(f"{name} holds no dates or numbers, so it can't show which is newest")
    return np.asarray(np.nan_to_num(found, nan=-np.inf))
