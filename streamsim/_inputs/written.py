"""Numbers and gaps, as people and spreadsheets write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

UNAVAILABLE = "__debezium_unavailable_value"  # Stands for a long value that did not change.
_MISSING = {UNAVAILABLE, "", "na", "n/a", "#n/a", "null", "none", "<na>", "\\n", "?", "-", "–", "—"}
TRUTHS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# Digits that are no quantity: a leading zero, too many for a float, or a phone number.
CODE = re.compile(r"0\d+|\d{16,}|\+?\d{2,4}( \d{2,6}){0,3} \d{4,8}")
_CURRENCY = re.compile(r"\s?[$€£¥₹]\s*")
_UNIT = re.compile(r".*\d\s+([^\d\s]{1,8}[23]?)")
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:[, '’]\d{2,3})*[, '’]\d{3}(?:\.\d*)?"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:[. '’]\d{3})+(?:,\d*)?"),
}


def is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and cell.strip().casefold() in _MISSING)


def number(cell: str, decimal: str = ".") -> float | None:
    """The number that a cell shows, or None if it shows none."""
    text = _CURRENCY.sub("", unicodedata.normalize("NFKC", cell).replace("−", "-")).strip()
    if text.casefold() in TRUTHS:
        return TRUTHS[text.casefold()]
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
