"""Single values as people and spreadsheets write them: numbers, labels and times."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache
from operator import itemgetter
from typing import Any

from streamsim._base.checks import LARGEST, brief

from .options import Reading

UNAVAILABLE = "__debezium_unavailable_value"  # Stands for a long value that did not change.
_MISSING = {UNAVAILABLE, "", "na", "n/a", "#n/a", "null", "none", "<na>", "\\n", "?", "-", "–", "—"}
_TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_POSITIVE = "1,true,t,yes,y,match,matched,similar,same,duplicate,positive,pos"
_NEGATIVE = (
    "0,-1,false,f,no,n,nomatch,nonmatch,notmatch,mismatch,unmatched,dissimilar,notsimilar,"
    "different,distinct,notduplicate,nonduplicate,negative,neg"
)
_CURRENCY = re.compile(r"\s?[$€£¥₹]\s*")
_UNIT = re.compile(r".*\d\s+([^\d\s]{1,8}[23]?)")
_COMPACT_DATE = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?(?:\.0)?")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:[, '’]\d{2,3})*[, '’]\d{3}(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:[. '’]\d{3})+(?:,\d*)?"),
}


def tidy(name: str) -> str:
    """One spelling for names that look the same."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().casefold() in _MISSING)


def number(cell: str, decimal: str = ".") -> float | None:
    """The number that a cell shows, or None if it shows none."""
    text = _CURRENCY.sub("", unicodedata.normalize("NFKC", cell).replace("−", "-")).strip()
    if text.casefold() in _TRUTHS:
        return _TRUTHS[text.casefold()]
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    exponent = "e-2" if text.endswith("%") else ""
    text = text.removesuffix("%").rstrip()
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d{decimal}+-]", "", text)
    if "_" in text or (decimal == "," and "." in text):
        return None
    try:
        return float(text.replace(decimal, ".") + exponent)
    except ValueError:
        return None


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


def unit_of(cells: Iterable[Any]) -> str:
    """The unit that follows the number in every cell, as in "12 kg", or empty text."""
    matches = (_UNIT.fullmatch(str(cell).strip()) for cell in cells if not is_missing(cell))
    units = {match and match[1] for match in matches}
    return (units.pop() or "") if len(units) == 1 else ""


def decimal_evidence(cells: Iterable[str]) -> tuple[Counter[str], str | None]:
    """How many cells are numbers under only one decimal mark, and a cell that reads two ways."""
    votes, ambiguous = Counter[str](), None
    for cell in cells:
        if "," in cell or "." in cell:
            point, comma = number(cell, "."), number(cell, ",")
            if point is not None and comma is not None:
                ambiguous = ambiguous or cell
            elif point is not None or comma is not None:
                votes["," if point is None else "."] += 1
    return votes, ambiguous


def _word(label: Any) -> str:
    """One spelling for all of TRUE and true, 1.0 and +1, no-match and No Match."""
    text = str(label).strip().casefold()
    value = None if text in _TRUTHS else number(text, "," if "," in text else ".")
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
