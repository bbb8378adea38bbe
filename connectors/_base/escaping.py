"""Keeping users' text as text."""

import re
from typing import Any

_SIGNED_NUMBER = re.compile(r"[-+](?:[0-9]*[.,])?[0-9]+(?:[eE][-+]?[0-9]+)?|[-+]").fullmatch
# A function, another program, another sheet or file, or a string to be joined to something.
_CALL = re.compile(r"""[^\W\d]\d*\s*\(|![\w$']|'#|[-+&(]\s*["\[{]""").search
_REFERENCE = re.compile(r"(?i)\b(?:[a-z]{1,3}\$?[1-9]\d*|[a-z]{1,3}:\$?[a-z]{1,3})\b")
_ARITHMETIC = re.compile(r"[-+*/^&<>=()%$#:.,\d\s]*").fullmatch
_OPERATION = re.compile(r"[\d)%]\s*[-+*/^&<>=]").search
_PHONE = re.compile(r"\+(?:[-.() ]*\d){7,}").fullmatch


def printable(value: object) -> str:
    """For a terminal: nothing is left that it would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))


def _starts_like_a_formula(text: str) -> bool:
    has_sign = text.lstrip().startswith(("=", "+", "-", "@")) or text[:1] in ("\t", "\r")
    return has_sign and not _SIGNED_NUMBER(text)


def _is_formula(text: str) -> bool:
    """Whether a spreadsheet could run it or work it out: `-A1` and `-2+3`, but not `-5%`."""
    text = text.strip()
    if not text.startswith(("+", "-", "@")):
        return text.startswith("=")
    if _CALL(text):
        return True
    rest, references = _REFERENCE.subn("0", text)
    return bool(_ARITHMETIC(rest) and (references or (_OPERATION(rest) and not _PHONE(text))))


def for_a_program(text: str) -> str:
    """A cell of a result. It gets a leading apostrophe only if it is a formula."""
    return f"'{text}" if _is_formula(text) else text


def for_a_spreadsheet(text: str) -> str:
    """A cell of a review file. It gets one if it starts like a formula, and so stays as it is."""
    return f"'{text}" if _starts_like_a_formula(text) else text


def unescaped(cell: Any) -> Any:
    """A cell as it was before it got an apostrophe."""
    is_escaped = type(cell) is str and cell[:1] == "'" and _starts_like_a_formula(cell[1:])
    return cell[1:] if is_escaped else cell
