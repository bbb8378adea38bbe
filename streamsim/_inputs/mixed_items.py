"""Items that hold text, numbers and vectors together."""

import math
import numbers
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np

from .._base import checks
from .long_text import condensed
from .records import Text

MOST_FIELDS = 256
MOST_WRITTEN = 16  # More numbers than this are a vector, and say little as words.
WHOLE = "text"  # The field of an item that is one string.

# Marks up to here are accents, or the vowels that Hebrew and Arabic may leave out. Those of Indic
# scripts, Thai and Japanese come later, and tell words apart.
_LAST_OPTIONAL_MARK, _TATWEEL = 0x750, 0x640
# Letters that Unicode does not take apart, as they are typed where a keyboard lacks them.
_PLAIN_LETTERS = dict(zip("łøıđðħŧ", "loiddht", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}
_PLAIN = frozenset([int, float])
is_vector_entry = re.compile(r".*\.\d+").fullmatch
_LEAST_WHOLE_NUMBERS = 3  # Fewer, with nothing beside them, may as well be codes.


def split(item: Any) -> tuple[Any, Text]:
    """An item's numbers, as a dict or a vector, and its text. What is missing is left out.

    Beside text, a few numbers are also written out as text, which is how years and postcodes match.
    """
    if isinstance(item, str) or (
        isinstance(item, list | tuple) and item and isinstance(item[0], str)
    ):
        item = {WHOLE: item}
    elif hasattr(item, "to_dict"):
        item = item.to_dict()
    elif is_missing(item):
        item = {}
    if not isinstance(item, Mapping):
        if isinstance(item, list | tuple | np.ndarray) and any(map(is_missing, item)):
            return {j: value for j, value in enumerate(item) if not is_missing(value)}, None
        return item, None
    found: dict[Any, Any] = {}
    text: dict[str, str] = {}
    _sort(item, found, text, "", 0)
    if not text:
        return found, None
    single = [name for name in found if isinstance(name, str) and not is_vector_entry(name)]
    if len(single) <= MOST_WRITTEN:
        text |= {name: as_written(name, found[name]) for name in single}
    if len(text) > MOST_FIELDS:
        raise ValueError(f"{len(text):,} fields of text are over the limit of {MOST_FIELDS}")
    return found, condensed(text)


def numbers_among(item: Mapping[Any, Any]) -> list[Any]:
    """The names of the strings that are surely numbers: decimals, or those of an item of numbers.

    Beside text, a string of digits is as likely a postcode, and stays text.
    """
    strings = {name: v for name, v in item.items() if type(v) is str and v.strip()}
    numbers = [name for name, value in strings.items() if checks.shows_number(value)]
    decimals = [name for name in numbers if "." in strings[name] or "e" in strings[name].lower()]
    is_numeric = len(numbers) == len(strings) and (decimals or len(item) >= _LEAST_WHOLE_NUMBERS)
    return numbers if is_numeric else decimals


def has_only_numbers(item: Any) -> bool:
    """Whether an item is a dict that `split` would leave as it is. It is the quicker to ask."""
    if type(item) is not dict or not _PLAIN.issuperset(map(type, item.values())):
        return False
    try:
        return math.hypot(*item.values()) <= 1 << 53
    except OverflowError:
        return False


def text_of(item: Any) -> Text:
    """All of an item as text."""
    found, text = split(item)
    if not isinstance(found, dict) or len(found) > MOST_WRITTEN:
        raise ValueError(
            f"an item is a string or a dict of strings, not {checks.brief(item)}; "
            "the matcher takes vectors too"
        )
    return {str(name): as_written(name, value) for name, value in found.items()} | (
        text or {}
    ) or None


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")  # Those of pandas.


def _sort(
    item: Mapping[Any, Any], found: dict[Any, Any], text: dict[str, str], prefix: str, depth: int
) -> None:
    """What is nested gets a dotted name, as in `embedding.0` or `address.city`."""
    if depth > 8:
        raise ValueError(f"field {checks.brief(prefix[:-1])} is nested deeper than the limit of 8")
    for key, value in item.items():
        name = f"{prefix}{key}" if prefix else key
        if isinstance(value, str):
            if value and not value.isspace():
                text[str(name)] = value
        elif is_missing(value):
            continue
        elif type(value) is float:
            found[name] = value
        elif isinstance(value, Mapping):
            _sort(value, found, text, f"{name}.", depth + 1)
        elif isinstance(value, list | tuple | set) or np.ndim(value):
            parts = sorted(value, key=str) if isinstance(value, set) else value
            if any(isinstance(part, str) for part in parts):  # As for authors or tags.
                text[str(name)] = " ".join(str(part) for part in parts if not is_missing(part))
            else:
                _sort(dict(enumerate(parts)), found, text, f"{name}.", depth + 1)
        elif hasattr(value, "isoformat"):
            text[str(name)] = value.isoformat().removesuffix("T00:00:00")
        elif isinstance(value, numbers.Integral) and 1 << 53 < abs(int(value)) < 10**40:
            text[str(name)] = str(value)  # A float would lose the last digits of such a code.
        else:
            found[name] = value


def as_written(name: Any, value: Any) -> str:
    """One spelling for 2002 and 2002.0, and for 19.99 in 32 bits or 64."""
    number = checks.feature_value(name, value)
    if number.is_integer() or abs(number) > 1e30:
        return f"{number:.16g}"
    short = np.float32(number)
    return f"{float(str(short)) if float(short) == number else number:.12g}"


class _Folding(dict[int, str]):
    """The table that folds text: accents go, and every kind of mark or space is one kind."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        kind = unicodedata.category(character)
        if kind == "Cf" or code == _TATWEEL or (kind == "Mn" and code < _LAST_OPTIONAL_MARK):
            folded = ""
        elif character in _PLAIN_LETTERS:
            folded = _PLAIN_LETTERS[character]
        elif kind == "Nd":
            folded = str(unicodedata.decimal(character))
        elif character.isspace():
            folded = " "
        else:
            folded = character if kind[0] in "LMN" or (kind == "So" and code > 0x2600) else "-"
        self[code] = folded
        return folded


_FOLDING = _Folding()


def folded(text: str) -> str:
    """Text as it is compared. Outside ASCII, only what belongs to a word is left."""
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFKD", text.replace("™", "")).casefold()
    return plain.translate(_FOLDING)[: 3 * len(text)]
