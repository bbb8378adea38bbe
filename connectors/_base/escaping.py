"""Keeping users' text as text."""

import re
from typing import Any

_SIGNED_NUMBER = re.compile(r"[-+](?:[0-9]*[.,])?[0-9]+(?:[eE][-+]?[0-9]+)?|[-+]").fullmatch


def printable(value: object) -> str:
    """For a terminal: nothing is left that it would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def _would_run(text: str) -> bool:
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r")
    return is_formula and not _SIGNED_NUMBER(text)


def inert(text: str) -> str:
    """For a spreadsheet: a cell that would run as a formula gets a leading apostrophe."""
    return f"'{text}" if _would_run(text) else text


def unescaped(cell: Any) -> Any:
    """A cell as it was before it was made `inert`."""
    return cell[1:] if type(cell) is str and cell[:1] == "'" and _would_run(cell[1:]) else cell
