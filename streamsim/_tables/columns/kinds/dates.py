"""Dates, however they are spelled."""

import itertools
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time

_NAMES = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTHS = {name: str(number) for number, name in enumerate(_NAMES.split(), 1)}
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = re.compile(rf"{_PART}[-/., ]+{_PART}[-/., ]+(\d{{1,4}})(?:[t ]\d\d?:[-+\d:. apmz]*)?")
_COMPACT = re.compile(r"(1[89]\d\d|20\d\d)(\d\d)(\d\d)(?:\.0)?")
_TIME = re.compile(r"(?i)[t ](\d\d?):(\d\d)(?::(\d\d))?(?:\.\d+)? ?([ap]m)?")
_YEAR_FIRST, _DAY_FIRST, _MONTH_FIRST = (0, 1, 2), (2, 1, 0), (2, 0, 1)
_USUAL = {False: _DAY_FIRST, True: _MONTH_FIRST}  # By whether the month is first.


def _parts(text: str) -> Sequence[str]:
    text = text.strip().lower()
    found = _DATE.fullmatch(text) or _COMPACT.fullmatch(text)
    return found.groups() if found else ()


def looks_like_one(text: str) -> bool:
    return bool(_parts(text))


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
    options = itertools.product(*(_readings(list(set(column))) for column in columns))
    best = min(options, key=lambda option: len({d for _, dates in option for d in dates}))
    dates = [own for _, dates in best for own in dates]
    return [first for first, _ in best if 2 * dates.count(None) <= len(dates) + len(best)]


def date_of(text: str, is_month_first: bool) -> date | None:
    return _date(text, _USUAL[is_month_first], _USUAL[not is_month_first])


def has_time(text: str) -> bool:
    """Other than midnight."""
    found = _TIME.search(text)
    return bool(found and any(int(part or 0) for part in found.groups()[:3]))


def seconds_of(text: str, is_month_first: bool) -> float | None:
    """Since the epoch. With no zone, it is taken to be in UTC."""
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if not ((day := date_of(text, is_month_first)) and (found := _TIME.search(text))):
        return None
    hour, minute, second = (int(part or 0) for part in found.groups()[:3])
    hour = hour % 12 + 12 * (found[4].lower() == "pm") if found[4] else hour
    return datetime.combine(day, time(), UTC).timestamp() + 3600 * hour + 60 * minute + second


def day_number(text: str) -> float:
    try:
        return date.fromisoformat(text).toordinal() if len(text) == 10 else math.nan
    except ValueError:
        return math.nan
