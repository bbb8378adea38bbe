"""What is left of a value or an id, whatever a person or a spreadsheet does to its spelling."""

import re
from collections.abc import Mapping
from typing import Any

from .mixed_items import folded

_MARKS = bytes(code for code in range(128) if not chr(code).isalnum())
_NUMBER = re.compile(r"[-+]?(\d*\.)?\d+(e[-+]?\d{1,2})?", re.IGNORECASE).fullmatch


def letters_of(text: str) -> str:
    """Text with no case, accents, spaces or punctuation. Values are equal if these are."""
    if text.isascii():
        return text.encode().translate(None, _MARKS).lower().decode()
    return folded(text).encode().translate(None, _MARKS).decode()


def as_saved(name: str) -> str:
    """An id as a spreadsheet may save it: 007, 7.0 and '7 are all 7, and long numbers are cut."""
    name = name.lstrip("'")
    return f"{float(name):.15g}" if _NUMBER(name) else name.casefold()


def bare_cells(text: Mapping[Any, str]) -> list[str]:
    """The start of each of a record's cells, in the order of their names."""
    return [letters_of(value[:300]).lstrip("0") for _, value in sorted(text.items())]
