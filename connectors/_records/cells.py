"""Single values as people and spreadsheets write them: names, labels and times."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from operator import itemgetter
from typing import Any

from streamsim._base.checks import LARGEST, brief
from streamsim._inputs.written import TRUTHS, is_missing, number

from .options import Reading

_POSITIVE = "1,true,t,yes,y,match,matched,similar,same,duplicate,positive,pos"
_NEGATIVE = (
    "0,-1,false,f,no,n,nomatch,nonmatch,notmatch,mismatch,unmatched,dissimilar,notsimilar,"
    "different,distinct,notduplicate,nonduplicate,negative,neg"
)
_COMPACT_DATE = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?(?:\.0)?")


def tidy(name: str) -> str:
    """One spelling for names that look the same."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def floats_at(columns: Sequence[int]) -> Callable[[Sequence[Any]], list[float] | None]:
    """A quick reader of some cells of a row. It gives None unless each is a usable number."""
    pick = itemgetter(*columns, 0)  # The 0 makes even a single column a tuple.

    def read(row: Sequence[Any]) -> list[float] | None:
        try:
            own = pick(row)[:-1]
            values = list(map(float, own))
            # `float` would read 1_5 as 15.
            is_plain = not any(type(cell) is str and "_" in cell for cell in own)
            return values if is_plain and math.hypot(*values) <= LARGEST else None
        except (TypeError, ValueError, OverflowError):
            return None

    return read


def _word(label: Any) -> str:
    """One spelling for all of TRUE and true, 1.0 and +1, no-match and No Match."""
    text = str(label).strip().casefold()
    value = None if text in TRUTHS else number(text, "," if "," in text else ".")
    return re.sub(r"[\s_-]+", "", text) if value is None else f"{value + 0:.17g}"


@lru_cache(8)
def _meanings(positive: tuple[str, ...], negative: tuple[str, ...]) -> dict[str, bool]:
    usual = (True, _POSITIVE.split(",")), (False, _NEGATIVE.split(","))
    groups = *usual, (True, positive), (False, negative)
    return {_word(word): meaning for meaning, words in groups for word in words}


class Labels:
    """The words for similar and dissimilar."""

    def __init__(self, reading: Reading) -> None:
        self._meanings = _meanings(reading.positive, reading.negative)
        self._seen: dict[tuple[type, Any], bool | None] = {}

    def __call__(self, label: Any) -> bool | None:
        try:
            return self._seen[type(label), label]
        except (KeyError, TypeError):
            meaning = None if label is None else self._meanings.get(_word(label))
        if meaning is None and not is_missing(label):
            raise ValueError(
                f"unknown label {brief(label)}; --positive and --negative say what a pair's label "
                "means, and --target reads classes of single items"
            )
        if len(self._seen) < 100:
            self._seen[type(label), label] = meaning
        return meaning


def class_name(cell: Any) -> Any:
    """An item's class, the same whether it came as 3, 3.0 or "3"."""
    if cell is None or (isinstance(cell, str) and not cell.strip()):
        return None
    if isinstance(cell, str):
        text = tidy(cell)
        whole = re.fullmatch(r"(0|-?[1-9][0-9]{0,17})(?:[.,]0+)?", text)
        return int(whole[1]) if whole else text
    if isinstance(cell, int) or (isinstance(cell, float) and math.isfinite(cell)):
        return int(cell) if isinstance(cell, float) and cell.is_integer() else cell
    raise ValueError(f"a class is text or a number, not {brief(cell)}")


def seconds(cell: Any) -> float | None:
    """A time in ISO 8601 (by default UTC), since the epoch, or as @SECONDS; else None."""
    if isinstance(cell, str) and cell.startswith("@"):
        return number(cell[1:])
    if isinstance(cell, str | int | float) and (
        compact := _COMPACT_DATE.fullmatch(str(cell).strip())
    ):
        with suppress(ValueError):
            cell = datetime.fromisoformat(f"{compact[1]}T{compact[2] or '00'}")
    if isinstance(cell, str):
        try:
            cell = float(cell.replace("_", "?"))
        except ValueError:
            try:
                cell = datetime.fromisoformat(cell.strip())
            except ValueError:
                return None
    if isinstance(cell, date):
        moment = cell if isinstance(cell, datetime) else datetime(cell.year, cell.month, cell.day)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if isinstance(cell, bool) or not isinstance(cell, int | float) or not abs(cell) < 1e20:
        return None
    while abs(cell) >= 1e11:  # Beyond the year 5000, so in milli-, micro- or nanoseconds.
        cell /= 1000
    return float(cell)
