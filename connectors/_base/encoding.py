"""Telling the encoding of text."""

import codecs
import re

from .errors import InputError

_NARROW = ["utf_8", "cp1252"]  # Those in which ASCII is itself.
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_8"]
_NOT_LATIN = re.compile(rb"([\xa1-\xff])(?!\1{3})[\xa1-\xff]{3}")  # Four accents in a row.


def guess_encoding(block: bytes, is_wide: bool = False) -> str:
    """UTF-8 is seldom valid by chance, so it comes first. It is also the answer if none fits."""
    from charset_normalizer import from_bytes  # Most files never need it.

    among = _WIDE if is_wide else _NARROW[: 1 if _NOT_LATIN.search(block) else 2]
    found = from_bytes(block, cp_isolation=among, threshold=100, preemptive_behaviour=False)
    names = [name for match in found for name in match.could_be_from_charset]
    return names[0] if names and (is_wide or "utf_8" not in names) else "utf_8"


def checked_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError:
        raise InputError(f"--encoding {name} is not a known encoding") from None


def undecodable(error: UnicodeDecodeError) -> str:
    shown = error.object[max(0, error.start - 12) : error.end + 8]
    return f"the bytes {shown!r} are not valid {error.encoding}; name the encoding with --encoding"
