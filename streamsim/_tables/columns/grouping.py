"""Which of a table's columns are compared, and which of them together."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._inputs.names import ID_NAME, is_row_number, natural_key
from .cells import LEAST_WIDTH, MOST_SINGLE, number_of
from .lining_up import lined_up
from .table import Table

OTHERS = "the other columns"
_ENTRY = re.compile(r"(?:(.*)\.)?\d+").fullmatch  # Of a vector, such as embedding.0.
_FEW_COLUMNS, _MOST_COLUMNS, _LEAST_FILLED = 24, 256, 0.02
_SAMPLED = 100  # Cells.


class Grouping(NamedTuple):
    texts: dict[str, list[str]]  # The columns that make up each field of text,
    vectors: dict[str, tuple[list[str], int]]  # and each vector, with its width.
    left_out: dict[str, str]  # With the reason.
    kinds: dict[str, str]  # Of the fields whose kind is given, or is known from lining them up.


def grouped(table: Table) -> Grouping:
    found, entries = Grouping({}, {}, {}, dict(table.kinds)), defaultdict[str, list[str]](list)
    numeric, single = list[str](), list[str]()

    def has_fractions(name: str) -> bool:
        return any(number_of(cell) % 1 > 0 for cell in table.columns[name].cells)

    for name in sorted(table.columns, key=natural_key):
        cells = table.columns[name].cells
        some = cells[:: 1 + len(cells) // _SAMPLED]
        width = Counter(map(np.size, some)).most_common(1)[0][0]
        if name in table.kinds:
            single.append(name)
        elif width > 1:
            found.vectors[name] = [name], width
        elif reason := _why_it_says_nothing(table, name):
            found.left_out[name] = reason
        elif not _are_numbers(some):
            single.append(name)
        else:
            entry = _ENTRY(name)
            (entries[entry[1] or "the vector"] if entry else numeric).append(name)
    numeric += [name for own in entries.values() if len(own) < LEAST_WIDTH for name in own]
    found.vectors.update(
        {n: (own, len(own)) for n, own in entries.items() if len(own) >= LEAST_WIDTH}
    )
    # Measurements alone never agree exactly, and so are compared as a vector too.
    are_measurements = not single and len(numeric) > 1 and all(map(has_fractions, numeric))
    if are_measurements or len(numeric) > MOST_SINGLE:
        found.vectors["the numbers"] = numeric, len(numeric)
    single = sorted(single + (numeric if len(numeric) <= MOST_SINGLE else []))
    for own in lined_up(table, single):
        given = (table.kinds[name] for name in own.columns if name in table.kinds)
        found.texts[own.name], found.kinds[own.name] = own.columns, next(given, own.kind)
        single = [name for name in single if name not in own.columns]
    others = _too_seldom_filled(table, single)
    found.texts.update({name: [name] for name in single if name not in others})
    found.texts.update({OTHERS: sorted(others)} if others else {})
    return found


def _are_numbers(cells: Sequence[Any]) -> bool:
    return 2 * sum(number == number for number in map(number_of, cells)) > len(cells)


def _why_it_says_nothing(table: Table, name: str) -> str | None:
    rows, cells = table.columns[name]
    if len(cells) < table.size / 2 or any(type(cell) is not str for cell in cells):
        return None
    if is_row_number(name, cells[: min(1000, int(np.searchsorted(rows, len(table.left))))]):
        return "a row number"
    is_key = ID_NAME.fullmatch(name) and len(set(cells)) == len(cells) >= table.size
    return "an id that no two records share" if is_key else None


def _too_seldom_filled(table: Table, names: list[str]) -> set[str]:
    """Those that only one of two linked tables has, or that few records have among very many."""
    rows = {name: table.columns[name].rows for name in names}
    fullest = sorted(names, key=lambda name: -len(rows[name]))
    seldom = {n for n in fullest[_FEW_COLUMNS:] if len(rows[n]) < _LEAST_FILLED * table.size}
    if seldom:
        seldom = {name for name in names if len(rows[name]) < _LEAST_FILLED * table.size}
    first, last = len(table.left), table.size
    lone = (
        n for n, own in rows.items() if own[0] >= first or not any(first <= r < last for r in own)
    )
    return seldom | {*fullest[_MOST_COLUMNS:], *(lone if table.is_linked else ())}
