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


def _parts(text: str) -> Sequence[str]:
    text = text.strip().lower()
    found = _DATE.fullmatch(text) or _COMPACT.fullmatch(text)
    return found.groups() if found else ()


def _date(parts: Sequence[str], order: Sequence[int]) -> date | None:
    with suppress(IndexError, ValueError):
        year, month, day = (parts[place] for place in order)
        if len(year) == 4:
            return date(int(year), int(_MONTHS.get(month[:3], month)), int(day))
    return None


def _readings(texts: Sequence[str]) -> list[list[date | None]]:
    """The date in each text, or None. There are two lists if nothing shows where the month is.

    Where 02/05/1998 could be either, the first has the day first.
    """
    parts = list(map(_parts, texts))
    day_first, month_first = (
        [_date(p, _YEAR_FIRST) or _date(p, usual) for p in parts]
        for usual in (_DAY_FIRST, _MONTH_FIRST)
    )
    lead = month_first.count(None) - day_first.count(None)
    if not lead and day_first != month_first:
        return [day_first, month_first]
    usual, other = (day_first, month_first) if lead >= 0 else (month_first, day_first)
    return [[own or rare for own, rare in zip(usual, other, strict=True)]]


def in_one_spelling(columns: Sequence[Sequence[str]]) -> list[str] | None:
    """One column of several tables, joined, with its dates as 1998-05-02. None unless most are.

    Each table may have its own spelling. Where it could be either, the one is taken under which
    most dates are shared.
    """
    some = [text for column in columns for text in column[:300] if text]
    if 2 * sum(map(bool, map(_parts, some))) <= len(some):
        return None
    texts = [list(set(column)) for column in columns]
    options = itertools.product(*map(_readings, texts))
    best = min(options, key=lambda option: len(set(itertools.chain(*option))))
    if 2 * sum(own.count(None) for own in best) > sum(map(len, best)) + len(best):
        return None
    spelled = [dict(zip(*own, strict=True)) for own in zip(texts, best, strict=True)]
    return [str(own[t] or t) for own, column in zip(spelled, columns, strict=True) for t in column]


def day_number(text: str) -> float:
    try:
        return date.fromisoformat(text).toordinal() if len(text) == 10 else math.nan
    except ValueError:
        return math.nan
