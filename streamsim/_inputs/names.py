"""Feature names: their order, their saved form, and the sides that column names give them."""

import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

_MARKS = re.compile(r"[\W_]+")


def natural_key(name: Hashable) -> tuple[list[Any], str]:
    """Sort x2 before x10, whatever the letter case or the names' types."""
    parts: list[Any] = re.split(r"([0-9]{1,30})", str(name).casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts, repr(name)


def bare(name: Any) -> str:
    """A name without its letter case, spaces or punctuation. Nothing is left of what is no text."""
    if not isinstance(name, str):
        return ""
    folded = name.casefold()
    return folded if folded.isalnum() else _MARKS.sub("", folded)


def from_saved(name: Any) -> Any:
    """A feature name or a class, from JSON, which has no tuples."""
    return tuple(map(from_saved, name)) if isinstance(name, list) else name


class Sides(NamedTuple):
    """The columns of each side, as feature name to column index."""

    left: dict[str, int]
    right: dict[str, int]


def _prefixes(left: str, right: str) -> tuple[str, str]:
    return rf"{left}[._ -]+(.+)", rf"{right}[._ -]+(.+)"


def _suffixes(left: str, right: str) -> tuple[str, str]:
    return rf"(.+?)[._ -]+{left}", rf"(.+?)[._ -]+{right}"


_EXPLICIT = [_prefixes("left", "right"), _suffixes("left", "right")]
_TERSE = [
    _prefixes("ltable", "rtable"),
    _prefixes("x", "x2"),
    _suffixes("x", "y"),
    _suffixes("l", "r"),
    _suffixes("1", "2"),
]
_THIRDS = {_suffixes("x", "y"): _suffixes("x", "z"), _suffixes("1", "2"): _suffixes("1", "3")}


def match_sides(columns: Sequence[str], left: str, right: str) -> Sides:
    """Apply two patterns, whose first group is the feature's name."""
    spelling: dict[str, str] = {}  # Left.Age and right.age are one feature.
    sides = Sides({}, {})
    for side, pattern in zip(sides, (left, right), strict=True):
        taken: set[str] = set()
        for index, column in enumerate(columns):
            if match := re.fullmatch(pattern, column, re.IGNORECASE | re.DOTALL):
                exact = match[1] in sides.left or match[1].casefold() in taken
                name = match[1] if exact else spelling.setdefault(match[1].casefold(), match[1])
                side[name] = index
                taken.add(name.casefold())
    return sides


def find_sides(columns: Sequence[str]) -> Sides | None:
    """The convention that pairs up the most columns, or None if the table has no sides."""
    best, most = None, 0
    for patterns in _EXPLICIT + _TERSE:
        sides = match_sides(columns, *patterns)
        paired = len(sides.left.keys() & sides.right.keys())
        # A table of single items may well have f_1, f_2 and f_3, or one pos_x and pos_y.
        if patterns in _TERSE and 2 * paired <= len(columns) - 2 * paired - 2:
            continue
        third = _THIRDS.get(patterns)
        if third and match_sides(columns, *third).right:
            continue
        if paired > most:
            best, most = sides, paired
    return best
