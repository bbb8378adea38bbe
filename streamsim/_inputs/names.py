"""Feature names: their order, their saved form, and the sides that column names give them."""

import functools
import re
from collections.abc import Callable, Container, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uid|uuid|guid)|id[\W_].*)|.*[a-z]I[dD]")
_INDEX_NAME = re.compile(r"(?i)|unnamed: \d+|index|idx|row|#|__index_level_\d+__")

_MARKS = re.compile(r"[\W_]+")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W\d_])[._ -]+(?=[^\W_])|(?<=\d)[._ -]+(?=[^\W\d_])")


def natural_key(name: Hashable) -> tuple[list[Any], str]:
    """Sort x2 before x10, whatever the letter case or the names' types."""
    parts: list[Any] = re.split(r"([0-9]{1,30})", str(name).casefold())
    parts[1::2] = map(int, parts[1::2])
    return parts, repr(name)


@functools.lru_cache(1 << 12)
def bare(name: Any) -> str:
    """A name without its letter case, spaces or punctuation. Nothing is left of what is no text."""
    if not isinstance(name, str):
        return ""
    folded = name.casefold().replace("_", "").replace("-", "")  # Quicker than the pattern.
    return folded if folded.isalnum() else _MARKS.sub("", folded)


@functools.lru_cache(1 << 16, typed=True)
def spelling_key(name: Hashable) -> Hashable:
    """What the spellings of one name share, such as `first_name`, `firstName` and `First Name`.

    It tells more apart than `bare` does: `x_1_2` from `x_12`, and `grade=A+` from `grade=A-`.
    """
    if not isinstance(name, str):
        return name
    words, equals, value = name.partition("=")
    words = words.strip().casefold()
    return (words if words.isalnum() else _BETWEEN_WORDS.sub("", words)) + equals + value


def respelled(
    item: Mapping[Any, Any], spellings: Mapping[Hashable, Any], known: Container[Any] = ()
) -> dict[Any, Any]:
    """An item under the usual spellings of its names, but for those that are `known` as they are.

    Two spellings that it has both of stay apart.
    """
    renamed = {}
    for name, value in item.items():
        usual = name if name in known else spellings.get(spelling_key(name), name)
        renamed[name if usual in item or usual in renamed else usual] = value
    return renamed


def from_saved(name: Any) -> Any:
    """A feature name or a class, from JSON, which has no tuples."""
    return tuple(map(from_saved, name)) if isinstance(name, list) else name


class Sides(NamedTuple):
    """The columns of each side, as feature name to column index."""

    left: dict[str, int]
    right: dict[str, int]


SEPARATOR = "[._ -]"  # A pattern for what stands between the words of a name.
# The left and right columns by each convention. * is a feature's name, and _ is any separator.
_EXPLICIT = "left_* right_*", "*_left *_right"
_TERSE = "ltable_* rtable_*", "x_* x2_*", "*_x *_y", "*_l *_r", "*_1 *_2"
_THIRDS = {"*_x *_y": "*_x *_z", "*_1 *_2": "*_1 *_3"}
SIDE_WORDS = frozenset(re.findall("[a-z0-9]+", " ".join([*_EXPLICIT, *_TERSE, *_THIRDS.values()])))


def _patterns(convention: str) -> list[str]:
    # Were a name tried that ends within a run of separators, a long run would take quadratic time.
    name = f"(.|.+?(?<!{SEPARATOR}))" if convention[0] == "*" else "(.+)"
    return [side.replace("_", f"{SEPARATOR}+").replace("*", name) for side in convention.split()]


def matcher_of(pattern: str) -> Callable[[str], re.Match[str] | None]:
    return re.compile(pattern, re.IGNORECASE | re.DOTALL).fullmatch


def match_sides(columns: Sequence[str], left: str, right: str) -> Sides:
    """Apply two patterns, whose first group is the feature's name."""
    spelling: dict[str, str] = {}  # Left.Age and right.age are one feature.
    sides = Sides({}, {})
    for side, pattern in zip(sides, (left, right), strict=True):
        taken, matches = set[str](), matcher_of(pattern)
        for index, column in enumerate(columns):
            if match := matches(column):
                exact = match[1] in sides.left or match[1].casefold() in taken
                name = match[1] if exact else spelling.setdefault(match[1].casefold(), match[1])
                side[name] = index
                taken.add(name.casefold())
    return sides


def find_sides(columns: Sequence[str]) -> Sides | None:
    """The sides by the columns' convention, or None if the table has no sides."""
    patterns = convention_of(columns)
    return match_sides(columns, *patterns) if patterns else None


def convention_of(columns: Sequence[str]) -> list[str] | None:
    """The patterns that pair up the most columns, or the first that pair up over half of them."""
    best, most = None, 0
    for convention in _EXPLICIT + _TERSE:
        sides = match_sides(columns, *(patterns := _patterns(convention)))
        paired = len(sides.left.keys() & sides.right.keys())
        # A table of single items may well have f_1, f_2 and f_3, or one pos_x and pos_y.
        if convention in _TERSE and 2 * paired <= len(columns) - 2 * paired - 2:
            continue
        third = _THIRDS.get(convention)
        if third and match_sides(columns, *_patterns(third)).right:
            continue
        if paired > most:
            best, most = patterns, paired
        if 4 * paired > len(columns):
            break
    return best


def counts_up(values: Sequence[Any]) -> bool:
    return list(map(str, values)) in ([str(n + i) for i in range(len(values))] for n in (0, 1))


def is_row_number(name: str, values: Sequence[Any]) -> bool:
    return bool(_INDEX_NAME.fullmatch(name)) or (len(values) >= 20 and counts_up(values))
