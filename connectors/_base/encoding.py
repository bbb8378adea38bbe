"""Telling the encoding of text."""

import codecs
from collections.abc import Sequence

from .errors import InputError

NARROW = ("utf_8", "cp1252")  # Those in which ASCII is itself.
WIDE = ("utf_16", "utf_16_le", "utf_16_be", "utf_32")


def guess_encoding(block: bytes, among: Sequence[str] = NARROW) -> str:
    """UTF-8 is seldom valid by chance, so it beats Windows-1252 however odd its letters look."""
    from charset_normalizer import from_bytes  # Most files never need it.

    found = from_bytes(block, cp_isolation=list(among), threshold=100, preemptive_behaviour=False)
    names = [name for match in found for name in match.could_be_from_charset]
    return names[0] if names and not (among is NARROW and "utf_8" in names) else "utf_8"


def checked_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise InputError(f"--encoding {name} is not a known encoding") from None


def undecodable(error: UnicodeDecodeError) -> str:
    shown = error.object[max(0, error.start - 12) : error.end + 8]
    return f"the bytes {shown!r} are not valid {error.encoding}; name the encoding with --encoding"
