"""Dates, however they are spelled."""

import itertools
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTHS = {name: str(number) for number, name in enumerate(_NAMES.split(), 1)}
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = re.compile(rf"{_PART}[-/., ]+{_PART}[-/., ]+(\d{{1,4}})(?:[t ]\d\d?:[-+\d:. apmz]*)?")
_COMPACT = re.compile(r"(1[89]\d\d|20\d\d)(\d\d)(\d\d)")
_YEAR_FIRST, _DAY_FIRST, _MONTH_FIRST = (0, 1, 2), (2, 1, 0), (2, 0, 1)
_USUAL = {False: _DAY_FIRST, True: _MONTH_FIRST}  # By whether the month is first.


def _parts(text: str) -> Sequence[str]:
    text = text.strip().lower()
    found = _DATE.fullmatch(text) or _COMPACT.fullmatch(text)
    return found.groups() if found else ()


def _date(text: str, *orders: Sequence[int]) -> date | None:
    """In the first order that makes one, after that with the year first."""
    parts = _parts(text)
    for order in (_YEAR_FIRST, *orders) if parts else ():
        year, month, day = (parts[place] for place in order)
        if len(year) == 4:
            with suppress(ValueError):
                return date(int(year), int(_MONTHS.get(month[:3], month)), int(day))
    return None


def _readings(texts: Sequence[str]) -> list[tuple[bool, list[date | None]]]:
    """Whether the month is first, with each text's date then. Both, if nothing shows which."""
    both = [(first, [_date(text, order) for text in texts]) for first, order in _USUAL.items()]
    fewest = min(dates.count(None) for _, dates in both)
    return [(first, dates) for first, dates in both if dates.count(None) == fewest]


def months_first(columns: Sequence[Sequence[str]]) -> list[bool]:
    """For one column of several tables, whether each puts the month first. Empty unless of dates.

    Where it could be either, the order is taken under which most dates are shared, and failing
    that, the day is first.
    """
    some = [text for column in columns for text in column[:300] if text]
    if 2 * sum(map(bool, map(_parts, some))) <= len(some):
        return []
    options = itertools.product(*(_readings(list(set(column))) for column in columns))
    best = min(options, key=lambda option: len({d for _, dates in option for d in dates}))
    dates = [own for _, dates in best for own in dates]
    return [first for first, _ in best if 2 * dates.count(None) <= len(dates) + len(best)]


def respelled(cells: Sequence[str], is_month_first: bool) -> list[str]:
    """With each date as 1998-05-02."""
    orders = _USUAL[is_month_first], _USUAL[not is_month_first]
    spellings = {text: str(_date(text, *orders) or text) for text in set(cells)}
    return list(map(spellings.__getitem__, cells))


def day_number(text: str) -> float:
    try:
        return date.fromisoformat(text).toordinal() if len(text) == 10 else math.nan
    except ValueError:
        return math.nan
